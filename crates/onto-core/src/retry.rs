//! Trying again after a lost race for a branch.

use std::time::Duration;

use onto_model::{Error, Result};

/// Every lost race is someone else's commit, so the bound only keeps one writer from waiting for ever.
const ATTEMPTS: u32 = 200;

/// Calls `attempt` until it gives a result. `None` means that the branch moved.
pub(crate) fn until_landed<T>(branch: &str, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    for lost in 0..ATTEMPTS {
        if let Some(result) = attempt()? {
            return Ok(result);
        }
        // A random pause keeps rivals from meeting again.
        std::thread::sleep(Duration::from_micros(fastrand::u64(..(1 << lost.min(8)) * 100)));
    }
    Err(Error::conflict(format!("branch '{branch}' moved {ATTEMPTS} times while this was trying to land"))
        .with_hint("try again when it is less busy"))
}
