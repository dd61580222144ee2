//! State that must not cross a `fork`.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::Result;

/// A value with threads or sockets in it, made on first use. A forked child makes its own, and never drops its parent's.
pub struct PerProcess<T>(OnceLock<Box<Slot<T>>>);

/// Each process has a lock of its own: its parent's may be held for ever, by a thread that the `fork` left behind.
struct Slot<T> {
    process: u32,
    value: Mutex<Option<Arc<T>>>,
    child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    /// Holds nothing yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// This process's value. If `make` fails, the next call tries again.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut held = self.slot_of(std::process::id()).value.lock().unwrap_or_else(PoisonError::into_inner);
        match &*held {
            Some(value) => Ok(value.clone()),
            None => Ok(held.insert(Arc::new(make()?)).clone()),
        }
    }

    fn slot_of(&self, process: u32) -> &Slot<T> {
        let slot = self.0.get_or_init(|| Box::new(Slot { process, value: Mutex::new(None), child: Self::new() }));
        // An ancestor that has exited may have had the same id.
        if slot.process == process && slot.child.0.get().is_none() { slot } else { slot.child.slot_of(process) }
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() || self.child.0.get().is_some() {
            std::mem::forget(self.value.get_mut().unwrap_or_else(PoisonError::into_inner).take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_neither_waits_for_its_parents_value_nor_drops_it() {
        let (shared, inherited) = (PerProcess::new(), Arc::new("parent"));
        let mut held_at_the_fork = shared.slot_of(std::process::id() + 1).value.lock().unwrap();
        *held_at_the_fork = Some(inherited.clone());

        let own = shared.get_or_make(|| Ok("child")).unwrap();
        assert_eq!((*own, *shared.get_or_make(|| Ok("again")).unwrap()), ("child", "child"));
        drop(held_at_the_fork);
        drop(shared);
        assert_eq!((Arc::strong_count(&inherited), Arc::strong_count(&own)), (2, 1));
    }
}
