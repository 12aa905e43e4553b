//! What the points of each group and variation hold (IEEE 1815, annex A), under the names that EVE gives it.

use Field::*;

#[derive(Clone, Copy)]
pub(super) enum Field {
    /// A byte of flags: each one's name and width, from the lowest bit.
    Flags(&'static [(&'static str, u8)]),
    /// These have the given number of bytes, and are little-endian.
    Unsigned(&'static str, u8),
    Signed(&'static str, u8),
    Real(&'static str, u8),
    /// Two bytes that give the size of the next [`Size::Stated`] field that has none yet.
    Length(&'static str),
    Text(&'static str, Size),
    Binary(&'static str, Size),
    /// It is not logged.
    Password(Size),
}

#[derive(Clone, Copy)]
pub(super) enum Size {
    Fixed(u8),
    Stated,
    /// The object's variation gives it.
    Variation,
    /// A byte just before the field gives it.
    Prefixed,
    /// All that the point's size leaves.
    Rest,
}

#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// Several points share a byte. Each has this name and width.
    Packed(&'static str, u8),
    /// A point has these fields, one list after the other.
    Fields([&'static [Field]; 3]),
}

macro_rules! quality {
    ($($name:literal $width:literal),*) => {
        &[Flags(&[
            ("online", 1), ("restart", 1), ("comm_lost", 1), ("remote_forced", 1), ("local_forced", 1),
            $(($name, $width)),*
        ])]
    };
}

type Fields = &'static [Field];

const NONE: Fields = &[];
const BINARY: Fields = quality!("chatter_filter" 1, "reserved" 1, "state" 1);
const DOUBLE_BIT: Fields = quality!("chatter_filter" 1, "state" 2);
const OUTPUT: Fields = quality!("reserved0" 1, "reserved1" 1, "state" 1);
const COUNTER: Fields = quality!("rollover" 1, "discontinuity" 1, "reserved0" 1);
const TIMED_COUNTER: Fields = quality!("rollover" 1, "discontinuity" 1, "reserved1" 1);
const DELTA: Fields = quality!("rollover" 1, "reserved0" 1, "reserved1" 1);
const ANALOG: Fields = quality!("over_range" 1, "reference_err" 1, "reserved0" 1);
const STATISTIC: Fields = quality!("reserved0" 1, "discontinuity" 1, "reserved1" 1);
const TIME: Fields = &[Unsigned("timestamp", 6)];
const COUNTS: [Fields; 2] = [&[Unsigned("count", 4)], &[Unsigned("count", 2)]];
const VALUES: [Fields; 4] =
    [&[Signed("value", 4)], &[Signed("value", 2)], &[Real("value", 4)], &[Real("value", 8)]];
const COMMANDED: [Fields; 4] = [
    &[Signed("commanded_value", 4)],
    &[Signed("commanded_value", 2)],
    &[Real("commanded_value", 4)],
    &[Real("commanded_value", 8)],
];

/// `None` for an unknown kind of object.
pub(super) fn of(group: u8, variation: u8) -> Option<Layout> {
    let at = usize::from(variation.wrapping_sub(1));
    let time_if = |has_time| if has_time { TIME } else { NONE };
    // An analog event's variations are two of integers, the same with a time, and likewise with fractions.
    let of_event =
        |flags, values: [Fields; 4]| [flags, values[at / 4 % 2 * 2 + at % 2], time_if(at & 2 != 0)];
    Some(Layout::Fields(match (group, variation) {
        (1 | 10 | 80, 1) => return Some(Layout::Packed("state", 1)),
        (3, 1) => return Some(Layout::Packed("state", 2)),
        (12, 3) => return Some(Layout::Packed("point", 1)),
        (1, 2) | (2, 2) => [BINARY, time_if(group == 2), NONE],
        (2, 3) => [BINARY, &[Unsigned("timestamp", 2)], NONE],
        (3, 2) | (4, 1 | 2) => [DOUBLE_BIT, time_if((group, variation) == (4, 2)), NONE],
        (4, 3) => [DOUBLE_BIT, &[Unsigned("relative_time_ms", 2)], NONE],
        (10, 2) | (11, 1 | 2) => [OUTPUT, time_if((group, variation) == (11, 2)), NONE],
        (13, 1 | 2) => {
            [&[Flags(&[("status_code", 7), ("commanded_state", 1)])], time_if(variation == 2), NONE]
        }
        (20, 5..=8) | (21, 9..=12) => [COUNTS[at % 2], NONE, NONE],
        (21, 5 | 6) => [TIMED_COUNTER, COUNTS[at % 2], TIME],
        (20..=23, 1..=8) => {
            let is_delta = at & 2 != 0 || matches!((group, variation), (22, 5) | (23, 2));
            [if is_delta { DELTA } else { COUNTER }, COUNTS[at % 2], time_if(variation > 4)]
        }
        (30, 1 | 2) | (40, 1..=4) => [ANALOG, VALUES[at], NONE],
        (30, 3 | 4) | (31, 5 | 6) => [VALUES[at % 2], NONE, NONE],
        (30, 5 | 6) | (31, 7 | 8) => [ANALOG, VALUES[2 + at % 2], NONE],
        (31, 1..=4) | (32 | 33 | 42, 1..=8) => of_event(ANALOG, VALUES),
        (41, 1..=4) => [VALUES[at], &[Unsigned("control_status", 1)], NONE],
        (43, 1..=8) => of_event(&[Flags(&[("status_code", 7), ("reserved0", 1)])], COMMANDED),
        (121, 1) | (122, 1 | 2) => {
            [STATISTIC, &[Unsigned("association_id", 2), Unsigned("count_value", 4)], time_if(variation == 2)]
        }
        (70, _) => [of_file(variation)?, NONE, NONE],
        (120, _) => [of_authentication(variation)?, NONE, NONE],
        _ => [of_other(group, variation)?, NONE, NONE],
    }))
}

#[rustfmt::skip]
fn of_other(group: u8, variation: u8) -> Option<Fields> {
    Some(match (group, variation) {
        (0, 1..=253 | 255) => &[Unsigned("data_type", 1), Binary("data", Size::Prefixed)],
        (2, 1) => &[Unsigned("state", 1)],
        (12, 1 | 2) => &[
            Flags(&[("op_type", 4), ("qu", 1), ("cr", 1), ("tcc", 2)]), Unsigned("count", 1), Unsigned("ontime", 4),
            Unsigned("offtime", 4), Flags(&[("status_code", 7), ("reserved", 1)]),
        ],
        (34, 1) => &[Unsigned("deadband_value", 2)],
        (34, 2) => &[Unsigned("deadband_value", 4)],
        (34, 3) => &[Real("deadband_value", 4)],
        (50, 1 | 3) | (51, 1 | 2) => TIME,
        (50, 2) => &[Unsigned("timestamp", 6), Unsigned("interval", 4)],
        (50, 4) => &[Unsigned("timestamp", 6), Unsigned("interval_count", 4), Unsigned("interval_units", 1)],
        (52, 1) => &[Unsigned("delay_secs", 2)],
        (52, 2) => &[Unsigned("delay_ms", 2)],
        (81, 1) => &[
            Flags(&[("fill_percentage", 7), ("overflow_state", 1)]), Unsigned("group", 1), Unsigned("variation", 1),
        ],
        (83, 1) => &[
            Text("data->vendor_code", Size::Fixed(4)), Unsigned("object_id", 2), Length("length"),
            Binary("data->data_objects", Size::Stated),
        ],
        (86, 2) => &[Flags(&[
            ("rd", 1), ("wr", 1), ("st", 1), ("ev", 1), ("df", 1), ("padding0", 1), ("padding1", 1), ("padding2", 1),
        ])],
        (102, 1) => &[Unsigned("value", 1)],
        (110..=113, _) => &[Binary("data", Size::Variation)],
        _ => return None,
    })
}

#[rustfmt::skip]
fn of_file(variation: u8) -> Option<Fields> {
    Some(match variation {
        1 => &[
            Length("filename_size"), Unsigned("filetype_code", 1), Unsigned("attribute_code", 1),
            Unsigned("start_record", 2), Unsigned("end_record", 2), Unsigned("file_size", 4),
            Unsigned("created_timestamp", 6), Unsigned("permission", 2), Unsigned("file_id", 4),
            Unsigned("owner_id", 4), Unsigned("group_id", 4), Unsigned("file_function_code", 1),
            Unsigned("status_code", 1), Text("filename", Size::Stated), Length("data_size"),
            Text("data", Size::Stated),
        ],
        2 => &[
            Unsigned("username_offset", 2), Length("username_size"), Unsigned("password_offset", 2),
            Length("password_size"), Unsigned("authentication_key", 4), Text("username", Size::Stated),
            Password(Size::Stated),
        ],
        3 => &[
            Unsigned("filename_offset", 2), Length("filename_size"), Unsigned("created", 6),
            Unsigned("permissions", 2), Unsigned("authentication_key", 4), Unsigned("file_size", 4),
            Unsigned("operational_mode", 2), Unsigned("maximum_block_size", 2), Unsigned("request_id", 2),
            Text("filename", Size::Stated),
        ],
        4 => &[
            Unsigned("file_handle", 4), Unsigned("file_size", 4), Unsigned("maximum_block_size", 2),
            Unsigned("request_id", 2), Unsigned("status_code", 1), Text("optional_text", Size::Rest),
        ],
        5 => &[Unsigned("file_handle", 4), Unsigned("block_number", 4), Text("file_data", Size::Rest)],
        6 => &[
            Unsigned("file_handle", 4), Unsigned("block_number", 4), Unsigned("status_code", 1),
            Text("optional_text", Size::Rest),
        ],
        7 => &[
            Unsigned("filename_offset", 2), Length("filename_size"), Unsigned("file_type", 2),
            Unsigned("file_size", 4), Unsigned("created_timestamp", 6), Unsigned("permissions", 2),
            Unsigned("request_id", 2), Text("filename", Size::Stated),
        ],
        8 => &[Text("file_specification", Size::Rest)],
        _ => return None,
    })
}

#[rustfmt::skip]
fn of_authentication(variation: u8) -> Option<Fields> {
    Some(match variation {
        1 => &[
            Unsigned("csq", 4), Unsigned("usr", 2), Unsigned("mal", 1), Unsigned("reason", 1),
            Binary("data->challenge_data", Size::Rest),
        ],
        2 => &[Unsigned("csq", 4), Unsigned("usr", 2), Binary("data->mac_value", Size::Rest)],
        3 => &[Unsigned("csq", 4), Unsigned("user_number", 2)],
        4 => &[Unsigned("user_number", 2)],
        5 => &[
            Unsigned("ksq", 4), Unsigned("user_number", 2), Unsigned("key_wrap_alg", 1), Unsigned("key_status", 1),
            Unsigned("mal", 1), Length("challenge_data_len"), Binary("data->challenge_data", Size::Stated),
            Binary("data->mac_value", Size::Rest),
        ],
        6 => &[Unsigned("ksq", 4), Unsigned("usr", 2), Binary("data->wrapped_key_data", Size::Rest)],
        7 => &[
            Unsigned("sequence_number", 4), Unsigned("usr", 2), Unsigned("association_id", 2),
            Unsigned("error_code", 1), Unsigned("time_of_error", 6), Text("error_text", Size::Rest),
        ],
        8 => &[
            Unsigned("key_change_method", 1), Unsigned("certificate_type", 1),
            Binary("data->certificate", Size::Rest),
        ],
        9 => &[Binary("data->mac_value", Size::Rest)],
        10 => &[
            Unsigned("key_change_method", 1), Unsigned("operation", 1), Unsigned("scs", 4), Unsigned("user_role", 2),
            Unsigned("user_role_expiry_interval", 2), Length("username_len"), Length("user_public_key_len"),
            Length("certification_data_len"), Text("username", Size::Stated),
            Binary("data->user_public_key", Size::Stated), Binary("data->certification_data", Size::Stated),
        ],
        11 => &[
            Unsigned("key_change_method", 1), Length("username_len"), Length("master_challenge_data_len"),
            Text("username", Size::Stated), Binary("data->master_challenge_data", Size::Stated),
        ],
        12 => &[
            Unsigned("ksq", 4), Unsigned("user_number", 2), Length("challenge_data_len"),
            Binary("data->challenge_data", Size::Stated),
        ],
        13 => &[
            Unsigned("ksq", 4), Unsigned("user_number", 2), Length("encrypted_update_key_len"),
            Binary("data->encrypted_update_key_data", Size::Stated),
        ],
        14 => &[Binary("data->digital_signature", Size::Rest)],
        15 => &[Binary("data->mac", Size::Rest)],
        _ => return None,
    })
}
