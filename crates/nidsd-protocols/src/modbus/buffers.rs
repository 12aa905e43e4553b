//! The buffers and anomalies of Modbus.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    FUNCTION = number(BOTH, &["modbus_func"], "the function code").named(FUNCTIONS).in_snort();
    UNIT = number(BOTH, &["modbus_unit"], "the unit identifier").in_snort();
    DATA = bytes(BOTH, &["modbus_data"], "the data after the function code").in_snort();
    OPERATION = internal(TO_SERVER, &["modbus operation"], "each thing that a request asks for");
    REQUEST = internal(TO_SERVER, &["modbus request"], "a byte of faults, then the request");
    RESPONSE = internal(TO_CLIENT, &["modbus response"], "a byte of faults, then the response");
}

pub(super) const INVALID_PROTOCOL_ID: &str = "modbus.invalid_protocol_id";
pub(super) const UNSOLICITED_RESPONSE: &str = "modbus.unsolicited_response";
pub(super) const INVALID_LENGTH: &str = "modbus.invalid_length";
pub(super) const INVALID_FUNCTION_CODE: &str = "modbus.invalid_function_code";
pub(super) const INVALID_VALUE: &str = "modbus.invalid_value";
pub(super) const INVALID_EXCEPTION_CODE: &str = "modbus.invalid_exception_code";
pub(super) const VALUE_MISMATCH: &str = "modbus.value_mismatch";
pub(super) const FLOODED: &str = "modbus.flooded";

#[rustfmt::skip]
pub(super) const EVENTS: &[&str] = &[
    INVALID_PROTOCOL_ID, UNSOLICITED_RESPONSE, INVALID_LENGTH, INVALID_FUNCTION_CODE, INVALID_VALUE,
    INVALID_EXCEPTION_CODE, VALUE_MISMATCH, FLOODED,
];

/// By Snort's names.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, u64)] = &[
    ("read_coils", 1), ("read_discrete_inputs", 2), ("read_holding_registers", 3), ("read_input_registers", 4),
    ("write_single_coil", 5), ("write_single_register", 6), ("read_exception_status", 7), ("diagnostics", 8),
    ("get_comm_event_counter", 11), ("get_comm_event_log", 12), ("write_multiple_coils", 15),
    ("write_multiple_registers", 16), ("report_slave_id", 17), ("read_file_record", 20),
    ("write_file_record", 21), ("mask_write_register", 22), ("read_write_multiple_registers", 23),
    ("read_fifo_queue", 24), ("encapsulated_interface_transport", 43),
];
