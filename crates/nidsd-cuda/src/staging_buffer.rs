//! A buffer in pinned host memory, with its counterpart on the device.

use cust::memory::{AsyncCopyDestination, DeviceBuffer, DeviceCopy, LockedBuffer};
use cust::stream::Stream;

use crate::CudaError;
use crate::error::failed_to;
use crate::numa::NumaNode;

pub(crate) struct StagingBuffer<T: DeviceCopy> {
    pub host: LockedBuffer<T>,
    pub device: DeviceBuffer<T>,
}

impl<T: DeviceCopy + Default> StagingBuffer<T> {
    pub fn new(len: usize) -> Result<Self, CudaError> {
        let host = LockedBuffer::new(&T::default(), len).map_err(failed_to("pin host memory"))?;
        // SAFETY: the elements are integers, and the host only sees them through a copy by the driver.
        let device =
            unsafe { DeviceBuffer::uninitialized(len) }.map_err(failed_to("allocate device memory"))?;
        Ok(Self { host, device })
    }

    /// Makes room for `len` elements, and may lose the contents. Pinning is slow, so it leaves room to grow.
    pub fn reserve(&mut self, len: usize, numa: &NumaNode) -> Result<(), CudaError> {
        if len > self.host.len() {
            *self = numa.allocate(|| Self::new(len + len / 2))?;
        }
        Ok(())
    }

    /// Queues a copy of the first `len` elements to the device.
    ///
    /// # Safety
    /// The buffer must be left alone until `stream` has been waited for.
    pub unsafe fn upload(&mut self, len: usize, stream: &Stream) -> Result<(), CudaError> {
        // SAFETY: the caller keeps both sides alive and unchanged.
        unsafe { self.device.index(0..len).async_copy_from(&self.host[..len], stream) }
            .map_err(failed_to("copy to the device"))
    }

    /// Queues a copy of the first `len` elements to the host.
    ///
    /// # Safety
    /// The buffer must be left alone until `stream` has been waited for.
    pub unsafe fn download(&mut self, len: usize, stream: &Stream) -> Result<(), CudaError> {
        // SAFETY: the caller keeps both sides alive and unread.
        unsafe { self.device.index(0..len).async_copy_to(&mut self.host[..len], stream) }
            .map_err(failed_to("copy from the device"))
    }
}
