//! A stream and the buffers of the one batch that is on it.

use cust::stream::{Stream, StreamFlags};
use nidsd_automaton::Match;

use crate::CudaError;
use crate::device::Device;
use crate::error::failed_to;
use crate::mirror::Mirror;
use crate::packing::Packing;

const THREADS_PER_BLOCK: u32 = 128;

/// The kernel loads text in aligned blocks of this many bytes.
const TEXT_BLOCK: usize = 16;

/// The results are a 64-bit count, then the matches.
const COUNT_WORDS: usize = 2;
const MATCH_WORDS: usize = 3;

/// There is always room for this many matches, and they are fetched without waiting for the count.
const FEWEST_EXPECTED_MATCHES: usize = 4096;

/// Every method needs the device's context to be current.
pub(crate) struct Lane {
    stream: Stream,
    /// Whether the stream may be using the buffers. While it is, nothing else touches them.
    busy: bool,
    text: Mirror<u8>,
    chunks: Mirror<u32>,
    results: Mirror<u32>,
    chunk_count: u32,
    /// How many matches are fetched along with the count.
    expected_matches: usize,
}

impl Lane {
    pub fn new() -> Result<Self, CudaError> {
        Ok(Self {
            stream: Stream::new(StreamFlags::DEFAULT, None).map_err(failed_to("create a stream"))?,
            busy: false,
            text: Mirror::new(0)?,
            chunks: Mirror::new(0)?,
            results: Mirror::new(result_words(FEWEST_EXPECTED_MATCHES))?,
            chunk_count: 0,
            expected_matches: FEWEST_EXPECTED_MATCHES,
        })
    }

    /// Queues the search of `bytes`, as planned in `packing`.
    pub fn start(&mut self, device: &Device, bytes: &[u8], packing: &Packing) -> Result<(), CudaError> {
        // An error may have left work behind.
        self.wait()?;
        self.chunk_count = packing.chunks.len() as u32;
        if self.chunk_count == 0 {
            return Ok(());
        }
        let chunk_words = packing.chunks.as_flattened();
        self.chunks.reserve(chunk_words.len())?;
        self.chunks.host[..chunk_words.len()].copy_from_slice(chunk_words);
        self.text.reserve(packing.text_len.next_multiple_of(TEXT_BLOCK))?;
        let mut packed = 0;
        for span in &packing.spans {
            self.text.host[packed..packed + span.len()].copy_from_slice(&bytes[span.clone()]);
            packed += span.len();
        }

        self.busy = true;
        // SAFETY: `busy` keeps the buffers untouched until the stream has been waited for.
        unsafe {
            self.text.upload(packed, &self.stream)?;
            self.chunks.upload(chunk_words.len(), &self.stream)?;
        }
        self.launch(device)
    }

    /// Waits for the search, and appends its matches in no order.
    pub fn finish(&mut self, device: &Device, matches: &mut Vec<Match>) -> Result<(), CudaError> {
        if self.chunk_count == 0 {
            return Ok(());
        }
        self.wait()?;
        let count = (u64::from(self.results.host[1]) << 32 | u64::from(self.results.host[0])) as usize;
        if count > self.capacity() {
            // The text is still on the device, and the count is exact.
            self.results.reserve(result_words(count))?;
            self.expected_matches = count;
            self.launch(device)?;
        } else if count > self.expected_matches {
            self.busy = true;
            // SAFETY: `busy` keeps the buffer untouched until the stream has been waited for.
            unsafe {
                self.results.download(result_words(self.expected_matches)..result_words(count), &self.stream)
            }?;
        }
        self.wait()?;
        self.expected_matches = (count + count / 4).clamp(FEWEST_EXPECTED_MATCHES, self.capacity());

        let found = self.results.host[COUNT_WORDS..result_words(count)].as_chunks::<MATCH_WORDS>().0;
        matches.extend(found.iter().map(|&[search, pattern, end]| Match { search, pattern, end }));
        Ok(())
    }

    /// Queues the kernel, and the return of its results.
    fn launch(&mut self, device: &Device) -> Result<(), CudaError> {
        self.busy = true;
        let (kernel, stream) = (device.kernel(), &self.stream);
        let blocks = self.chunk_count.div_ceil(THREADS_PER_BLOCK);
        // SAFETY: the arguments are those of `search` in kernels/search.cu. The chunks lie within the
        // text and name groups of these tables. `busy` keeps the buffers untouched until the stream has
        // been waited for, and the back end keeps the device until its lanes are gone.
        unsafe {
            self.results
                .device
                .index(0..COUNT_WORDS)
                .set_8_async(0, stream)
                .map_err(failed_to("clear the count"))?;
            cust::launch!(kernel<<<blocks, THREADS_PER_BLOCK, 0, stream>>>(
                device.tables.as_device_ptr(),
                self.text.device.as_device_ptr(),
                self.chunks.device.as_device_ptr(),
                self.chunk_count,
                self.results.device.as_device_ptr(),
                self.capacity() as u64
            ))
            .map_err(failed_to("launch the kernel"))?;
            self.results.download(0..result_words(self.expected_matches), stream)
        }
    }

    fn wait(&mut self) -> Result<(), CudaError> {
        if self.busy {
            self.stream.synchronize().map_err(failed_to("finish a batch"))?;
            self.busy = false;
        }
        Ok(())
    }

    /// How many matches the results have room for.
    fn capacity(&self) -> usize {
        (self.results.host.len() - COUNT_WORDS) / MATCH_WORDS
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // A stream that fails has stopped too, so the buffers can go either way.
        let _ = self.wait();
    }
}

fn result_words(matches: usize) -> usize {
    COUNT_WORDS + matches * MATCH_WORDS
}
