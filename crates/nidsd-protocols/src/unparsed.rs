//! The protocols that Suricata recognises and nidsd has no parser for. Their flows have not `failed`.

use crate::expectation::Transport;
use crate::parser::Opening;

/// ONC RPC's version, and NFS's program number (RFC 5531, RFC 1813).
const NFS_CALL: [u8; 8] = [0, 0, 0, 2, 0, 1, 0x86, 0xa3];

/// Whether a direction starts as one of them does.
#[cold]
pub(crate) fn has_shape(transport: Transport, Opening { bytes, server_port, .. }: Opening<'_>) -> bool {
    let has_at = |at: usize, text: &[u8]| bytes.get(at..).is_some_and(|rest| rest.starts_with(text));
    match (transport, server_port, bytes) {
        (_, 389 | 3268, [0x30, ..]) => true,          // LDAP
        (Transport::Udp, 69, [0, 1..=5, ..]) => true, // TFTP
        (Transport::Udp, 123, [first, ..]) => matches!(first >> 3 & 7, 3 | 4) && bytes.len() >= 48, // NTP
        (Transport::Udp, 161 | 162, [0x30, ..]) => true, // SNMP
        (Transport::Udp, 500, _) => has_at(24, &(bytes.len() as u32).to_be_bytes()), // IKE
        (Transport::Udp, 5353, _) => bytes.len() > 12, // mDNS
        (Transport::Udp, ..) => {
            has_at(8, &NFS_CALL) || has_at(0, b"d1:ad2:id20:") || has_at(0, b"d1:rd2:id20:")
        } // and BitTorrent's DHT
        (Transport::Tcp, 23, [0xff, 0xfa..=0xfe, ..]) => true, // Telnet
        (Transport::Tcp, _, [3, 0, _, _, _, 0xe0 | 0xd0, ..]) => true, // RDP
        (Transport::Tcp, _, [0x10, ..]) => has_at(2, b"\0\x04MQTT") || has_at(2, b"\0\x06MQIsdp"),
        (Transport::Tcp, ..) => has_at(0, b"RFB 00") || has_at(12, &NFS_CALL),
    }
}
