//! What a caller may ask of a run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onto_model::{Error, Monitor, Observer, Result};
use serde::{Deserialize, Serialize};

use crate::OnConflict;

/// Settings of one run. Those that a transform can also declare take precedence over it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    /// Compute everything, whatever the checkpoint.
    pub full: bool,
    /// How many processes compute shards. By default all cores do, once a sample shows that it pays.
    pub workers: Option<usize>,
    /// What to do if the branch moves meanwhile.
    pub on_conflict: Option<OnConflict>,
    /// Compute and validate, give the diff, and land nothing.
    pub dry_run: bool,
    /// Fail unless a second, full run that is sharded differently gives the same result.
    pub verify: bool,
    /// The largest share of existing entities that the run may delete or overwrite.
    #[serde(serialize_with = "crate::spec::finite")]
    pub max_change_ratio: Option<f64>,
    /// Covers every transform of the run, and its retries.
    pub timeout: Option<Duration>,
    /// The author of the commits.
    pub author: String,
    /// Hears of progress, and cancels the run.
    #[serde(skip)]
    pub monitor: Monitor,
    /// The number of `per` entities in a shard. By default it follows the memory budget.
    pub shard_size: Option<usize>,
    /// The address of a cluster whose workers compute the shards, in place of processes on this machine.
    pub cluster: Option<String>,
}

/// The caller's monitor, with the time limit added.
pub(crate) struct Limits {
    pub monitor: Monitor,
    pub deadline: Option<Instant>,
}

impl Limits {
    pub fn start(options: &RunOptions) -> Self {
        Self::within(&options.monitor, options.timeout)
    }

    pub fn within(monitor: &Monitor, timeout: Option<Duration>) -> Self {
        let limit = timeout.and_then(|timeout| Some((timeout, Instant::now().checked_add(timeout)?)));
        let Some((timeout, deadline)) = limit else { return Self { monitor: monitor.clone(), deadline: None } };
        let timer = Timer { inner: monitor.clone(), timeout, deadline };
        Self { monitor: Monitor::new(Arc::new(timer)), deadline: Some(deadline) }
    }
}

struct Timer {
    inner: Monitor,
    timeout: Duration,
    deadline: Instant,
}

impl Observer for Timer {
    fn progress(&self, stage: &str, done: u64, total: Option<u64>) {
        self.inner.progress(stage, done, total);
    }

    fn check(&self) -> Result<()> {
        self.inner.check()?;
        if Instant::now() < self.deadline {
            return Ok(());
        }
        Err(Error::transform(format!("the run timed out after {:?}", self.timeout)).with_hint("raise the time-out"))
    }
}
