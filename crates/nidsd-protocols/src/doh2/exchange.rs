//! The DNS messages of one HTTP/2 stream.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nidsd_types::Direction;

use super::{ID, buffers};
use crate::buffer::BufferId;
use crate::dns::message;
use crate::expectation::Transport;
use crate::header_text::unescape;
use crate::http::host_of;
use crate::output::Sink;
use crate::parser::Transactions;
use crate::text::{after, split_once};

const LONGEST_MESSAGE: usize = u16::MAX as usize;
/// Of a header's value that is kept until the message is whole.
const LONGEST_COPY: usize = 2048;

/// What a request's or a response's head says.
pub(crate) struct Envelope<'a> {
    pub method: &'a [u8],
    pub path: &'a [u8],
    pub authority: &'a [u8],
    pub user_agent: Option<&'a [u8]>,
    pub content_type: &'a [u8],
    pub is_compressed: bool,
}

impl Envelope<'_> {
    /// The message in the `dns` parameter.
    fn query(&self) -> Option<Vec<u8>> {
        let mut parameters = split_once(self.path, b'?')?.1.split(|&byte| byte == b'&');
        let mut text = Vec::new();
        unescape(parameters.find_map(|parameter| parameter.strip_prefix(b"dns="))?, b'%', &mut text);
        let digits = text.split(|&byte| byte == b'=').next()?;
        URL_SAFE_NO_PAD.decode(digits).ok().filter(|query| message::has_sound_questions(query))
    }

    fn copies(&self) -> Vec<(BufferId, Vec<u8>)> {
        let copy = |text: &[u8]| text[..text.len().min(LONGEST_COPY)].to_vec();
        let mut uri = Vec::new();
        unescape(&copy(self.path), b'%', &mut uri);
        let mut copies = vec![
            (buffers::METHOD, copy(self.method)),
            (buffers::RAW_URI, copy(self.path)),
            (buffers::URI, uri),
            (buffers::HOST, copy(host_of(self.authority)).to_ascii_lowercase()),
        ];
        copies.extend(self.user_agent.map(|name| (buffers::USER_AGENT, copy(name))));
        copies
    }
}

#[derive(Default)]
pub(crate) struct Exchange {
    transaction: Option<u64>,
    /// Of the request's head.
    copies: Vec<(BufferId, Vec<u8>)>,
    /// The message that the request's target holds, until it is emitted.
    query: Option<Vec<u8>>,
    /// By direction, the body so far, while it may be a message.
    bodies: [Option<Vec<u8>>; 2],
}

impl Exchange {
    /// Starts an exchange, or goes on with it, if the head is for DNS.
    pub fn read_head(exchange: &mut Option<Box<Self>>, direction: Direction, head: &Envelope<'_>) {
        let has_body = after(head.content_type, "application/dns-message").is_some() && !head.is_compressed;
        let query = if direction == Direction::ToServer { head.query() } else { None };
        if has_body || query.is_some() {
            let exchange = exchange.get_or_insert_default();
            exchange.bodies[direction.index()] = has_body.then(Vec::new);
            if direction == Direction::ToServer {
                (exchange.query, exchange.copies) = (query, head.copies());
            }
        }
    }

    /// Takes a body's next bytes. Returns false for those that make it too long for DNS.
    pub fn push(&mut self, direction: Direction, bytes: &[u8]) -> bool {
        let body = &mut self.bodies[direction.index()];
        let is_too_long = body.take_if(|body| body.len() + bytes.len() > LONGEST_MESSAGE).is_some();
        body.iter_mut().for_each(|body| body.extend_from_slice(bytes));
        !is_too_long
    }

    /// For a body that will not be whole.
    pub fn give_up(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        sink.unparsed(self.bodies[direction.index()].take().map_or(0, |body| body.len()));
    }

    /// Emits the messages that are whole, given which sides have ended. It leaves `sink` in its own protocol.
    pub fn emit_ended(&mut self, has_ended: [bool; 2], transactions: &mut Transactions, sink: &mut Sink<'_>) {
        if let Some(query) = self.query.take() {
            self.emit(Direction::ToServer, &query, transactions, sink);
        }
        for direction in Direction::BOTH {
            let body = self.bodies[direction.index()].take_if(|_| has_ended[direction.index()]);
            if let Some(body) = body.filter(|body| !body.is_empty()) {
                self.emit(direction, &body, transactions, sink);
            }
        }
    }

    fn emit(
        &mut self,
        direction: Direction,
        bytes: &[u8],
        transactions: &mut Transactions,
        sink: &mut Sink<'_>,
    ) {
        if !sink.config.parsers.allows(ID, Transport::Tcp) {
            return;
        }
        sink.enter(ID).flow_protocol = Some(ID);
        // A request may have a query in both its target and its body.
        let transaction = match (self.transaction.take(), direction) {
            (Some(asked), Direction::ToClient) => asked,
            _ => transactions.open(sink),
        };
        if direction == Direction::ToServer {
            self.transaction = Some(transaction);
            self.copies.iter().for_each(|(buffer, value)| sink.put(*buffer, value));
        }
        message::emit(bytes, direction, sink);
        sink.end_part(transaction, direction, true);
    }

    pub fn memory(&self) -> usize {
        let texts = self.copies.iter().map(|(_, value)| value).chain(self.bodies.iter().flatten());
        size_of::<Self>()
            + self.copies.capacity() * size_of::<(BufferId, Vec<u8>)>()
            + texts.map(Vec::capacity).sum::<usize>()
    }
}
