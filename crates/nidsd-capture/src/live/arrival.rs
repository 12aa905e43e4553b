use nidsd_types::Frame;

use super::xdp::Hint;

/// The most frames that one call delivers, so that a busy queue can't starve a worker's other duties.
pub(super) const BATCH: u32 = 256;

/// A frame, with what the XDP program noted of it.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    pub frame: Frame<'a>,
    pub hint: Option<Hint>,
    pub is_outgoing: bool,
    /// The kernel keeps, or would keep, the frame's outer VLAN tag apart from its bytes. Here it is in them.
    pub is_tag_offloaded: bool,
}

impl<'a> Arrival<'a> {
    /// A frame that came in with its VLAN tags, and no note.
    #[inline]
    pub fn new(frame: Frame<'a>) -> Self {
        let is_tag_offloaded = matches!(frame.bytes.get(12..14), Some([0x81, 0] | [0x88, 0xa8]));
        Self { frame, hint: None, is_outgoing: false, is_tag_offloaded }
    }
}
