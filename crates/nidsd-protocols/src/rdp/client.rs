//! The `client` object, from the client's core data (MS-RDPBCGR, 2.2.1.3.2). Its names are those of Suricata's log.

use nidsd_types::RecordWriter;

use super::locale;
use super::record::write_flags;
use crate::reader::{data_at, little_endian};

const UNKNOWN: &str = "unknown";

#[rustfmt::skip]
const VERSIONS: &[(usize, &str)] = &[
    (0x8_0001, "v4"), (0x8_0004, "v5"), (0x8_0005, "v10.0"), (0x8_0006, "v10.1"), (0x8_0007, "v10.2"),
    (0x8_0008, "v10.3"), (0x8_0009, "v10.4"), (0x8_000a, "v10.5"), (0x8_000b, "v10.6"), (0x8_000c, "v10.7"),
];

#[rustfmt::skip]
const WINDOWS_BUILDS: &[(usize, &str)] = &[
    (528, "NT 3.1"), (807, "NT 3.5"), (1057, "NT 3.51"), (1381, "NT 4.0"), (2195, "2000"), (2600, "XP"),
    (3790, "Server 2003"), (6000, "Vista RTM"), (6001, "Vista SP1"), (6002, "Vista SP2"), (7600, "7 RTM"),
    (7601, "7 SP1"), (9200, "8"), (9600, "8.1"), (10240, "10 TH1"), (10586, "10 TH2"), (14393, "10 RS1"),
    (15063, "10 RS2"), (16299, "10 RS3"), (17134, "10 RS4"), (17763, "10 RS5"),
];

const COLOUR_DEPTHS: &[(usize, usize)] =
    &[(0xca00, 4), (0xca01, 8), (0xca02, 15), (0xca03, 16), (0xca04, 24)];
/// Both from 1 on.
const KEYBOARDS: [&str; 7] = ["xt", "ico", "at", "enhanced", "1050", "9140", "jp"];
const CONNECTIONS: [&str; 7] =
    ["modem", "low_broadband", "satellite", "high_broadband", "wan", "lan", "autodetect"];

#[rustfmt::skip]
const CAPABILITIES: &[&str] = &[
    "support_errinfo_pdf", "want_32bpp_session", "support_statusinfo_pdu", "strong_asymmetric_keys", "",
    "valid_connection_type", "support_monitor_layout_pdu", "support_netchar_autodetect",
    "support_dynvc_gfx_protocol", "support_dynamic_time_zone", "support_heartbeat_pdu",
];

fn look_up<T: Copy>(table: &[(usize, T)], key: Option<usize>) -> Option<T> {
    table.iter().find(|row| Some(row.0) == key).map(|row| row.1)
}

fn number(object: &mut dyn RecordWriter, key: &'static str, value: Option<usize>) {
    value.inspect(|&value| object.number(key, value as u64));
}

fn word(object: &mut dyn RecordWriter, key: &'static str, words: &[&str], value: Option<usize>) {
    value.and_then(|value| words.get(value.checked_sub(1)?)).inspect(|word| object.text(key, word));
}

/// The UTF-16 text in a field, up to its terminator.
fn text(object: &mut dyn RecordWriter, key: &'static str, field: Option<&[u8]>) {
    let units = field.unwrap_or_default().as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit));
    let text = String::from_utf16_lossy(&Vec::from_iter(units.take_while(|&unit| unit != 0)));
    if !text.is_empty() {
        object.text(key, text);
    }
}

/// The fields from offset 128 on are optional, and a value outside its range is to be ignored.
pub(super) fn write(core: &[u8], client: &mut dyn RecordWriter) {
    let (short, long) = (|at| little_endian::<2>(core, at), |at| little_endian::<4>(core, at));
    let unless_zero = |at| long(at).filter(|&value| value != 0);
    client.text("version", look_up(VERSIONS, long(0)).unwrap_or(UNKNOWN));
    number(client, "desktop_width", short(4));
    number(client, "desktop_height", short(6));
    // Each later field for it overrides the earlier ones.
    let high_depth = short(136).filter(|depth| COLOUR_DEPTHS.iter().any(|row| row.1 == *depth));
    let depth = high_depth.or(look_up(COLOUR_DEPTHS, short(128))).or(look_up(COLOUR_DEPTHS, short(8)));
    number(client, "color_depth", depth);
    client.text("keyboard_layout", long(12).and_then(locale::name).unwrap_or(UNKNOWN));
    match look_up(WINDOWS_BUILDS, long(16)) {
        Some(release) => client.text("build", format_args!("Windows {release}")),
        None => client.text("build", UNKNOWN),
    }
    text(client, "client_name", data_at(core, 20, 32));
    word(client, "keyboard_type", &KEYBOARDS, long(52));
    number(client, "keyboard_subtype", unless_zero(56));
    number(client, "function_keys", long(60));
    text(client, "ime", data_at(core, 64, 64));
    number(client, "product_id", short(130));
    number(client, "serial_number", unless_zero(132));
    write_flags("capabilities", short(140).unwrap_or(0), CAPABILITIES, client);
    text(client, "id", data_at(core, 142, 64));
    word(client, "connection_hint", &CONNECTIONS, little_endian::<1>(core, 206));
    for (key, at) in [("physical_width", 212), ("physical_height", 216)] {
        number(client, key, long(at).filter(|millimetres| (10..=10_000).contains(millimetres)));
    }
    number(client, "desktop_orientation", short(220).filter(|degrees| matches!(degrees, 90 | 180 | 270)));
    if let (desktop @ Some(100..=500), device @ Some(100 | 140 | 180)) = (long(222), long(226)) {
        number(client, "scale_factor", desktop);
        number(client, "device_scale_factor", device);
    }
}
