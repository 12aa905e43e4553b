//! A filter on an interface, which keeps what it keeps in `tcpdump -i`.
//!
//! The kernel takes the outer VLAN tag off an arriving frame before any filter sees it, and answers questions
//! about that tag and the frame's direction. So `udp` matches tagged frames live, though not in a file.

use std::ffi::CString;

use nidsd_types::{Frame, LinkType, Timestamp};

use super::expression::{Filter, FilterError};
use super::libpcap::Program;
use crate::live::{Arrival, interface_index};

const TAG: std::ops::Range<usize> = 12..16;

#[derive(Clone)]
pub struct LiveFilter {
    filter: Filter,
    /// For Ethernet, with the loads that ask the kernel. Other links have no tags, and are filtered as files are.
    program: Option<(Program, Vec<(usize, u32)>)>,
    interface: u32,
    untagged: Vec<u8>,
}

impl LiveFilter {
    /// It needs the privilege to capture.
    pub fn new(filter: &Filter, interface: &str, link: LinkType) -> Result<Self, FilterError> {
        let blame = |reason| FilterError::WrongLink { link, reason };
        let (mut filter, mut program) = (filter.clone(), None);
        if link == LinkType::ETHERNET {
            let name = CString::new(interface).map_err(|error| blame(error.to_string()))?;
            let compiled = filter.libpcap.compile_live(&filter.expression, &name).map_err(blame)?;
            program = Some((compiled.clone(), compiled.questions()));
        } else {
            filter.matches(&Frame::new(link, Timestamp::default(), &[]))?;
        }
        let interface = interface_index(interface).map_err(|error| blame(error.to_string()))?;
        Ok(Self { filter, program, interface, untagged: Vec::new() })
    }

    pub fn matches(
        &mut self,
        &Arrival { mut frame, is_outgoing, is_tag_offloaded, .. }: &Arrival<'_>,
    ) -> bool {
        let Some((program, questions)) = &mut self.program else {
            return self.filter.matches(&frame).unwrap_or(true);
        };
        let tag = frame.bytes.get(TAG).filter(|_| is_tag_offloaded);
        for &(at, question) in &*questions {
            let answer = match question.cast_signed() {
                libc::SKF_AD_VLAN_TAG_PRESENT => tag.is_some().into(),
                libc::SKF_AD_VLAN_TAG => tag.map_or(0, |tag| u16::from_be_bytes([tag[2], tag[3]]).into()),
                libc::SKF_AD_PKTTYPE if is_outgoing => libc::PACKET_OUTGOING.into(),
                libc::SKF_AD_IFINDEX => self.interface,
                _ => 0,
            };
            program.answer(at, answer);
        }
        if tag.is_some() {
            self.untagged.clear();
            self.untagged.extend_from_slice(&frame.bytes[..TAG.start]);
            self.untagged.extend_from_slice(&frame.bytes[TAG.end..]);
            (frame.bytes, frame.wire_length) =
                (&self.untagged, frame.wire_length.saturating_sub(TAG.len() as u32));
        }
        self.filter.libpcap.run(program, &frame)
    }
}
