//! A flow that another flow has announced.

use nidsd_types::Direction;

/// An FTP data channel: a coming TCP flow between the same two addresses as the control channel.
///
/// A later expectation for the same port replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    /// The port that the coming flow connects to.
    pub port: u16,
    /// The way that the file travels on the coming flow.
    pub(crate) direction: Direction,
    pub(crate) command: &'static str,
    pub(crate) file_name: Box<[u8]>,
}
