//! A borrowed view of one message: BOOTP's fixed header (RFC 2131, section 2) and the options after it.

use std::borrow::Cow;
use std::net::Ipv4Addr;
use std::ops::Range;

use crate::reader::Reader;

pub(super) const REQUEST: u8 = 1;
pub(super) const REPLY: u8 = 2;

/// Option codes, from RFC 2132.
pub(super) mod option {
    pub const PAD: u8 = 0;
    pub const SUBNET_MASK: u8 = 1;
    pub const ROUTERS: u8 = 3;
    pub const DNS_SERVERS: u8 = 6;
    pub const HOST_NAME: u8 = 12;
    pub const REQUESTED_ADDRESS: u8 = 50;
    pub const LEASE_TIME: u8 = 51;
    pub const OVERLOAD: u8 = 52;
    pub const MESSAGE_TYPE: u8 = 53;
    pub const PARAMETER_LIST: u8 = 55;
    pub const RENEWAL_TIME: u8 = 58;
    pub const REBINDING_TIME: u8 = 59;
    pub const VENDOR_CLASS: u8 = 60;
    pub const CLIENT_ID: u8 = 61;
    pub const END: u8 = 255;
}

const HEADER_SIZE: usize = 236;
const HARDWARE_ADDRESS: Range<usize> = 28..44;
const SERVER_NAME: Range<usize> = 44..108;
const FILE: Range<usize> = 108..HEADER_SIZE;
const COOKIE: [u8; 4] = [99, 130, 83, 99];

/// The header's addresses, each with its offset.
#[derive(Clone, Copy)]
pub(super) enum Address {
    Client = 12,
    Assigned = 16,
    NextServer = 20,
    Relay = 24,
}

#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    header: &'a [u8; HEADER_SIZE],
    /// What follows the cookie. A plain BOOTP message has none.
    options: Option<&'a [u8]>,
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = bytes.split_first_chunk()?;
        Some(Self { header, options: rest.strip_prefix(&COOKIE) })
    }

    pub fn has_cookie(self) -> bool {
        self.options.is_some()
    }

    pub fn has_plausible_header(self) -> bool {
        matches!(self.operation(), REQUEST | REPLY) && usize::from(self.header[2]) <= HARDWARE_ADDRESS.len()
    }

    pub fn operation(self) -> u8 {
        self.header[0]
    }

    pub fn id(self) -> u32 {
        self.word(4)
    }

    pub fn address(self, address: Address) -> Ipv4Addr {
        self.word(address as usize).into()
    }

    fn word(self, at: usize) -> u32 {
        u32::from_be_bytes(std::array::from_fn(|byte| self.header[at + byte]))
    }

    pub fn hardware_address(self) -> &'a [u8] {
        &self.header[HARDWARE_ADDRESS][..HARDWARE_ADDRESS.len().min(self.header[2].into())]
    }

    /// The fields that hold options, in the order in which RFC 3396 joins them.
    fn option_fields(self) -> impl Iterator<Item = Options<'a>> {
        let overload = self.options.and_then(|bytes| Options::new(bytes).find(|it| it.0 == option::OVERLOAD));
        let bits = overload.and_then(|(_, value)| value.first()).copied().unwrap_or(0);
        let overloaded = [(1, FILE), (2, SERVER_NAME)].into_iter().filter(move |(bit, _)| bits & bit != 0);
        self.options.into_iter().chain(overloaded.map(|(_, field)| &self.header[field])).map(Options::new)
    }

    fn parts(self, code: u8) -> impl Iterator<Item = &'a [u8]> {
        self.option_fields().flatten().filter(move |it| it.0 == code).map(|(_, value)| value)
    }

    /// An option's value, with its parts joined.
    pub fn option(self, code: u8) -> Option<Cow<'a, [u8]>> {
        let mut parts = self.parts(code);
        let mut value = Cow::Borrowed(parts.next()?);
        parts.for_each(|part| value.to_mut().extend_from_slice(part));
        Some(value)
    }

    /// A time option's seconds. If it is repeated, a client may heed any of the values.
    pub fn times(self, code: u8) -> impl Iterator<Item = u32> {
        let value = self.option(code).filter(|value| value.len() % 4 == 0).unwrap_or_default();
        (0..value.len() / 4).map(move |at| u32::from_be_bytes(value.as_chunks().0[at]))
    }

    /// Whether a time is not four bytes long, or the client's identifier is shorter than RFC 2132 allows.
    pub fn has_malformed_options(self) -> bool {
        let is_bad_time = |code| {
            self.parts(code).any(|part| part.len() != 4)
                && self.parts(code).map(<[u8]>::len).sum::<usize>() != 4
        };
        [option::LEASE_TIME, option::RENEWAL_TIME, option::REBINDING_TIME].into_iter().any(is_bad_time)
            || self.option(option::CLIENT_ID).is_some_and(|id| id.len() < 2)
    }

    /// Whether a field of options runs out before its End option.
    pub fn has_truncated_options(self) -> bool {
        self.option_fields().any(|mut options| {
            options.by_ref().for_each(drop);
            !options.has_ended
        })
    }
}

