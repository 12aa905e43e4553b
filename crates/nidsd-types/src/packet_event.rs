//! Anomalies that no protocol's parser raises, by the names that `decode-event` and its kin use.

macro_rules! packet_events {
    ($($layer:literal { $($variant:ident $name:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum PacketEvent { $($($variant,)*)* }

        impl PacketEvent {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// As Suricata's rules have it, such as `ipv4.trunc_pkt` or `stream.fin_syn`.
            pub const fn name(self) -> &'static str {
                match self { $($(Self::$variant => concat!($layer, $name),)*)* }
            }
        }
    };
}

packet_events! {
    "" {
        TooManyLayers "too_many_layers",
    }
    "ethernet." {
        EthernetTooSmall "pkt_too_small",
        EthernetUnknownType "unknown_ethertype",
    }
    "sll." {
        SllTooSmall "pkt_too_small",
    }
    "sll2." {
        Sll2TooSmall "pkt_too_small",
    }
    "ltnull." {
        LoopbackTooSmall "pkt_too_small",
        LoopbackUnknownType "unsupported_type",
    }
    "chdlc." {
        HdlcTooSmall "pkt_too_small",
    }
    "ipraw." {
        RawWrongVersion "invalid_ip_version",
    }
    "vlan." {
        VlanTooSmall "header_too_small",
        VlanUnknownType "unknown_type",
        VlanTooManyLayers "too_many_layers",
    }
    "vntag." {
        VnTagTooSmall "header_too_small",
        VnTagUnknownType "unknown_type",
    }
    "ieee8021ah." {
        BackboneTooSmall "header_too_small",
    }
    "dce." {
        FabricPathTooSmall "pkt_too_small",
    }
    "mpls." {
        MplsHeaderTooSmall "header_too_small",
        MplsTooSmall "pkt_too_small",
        MplsRouterAlert "bad_label_router_alert",
        MplsImplicitNull "bad_label_implicit_null",
        MplsReservedLabel "bad_label_reserved",
        MplsUnknownPayload "unknown_payload_type",
    }
    "ppp." {
        PppTooSmall "pkt_too_small",
        PppUncompressedTcpTooSmall "vju_pkt_too_small",
        PppIpv4TooSmall "ip4_pkt_too_small",
        PppIpv6TooSmall "ip6_pkt_too_small",
        PppWrongType "wrong_type",
        PppUnsupportedProtocol "unsup_proto",
    }
    "pppoe." {
        PppoeTooSmall "pkt_too_small",
        PppoeWrongCode "wrong_code",
        PppoeMalformedTags "malformed_tags",
    }
    "ipv4." {
        Ipv4TooSmall "pkt_too_small",
        Ipv4WrongVersion "wrong_ip_version",
        Ipv4HeaderLength "hlen_too_small",
        Ipv4TotalLength "iplen_smaller_than_hlen",
        Ipv4CutOff "trunc_pkt",
        Ipv4OptionKind "opt_invalid",
        Ipv4OptionLength "opt_invalid_len",
        Ipv4OptionMalformed "opt_malformed",
        Ipv4OptionsUnended "opt_eol_required",
        Ipv4OptionTwice "opt_duplicate",
        Ipv4CarriesIcmpv6 "icmpv6",
        Ipv4FragmentTooLarge "frag_pkt_too_large",
        Ipv4FragmentOverlap "frag_overlap",
    }
    "ipv6." {
        Ipv6TooSmall "pkt_too_small",
        Ipv6WrongVersion "wrong_ip_version",
        Ipv6CutOff "trunc_pkt",
        Ipv6ExtensionCutOff "trunc_exthdr",
        Ipv6FragmentTwice "exthdr_dupl_fh",
        Ipv6OnlyFragment "exthdr_useless_fh",
        Ipv6RoutingTwice "exthdr_dupl_rh",
        Ipv6HopByHopTwice "exthdr_dupl_hh",
        Ipv6DestinationThrice "exthdr_dupl_dh",
        Ipv6AuthenticationTwice "exthdr_dupl_ah",
        Ipv6AuthenticationReserved "exthdr_ah_res_not_null",
        Ipv6OptionLength "exthdr_invalid_optlen",
        Ipv6HopByHopUnknown "hopopts_unknown_opt",
        Ipv6HopByHopOnlyPadding "hopopts_only_padding",
        Ipv6DestinationUnknown "dstopts_unknown_opt",
        Ipv6DestinationOnlyPadding "dstopts_only_padding",
        Ipv6EmptyPadding "zero_len_padn",
        Ipv6SourceRouted "rh_type_0",
        Ipv6FragmentReserved "fh_non_zero_reserved_field",
        Ipv6DataAfterLastHeader "data_after_none_header",
        Ipv6UnknownNextHeader "unknown_next_header",
        Ipv6CarriesIcmpv4 "icmpv4",
        Ipv6FragmentTooLarge "frag_pkt_too_large",
        Ipv6FragmentOverlap "frag_overlap",
        Ipv6FragmentLength "frag_invalid_length",
        Ipv6InnerIpv4TooSmall "ipv4_in_ipv6_too_small",
        Ipv6InnerIpv4WrongVersion "ipv4_in_ipv6_wrong_version",
        Ipv6InnerIpv6TooSmall "ipv6_in_ipv6_too_small",
        Ipv6InnerIpv6WrongVersion "ipv6_in_ipv6_wrong_version",
    }
    "icmpv4." {
        Icmpv4TooSmall "pkt_too_small",
        Icmpv4UnknownType "unknown_type",
        Icmpv4UnknownCode "unknown_code",
        Icmpv4QuoteCutOff "ipv4_trunc_pkt",
        Icmpv4QuoteVersion "ipv4_unknown_ver",
        Icmpv4QuoteAddress "ipv4_emb_addr_mismatch",
    }
    "icmpv6." {
        Icmpv6TooSmall "pkt_too_small",
        Icmpv6UnknownType "unknown_type",
        Icmpv6UnknownCode "unknown_code",
        Icmpv6UnassignedType "unassigned_type",
        Icmpv6ExperimentalType "experimentation_type",
        Icmpv6QuoteCutOff "ipv6_trunc_pkt",
        Icmpv6QuoteVersion "ipv6_unknown_version",
        Icmpv6ListenerHopLimit "mld_message_with_invalid_hl",
    }
    "tcp." {
        TcpTooSmall "pkt_too_small",
        TcpHeaderCutOff "hlen_too_small",
        TcpHeaderLength "invalid_optlen",
        TcpOptionLength "opt_invalid_len",
        TcpOptionTwice "opt_duplicate",
        TcpWindowScale "opt_wscale_over_max",
    }
    "udp." {
        UdpHeaderTooSmall "hlen_too_small",
        UdpTooSmall "pkt_too_small",
        UdpLength "len_invalid",
    }
    "sctp." {
        SctpTooSmall "pkt_too_small",
    }
    "esp." {
        EspTooSmall "pkt_too_small",
    }
    "gre." {
        GreTooSmall "pkt_too_small",
        GreWrongVersion "wrong_version",
        GreV0Recursion "version0_recur",
        GreV0Flags "version0_flags",
        GreV0CutOff "version0_hdr_too_big",
        GreV0Routes "version0_malformed_sre_hdr",
        GreV1Checksum "version1_chksum",
        GreV1Routing "version1_route",
        GreV1StrictRoute "version1_ssr",
        GreV1Recursion "version1_recur",
        GreV1Flags "version1_flags",
        GreV1NoKey "version1_no_key",
        GreV1NotPpp "version1_wrong_protocol",
        GreV1CutOff "version1_hdr_too_big",
    }
    "erspan." {
        ErspanTooSmall "header_too_small",
        ErspanWrongVersion "unsupported_version",
        ErspanTooManyVlans "too_many_vlan_layers",
    }
    "applayer_" {
        ProtocolsDiffer "mismatch_protocol_both_directions",
        ServerSpeaksFirst "wrong_direction_first_data",
        OneSideUnrecognised "detect_protocol_only_one_direction",
        NoTlsAfterStartTls "no_tls_after_starttls",
        OtherProtocolAfterStartTls "unexpected_protocol",
    }
    "stream." {
        HandshakeAckFromServer "3whs_ack_in_wrong_dir",
        HandshakeOneSidedWrongSequence "3whs_async_wrong_seq",
        HandshakeWrongAck "3whs_right_seq_wrong_ack_evasion",
        HandshakeWrongSequence "3whs_wrong_seq_wrong_ack",
        SynAckFromClient "3whs_synack_in_wrong_direction",
        SynAckWrongAck "3whs_synack_with_wrong_ack",
        SynAckIgnoresData "3whs_synack_tfo_data_ignored",
        SecondSynAckFromClient "3whs_synack_toserver_on_syn_recv",
        SecondSynAckOtherAck "3whs_synack_resend_with_different_ack",
        SecondSynAckOtherSequence "3whs_synack_resend_with_diff_seq",
        SynAckFlood "3whs_synack_flood",
        SynFlood "3whs_syn_flood",
        SecondSynOtherSequence "3whs_syn_resend_diff_seq_on_syn_recv",
        SecondSynFromServer "3whs_syn_toclient_on_syn_recv",
        SplitSynAckWrongAck "4whs_synack_with_wrong_ack",
        SplitSynAckWrongSequence "4whs_synack_with_wrong_syn",
        SplitWrongSequence "4whs_wrong_seq",
        SplitInvalidAck "4whs_invalid_ack",
        LateSyn "est_syn_resend",
        LateSynOtherSequence "est_syn_resend_diff_seq",
        LateSynFromServer "est_syn_toclient",
        LateSynAck "est_synack_resend",
        LateSynAckOtherAck "est_synack_resend_with_different_ack",
        LateSynAckOtherSequence "est_synack_resend_with_diff_seq",
        LateSynAckFromClient "est_synack_toserver",
        OutOfWindow "est_packet_out_of_window",
        BeforeLastAck "est_pkt_before_last_ack",
        EstablishedInvalidAck "est_invalid_ack",
        FinInvalidAck "fin_invalid_ack",
        FinOutOfWindow "fin_out_of_window",
        FinWait1AckSequence "fin1_ack_wrong_seq",
        FinWait1FinSequence "fin1_fin_wrong_seq",
        FinWait1InvalidAck "fin1_invalid_ack",
        FinWait2AckSequence "fin2_ack_wrong_seq",
        FinWait2FinSequence "fin2_fin_wrong_seq",
        FinWait2InvalidAck "fin2_invalid_ack",
        CloseWaitAckSequence "closewait_ack_out_of_window",
        CloseWaitFinSequence "closewait_fin_out_of_window",
        CloseWaitInvalidAck "closewait_invalid_ack",
        CloseWaitBeforeLastAck "closewait_pkt_before_last_ack",
        ClosingSequence "closing_ack_wrong_seq",
        ClosingInvalidAck "closing_invalid_ack",
        LastAckSequence "lastack_ack_wrong_seq",
        LastAckInvalidAck "lastack_invalid_ack",
        TimeWaitSequence "timewait_ack_wrong_seq",
        TimeWaitInvalidAck "timewait_invalid_ack",
        SynWhileClosing "shutdown_syn_resend",
        InvalidAck "pkt_invalid_ack",
        AckWithoutFlag "pkt_broken_ack",
        InvalidTimestamp "pkt_invalid_timestamp",
        BadWindowUpdate "pkt_bad_window_update",
        Retransmission "pkt_retransmission",
        SpuriousRetransmission "pkt_spurious_retransmission",
        ResetInvalidAck "rst_invalid_ack",
        ResetWithData "rst_with_data",
        ResetWithoutSession "rst_but_no_session",
        DataAfterReset "suspected_rst_inject",
        FinWithoutSession "fin_but_no_session",
        SynWithFin "fin_syn",
        BeforeStart "reassembly_segment_before_base_seq",
        OverlapDiffers "reassembly_overlap_different_data",
        SequenceGap "reassembly_seq_gap",
        DepthReached "reassembly_depth_reached",
    }
}

const _: () = assert!(PacketEvent::ALL.len() < 256);

impl PacketEvent {
    /// Whether it is about a TCP connection, rather than one packet's headers.
    pub fn is_of_stream(self) -> bool {
        self.name().starts_with("stream.")
    }

    /// Whether it is about which protocol a connection speaks.
    pub fn is_of_application(self) -> bool {
        self.name().starts_with("applayer_")
    }
}

/// The first eight anomalies of one packet. Each is a byte, which is its place in [`PacketEvent::ALL`] plus one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PacketEvents([u8; 8]);

impl PacketEvents {
    pub fn insert(&mut self, event: PacketEvent) {
        let code = event as u8 + 1;
        if let Some(place) = self.0.iter_mut().find(|place| [0, code].contains(place)) {
            *place = code;
        }
    }

    #[inline]
    pub fn insert_if(&mut self, holds: bool, event: PacketEvent) {
        if holds {
            self.insert(event);
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0[0] == 0
    }

    pub fn contains(self, event: PacketEvent) -> bool {
        self.0.contains(&(event as u8 + 1))
    }

    /// In the order in which they were found.
    pub fn iter(self) -> impl Iterator<Item = PacketEvent> {
        self.0.into_iter().map_while(|code| Some(PacketEvent::ALL[usize::from(code.checked_sub(1)?)]))
    }
}

impl Extend<PacketEvent> for PacketEvents {
    fn extend<I: IntoIterator<Item = PacketEvent>>(&mut self, events: I) {
        events.into_iter().for_each(|event| self.insert(event));
    }
}
