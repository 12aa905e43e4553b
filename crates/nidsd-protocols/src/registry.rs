//! The table of protocols, and recognition by trying each row in turn.

use nidsd_types::{AppProtocol, Direction};

use crate::metered::Metered;
use crate::parser::{Opening, Parser, Transactions, Verdict};
use crate::{dcerpc, dns, ftp, http, http2, mailbox, quic, sip, smb, smtp, ssh, tls};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    Tcp,
    Udp,
}

pub(crate) struct Protocol {
    pub id: AppProtocol,
    transport: Transport,
    probe: fn(Opening<'_>) -> Verdict,
    pub start: fn(Transactions) -> Box<dyn Parser>,
}

macro_rules! protocols {
    ($($id:ident $transport:ident $probe:path, $parser:ty;)*) => {
        /// The first row that says yes wins, so stronger probes come before weaker ones.
        const PROTOCOLS: &[Protocol] = &[$(Protocol {
            id: AppProtocol::$id,
            transport: Transport::$transport,
            probe: $probe,
            start: |transactions| Box::new(<$parser>::new(transactions)),
        }),*];
    };
}

protocols! {
    Tls Tcp tls::probe, tls::Tls;
    Sip Tcp sip::probe, sip::SipStream;
    Http2 Tcp http2::probe, Metered<http2::Http2>;
    Http Tcp http::probe, Metered<http::Http>;
    Ssh Tcp ssh::probe, ssh::Ssh;
    Smb Tcp smb::probe, smb::Smb;
    Ftp Tcp ftp::probe, ftp::Ftp;
    Smtp Tcp smtp::probe, smtp::Smtp;
    Imap Tcp mailbox::probe_imap, mailbox::Mailbox;
    Pop3 Tcp mailbox::probe_pop3, mailbox::Mailbox;
    Dcerpc Tcp dcerpc::probe_stream, dcerpc::DcerpcStream;
    Dns Tcp dns::probe_stream, dns::DnsStream;

    Dns Udp dns::probe_datagram, dns::DnsDatagrams;
    Quic Udp quic::probe, quic::Quic;
    Sip Udp sip::probe, sip::SipDatagrams;
    Dcerpc Udp dcerpc::probe_datagram, dcerpc::DcerpcDatagrams;
}

/// Probes see no more than this, and no more is held for a direction that waits on the other.
pub(crate) const OPENING_LIMIT: usize = 4096;

pub(crate) enum Recognition {
    Found(&'static Protocol),
    Pending,
    Failed,
}

pub(crate) fn stream_protocol(id: AppProtocol) -> Option<&'static Protocol> {
    PROTOCOLS.iter().find(|row| row.id == id && row.transport == Transport::Tcp)
}

/// `is_complete` says that the opening will not grow.
pub(crate) fn recognise(transport: Transport, opening: Opening<'_>, is_complete: bool) -> Recognition {
    let mut recognition = Recognition::Failed;
    for row in PROTOCOLS.iter().filter(|row| row.transport == transport) {
        match (row.probe)(opening) {
            Verdict::Yes => return Recognition::Found(row),
            Verdict::NeedMore if !is_complete => return Recognition::Pending,
            Verdict::IfPeerAgrees => recognition = Recognition::Pending,
            Verdict::NeedMore | Verdict::No => {}
        }
    }
    recognition
}

/// For a flow picked up midstream: the direction of its first payload, if the content shows it.
pub fn guess_direction(
    is_tcp: bool,
    source_port: u16,
    destination_port: u16,
    payload: &[u8],
) -> Option<Direction> {
    let transport = if is_tcp { Transport::Tcp } else { Transport::Udp };
    let fits = |direction, server_port| {
        let opening = Opening { bytes: payload, direction, server_port };
        matches!(recognise(transport, opening, true), Recognition::Found(_))
    };
    match (fits(Direction::ToServer, destination_port), fits(Direction::ToClient, source_port)) {
        (true, false) => Some(Direction::ToServer),
        (false, true) => Some(Direction::ToClient),
        _ => None,
    }
}
