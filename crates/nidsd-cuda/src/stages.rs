//! Times the copy and the kernel apart.

use std::time::{Duration, Instant};

use nidsd_automaton::{BackendError, Batch};

use crate::device_batch::DeviceBatch;
use crate::launch_slot::LaunchSlot;
use crate::packing::Packing;
use crate::{CudaError, CudaMatcher};

/// The best times of one batch on one GPU.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StageTimes {
    /// The batch's size once it is packed.
    pub copied_bytes: usize,
    /// Copying it to the device.
    pub copy: Duration,
    /// Searching it there.
    pub kernel: Duration,
}

impl CudaMatcher {
    /// Times the copy of `batch` and its search apart, repeating each for about `span`. `device` is a place in
    /// [`Self::device_names`], and the batch must have something to search.
    ///
    /// # Panics
    /// If there is no such device.
    pub fn time_stages(
        &self,
        device: usize,
        batch: &Batch,
        span: Duration,
    ) -> Result<StageTimes, BackendError> {
        let (shared, mut packing) = (&self.0, Packing::default());
        let device = &shared.dispatchers[device].device;
        batch.validate(&shared.patterns)?;
        packing.plan(batch, 0..usize::MAX, &shared.shapes)?;
        let mut packed = DeviceBatch::new(device.clone())?;
        packed.pack(batch, &mut packing, &shared.shapes)?;
        let copied_bytes = packed.bytes();

        // A first search finds how much room the matches need.
        let mut slot = LaunchSlot::new(device.clone())?;
        slot.load([packed].into_iter());
        slot.queue_all()?;
        slot.wait()?;
        let mut batches: Vec<_> = slot.try_unload()?.into_iter().flatten().collect();
        batches.iter_mut().try_for_each(DeviceBatch::make_room)?;
        slot.load(batches.into_iter());

        let mut best_of = |stage: fn(&mut LaunchSlot) -> Result<(), CudaError>| {
            let (begun, mut best) = (Instant::now(), Duration::MAX);
            while best == Duration::MAX || begun.elapsed() < span {
                let started = Instant::now();
                stage(&mut slot).and_then(|()| slot.wait())?;
                best = best.min(started.elapsed());
            }
            Ok::<_, CudaError>(best)
        };
        Ok(StageTimes {
            copied_bytes,
            copy: best_of(LaunchSlot::queue_upload)?,
            kernel: best_of(LaunchSlot::queue_kernel)?,
        })
    }
}
