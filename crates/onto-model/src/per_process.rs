//! State that must not cross a `fork`.

use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;

/// A value with threads or sockets in it, made on first use. A forked child makes its own, and never drops its parent's.
pub struct PerProcess<T>(Mutex<Option<(u32, Arc<T>)>>);

impl<T> PerProcess<T> {
    /// Holds nothing yet.
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// This process's value. If `make` fails, the next call tries again.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        forget_inherited(&mut held);
        match &*held {
            Some((_, value)) => Ok(value.clone()),
            None => Ok(held.insert((std::process::id(), Arc::new(make()?))).1.clone()),
        }
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        forget_inherited(self.0.get_mut().unwrap_or_else(PoisonError::into_inner));
    }
}

fn forget_inherited<T>(held: &mut Option<(u32, Arc<T>)>) {
    std::mem::forget(held.take_if(|(process, _)| *process != std::process::id()));
}
