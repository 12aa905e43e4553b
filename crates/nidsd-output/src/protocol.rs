use nidsd_types::ip_protocol::{GRE, ICMP, ICMPV6, IPV4, IPV6, SCTP, TCP, UDP};

use crate::text::{Digits, Text, put};

/// An IP protocol, written as its IANA keyword, or as three digits if it is a rare one.
pub struct Protocol(pub u8);

impl Protocol {
    pub fn has_ports(&self) -> bool {
        matches!(self.0, TCP | UDP | SCTP)
    }
}

/// An IP protocol as EVE's `proto` names it.
pub fn protocol_name(number: u8) -> String {
    let mut name = Vec::new();
    Protocol(number).write(&mut name);
    String::from_utf8_lossy(&name).into()
}

impl Text for Protocol {
    fn write(&self, out: &mut Vec<u8>) {
        let name = match self.0 {
            ICMP => "ICMP",
            2 => "IGMP",
            IPV4 => "IP-in-IP",
            TCP => "TCP",
            UDP => "UDP",
            IPV6 => "IPv6",
            GRE => "GRE",
            50 => "ESP",
            51 => "AH",
            ICMPV6 => "IPv6-ICMP",
            103 => "PIM",
            112 => "VRRP",
            SCTP => "SCTP",
            other => return put!(out, Digits::<3>(other.into())),
        };
        put!(out, name);
    }
}
