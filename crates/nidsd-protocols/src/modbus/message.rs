//! The wire format (Modbus Application Protocol 1.1b3, and its guide for TCP/IP).

use std::ops::RangeInclusive;

use crate::reader::Reader;

pub(super) const HEADER_SIZE: usize = 7;
/// What a header's length may be. It counts the unit and the function.
pub(super) const LENGTHS: RangeInclusive<u16> = 2..=254;
/// Set in the function code of a response that reports a failure.
pub(super) const EXCEPTION: u8 = 0x80;

pub(super) const WRITE_COIL: u8 = 5;
pub(super) const DIAGNOSTICS: u8 = 8;
pub(super) const ENCAPSULATED: u8 = 43;

/// What a function does, and to which table.
pub(super) mod access {
    pub const READ: u8 = 1;
    pub const WRITE: u8 = 1 << 1;
    pub const DISCRETES: u8 = 1 << 2;
    pub const COILS: u8 = 1 << 3;
    pub const INPUT: u8 = 1 << 4;
    pub const HOLDING: u8 = 1 << 5;
    pub const SINGLE: u8 = 1 << 6;
    pub const MULTIPLE: u8 = 1 << 7;
}

/// Who defines a function.
pub(super) mod category {
    pub const ASSIGNED: u8 = 1;
    pub const UNASSIGNED: u8 = 1 << 1;
    pub const USER: u8 = 1 << 2;
    pub const RESERVED: u8 = 1 << 3;
}

#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub transaction: u16,
    pub protocol: u16,
    pub length: u16,
    pub unit: u8,
    /// As sent. It is 0 if the header's length can't be right.
    pub code: u8,
    pub data: &'a [u8],
    pub is_request: bool,
}

/// Adjacent coils or registers.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub address: u16,
    pub quantity: u16,
}

/// Values for a block.
#[derive(Clone, Copy)]
pub(super) struct Write<'a> {
    pub block: Block,
    pub stated_size: u8,
    pub values: &'a [u8],
}

#[derive(Clone, Copy)]
pub(super) enum Body<'a> {
    Exception(u8),
    Diagnostic(u16, &'a [u8]),
    Encapsulated(u8, &'a [u8]),
    Read(Block),
    Values(&'a [u8]),
    /// An address, and the value written there. In the response to a write of several, their quantity.
    WriteOne(u16, u16),
    Write(Write<'a>),
    /// An address, and the masks to AND and to OR.
    Mask(u16, u16, u16),
    /// The write is lacking if the request is too short.
    ReadWrite(Block, Option<Write<'a>>),
    Opaque,
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8], is_request: bool) -> Option<Self> {
        let mut reader = Reader(bytes);
        let (transaction, protocol, length, unit) =
            (reader.u16()?, reader.u16()?, reader.u16()?, reader.u8()?);
        let (code, data) = if LENGTHS.contains(&length) { (reader.u8()?, reader.0) } else { (0, &[][..]) };
        Some(Self { transaction, protocol, length, unit, code, data, is_request })
    }

    pub fn function(&self) -> u8 {
        self.code & !EXCEPTION
    }

    pub fn is_exception(&self) -> bool {
        !self.is_request && self.code & EXCEPTION != 0
    }

    /// `None` if the data is too short for the function.
    pub fn body(&self) -> Option<Body<'a>> {
        let data = &mut Reader(self.data);
        Some(match (self.function(), self.is_request) {
            _ if self.is_exception() => Body::Exception(data.u8()?),
            (1..=4, true) => Body::Read(block(data)?),
            (1..=4 | 23, false) => Body::Values(self.data.get(1..)?),
            (5 | 6, _) | (15 | 16, false) => Body::WriteOne(data.u16()?, data.u16()?),
            (15 | 16, true) => Body::Write(write(data)?),
            (22, _) => Body::Mask(data.u16()?, data.u16()?, data.u16()?),
            (23, true) => Body::ReadWrite(block(data)?, write(data)),
            (DIAGNOSTICS, _) => Body::Diagnostic(data.u16()?, data.0),
            (ENCAPSULATED, _) => Body::Encapsulated(data.u8()?, data.0),
            _ => Body::Opaque,
        })
    }

    pub fn subfunction(&self) -> Option<u16> {
        match self.body()? {
            Body::Diagnostic(code, _) => Some(code),
            Body::Encapsulated(code, _) => Some(code.into()),
            _ => None,
        }
    }

    pub fn access(&self) -> u8 {
        use access::*;
        match self.function() {
            1 => READ | COILS,
            2 => READ | DISCRETES,
            3 => READ | HOLDING,
            4 => READ | INPUT,
            5 => WRITE | COILS | SINGLE,
            6 => WRITE | HOLDING | SINGLE,
            15 => WRITE | COILS | MULTIPLE,
            16 => WRITE | HOLDING | MULTIPLE,
            22 => WRITE | HOLDING,
            23 => READ | WRITE | HOLDING | MULTIPLE,
            _ => 0,
        }
    }

    /// Whether it concerns single bits, and not registers.
    pub fn has_bits(&self) -> bool {
        self.access() & (access::COILS | access::DISCRETES) != 0
    }

    /// The bytes that this many of its coils or registers take.
    pub fn size_of(&self, quantity: u16) -> usize {
        if self.has_bits() { usize::from(quantity).div_ceil(8) } else { 2 * usize::from(quantity) }
    }

    pub fn category(&self) -> u8 {
        use category::*;
        match (self.function(), self.subfunction()) {
            (0, _) | (DIAGNOSTICS | ENCAPSULATED, None) => 0,
            (DIAGNOSTICS, Some(0..=4 | 10..=21)) | (ENCAPSULATED, Some(13 | 14)) => ASSIGNED,
            (DIAGNOSTICS | ENCAPSULATED, _) => RESERVED,
            (1..=24, _) => ASSIGNED,
            _ if self.code & EXCEPTION != 0 => 0,
            (41 | 42 | 90 | 91 | 125.., _) => RESERVED,
            (65..=72 | 100..=110, _) => USER,
            _ => UNASSIGNED,
        }
    }
}

fn block(data: &mut Reader<'_>) -> Option<Block> {
    Some(Block { address: data.u16()?, quantity: data.u16()? })
}

fn write<'a>(data: &mut Reader<'a>) -> Option<Write<'a>> {
    Some(Write { block: block(data)?, stated_size: data.u8()?, values: data.0 })
}
