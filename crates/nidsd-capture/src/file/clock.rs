use nidsd_types::Timestamp;

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// Turns a pcapng interface's ticks into times. `pcap-parser`'s own helpers misread binary resolutions.
#[derive(Clone, Copy)]
pub struct Clock {
    ticks_per_second: u128,
    /// Set when a tick is a whole number of nanoseconds, which spares a division for each packet.
    nanos_per_tick: Option<u64>,
    offset_nanos: i128,
}

impl Clock {
    /// Takes the values of the `if_tsresol` and `if_tsoffset` options.
    pub fn new(resolution: u8, offset_seconds: i64) -> Self {
        let base: u128 = if resolution & 0x80 == 0 { 10 } else { 2 };
        let ticks_per_second = base.saturating_pow(u32::from(resolution & 0x7f));
        Self {
            ticks_per_second,
            nanos_per_tick: NANOS_PER_SECOND
                .is_multiple_of(ticks_per_second)
                .then(|| (NANOS_PER_SECOND / ticks_per_second) as u64),
            offset_nanos: i128::from(offset_seconds) * NANOS_PER_SECOND as i128,
        }
    }

    #[inline]
    pub fn time(&self, ticks: u64) -> Timestamp {
        let nanos = match self.nanos_per_tick {
            Some(tick) => u128::from(ticks) * u128::from(tick),
            None => u128::from(ticks) * NANOS_PER_SECOND / self.ticks_per_second,
        };
        Timestamp::from_nanos((nanos as i128 + self.offset_nanos).clamp(0, u64::MAX.into()) as u64)
    }
}
