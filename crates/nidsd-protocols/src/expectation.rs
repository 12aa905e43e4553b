//! A flow that another flow has announced, as FTP's control channel does its data channels.

/// What carries an application protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Transport {
    /// A stream.
    Tcp,
    /// Datagrams.
    Udp,
}

impl Transport {
    /// TCP, then UDP.
    pub const BOTH: [Self; 2] = [Self::Tcp, Self::Udp];
}

/// A coming flow between the same two addresses as the one that announces it.
///
/// It may be announced after its handshake, but before its first payload. A later expectation for the same port
/// replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    pub transport: Transport,
    /// The port that the coming flow connects to.
    pub port: u16,
    /// The name of its protocol.
    pub(crate) protocol: &'static str,
    /// What that protocol's parser needs to know, in a form of its own.
    pub(crate) details: Box<[u8]>,
}
