//! A flow that another flow has announced.

/// An FTP data channel: a coming TCP flow between the same two addresses as the control channel.
///
/// It is announced by the transfer command, which may come after the flow's handshake but comes before its
/// first payload. A later expectation for the same port replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    /// The port that the coming flow connects to.
    pub port: u16,
    pub(crate) command: &'static str,
    pub(crate) file_name: Box<[u8]>,
}
