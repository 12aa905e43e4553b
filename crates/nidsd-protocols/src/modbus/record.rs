//! The `modbus` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, REQUEST, RESPONSE};
use super::message::{Block, Body, DIAGNOSTICS, ENCAPSULATED, LENGTHS, Message, Write};
use crate::buffer::{self, BufferSet};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "modbus", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A Modbus request and its response",
    span: RecordSpan::InterleavedExchange,
    buffers: [BufferSet::of(&[REQUEST]), BufferSet::of(&[RESPONSE])],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

// These are by code, from 0. An empty name stands for a code that has none.
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "", "RdCoils", "RdDiscreteInputs", "RdHoldRegs", "RdInputRegs", "WrSingleCoil", "WrSingleReg", "RdExcStatus",
    "Diagnostic", "Program484", "Poll484", "GetCommEventCtr", "GetCommEventLog", "ProgramController",
    "PollController", "WrMultCoils", "WrMultRegs", "ReportServerID", "Program884", "ResetCommLink", "RdFileRec",
    "WrFileRec", "MaskWrReg", "RdWrMultRegs", "RdFIFOQueue",
];
#[rustfmt::skip]
const DIAGNOSTIC_FUNCTIONS: &[&str] = &[
    "RetQueryData", "RestartCommOpt", "RetDiagReg", "ChangeInputDelimiter", "ForceListenOnlyMode", "", "", "", "",
    "", "ClearCtrDiagReg", "RetBusMsgCount", "RetBusCommErrCount", "RetBusExcErrCount", "RetServerMsgCount",
    "RetServerNoRespCount", "RetServerNAKCount", "RetServerBusyCount", "RetBusCharOverrunCount",
    "RetOverrunErrCount", "ClearOverrunCounterFlag", "GetClearPlusStats",
];
#[rustfmt::skip]
const EXCEPTIONS: &[&str] = &[
    "", "IllegalFunction", "IllegalDataAddr", "IllegalDataValue", "ServerDeviceFail", "Ack", "ServerDeviceBusy",
    "NegAck", "MemParityErr", "", "GatewayPathUnavailable", "GatewayTargetFailToResp",
];

// These are by bit, from the lowest.
#[rustfmt::skip]
const ACCESSES: &[&str] = &[
    "READ", "WRITE", "DISCRETES", "COILS", "INPUT", "HOLDING", "SINGLE | WRITE_SINGLE", "MULTIPLE | WRITE_MULTIPLE",
];
const CATEGORIES: &[&str] = &["PUBLIC_ASSIGNED", "PUBLIC_UNASSIGNED", "USER_DEFINED", "RESERVED"];
const FAULTS: &[&str] = &["DATA_VALUE", "DATA_LENGTH", "EXC_CODE", "FUNC_CODE", "PROTO_ID"];

fn name_in(names: &[&'static str], code: impl Into<usize>) -> Option<&'static str> {
    names.get(code.into()).copied().filter(|name| !name.is_empty())
}

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    event.transaction().inspect(|transaction| event.number("id", transaction + 1));
    for (key, buffer) in [("request", REQUEST), ("response", RESPONSE)] {
        if let Some((&faults, bytes)) = values.get(buffer).and_then(<[u8]>::split_first)
            && let Some(message) = Message::parse(bytes, buffer == REQUEST)
        {
            event.object(key, |event| add_message(event, &message, faults));
        }
    }
}

fn add_message(event: &mut dyn RecordWriter, message: &Message<'_>, faults: u8) {
    event.number("transaction_id", message.transaction.into());
    event.number("protocol_id", message.protocol.into());
    event.number("unit_id", message.unit.into());
    event.number("function_raw", message.code.into());
    let unlisted = if message.function() == ENCAPSULATED { "MEI" } else { "Unknown" };
    event.text("function_code", name_in(FUNCTIONS, message.function()).unwrap_or(unlisted));
    add_bits(event, "access_type", message.access(), ACCESSES);
    add_bits(event, "category", message.category(), CATEGORIES);
    add_bits(event, "error_flags", faults, FAULTS);
    match message.body() {
        _ if !LENGTHS.contains(&message.length) => {}
        None if !message.is_exception() && matches!(message.function(), DIAGNOSTICS | ENCAPSULATED) => {}
        None | Some(Body::Opaque) => event.bytes("data", message.data),
        Some(Body::Exception(code)) => {
            add_code(event, "exception", code.into(), name_in(EXCEPTIONS, code).unwrap_or("Unknown"), None);
        }
        Some(Body::Diagnostic(code, data)) => {
            let name = name_in(DIAGNOSTIC_FUNCTIONS, code).unwrap_or("Reserved");
            add_code(event, "diagnostic", code, name, Some(data));
        }
        Some(Body::Encapsulated(code, data)) => {
            let name = match code {
                13 => "CANOpenGenRefReqResp",
                14 => "RdDevId",
                _ => "Unknown",
            };
            add_code(event, "mei", code.into(), name, Some(data));
        }
        Some(Body::Read(block)) => event.object("read", |event| add_block(event, block)),
        Some(Body::Values(values)) => event.object("read", |event| event.bytes("data", values)),
        Some(Body::WriteOne(address, value)) => event.object("write", |event| {
            event.number("address", address.into());
            event.number("data", value.into());
        }),
        Some(Body::Write(write)) => add_write(event, write),
        Some(Body::Mask(address, and, or)) => event.object("write", |event| {
            event.number("address", address.into());
            event.number("and_mask", and.into());
            event.number("or_mask", or.into());
        }),
        Some(Body::ReadWrite(block, write)) => {
            event.object("read", |event| add_block(event, block));
            write.inspect(|&write| add_write(event, write));
        }
    }
}

fn add_bits(event: &mut dyn RecordWriter, key: &'static str, bits: u8, names: &[&str]) {
    let set = Vec::from_iter((0..).zip(names).filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, name)| *name));
    event.text(key, if set.is_empty() { "NONE".into() } else { set.join(" | ") });
}

fn add_code(event: &mut dyn RecordWriter, key: &'static str, code: u16, name: &str, data: Option<&[u8]>) {
    event.object(key, |event| {
        event.number("raw", code.into());
        event.text("code", name);
        data.inspect(|data| event.bytes("data", data));
    });
}

fn add_block(event: &mut dyn RecordWriter, block: Block) {
    event.number("address", block.address.into());
    event.number("quantity", block.quantity.into());
}

fn add_write(event: &mut dyn RecordWriter, write: Write<'_>) {
    event.object("write", |event| {
        add_block(event, write.block);
        event.bytes("data", write.values);
    });
}
