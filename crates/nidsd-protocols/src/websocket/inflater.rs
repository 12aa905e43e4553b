//! One direction's `permessage-deflate` (RFC 7692). A message may refer back to those before it.

use flate2::{Decompress, FlushDecompress, Status};
use nidsd_types::Counter;

use crate::http::INFLATER_BYTES;
use crate::output::{FAIR_RATIO, Sink};

/// The sender takes this off each message's end.
pub(super) const MESSAGE_END: &[u8] = &[0, 0, 0xff, 0xff];
const STEP: usize = 4096;

#[derive(Default)]
pub(super) struct Inflater {
    stream: Option<Decompress>,
    /// What the current message has taken and given.
    pub read: usize,
    pub written: usize,
}

impl Inflater {
    /// Gives `take` what `bytes` decompress to. Returns false if they are corrupt or the flow's allowance ran out.
    pub fn inflate(&mut self, mut bytes: &[u8], sink: &mut Sink<'_>, mut take: impl FnMut(&[u8])) -> bool {
        let (stream, mut plain) = (self.stream.get_or_insert_with(|| Decompress::new(false)), [0; STEP]);
        self.read = self.read.saturating_add(bytes.len());
        sink.earn(bytes.len(), FAIR_RATIO);
        let failure = loop {
            if sink.allowance() == 0 {
                break Counter::DecompressionLimit;
            }
            let before = (stream.total_in(), stream.total_out());
            let status = stream.decompress(bytes, &mut plain, FlushDecompress::Sync);
            let (read, written) =
                ((stream.total_in() - before.0) as usize, (stream.total_out() - before.1) as usize);
            (bytes, self.written) = (&bytes[read..], self.written.saturating_add(written));
            sink.decompressed += written;
            take(&plain[..written]);
            match status {
                Ok(Status::StreamEnd) => stream.reset(false),
                Ok(_) if written < STEP && bytes.is_empty() => return true,
                Ok(_) if read + written > 0 => {}
                _ => break Counter::DecompressionErrors,
            }
        };
        sink.count(failure, 1);
        self.forget();
        false
    }

    /// For when some of the stream is lost. Messages that refer to none before can still be read.
    pub fn forget(&mut self) {
        self.stream.iter_mut().for_each(|stream| stream.reset(false));
    }

    pub fn memory(&self) -> usize {
        self.stream.as_ref().map_or(0, |_| INFLATER_BYTES)
    }
}
