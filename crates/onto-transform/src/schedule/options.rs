//! What a caller may ask of a scheduler.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use onto_model::Monitor;
use serde::{Deserialize, Serialize};

/// How a [`Scheduler`](super::Scheduler) behaves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScheduleOptions {
    /// Also run what is stale at the start, and a transform whenever its inputs change.
    pub watch: bool,
    /// Run what is due now, with its retries, and return.
    pub once: bool,
    /// How many more attempts a failed run gets.
    pub retries: u32,
    /// The wait before the first retry. It doubles each time.
    pub retry_delay: Duration,
    /// How often the clock and the branch are looked at.
    pub poll_interval: Duration,
    /// Stops the scheduler.
    #[serde(skip)]
    pub monitor: Monitor,
}

impl Default for ScheduleOptions {
    fn default() -> Self {
        Self {
            watch: false,
            once: false,
            retries: 2,
            retry_delay: Duration::from_secs(30),
            poll_interval: Duration::from_secs(1),
            monitor: Monitor::default(),
        }
    }
}

impl ScheduleOptions {
    /// When to try again, if there is an attempt left.
    pub(super) fn retry_time(&self, failed_attempt: u32, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        if failed_attempt > self.retries {
            return None;
        }
        let delay = self.retry_delay.saturating_mul(2u32.saturating_pow(failed_attempt - 1));
        now.checked_add_signed(TimeDelta::from_std(delay).ok()?)
    }
}
