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

const PAIRS: [[u8; 2]; 100] = {
    let (mut pairs, mut number) = ([[0; 2]; 100], 0);
    while number < pairs.len() {
        pairs[number] = [b'0' + number as u8 / 10, b'0' + number as u8 % 10];
        number += 1;
    }
    pairs
};

/// The year, month and day.
fn date(time: Timestamp) -> (Digits<4>, Digits<2>, Digits<2>) {
    // A `Timestamp` ends in 2554, well inside jiff's range.
    let instant = jiff::Timestamp::from_second(time.seconds() as i64).unwrap_or(jiff::Timestamp::MAX);
    let date = Offset::UTC.to_datetime(instant);
    (Digits(date.year() as u32), Digits(date.month() as u32), Digits(date.day() as u32))
}

impl TimeOfDay {
    #[inline(always)]
    fn text(&self) -> [u8; 15] {
        let (seconds, micros) = ((self.0.seconds() % 86_400) as u32, self.0.subsecond_micros());
        let pairs = [
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60,
            micros / 10_000,
            micros / 100 % 100,
            micros % 100,
        ];
        fill(*b"00:00:00.000000", [0, 3, 6, 9, 11, 13], pairs)
    }
}

/// Puts each number at its place, as two digits. One write of the whole is cheaper than one for each.
#[inline(always)]
fn fill<const LENGTH: usize, const N: usize>(
    mut text: [u8; LENGTH],
    places: [usize; N],
    numbers: [u32; N],
) -> [u8; LENGTH] {
    for (at, number) in places.into_iter().zip(numbers) {
        text[at..at + 2].copy_from_slice(&PAIRS[number as usize]);
    }
    text
}

impl Text for TimeOfDay {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.text());
    }
}

impl Text for EveTime {
    fn write(&self, out: &mut Vec<u8>) {
        let (Digits(year), Digits(month), Digits(day)) = date(self.0);
        let mut text =
            fill(*b"0000-00-00T00:00:00.000000+0000", [0, 2, 5, 8], [year / 100, year % 100, month, day]);
        text[11..26].copy_from_slice(&TimeOfDay(self.0).text());
        out.extend_from_slice(&text);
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
