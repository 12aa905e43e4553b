//! Scratch space that is costly to make, and that one thread uses at a time.

use std::sync::{Mutex, PoisonError};

pub struct Pool<T>(Mutex<Vec<T>>);

impl<T> Pool<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Lends `work` an idle item, or else a new one.
    pub fn with<R>(&self, new: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut item = spare.unwrap_or_else(new);
        let result = work(&mut item);
        idle().push(item);
        result
    }
}
