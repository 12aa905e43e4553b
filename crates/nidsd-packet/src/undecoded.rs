/// Why a frame yields no packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecoded {
    /// The capture's link type is not supported.
    UnknownLink,
    /// The frame carries another protocol, such as ARP.
    NotIp,
    /// A link or IP header is cut off or contradicts itself.
    Malformed,
}
