//! One packed batch and the room for its matches, in pinned memory and on a device.

use std::sync::Arc;

use cust::stream::Stream;
use nidsd_automaton::{Batch, Match};

use crate::CudaError;
use crate::device::Device;
use crate::kernel::{BatchHeader, Found, QUAD_BYTES, Quad};
use crate::packing::Packing;
use crate::staging_buffer::StagingBuffer;
use crate::tables::Shape;

const LEAST_CAPACITY: usize = 1024;

pub(crate) struct DeviceBatch {
    input: StagingBuffer<Quad>,
    matches: StagingBuffer<Found>,
    /// Its `capacity` is how many matches are fetched, so that they needn't wait for their count.
    header: BatchHeader,
    /// Dropped last, since the buffers need its context.
    device: Arc<Device>,
}

impl DeviceBatch {
    pub fn new(device: Arc<Device>) -> Result<Self, CudaError> {
        Ok(Self {
            input: StagingBuffer::new(0)?,
            matches: StagingBuffer::new(0)?,
            header: BatchHeader::default(),
            device,
        })
    }

    /// The worker's thread does this, so that all workers copy at once.
    pub fn pack(&mut self, batch: &Batch, packing: &mut Packing, shapes: &[Shape]) -> Result<(), CudaError> {
        self.device.enter()?;
        self.input.reserve(packing.quads(), &self.device.numa)?;
        packing.write(batch, shapes, &mut self.input.host);
        self.header.input = self.input.device.as_device_ptr().as_raw();
        (self.header.first_tile, self.header.tile_count) =
            (packing.first_tile() as u32, packing.tile_count as u32);
        self.make_room()
    }

    /// Allows for more matches than the last search had, and forgets a burst slowly.
    pub fn make_room(&mut self) -> Result<(), CudaError> {
        let (count, capacity) = (self.header.match_count as usize, self.header.capacity as usize);
        let capacity = (count + count / 2).max(capacity - capacity / 16).max(LEAST_CAPACITY);
        self.matches.reserve(capacity, &self.device.numa)?;
        self.header.matches = self.matches.device.as_device_ptr().as_raw();
        self.header.capacity = capacity as u64;
        Ok(())
    }

    /// What the kernel is to be given.
    pub fn fresh_header(&self) -> BatchHeader {
        BatchHeader { match_count: 0, dropped_count: 0, ..self.header }
    }

    /// Takes the header back from the kernel.
    pub fn set_counts(&mut self, header: BatchHeader) {
        self.header = header;
    }

    pub fn has_overflowed(&self) -> bool {
        self.header.match_count > self.header.capacity
    }

    pub fn bytes(&self) -> usize {
        self.quads() * QUAD_BYTES
    }

    fn quads(&self) -> usize {
        (self.header.first_tile + self.header.tile_count) as usize
    }

    /// # Safety
    /// The batch must be left alone until `stream` has finished.
    pub unsafe fn upload(&mut self, stream: &Stream) -> Result<(), CudaError> {
        // SAFETY: the caller keeps the same promise.
        unsafe { self.input.upload(self.quads(), stream) }
    }

    /// # Safety
    /// The batch must be left alone until `stream` has finished.
    pub unsafe fn download(&mut self, stream: &Stream) -> Result<(), CudaError> {
        // SAFETY: the caller keeps the same promise.
        unsafe { self.matches.download(self.header.capacity as usize, stream) }
    }

    /// In no order.
    pub fn matches(&self) -> impl Iterator<Item = Match> + Clone {
        let found = &self.matches.host[..self.header.match_count as usize];
        found.iter().map(|&[search, pattern, end]| Match { search, pattern, end })
    }

    pub fn dropped_count(&self) -> u64 {
        self.header.dropped_count
    }
}

impl Drop for DeviceBatch {
    fn drop(&mut self) {
        // Should this fail, releasing the context frees the buffers.
        let _ = self.device.enter();
    }
}
