//! The file of a shard's pending events.
//!
//! After the line that gives its version, each event is a line of JSON with what its decision needs, followed by
//! its texts. A blank line ends the file, so that one which was cut short is noticed.

use std::io::{self, BufRead, Read, Write};
use std::net::SocketAddr;

use nidsd_engine::Order;
use nidsd_types::{Context, Timestamp};

const VERSION_LINE: &[u8] = b"nidsd pending events, version 1\n";

/// What has to be decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    /// Whether this match alerts. It has the rule's place among the conditional ones.
    Alert(usize),
    /// Whether a tag wants this frame, of this length.
    Packet(usize),
    /// Whether any of this flow's pending matches has alerted.
    Flow,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Pending {
    pub order: Order,
    pub clock: Timestamp,
    pub question: Question,
    /// Only its endpoints, flow, transaction and packet number are kept.
    pub context: Context,
    /// The lines to write if the answer is no, and if it is yes.
    pub texts: [Vec<u8>; 2],
}

/// The order and clock, the question, the endpoints, the flow and packet, the transaction, and the texts' lengths.
type Head = ([u64; 4], (u8, usize), [SocketAddr; 2], [u64; 2], Option<u64>, [u64; 2]);

fn damage(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

pub(super) fn write_start(out: &mut impl Write) -> io::Result<()> {
    out.write_all(VERSION_LINE)
}

pub(super) fn write_end(out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"\n")?;
    out.flush()
}

pub(super) fn read_start(input: &mut impl BufRead) -> io::Result<()> {
    let mut line = Vec::new();
    input.take(VERSION_LINE.len() as u64).read_to_end(&mut line)?;
    (line == VERSION_LINE).then_some(()).ok_or_else(|| damage("it holds no pending events of this version"))
}

impl Pending {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { order, clock, question, context, texts } = self;
        let head: Head = (
            [order.time.nanos(), order.packet, order.tie_break, clock.nanos()],
            match *question {
                Question::Alert(rule) => (0, rule),
                Question::Packet(length) => (1, length),
                Question::Flow => (2, 0),
            },
            [context.source, context.destination],
            [context.flow_id, context.packet_number],
            context.transaction,
            texts.each_ref().map(|text| text.len() as u64),
        );
        serde_json::to_writer(&mut *out, &head)?;
        [&b"\n"[..], &texts[0], &texts[1]].into_iter().try_for_each(|bytes| out.write_all(bytes))
    }

    /// `None` at the end.
    pub fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        match line[..] {
            [b'\n'] => return Ok(None),
            [.., b'\n'] => {}
            _ => return Err(damage("it is cut off")),
        }
        let ([time, packet, tie_break, clock], question, [source, destination], ids, transaction, lengths): Head =
            serde_json::from_slice(&line)?;
        let question = match question {
            (0, rule) => Question::Alert(rule),
            (1, length) => Question::Packet(length),
            (2, _) => Question::Flow,
            _ => return Err(damage("it has an unknown kind of event")),
        };
        let mut context = Context::new(0, source, destination);
        ([context.flow_id, context.packet_number], context.transaction) = (ids, transaction);
        // A text that is cut off leaves nothing for the next call, which reports that.
        let mut texts = [Vec::new(), Vec::new()];
        for (text, length) in texts.iter_mut().zip(lengths) {
            input.take(length).read_to_end(text)?;
        }
        let order = Order { time: Timestamp::from_nanos(time), packet, tie_break };
        Ok(Some(Self { order, clock: Timestamp::from_nanos(clock), question, context, texts }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(mut bytes: &[u8]) -> io::Result<Vec<Pending>> {
        read_start(&mut bytes)?;
        std::iter::from_fn(|| Pending::read(&mut bytes).transpose()).collect()
    }

    #[test]
    fn events_read_back_the_same_and_a_file_cut_anywhere_is_refused() {
        let mut context = Context::new(0, "[2001:db8::1]:80".parse().unwrap(), "10.0.0.1:0".parse().unwrap());
        (context.flow_id, context.packet_number, context.transaction) = (7, 8, Some(9));
        let events = [Question::Alert(3), Question::Packet(60), Question::Flow].map(|question| Pending {
            order: Order::END,
            clock: Timestamp::from_nanos(5),
            question,
            context: context.clone(),
            texts: [b"no\n".into(), b"yes\n\n".into()],
        });
        let mut bytes = Vec::new();
        write_start(&mut bytes).unwrap();
        events.iter().for_each(|event| event.write(&mut bytes).unwrap());
        write_end(&mut bytes).unwrap();
        assert_eq!(read_all(&bytes).unwrap(), events);
        assert!((0..bytes.len()).all(|length| read_all(&bytes[..length]).is_err()));
    }
}
