//! A resource record's data, as the `dns` event shows it.

use std::net::IpAddr;

use nidsd_types::RecordWriter;

use super::message::Record;
use super::name;
use crate::reader::Reader;
use crate::text::{write_hex, write_with_colons};

const A: u16 = 1;
const SOA: u16 = 6;
const NULL: u16 = 10;
pub(crate) const TXT: u16 = 16;
const AAAA: u16 = 28;
const SRV: u16 = 33;
pub(crate) const OPT: u16 = 41;
const SSHFP: u16 = 44;

/// The data of one of the types that are shown. Each name runs on to the end of the message.
#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    Address(IpAddr),
    Name(&'a [u8]),
    Text(&'a [u8]),
    /// Several texts, each behind its length.
    Texts(&'a [u8]),
    Soa {
        server: &'a [u8],
        mailbox: &'a [u8],
        numbers: [u8; 20],
    },
    Srv {
        numbers: [u8; 6],
        target: &'a [u8],
    },
    Sshfp {
        algorithm: u8,
        kind: u8,
        fingerprint: &'a [u8],
    },
    Options(&'a [u8]),
}

/// Spells a message's names.
pub(crate) struct Names<'a> {
    message: &'a [u8],
    text: Vec<u8>,
}

impl<'a> Names<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self { message, text: Vec::with_capacity(256) }
    }

    /// Returns whether the name had to be cut short.
    pub fn add(&mut self, key: &'static str, name: &[u8], object: &mut dyn RecordWriter) -> bool {
        self.text.clear();
        let is_cut = name::write(self.message, name, &mut self.text).is_some();
        object.bytes(key, &self.text);
        is_cut
    }
}

pub(crate) fn texts(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut reader = Reader(value);
    std::iter::from_fn(move || reader.prefixed::<1>())
}

impl<'a> Data<'a> {
    pub fn of(record: &Record<'a>) -> Option<Self> {
        let (value, reader) = (record.value, &mut Reader(record.data));
        Some(match record.kind {
            _ if value.is_empty() => return None,
            A => Self::Address(<[u8; 4]>::try_from(value).ok()?.into()),
            AAAA => Self::Address(<[u8; 16]>::try_from(value).ok()?.into()),
            NULL => Self::Text(value),
            TXT => Self::Texts(value),
            SOA => Self::Soa {
                server: name::skip(reader)?,
                mailbox: name::skip(reader)?,
                numbers: reader.array()?,
            },
            SRV => Self::Srv { numbers: reader.array()?, target: reader.0 },
            SSHFP => {
                Self::Sshfp { algorithm: reader.u8()?, kind: reader.u8()?, fingerprint: value.get(2..)? }
            }
            OPT => Self::Options(value),
            _ => Self::Name(record.target()?),
        })
    }

    /// Each of several texts, or else itself.
    pub fn split(self) -> impl Iterator<Item = Self> {
        let (list, whole) = if let Self::Texts(list) = self { (list, None) } else { (&[][..], Some(self)) };
        texts(list).map(Self::Text).chain(whole)
    }

    /// Adds it to a record's object, or to a list.
    pub fn add(self, names: &mut Names<'_>, to: &mut dyn RecordWriter) {
        match self {
            Self::Address(address) => to.address("rdata", address),
            Self::Name(name) => drop(names.add("rdata", name, to)),
            Self::Text(text) => to.bytes("rdata", text),
            Self::Texts(list) => to.bytes("rdata", &Vec::from_iter(texts(list)).concat()),
            Self::Soa { server, mailbox, numbers } => to.object("soa", |soa| {
                names.add("mname", server, soa);
                names.add("rname", mailbox, soa);
                for (key, &number) in
                    ["serial", "refresh", "retry", "expire", "minimum"].iter().zip(numbers.as_chunks().0)
                {
                    soa.number(key, u32::from_be_bytes(number).into());
                }
            }),
            Self::Srv { numbers, target } => to.object("srv", |srv| {
                for (key, &number) in ["priority", "weight", "port"].iter().zip(numbers.as_chunks().0) {
                    srv.number(key, u16::from_be_bytes(number).into());
                }
                names.add("name", target, srv);
            }),
            Self::Sshfp { algorithm, kind, fingerprint } => to.object("sshfp", |sshfp| {
                let mut text = Vec::new();
                write_with_colons(fingerprint, &mut text);
                sshfp.bytes("fingerprint", &text);
                sshfp.number("algo", algorithm.into());
                sshfp.number("type", kind.into());
            }),
            Self::Options(value) => {
                let mut reader = Reader(value);
                let options = std::iter::from_fn(|| Some((reader.u16()?, reader.prefixed::<2>()?)));
                to.list("opt", options, |list, (code, data)| {
                    list.object("", |option| {
                        let mut text = Vec::new();
                        write_hex(data, &mut text);
                        option.number("code", code.into());
                        option.bytes("data", &text);
                    })
                });
            }
        }
    }
}
