//! IMAP, which has no buffers: it is recognised, and followed only into TLS.

#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use crate::assembler::Assembler;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};
use crate::text::{is, split_word};

pub const IMAP_SPEC: ProtocolSpec = ProtocolSpec {
    title: "IMAP",
    recognised_by: "`* OK`, or a tagged `CAPABILITY`",
    notes: "It is only recognised, so rules can select it but have no buffers to read.",
    over_tcp: Some(Recognizer::new(probe_imap, |transactions| Box::new(Mailbox::new(transactions)))),
    ..ProtocolSpec::new("imap")
};

const LINE_LIMIT: usize = 1024;
/// TLS starts before the login, so only this many lines are read.
const LINES_WATCHED: u8 = 64;

fn probe_imap(opening: Opening<'_>) -> Verdict {
    if opening.direction == Direction::ToClient {
        return Verdict::from_prefixes(opening.bytes, &["* OK "]);
    }
    const TAG_LIMIT: usize = 16;
    match opening.bytes.iter().take(TAG_LIMIT).position(|byte| !byte.is_ascii_alphanumeric()) {
        Some(0) => Verdict::No,
        Some(end) => Verdict::from_prefixes(&opening.bytes[end..], &[" CAPABILITY"]),
        None if opening.bytes.len() < TAG_LIMIT => Verdict::NeedMore,
        None => Verdict::No,
    }
}

struct Mailbox {
    lines: [Assembler; 2],
    lines_left: u8,
    has_asked_for_tls: bool,
    transactions: Transactions,
}

impl Mailbox {
    pub fn new(transactions: Transactions) -> Self {
        Self { lines: Default::default(), lines_left: LINES_WATCHED, has_asked_for_tls: false, transactions }
    }
}

impl Parser for Mailbox {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], _sink: &mut Sink<'_>) -> Option<Handover> {
        while self.lines_left > 0 {
            let line = self.lines[direction.index()].line(&mut bytes, LINE_LIMIT)?;
            self.lines_left -= 1;
            let (first, rest) = split_word(&line);
            let second = split_word(rest).0;
            if direction == Direction::ToServer {
                self.has_asked_for_tls = is(second, "STARTTLS");
            } else if self.has_asked_for_tls && first != b"*" && is(second, "OK") {
                return Some(Handover::to_unknown(bytes.len(), self.transactions));
            }
        }
        None
    }

    fn gap(&mut self, direction: Direction, _length: u64, _sink: &mut Sink<'_>) {
        self.lines[direction.index()].take();
    }

    fn memory(&self) -> usize {
        self.lines.iter().map(Assembler::memory).sum()
    }
}
