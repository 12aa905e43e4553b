//! A stream, and the parcels of the one launch that is on it.

use std::sync::Arc;

use cust::stream::{Stream, StreamFlags};
use cust::sys::{CUresult, cuStreamQuery};

use crate::CudaError;
use crate::device::Device;
use crate::error::failed_to;
use crate::kernel::{Label, THREADS};
use crate::mirror::Mirror;
use crate::parcel::Parcel;

pub(crate) const MOST_PARCELS: usize = 64;

/// Every method needs the device's context to be current.
pub(crate) struct Lane {
    stream: Stream,
    /// The stream may be using these and the labels, so nothing touches either until it has finished.
    parcels: Vec<Parcel>,
    labels: Mirror<Label>,
    device: Arc<Device>,
}

impl Lane {
    pub fn new(device: Arc<Device>) -> Result<Self, CudaError> {
        let stream = Stream::new(StreamFlags::DEFAULT, None).map_err(failed_to("create a stream"))?;
        Ok(Self { stream, parcels: Vec::new(), labels: Mirror::new(MOST_PARCELS)?, device })
    }

    pub fn is_busy(&self) -> bool {
        !self.parcels.is_empty()
    }

    /// Takes from one to [`MOST_PARCELS`] parcels of its device, and queues nothing yet.
    pub fn load(&mut self, parcels: impl Iterator<Item = Parcel>) {
        assert!(!self.is_busy(), "the labels are in use");
        self.parcels.extend(parcels);
        for (index, parcel) in self.parcels.iter().enumerate() {
            self.labels.host[index] = parcel.fresh_label();
        }
    }

    pub fn queue_all(&mut self) -> Result<(), CudaError> {
        self.queue_upload()?;
        self.queue_kernel()?;
        // SAFETY: see `parcels`.
        unsafe {
            self.labels.download(self.parcels.len(), &self.stream)?;
            self.parcels.iter_mut().try_for_each(|parcel| parcel.download(&self.stream))
        }
    }

    pub fn queue_upload(&mut self) -> Result<(), CudaError> {
        // SAFETY: see `parcels`.
        self.parcels.iter_mut().try_for_each(|parcel| unsafe { parcel.upload(&self.stream) })
    }

    /// Call it after [`Self::queue_upload`].
    pub fn queue_kernel(&mut self) -> Result<(), CudaError> {
        let (kernel, stream) = (self.device.kernel(), &self.stream);
        let most_tiles = self.parcels.iter().map(|parcel| parcel.fresh_label().tile_count).max();
        let grid = (most_tiles.unwrap_or(0), self.parcels.len() as u32);
        // SAFETY: see `parcels`. The arguments are those of `search` in kernels/search.cu, and the parcels were
        // packed for these tables.
        unsafe {
            self.labels.upload(self.parcels.len(), stream)?;
            cust::launch!(kernel<<<grid, THREADS as u32, 0, stream>>>(
                self.device.tables.as_device_ptr(),
                self.labels.device.as_device_ptr()
            ))
            .map_err(failed_to("launch the kernel"))
        }
    }

    /// The parcels with their counts, once all that [`Self::queue_all`] queued is done.
    pub fn try_unload(&mut self) -> Result<Option<impl Iterator<Item = Parcel>>, CudaError> {
        // SAFETY: the stream is open.
        match unsafe { cuStreamQuery(self.stream.as_inner()) } {
            CUresult::CUDA_SUCCESS => {
                self.parcels
                    .iter_mut()
                    .zip(&*self.labels.host)
                    .for_each(|(parcel, label)| parcel.set_counts(*label));
                Ok(Some(self.parcels.drain(..)))
            }
            CUresult::CUDA_ERROR_NOT_READY => Ok(None),
            error => Err(CudaError::Driver { action: "finish a batch", reason: format!("{error:?}") }),
        }
    }

    pub fn wait(&self) -> Result<(), CudaError> {
        self.stream.synchronize().map_err(failed_to("finish a batch"))
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let _ = self.device.enter();
        // A stream that fails has stopped too, so the buffers can go either way.
        let _ = self.wait();
    }
}
