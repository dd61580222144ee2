//! Trying again after a lost race for a branch.

use std::time::Duration;

use onto_model::{Error, Result};

use crate::World;

/// Every lost race is someone else's commit, so the bound only keeps one writer from waiting for ever.
const ATTEMPTS: u32 = 200;

impl World {
    /// Calls `attempt` until it gives a result. `None` means that `branch` moved before it could publish.
    ///
    /// From the second try on, this process's other writers to the branch wait, so `attempt` must not wait for one.
    pub fn until_landed<T>(&self, branch: &str, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        self.lane(branch).give_way();
        attempt()?.map_or_else(|| self.in_turn_until_landed(branch, attempt), Ok)
    }

    /// The same after a lost race: it holds the branch's turn, so that quicker writers cannot starve it.
    pub(crate) fn in_turn_until_landed<T>(
        &self,
        branch: &str,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<T> {
        let lane = self.lane(branch);
        let _turn = lane.turn.lock();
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
}
