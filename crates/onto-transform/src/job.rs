//! What every call of `compute` in one run shares.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use chrono::{DateTime, Utc};
use onto_core::State;
use onto_model::Monitor;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Collection;
use crate::binding::Binding;

/// Captured output beyond this is dropped from the middle, since the start and the end say most.
const LOG_LIMIT: usize = 64 * 1024;

/// What a run tells its code about itself. It is the same in every shard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub run_id: String,
    pub branch: String,
    pub now: DateTime<Utc>,
}

pub(crate) struct Job {
    pub binding: Binding,
    pub snapshot: State,
    pub identity: Identity,
    pub monitor: Monitor,
    pub deadline: Option<Instant>,
    /// For each input that is seen whole, so that it is loaded and indexed once for all shards.
    pub whole: Vec<OnceLock<Collection>>,
    pub read_clock: AtomicBool,
    pub used_sql: AtomicBool,
    /// Other processes run shards too, so a query should keep to one core.
    pub shares_cores: bool,
    /// How many `per` entities are computed, and of how many.
    pub progress: Mutex<(u64, u64)>,
    log: Mutex<String>,
}

impl Job {
    pub fn new(binding: Binding, snapshot: State, identity: Identity) -> Self {
        Self {
            whole: binding.inputs.iter().map(|_| OnceLock::new()).collect(),
            binding,
            snapshot,
            identity,
            monitor: Monitor::default(),
            deadline: None,
            read_clock: AtomicBool::new(false),
            used_sql: AtomicBool::new(false),
            shares_cores: false,
            progress: Mutex::default(),
            log: Mutex::default(),
        }
    }

    pub fn log(&self, text: &str) {
        let mut log = self.log.lock();
        log.push_str(text);
        if log.len() > 2 * LOG_LIMIT {
            shorten(&mut log);
        }
    }

    pub fn take_log(&self) -> String {
        shortened(std::mem::take(&mut *self.log.lock()))
    }
}

pub(crate) fn shortened(mut text: String) -> String {
    shorten(&mut text);
    text
}

fn shorten(log: &mut String) {
    if log.len() > LOG_LIMIT {
        let middle = log.floor_char_boundary(LOG_LIMIT / 2)..log.ceil_char_boundary(log.len() - LOG_LIMIT / 2);
        log.replace_range(middle, "\n[… output left out …]\n");
    }
}
