//! Each format's way of writing a time.

use jiff::tz::Offset;
use nidsd_types::Timestamp;

use crate::text::{Digits, Text, put};

/// `2026-01-02T03:04:05.123456+0000`
pub struct EveTime(pub Timestamp);

/// `01/02/2026-03:04:05.123456`
pub struct FastTime(pub Timestamp);

/// `01/02-03:04:05.123456`
pub struct SnortTime(pub Timestamp);

/// `03:04:05.123456`
struct TimeOfDay(Timestamp);

/// The year, month and day.
fn date(time: Timestamp) -> (Digits<4>, Digits<2>, Digits<2>) {
    // A `Timestamp` ends in 2554, well inside jiff's range.
    let instant = jiff::Timestamp::from_second(time.seconds() as i64).unwrap_or(jiff::Timestamp::MAX);
    let date = Offset::UTC.to_datetime(instant);
    (Digits(date.year() as u32), Digits(date.month() as u32), Digits(date.day() as u32))
}

impl Text for TimeOfDay {
    fn write(&self, out: &mut Vec<u8>) {
        let seconds = (self.0.seconds() % 86_400) as u32;
        let [hour, minute, second] = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(Digits::<2>);
        put!(out, hour, ":", minute, ":", second, ".", Digits::<6>(self.0.subsecond_micros()));
    }
}

impl Text for EveTime {
    fn write(&self, out: &mut Vec<u8>) {
        let (year, month, day) = date(self.0);
        put!(out, year, "-", month, "-", day, "T", TimeOfDay(self.0), "+0000");
    }
}

/// A time as EVE writes it.
pub fn eve_time(time: Timestamp) -> String {
    let mut text = Vec::new();
    put!(&mut text, EveTime(time));
    text.into_iter().map(char::from).collect()
}

impl Text for FastTime {
    fn write(&self, out: &mut Vec<u8>) {
        let (year, month, day) = date(self.0);
        put!(out, month, "/", day, "/", year, "-", TimeOfDay(self.0));
    }
}

impl Text for SnortTime {
    fn write(&self, out: &mut Vec<u8>) {
        let (_, month, day) = date(self.0);
        put!(out, month, "/", day, "-", TimeOfDay(self.0));
    }
}
