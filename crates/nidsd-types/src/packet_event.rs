//! Anomalies below the application layer, by the names that `decode-event` and `stream-event` use.

macro_rules! packet_events {
    ($($variant:ident $name:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum PacketEvent { $($variant,)* }

        impl PacketEvent {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

packet_events! {
    Ipv4CutOff "ipv4.trunc_pkt";
    Ipv6CutOff "ipv6.trunc_pkt";
    TcpTooSmall "tcp.pkt_too_small";
    TcpHeaderLength "tcp.hlen_too_small";
    UdpHeaderTooSmall "udp.hlen_too_small";
    UdpTooSmall "udp.pkt_too_small";
    UdpLength "udp.len_invalid";
    Icmpv4TooSmall "icmpv4.pkt_too_small";
    Icmpv6TooSmall "icmpv6.pkt_too_small";
    SctpTooSmall "sctp.pkt_too_small";
    SequenceGap "stream.reassembly_seq_gap";
    DepthReached "stream.reassembly_depth_reached";
    Retransmission "stream.pkt_retransmission";
    OutOfWindow "stream.est_packet_out_of_window";
    ResetWithData "stream.rst_with_data";
    ResetWithoutSession "stream.rst_but_no_session";
    FinWithoutSession "stream.fin_but_no_session";
    SynWithFin "stream.fin_syn";
    SynWhenEstablished "stream.est_syn_resend_diff_seq";
}

/// The anomalies of one packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PacketEvents([u32; PacketEvent::ALL.len().div_ceil(32)]);

impl PacketEvents {
    pub fn insert(&mut self, event: PacketEvent) {
        self.0[event as usize / 32] |= 1 << (event as usize % 32);
    }

    pub fn contains(self, event: PacketEvent) -> bool {
        self.0[event as usize / 32] >> (event as usize % 32) & 1 != 0
    }
}
