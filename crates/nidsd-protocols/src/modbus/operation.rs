//! What a request asks for, in values that the `modbus` keyword tests field by field.

use super::buffers::OPERATION;
use super::message::{Block, Body, Message, WRITE_COIL, Write, access};
use crate::output::Sink;

/// A big-endian number's offset and length in a value.
#[derive(Clone, Copy)]
pub(super) struct Place(pub u8, pub u8);

pub(super) const UNIT: Place = Place(0, 1);
pub(super) const CODE: Place = Place(1, 1);
/// The code without its exception bit.
pub(super) const FUNCTION: Place = Place(2, 1);
pub(super) const CATEGORY: Place = Place(3, 1);
/// All ones if there is none.
pub(super) const SUBFUNCTION: Place = Place(4, 4);
pub(super) const ACCESS: Place = Place(8, 1);
/// The addresses, from 1 as rules count them. Both are 0 if there are none.
pub(super) const FIRST: Place = Place(9, 4);
pub(super) const LAST: Place = Place(13, 4);
/// Among one group of addresses, a bit for each that is given the value. So 1,968 coils take few values.
pub(super) const GROUP: Place = Place(17, 2);
pub(super) const WRITTEN: Place = Place(19, 4);
pub(super) const VALUE: Place = Place(23, 2);
const SIZE: usize = 25;

pub(super) const GROUP_SIZE: u32 = u32::BITS;

#[derive(Clone, Copy)]
struct Operation([u8; SIZE]);

impl Operation {
    fn with(mut self, Place(offset, length): Place, number: impl Into<u32>) -> Self {
        let (offset, length) = (usize::from(offset), usize::from(length));
        self.0[offset..offset + length].copy_from_slice(&number.into().to_be_bytes()[4 - length..]);
        self
    }

    fn on(self, Block { address, quantity }: Block) -> Self {
        self.with(FIRST, u32::from(address) + 1).with(LAST, u32::from(address) + u32::from(quantity.max(1)))
    }

    fn emit(self, sink: &mut Sink<'_>) {
        sink.put(OPERATION, &self.0);
    }

    fn emit_written(self, group: u32, written: u32, value: u16, sink: &mut Sink<'_>) {
        if written != 0 {
            self.with(GROUP, group).with(WRITTEN, written).with(VALUE, value).emit(sink);
        }
    }

    fn emit_one(self, address: u32, value: u16, sink: &mut Sink<'_>) {
        self.emit_written(address / GROUP_SIZE, 1 << (address % GROUP_SIZE), value, sink);
    }

    fn emit_write(self, Write { block, values, .. }: Write<'_>, has_bits: bool, sink: &mut Sink<'_>) {
        let (operation, first) = (self.on(block), u32::from(block.address) + 1);
        let addresses = first..first + u32::from(block.quantity);
        operation.emit(sink);
        if !has_bits {
            for (address, &value) in addresses.zip(values.as_chunks().0) {
                operation.emit_one(address, u16::from_be_bytes(value), sink);
            }
            return;
        }
        let bits = values.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1));
        let (mut coils, mut written) = (addresses.zip(bits).peekable(), [0; 2]);
        while let Some((address, state)) = coils.next() {
            written[usize::from(state)] |= 1 << (address % GROUP_SIZE);
            if (address + 1) % GROUP_SIZE == 0 || coils.peek().is_none() {
                for (state, written) in (0..).zip(std::mem::take(&mut written)) {
                    operation.emit_written(address / GROUP_SIZE, written, state, sink);
                }
            }
        }
    }
}

/// A response tells some of this too, if its request was not seen.
pub(super) fn emit(message: &Message<'_>, sink: &mut Sink<'_>) {
    if !sink.wants(OPERATION) {
        return;
    }
    let operation = Operation([0; SIZE])
        .with(UNIT, message.unit)
        .with(CODE, message.code)
        .with(FUNCTION, message.function())
        .with(CATEGORY, message.category())
        .with(SUBFUNCTION, message.subfunction().map_or(u32::MAX, u32::from))
        .with(ACCESS, message.access());
    let one = |address| operation.on(Block { address, quantity: 1 });
    match message.body() {
        Some(Body::Read(block)) => operation.on(block).emit(sink),
        Some(Body::WriteOne(address, quantity)) if message.access() & access::MULTIPLE != 0 => {
            operation.on(Block { address, quantity }).emit(sink);
        }
        Some(Body::WriteOne(address, value)) => {
            let value = if message.function() == WRITE_COIL { (value != 0).into() } else { value };
            one(address).emit_one(u32::from(address) + 1, value, sink);
        }
        Some(Body::Write(write)) => operation.emit_write(write, message.has_bits(), sink),
        Some(Body::Mask(address, ..)) => one(address).emit(sink),
        Some(Body::ReadWrite(block, write)) => {
            operation.with(ACCESS, access::READ | access::HOLDING).on(block).emit(sink);
            let writing = operation.with(ACCESS, access::WRITE | access::HOLDING);
            match write {
                Some(write) => writing.emit_write(write, false, sink),
                None => writing.emit(sink),
            }
        }
        _ => operation.emit(sink),
    }
}
