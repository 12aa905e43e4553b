//! A stream, and the batches of the one launch that is on it.

use std::sync::Arc;

use cust::stream::{Stream, StreamFlags};
use cust::sys::{CUresult, cuStreamQuery};

use crate::CudaError;
use crate::device::Device;
use crate::device_batch::DeviceBatch;
use crate::error::failed_to;
use crate::kernel::{BatchHeader, THREADS};
use crate::staging_buffer::StagingBuffer;

pub(crate) const MOST_BATCHES: usize = 64;

/// Every method needs the device's context to be current.
pub(crate) struct LaunchSlot {
    stream: Stream,
    /// The stream may be using these and the headers, so nothing touches either until it has finished.
    batches: Vec<DeviceBatch>,
    headers: StagingBuffer<BatchHeader>,
    device: Arc<Device>,
}

impl LaunchSlot {
    pub fn new(device: Arc<Device>) -> Result<Self, CudaError> {
        let stream = Stream::new(StreamFlags::DEFAULT, None).map_err(failed_to("create a stream"))?;
        Ok(Self { stream, batches: Vec::new(), headers: StagingBuffer::new(MOST_BATCHES)?, device })
    }

    pub fn is_busy(&self) -> bool {
        !self.batches.is_empty()
    }

    /// Takes from one to [`MOST_BATCHES`] batches of its device, and queues nothing yet.
    pub fn load(&mut self, batches: impl Iterator<Item = DeviceBatch>) {
        assert!(!self.is_busy(), "the headers are in use");
        self.batches.extend(batches);
        for (index, packed) in self.batches.iter().enumerate() {
            self.headers.host[index] = packed.fresh_header();
        }
    }

    pub fn queue_all(&mut self) -> Result<(), CudaError> {
        self.queue_upload()?;
        self.queue_kernel()?;
        // SAFETY: see `batches`.
        unsafe {
            self.headers.download(self.batches.len(), &self.stream)?;
            self.batches.iter_mut().try_for_each(|packed| packed.download(&self.stream))
        }
    }

    pub fn queue_upload(&mut self) -> Result<(), CudaError> {
        // SAFETY: see `batches`.
        self.batches.iter_mut().try_for_each(|packed| unsafe { packed.upload(&self.stream) })
    }

    /// Call it after [`Self::queue_upload`].
    pub fn queue_kernel(&mut self) -> Result<(), CudaError> {
        let (kernel, stream) = (self.device.kernel(), &self.stream);
        let most_tiles = self.batches.iter().map(|packed| packed.fresh_header().tile_count).max();
        let grid = (most_tiles.unwrap_or(0), self.batches.len() as u32);
        // SAFETY: see `batches`. The arguments are those of `search` in kernels/search.cu, and the batches were
        // packed for these tables.
        unsafe {
            self.headers.upload(self.batches.len(), stream)?;
            cust::launch!(kernel<<<grid, THREADS as u32, 0, stream>>>(
                self.device.tables.as_device_ptr(),
                self.headers.device.as_device_ptr()
            ))
            .map_err(failed_to("launch the kernel"))
        }
    }

    /// The batches with their counts, once all that [`Self::queue_all`] queued is done.
    pub fn try_unload(&mut self) -> Result<Option<impl Iterator<Item = DeviceBatch>>, CudaError> {
        // SAFETY: the stream is open.
        match unsafe { cuStreamQuery(self.stream.as_inner()) } {
            CUresult::CUDA_SUCCESS => {
                self.batches
                    .iter_mut()
                    .zip(&*self.headers.host)
                    .for_each(|(packed, header)| packed.set_counts(*header));
                Ok(Some(self.batches.drain(..)))
            }
            CUresult::CUDA_ERROR_NOT_READY => Ok(None),
            error => Err(CudaError::Driver { action: "finish a batch", reason: format!("{error:?}") }),
        }
    }

    pub fn wait(&self) -> Result<(), CudaError> {
        self.stream.synchronize().map_err(failed_to("finish a batch"))
    }
}

impl Drop for LaunchSlot {
    fn drop(&mut self) {
        let _ = self.device.enter();
        // A stream that fails has stopped too, so the buffers can go either way.
        let _ = self.wait();
    }
}
