//! Times the copy and the kernel apart.

use std::time::{Duration, Instant};

use nidsd_automaton::{BackendError, Batch};

use crate::lane::Lane;
use crate::packing::Packing;
use crate::parcel::Parcel;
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
        let mut parcel = Parcel::new(device.clone())?;
        parcel.pack(batch, &mut packing, &shared.shapes)?;
        let copied_bytes = parcel.bytes();

        // A first search finds how much room the matches need.
        let mut lane = Lane::new(device.clone())?;
        lane.load([parcel].into_iter());
        lane.queue_all()?;
        lane.wait()?;
        let mut parcels: Vec<_> = lane.try_unload()?.into_iter().flatten().collect();
        parcels.iter_mut().try_for_each(Parcel::make_room)?;
        lane.load(parcels.into_iter());

        let mut best_of = |stage: fn(&mut Lane) -> Result<(), CudaError>| {
            let (begun, mut best) = (Instant::now(), Duration::MAX);
            while best == Duration::MAX || begun.elapsed() < span {
                let started = Instant::now();
                stage(&mut lane).and_then(|()| lane.wait())?;
                best = best.min(started.elapsed());
            }
            Ok::<_, CudaError>(best)
        };
        Ok(StageTimes {
            copied_bytes,
            copy: best_of(Lane::queue_upload)?,
            kernel: best_of(Lane::queue_kernel)?,
        })
    }
}
