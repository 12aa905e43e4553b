//! POP3's commands and status lines.

use std::ops::RangeInclusive;

use crate::text::{chomp, is};

/// What follows the `+OK` that a command gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequel {
    Nothing,
    List,
    Mail,
    StartOfMail,
    Tls,
}

/// Those of RFC 1939, 2449, 2595, 5034 and 6856, with how many arguments each takes.
const COMMANDS: [(&str, RangeInclusive<usize>); 17] = [
    ("APOP", 2..=2),
    ("AUTH", 1..=2),
    ("CAPA", 0..=0),
    ("DELE", 1..=1),
    ("LANG", 0..=1),
    ("LIST", 0..=1),
    ("NOOP", 0..=0),
    ("PASS", 1..=usize::MAX),
    ("QUIT", 0..=0),
    ("RETR", 1..=1),
    ("RSET", 0..=0),
    ("STAT", 0..=0),
    ("STLS", 0..=0),
    ("TOP", 2..=2),
    ("UIDL", 0..=1),
    ("USER", 1..=1),
    ("UTF8", 0..=0),
];

pub(super) struct Command<'a> {
    pub verb: &'a [u8],
    /// The verb in capitals, or nothing if it is unknown.
    pub name: &'static str,
    pub has_right_count: bool,
    line: &'a [u8],
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

impl<'a> Command<'a> {
    pub fn parse(line: &'a [u8]) -> Self {
        let verb = words(line).next().unwrap_or_default();
        let known = COMMANDS.into_iter().find(|(name, _)| is(verb, name));
        let has_right_count =
            known.as_ref().is_none_or(|(_, counts)| counts.contains(&words(line).skip(1).count()));
        Self { verb, name: known.map_or("", |(name, _)| name), has_right_count, line }
    }

    pub fn arguments(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        words(self.line).skip(1)
    }

    pub fn sequel(&self) -> Sequel {
        match (self.name, self.arguments().next()) {
            ("CAPA", _) | ("LIST" | "UIDL" | "AUTH" | "LANG", None) => Sequel::List,
            ("RETR", _) => Sequel::Mail,
            ("TOP", _) => Sequel::StartOfMail,
            ("STLS", _) => Sequel::Tls,
            _ => Sequel::Nothing,
        }
    }

    /// How many of its arguments come before the secret ones.
    pub fn public_arguments(&self) -> usize {
        match self.name {
            "PASS" => 0,
            "APOP" | "AUTH" => 1,
            _ => usize::MAX,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Ok,
    Error,
    /// SASL asks for more.
    Challenge,
}

impl Status {
    /// With the text after it.
    pub fn parse(line: &[u8]) -> Option<(Self, &[u8])> {
        [(Self::Ok, "+OK"), (Self::Error, "-ERR"), (Self::Challenge, "+")].into_iter().find_map(
            |(status, word)| match chomp(line).strip_prefix(word.as_bytes())? {
                [b' ', text @ ..] | text @ [] => Some((status, text)),
                _ => None,
            },
        )
    }
}
