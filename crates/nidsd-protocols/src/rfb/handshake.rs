//! Which message each side is due to send (RFC 6143, 7.1 to 7.3). Messages have no mark of their own.
//!
//! The sides are followed apart, since a server also accepts a client that doesn't wait for its turn.

use nidsd_types::Direction::{self, ToClient, ToServer};

use crate::reader::big_endian;

const REFUSED: usize = 0;
const NO_SECURITY: usize = 1;
const PASSWORD: usize = 2;

/// In the order in which they come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Message {
    Version,
    /// The server's list of security types.
    Offer,
    /// The security type, which before version 3.7 the server chooses.
    Choice,
    /// The server's challenge, or the client's response.
    Password,
    Result,
    Reason,
    ClientInit,
    /// The first four bytes of ServerInit. With no security, a result may come in their place.
    Size,
    /// The rest of it.
    ServerInit,
    /// What it is depends on a message that the other side has yet to send.
    Unknown,
}

/// Why the handshake can't be followed further.
#[derive(Clone, Copy)]
pub(super) enum Fault {
    NoVersion,
    OutOfTurn,
    OtherSecurity,
    OtherResult,
}

pub(super) struct Step {
    pub message: Message,
    /// The length of the list or text after its head.
    pub tail: usize,
    /// The client has not waited for the server.
    pub is_early: bool,
    pub fault: Option<Fault>,
}

pub(super) struct Handshake {
    /// By direction. `None` once it is over.
    next: [Option<Message>; 2],
    /// Whether the client's version is before 3.7.
    is_old: Option<bool>,
    security: Option<usize>,
}

impl Handshake {
    pub fn new() -> Self {
        Self { next: [Some(Message::Version); 2], is_old: None, security: None }
    }

    fn due(&self, direction: Direction) -> Option<Message> {
        Some(match (self.next[direction.index()]?, self.is_old, self.security) {
            (Message::Offer, None, _) | (Message::Password, _, None) => Message::Unknown,
            (Message::Offer, Some(true), _) => Message::Choice,
            (Message::Password, _, Some(NO_SECURITY)) if direction == ToServer => Message::ClientInit,
            (Message::Password, _, Some(NO_SECURITY)) => Message::Size,
            (message, ..) => message,
        })
    }

    /// The length of the fixed part of the direction's next message. `None` if it has no more.
    pub fn head(&self, direction: Direction) -> Option<usize> {
        Some(match self.due(direction)? {
            Message::Choice if direction == ToServer => 1,
            Message::Offer | Message::ClientInit | Message::Unknown => 1,
            Message::Choice | Message::Result | Message::Reason | Message::Size => 4,
            Message::Version => 12,
            Message::Password => 16,
            Message::ServerInit => 20,
        })
    }

    /// Takes as many bytes as [`Self::head`] asked for.
    pub fn advance(&mut self, direction: Direction, head: &[u8]) -> Option<Step> {
        let (is_client, number) = (direction == ToServer, big_endian(&head[head.len().saturating_sub(4)..]));
        let message = match self.due(direction)? {
            // No screen is 0 pixels wide.
            Message::Size if self.next[ToClient.index()] == Some(Message::Password) && number >> 16 == 0 => {
                Message::Result
            }
            message => message,
        };
        let next = match message {
            Message::Version => self.read_version(direction, head),
            Message::Offer if number == 0 => Ok(Some(Message::Reason)),
            Message::Offer => Ok(Some(Message::Password)),
            Message::Choice if number == REFUSED && !is_client => Ok(Some(Message::Reason)),
            Message::Choice if matches!(number, NO_SECURITY | PASSWORD) => {
                self.security = Some(number);
                Ok(Some(Message::Password))
            }
            Message::Choice => Err(Fault::OtherSecurity),
            Message::Password => Ok(Some(if is_client { Message::ClientInit } else { Message::Result })),
            Message::Result if number == 0 => Ok(Some(Message::Size)),
            Message::Result if number == 1 => Ok(Some(Message::Reason)),
            Message::Result => Err(Fault::OtherResult),
            Message::Size => Ok(Some(Message::ServerInit)),
            Message::Reason | Message::ClientInit | Message::ServerInit => Ok(None),
            Message::Unknown => Err(Fault::OutOfTurn),
        };
        let is_early = is_client && self.due(ToClient).is_some_and(|unsent| unsent <= message);
        match next {
            Ok(next) if is_client || next.is_some() => self.next[direction.index()] = next,
            _ => self.next = [None; 2],
        }
        let has_tail = matches!(message, Message::Offer | Message::Reason | Message::ServerInit);
        Some(Step { message, tail: if has_tail { number } else { 0 }, is_early, fault: next.err() })
    }

    fn read_version(&mut self, direction: Direction, head: &[u8]) -> Result<Option<Message>, Fault> {
        let [b'R', b'F', b'B', b' ', _, _, _, b'.', _, _, _, b'\n'] = head else {
            return Err(Fault::NoVersion);
        };
        if direction == ToClient {
            return Ok(Some(Message::Offer));
        }
        let is_old = *self.is_old.insert(head < &b"RFB 003.007\n"[..]);
        Ok(Some(if is_old { Message::Password } else { Message::Choice }))
    }

    /// Gives up on one direction.
    pub fn end(&mut self, direction: Direction) {
        self.next[direction.index()] = None;
    }
}
