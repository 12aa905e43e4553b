//! The buffers and anomalies of DNP3.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    FUNCTION = number(BOTH, &["dnp3_func"], "the application's function code").named(FUNCTIONS).in_snort();
    DATA = bytes(BOTH, &["dnp3.data", "dnp3_data"], "the application's fragment, joined and without its CRCs")
        .in_snort();
    INDICATIONS = internal(BOTH, &["dnp3 indications"], "a response's internal indications");
    OBJECT = internal(BOTH, &["dnp3 object"], "each object's group times 256, plus its variation");
    ENVELOPE = internal(BOTH, &["dnp3 envelope"], "the link's control and addresses, and how far to read");
}

pub(super) const FLOODED: &str = "dnp3.flooded";
pub(super) const LEN_TOO_SMALL: &str = "dnp3.len_too_small";
pub(super) const BAD_LINK_CRC: &str = "dnp3.bad_link_crc";
pub(super) const BAD_TRANSPORT_CRC: &str = "dnp3.bad_transport_crc";
pub(super) const UNKNOWN_OBJECT: &str = "dnp3.unknown_object";
pub(super) const TOO_MANY_POINTS: &str = "dnp3.too_many_points";
pub(super) const TOO_MANY_OBJECTS: &str = "dnp3.too_many_objects";
pub(super) const TOO_LONG_REASSEMBLY: &str = "dnp3.too_long_reassembly";

#[rustfmt::skip]
pub(super) const EVENTS: &[&str] = &[
    FLOODED, LEN_TOO_SMALL, BAD_LINK_CRC, BAD_TRANSPORT_CRC, UNKNOWN_OBJECT, TOO_MANY_POINTS, TOO_MANY_OBJECTS,
    TOO_LONG_REASSEMBLY,
];

#[rustfmt::skip]
const FUNCTIONS: &[(&str, u64)] = &[
    ("confirm", 0), ("read", 1), ("write", 2), ("select", 3), ("operate", 4), ("direct_operate", 5),
    ("direct_operate_nr", 6), ("immed_freeze", 7), ("immed_freeze_nr", 8), ("freeze_clear", 9),
    ("freeze_clear_nr", 10), ("freeze_at_time", 11), ("freeze_at_time_nr", 12), ("cold_restart", 13),
    ("warm_restart", 14), ("initialize_data", 15), ("initialize_appl", 16), ("start_appl", 17), ("stop_appl", 18),
    ("save_config", 19), ("enable_unsolicited", 20), ("disable_unsolicited", 21), ("assign_class", 22),
    ("delay_measure", 23), ("record_current_time", 24), ("open_file", 25), ("close_file", 26), ("delete_file", 27),
    ("get_file_info", 28), ("authenticate_file", 29), ("abort_file", 30), ("activate_config", 31),
    ("authenticate_req", 32), ("authenticate_err", 33), ("response", 129), ("unsolicited_response", 130),
    ("authenticate_resp", 131),
];

/// The bits of a response's two bytes of indications, from the highest.
#[rustfmt::skip]
pub(super) const INDICATION_BITS: &[(&str, u16)] = &[
    ("device_restart", 0x8000), ("device_trouble", 0x4000), ("local_control", 0x2000), ("need_time", 0x1000),
    ("class_3_events", 0x800), ("class_2_events", 0x400), ("class_1_events", 0x200), ("all_stations", 0x100),
    ("reserved_1", 0x80), ("reserved_2", 0x40), ("config_corrupt", 0x20), ("already_executing", 0x10),
    ("event_buffer_overflow", 8), ("parameter_error", 4), ("object_unknown", 2), ("no_func_code_support", 1),
];
