//! Lets one worker at a time decompress far past the usual size of a batch, so that bombs on many workers take the
//! memory of one.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// What workers share.
#[derive(Debug, Default)]
pub struct LargeBatchLock {
    is_taken: Mutex<bool>,
    freed: Condvar,
}

/// One worker's use of a [`LargeBatchLock`]. A parser takes it, and the worker releases it with the batch's memory.
#[derive(Debug, Default)]
pub struct LargeBatchClaim {
    lock: Arc<LargeBatchLock>,
    is_held: AtomicBool,
}

impl LargeBatchClaim {
    pub fn new(lock: Arc<LargeBatchLock>) -> Self {
        Self { lock, is_held: false.into() }
    }

    #[cold]
    pub(crate) fn take(&self) {
        if !self.is_held.swap(true, Relaxed) {
            let is_taken = self.lock.is_taken.lock().unwrap_or_else(PoisonError::into_inner);
            *self
                .lock
                .freed
                .wait_while(is_taken, |is_taken| *is_taken)
                .unwrap_or_else(PoisonError::into_inner) = true;
        }
    }

    #[inline]
    pub fn is_held(&self) -> bool {
        self.is_held.load(Relaxed)
    }

    pub fn release(&self) {
        if self.is_held.swap(false, Relaxed) {
            *self.lock.is_taken.lock().unwrap_or_else(PoisonError::into_inner) = false;
            self.lock.freed.notify_one();
        }
    }
}

impl Drop for LargeBatchClaim {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn one_claim_at_a_time_is_held() {
        let (lock, holders) = (Arc::<LargeBatchLock>::default(), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let claim = LargeBatchClaim::new(lock.clone());
                    for _ in 0..200 {
                        [(); 2].iter().for_each(|()| claim.take());
                        assert_eq!(holders.fetch_add(1, Relaxed), 0);
                        std::thread::yield_now();
                        holders.fetch_sub(1, Relaxed);
                        claim.release();
                    }
                });
            }
        });
    }
}
