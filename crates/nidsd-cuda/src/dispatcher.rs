//! A GPU's own thread. It merges the batches of all workers into launches, and spreads those over streams so
//! that copies overlap with kernels.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::CudaError;
use crate::device::Device;
use crate::device_batch::DeviceBatch;
use crate::error::Health;
use crate::launch_slot::{LaunchSlot, MOST_BATCHES};

/// One launch uploads, one runs, one downloads, and one is queued behind them.
const SLOTS: usize = 4;

/// Enough to fill a large GPU with threads.
const FULL_LAUNCH_BYTES: usize = 4 << 20;

/// How often busy streams are asked about. The driver's callbacks would be lost with a failed stream.
const POLL: Duration = Duration::from_micros(25);

pub(crate) struct Dispatcher {
    pub device: Arc<Device>,
    /// The batches that were taken and not given back.
    load: AtomicUsize,
    spare: Mutex<Vec<DeviceBatch>>,
    /// Dropped before `_thread`, which ends when it is.
    requests: Sender<Request>,
    _thread: Joined,
}

struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

struct Request {
    packed: DeviceBatch,
    reply: SyncSender<DeviceBatch>,
    placed: Instant,
}

impl Dispatcher {
    pub fn start(device: Device, longest_wait: Duration, health: Arc<Health>) -> Result<Self, CudaError> {
        let device = Arc::new(device);
        let slots = (0..SLOTS).map(|_| Ok((LaunchSlot::new(device.clone())?, Vec::new())));
        let mut dispatch_loop = DispatchLoop {
            slots: slots.collect::<Result<_, CudaError>>()?,
            waiting: VecDeque::new(),
            longest_wait,
        };
        let ((requests, inbox), own) = (mpsc::channel(), device.clone());
        let work = move || {
            own.numa.pin_current_thread();
            // Workers learn of a failure when their requests are dropped, so its reason is noted before that.
            if let Err(error) = own.enter().and_then(|()| dispatch_loop.serve(&inbox)) {
                health.note(error);
            }
        };
        let thread = thread::Builder::new().name("gpu-dispatcher".into()).spawn(work);
        let thread = thread.map_err(|error| CudaError::NoThread(error.to_string()))?;
        Ok(Self {
            device,
            load: AtomicUsize::new(0),
            spare: Mutex::default(),
            requests,
            _thread: Joined(Some(thread)),
        })
    }

    pub fn load(&self) -> usize {
        self.load.load(Ordering::Relaxed)
    }

    /// Each call counts as load until [`Self::give_back`].
    pub fn take_batch(&self) -> Result<DeviceBatch, CudaError> {
        self.load.fetch_add(1, Ordering::Relaxed);
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        spare.map_or_else(|| DeviceBatch::new(self.device.clone()), Ok)
    }

    pub fn give_back(&self, packed: Option<DeviceBatch>) {
        self.load.fetch_sub(1, Ordering::Relaxed);
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).extend(packed);
    }

    /// The batch comes back searched, or the channel closes because the device has failed.
    pub fn send(&self, packed: DeviceBatch) -> Receiver<DeviceBatch> {
        let (reply, searched) = mpsc::sync_channel(1);
        let _ = self.requests.send(Request { packed, reply, placed: Instant::now() });
        searched
    }
}

/// What the thread owns.
struct DispatchLoop {
    /// Each with where its batches go back to.
    slots: Vec<(LaunchSlot, Vec<SyncSender<DeviceBatch>>)>,
    waiting: VecDeque<Request>,
    longest_wait: Duration,
}

impl DispatchLoop {
    fn serve(&mut self, inbox: &Receiver<Request>) -> Result<(), CudaError> {
        loop {
            let received = match self.is_busy() {
                true => inbox.recv_timeout(POLL),
                false => inbox.recv().map_err(RecvTimeoutError::from),
            };
            match received {
                Ok(request) => self.waiting.push_back(request),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            self.return_searched()?;
            self.waiting.extend(inbox.try_iter());
            self.launch_due()?;
        }
    }

    fn is_busy(&self) -> bool {
        self.slots.iter().any(|(slot, _)| slot.is_busy())
    }

    fn return_searched(&mut self) -> Result<(), CudaError> {
        for (slot, replies) in self.slots.iter_mut().filter(|(slot, _)| slot.is_busy()) {
            for mut packed in slot.try_unload()?.into_iter().flatten() {
                if packed.has_overflowed() {
                    packed.make_room()?;
                    self.waiting.push_front(Request {
                        packed,
                        reply: replies.remove(0),
                        placed: Instant::now(),
                    });
                } else {
                    // Its back end may be gone.
                    let _ = replies.remove(0).send(packed);
                }
            }
        }
        Ok(())
    }

    /// Batches wait for company only while the device has other work, and never past the limit.
    fn launch_due(&mut self) -> Result<(), CudaError> {
        while let Some(oldest) = self.waiting.iter().map(|request| request.placed).min() {
            let (mut count, mut bytes) = (0, 0);
            while count < self.waiting.len().min(MOST_BATCHES) && bytes < FULL_LAUNCH_BYTES {
                (count, bytes) = (count + 1, bytes + self.waiting[count].packed.bytes());
            }
            let is_full = count == MOST_BATCHES || bytes >= FULL_LAUNCH_BYTES;
            let is_due = is_full || !self.is_busy() || oldest.elapsed() >= self.longest_wait;
            let free = self.slots.iter_mut().find(|(slot, _)| !slot.is_busy());
            let Some((slot, replies)) = free.filter(|_| is_due) else { break };
            slot.load(self.waiting.drain(..count).map(|Request { packed, reply, .. }| {
                replies.push(reply);
                packed
            }));
            slot.queue_all()?;
        }
        Ok(())
    }
}
