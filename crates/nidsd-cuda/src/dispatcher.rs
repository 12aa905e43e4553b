//! A GPU's own thread. It merges the parcels of all workers into launches, and spreads those over streams so
//! that copies overlap with kernels.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::CudaError;
use crate::device::Device;
use crate::error::Health;
use crate::lane::{Lane, MOST_PARCELS};
use crate::parcel::Parcel;

/// One launch uploads, one runs, one downloads, and one is queued behind them.
const LANES: usize = 4;

/// Enough to fill a large GPU with threads.
const FULL_LAUNCH_BYTES: usize = 4 << 20;

/// How often busy streams are asked about. The driver's callbacks would be lost with a failed stream.
const POLL: Duration = Duration::from_micros(25);

pub(crate) struct Dispatcher {
    pub device: Arc<Device>,
    /// The parcels that were taken and not given back.
    load: AtomicUsize,
    spare: Mutex<Vec<Parcel>>,
    /// Dropped before `_thread`, which ends when it is.
    orders: Sender<Order>,
    _thread: Joined,
}

struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

struct Order {
    parcel: Parcel,
    reply: SyncSender<Parcel>,
    placed: Instant,
}

impl Dispatcher {
    pub fn start(device: Device, longest_wait: Duration, health: Arc<Health>) -> Result<Self, CudaError> {
        let device = Arc::new(device);
        let lanes = (0..LANES).map(|_| Ok((Lane::new(device.clone())?, Vec::new())));
        let mut desk =
            Desk { lanes: lanes.collect::<Result<_, CudaError>>()?, waiting: VecDeque::new(), longest_wait };
        let ((orders, inbox), own) = (mpsc::channel(), device.clone());
        let work = move || {
            own.home.settle();
            // Workers learn of a failure when their orders are dropped, so its reason is noted before that.
            if let Err(error) = own.enter().and_then(|()| desk.serve(&inbox)) {
                health.note(error);
            }
        };
        let thread = thread::Builder::new().name("gpu-dispatcher".into()).spawn(work);
        let thread = thread.map_err(|error| CudaError::NoThread(error.to_string()))?;
        Ok(Self {
            device,
            load: AtomicUsize::new(0),
            spare: Mutex::default(),
            orders,
            _thread: Joined(Some(thread)),
        })
    }

    pub fn load(&self) -> usize {
        self.load.load(Ordering::Relaxed)
    }

    /// Each call counts as load until [`Self::give_back`].
    pub fn take_parcel(&self) -> Result<Parcel, CudaError> {
        self.load.fetch_add(1, Ordering::Relaxed);
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        spare.map_or_else(|| Parcel::new(self.device.clone()), Ok)
    }

    pub fn give_back(&self, parcel: Option<Parcel>) {
        self.load.fetch_sub(1, Ordering::Relaxed);
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).extend(parcel);
    }

    /// The parcel comes back searched, or the channel closes because the device has failed.
    pub fn send(&self, parcel: Parcel) -> Receiver<Parcel> {
        let (reply, searched) = mpsc::sync_channel(1);
        let _ = self.orders.send(Order { parcel, reply, placed: Instant::now() });
        searched
    }
}

/// What the thread owns.
struct Desk {
    /// Each with where its parcels go back to.
    lanes: Vec<(Lane, Vec<SyncSender<Parcel>>)>,
    waiting: VecDeque<Order>,
    longest_wait: Duration,
}

impl Desk {
    fn serve(&mut self, inbox: &Receiver<Order>) -> Result<(), CudaError> {
        loop {
            let received = match self.is_busy() {
                true => inbox.recv_timeout(POLL),
                false => inbox.recv().map_err(RecvTimeoutError::from),
            };
            match received {
                Ok(order) => self.waiting.push_back(order),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            self.return_searched()?;
            self.waiting.extend(inbox.try_iter());
            self.launch_due()?;
        }
    }

    fn is_busy(&self) -> bool {
        self.lanes.iter().any(|(lane, _)| lane.is_busy())
    }

    fn return_searched(&mut self) -> Result<(), CudaError> {
        for (lane, replies) in self.lanes.iter_mut().filter(|(lane, _)| lane.is_busy()) {
            for mut parcel in lane.try_unload()?.into_iter().flatten() {
                if parcel.has_overflowed() {
                    parcel.make_room()?;
                    self.waiting.push_front(Order {
                        parcel,
                        reply: replies.remove(0),
                        placed: Instant::now(),
                    });
                } else {
                    // Its back end may be gone.
                    let _ = replies.remove(0).send(parcel);
                }
            }
        }
        Ok(())
    }

    /// Parcels wait for company only while the device has other work, and never past the limit.
    fn launch_due(&mut self) -> Result<(), CudaError> {
        while let Some(oldest) = self.waiting.iter().map(|order| order.placed).min() {
            let (mut count, mut bytes) = (0, 0);
            while count < self.waiting.len().min(MOST_PARCELS) && bytes < FULL_LAUNCH_BYTES {
                (count, bytes) = (count + 1, bytes + self.waiting[count].parcel.bytes());
            }
            let is_full = count == MOST_PARCELS || bytes >= FULL_LAUNCH_BYTES;
            let is_due = is_full || !self.is_busy() || oldest.elapsed() >= self.longest_wait;
            let free = self.lanes.iter_mut().find(|(lane, _)| !lane.is_busy());
            let Some((lane, replies)) = free.filter(|_| is_due) else { break };
            lane.load(self.waiting.drain(..count).map(|Order { parcel, reply, .. }| {
                replies.push(reply);
                parcel
            }));
            lane.queue_all()?;
        }
        Ok(())
    }
}