/// The code and value of each option in one field.
struct Options<'a> {
    reader: Reader<'a>,
    has_ended: bool,
}

impl<'a> Options<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { reader: Reader(bytes), has_ended: false }
    }
}

impl<'a> Iterator for Options<'a> {
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let code = std::iter::from_fn(|| self.reader.u8()).find(|&code| code != option::PAD)?;
        self.has_ended = code == option::END;
        let value = if self.has_ended { None } else { self.reader.prefixed::<1>() };
        if value.is_none() {
            self.reader = Reader(&[]);
        }
        Some((code, value?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_options(options: &[u8], file: &[u8], server_name: &[u8]) -> Vec<u8> {
        let mut bytes = [&[0; HEADER_SIZE][..], &COOKIE, options].concat();
        bytes[FILE][..file.len()].copy_from_slice(file);
        bytes[SERVER_NAME][..server_name.len()].copy_from_slice(server_name);
        bytes
    }

    #[test]
    fn parts_are_joined_across_the_fields_that_are_overloaded() {
        for (overload, name) in [(0, "ab"), (1, "abc"), (2, "abd"), (3, "abcd")] {
            let options = [12, 1, b'a', 0, 0, 52, 1, overload, 12, 1, b'b', 255, 12, 1, b'x'];
            let bytes = with_options(&options, &[12, 1, b'c', 255], &[12, 1, b'd', 255]);
            let message = Message::parse(&bytes).unwrap();
            assert_eq!(message.option(option::HOST_NAME).unwrap(), name.as_bytes());
            assert!(!message.has_truncated_options());
        }
    }

    #[test]
    fn a_time_may_be_split_or_repeated_but_not_of_another_length() {
        let read = |options: &[u8]| {
            let bytes = with_options(options, &[], &[]);
            let message = Message::parse(&bytes).unwrap();
            (Vec::from_iter(message.times(option::LEASE_TIME)), message.has_malformed_options())
        };
        assert_eq!(read(&[51, 1, 0, 51, 3, 0, 1, 2]), (vec![258], false));
        assert_eq!(read(&[51, 4, 0, 0, 0, 1, 51, 4, 0, 0, 0, 2]), (vec![1, 2], false));
        assert_eq!(read(&[51, 2, 0, 1]), (vec![], true));
        assert_eq!(read(&[51, 0]), (vec![], true));
    }

    #[test]
    fn the_bytes_of_an_option_that_runs_past_the_end_are_no_options() {
        let bytes = with_options(&[12, 9, 53, 1, 1, 255], &[], &[]);
        let message = Message::parse(&bytes).unwrap();
        assert_eq!(message.option(option::MESSAGE_TYPE), None);
        assert!(message.has_truncated_options());
    }
}
