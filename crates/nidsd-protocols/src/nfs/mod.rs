//! NFS 2, 3 and 4 over TCP and UDP. A call and its reply are a transaction, and so are all the reads or all the
//! writes of one file.

pub mod buffers;
mod compound;
mod exchange;
mod frames;
mod handles;
mod names;
mod operation;
mod procedures;
mod record;
mod rpc;
#[cfg(feature = "samples")]
pub mod samples;
mod stream;
mod transfer;
mod xdr;

use nidsd_types::{Direction, ProtocolNames};

use self::exchange::Nfs;
use self::rpc::Message;
use self::stream::{MARK_SIZE, NfsStream};
use crate::common;
use crate::parser::{Opening, Verdict};
use crate::parser_option::ParserOption;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "NFS",
    recognised_by: "On port 2049, an RPC call or reply, which over UDP must have a body. Over TCP, a call to NFS on any port",
    notes: "Files that are read or written go to `file.data`, under the name that the flow last showed for their \
        handle. As in Suricata, the writes of version 2 are not files, `GETATTR` is not logged, and in version 4 \
        only reads, writes and the changes to a folder are transactions.",
    names: ProtocolNames { name: "nfs", in_snort: "sunrpc" },
    buffers: buffers::ALL,
    shares: common::FILES,
    keywords: buffers::KEYWORDS,
    events: &[buffers::MALFORMED_DATA, buffers::TOO_MANY_TRANSACTIONS],
    record: Some(&record::SPEC),
    options: &[MAX_TRANSACTIONS],
    frames: Some(&frames::SPEC),
    is_parsed_on_demand: true,
    over_tcp: Some(
        Recognizer::new(probe_stream, |transactions| Box::new(NfsStream::new(transactions))).ports(&[PORT]),
    ),
    over_udp: Some(
        Recognizer::new(probe_datagram, |transactions| Box::new(Nfs::new(transactions)))
            .ports(&[PORT])
            .starting_with(|_| false),
    ),
    ..ProtocolSpec::new("nfs")
};

const MAX_TRANSACTIONS: ParserOption =
    ParserOption::new("max-tx", 1024, "The most unanswered calls that a flow remembers.");

const PORT: u16 = 2049;

fn probe_stream(opening @ Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    // Elsewhere the first message must be a short call in one fragment, so that few other flows wait.
    let start: &[u8] = match (server_port, direction) {
        (PORT, _) if bytes.first().is_some_and(|high| high & 0x7f != 0) => return Verdict::No,
        (PORT, _) => &[],
        (_, Direction::ToServer) => &[0x80, 0],
        (_, Direction::ToClient) => return Verdict::No,
    };
    let has_no_kind = bytes.iter().skip(MARK_SIZE + 4).take(3).any(|&byte| byte != 0);
    if has_no_kind || bytes.iter().zip(start).any(|(byte, wanted)| byte != wanted) {
        return Verdict::No;
    }
    probe_message(Opening { bytes: bytes.get(MARK_SIZE..).unwrap_or_default(), ..opening })
}

/// As in Suricata, a flow that only pings the server is not recognised.
fn probe_datagram(opening: Opening<'_>) -> Verdict {
    let has_body = match Message::parse(opening.bytes) {
        Some(Message::Call(call)) => !call.body.0.is_empty(),
        Some(Message::Reply(reply)) => reply.body.is_some_and(|body| !body.0.is_empty()),
        None => false,
    };
    Verdict::from_bool(has_body).and_then(|| probe_message(opening))
}

fn probe_message(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let Some(start) = bytes.first_chunk() else { return Verdict::NeedMore };
    Verdict::from_bool(match direction {
        Direction::ToServer => rpc::is_call(start, server_port == PORT),
        Direction::ToClient => rpc::is_reply(start),
    })
}
