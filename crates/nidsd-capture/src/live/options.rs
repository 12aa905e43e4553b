use std::time::Duration;

/// How frames are taken from the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// AF_XDP where it works and for as long as nothing else uses the interface, and AF_PACKET otherwise.
    #[default]
    Auto,
    /// AF_XDP, which takes frames away from the host.
    Xdp,
    /// AF_PACKET, which copies them.
    Packet,
}

/// How to open an interface. All but the first three are for AF_XDP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub method: Method,
    pub packet_sockets: usize,
    pub promiscuous: bool,
    /// Where the driver has it.
    pub zero_copy: bool,
    /// Stamp each frame as it arrives, not each batch as it is read.
    pub arrival_times: bool,
    /// Give TCP segments a [`Hint`](super::Hint).
    pub hints: bool,
    /// Keep [`FinishedFlows`](super::FinishedFlows), and forget each after this much silence.
    pub drop_finished: Option<Duration>,
}

impl Options {
    pub fn new(method: Method, packet_sockets: usize) -> Self {
        Self {
            method,
            packet_sockets,
            promiscuous: true,
            zero_copy: true,
            arrival_times: false,
            hints: false,
            drop_finished: None,
        }
    }

    pub(super) fn writes_times(&self) -> bool {
        self.arrival_times || self.drop_finished.is_some()
    }
}
