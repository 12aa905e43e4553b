//! Builds capture files byte by byte.

pub struct Writer {
    pub bytes: Vec<u8>,
    pub big_endian: bool,
}

impl Writer {
    pub fn pcap(big_endian: bool, magic: u32, link: u32) -> Self {
        let mut writer = Self { bytes: Vec::new(), big_endian };
        let snap_length = 64;
        writer.bytes = writer.words(&[magic, writer.halves(2, 4), 0, 0, snap_length, link]);
        writer
    }

    pub fn record(&mut self, seconds: u32, fraction: u32, data: &[u8]) {
        self.bytes.extend(self.words(&[seconds, fraction, data.len() as u32, data.len() as u32]));
        self.bytes.extend(data);
    }

    pub fn pcapng(big_endian: bool) -> Self {
        let mut writer = Self { bytes: Vec::new(), big_endian };
        writer.block(0x0a0d_0d0a, &[0x1a2b_3c4d, writer.halves(1, 0), u32::MAX, u32::MAX], &[]);
        writer
    }

    pub fn interface(&mut self, link: u16, snap_length: u32, resolution: u8, offset: i64) {
        let mut options = self.words(&[self.halves(9, 1)]);
        options.extend([resolution, 0, 0, 0]);
        options.extend(self.words(&[self.halves(14, 8)]));
        options.extend(if self.big_endian { offset.to_be_bytes() } else { offset.to_le_bytes() });
        self.block(1, &[self.halves(link, 0), snap_length], &options);
    }

    pub fn enhanced(&mut self, interface: u32, ticks: u64, data: &[u8]) {
        let length = data.len() as u32;
        self.block(6, &[interface, (ticks >> 32) as u32, ticks as u32, length, length], data);
    }

    pub fn block(&mut self, kind: u32, fields: &[u32], data: &[u8]) {
        let length = (12 + 4 * fields.len() + data.len().next_multiple_of(4)) as u32;
        self.bytes.extend([self.words(&[kind, length]), self.words(fields), data.to_vec()].concat());
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.bytes.extend(self.words(&[length]));
    }

    /// The word that is written as two 16-bit fields.
    pub fn halves(&self, first: u16, second: u16) -> u32 {
        let (high, low) = if self.big_endian { (first, second) } else { (second, first) };
        u32::from(high) << 16 | u32::from(low)
    }

    fn words(&self, words: &[u32]) -> Vec<u8> {
        let write = if self.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        words.iter().copied().flat_map(write).collect()
    }
}
