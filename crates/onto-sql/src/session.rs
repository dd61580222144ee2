//! DataFusion's settings, built once a process.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::optimizer::Analyzer;
use datafusion::prelude::SessionConfig;
use onto_model::{Error, PerProcess, Result};

use crate::errors::Reworded;
use crate::plan::ExactValues;

/// The environment variable that sets how many MiB the queries of one process may hold before they spill to disk.
pub(crate) const MEMORY_VARIABLE: &str = "ONTO_SQL_MEMORY_MB";
const DEFAULT_MEMORY_MB: usize = 2048;
const FRUGAL_BATCH_ROWS: usize = 1024;
/// Unbounded, the merge of one spilled sort takes the whole pool and starves the next.
const MERGE_FAN_IN: usize = 8;

/// One way to run a plan.
pub(crate) struct Session {
    pub state: SessionState,
    pub task: Arc<TaskContext>,
}

/// The ways to run a plan. They share one memory pool.
pub(crate) struct Sessions {
    pub serial: Session,
    pub parallel: Session,
    /// Joins by sorting, which can spill where a hash join cannot.
    pub frugal: Session,
}

impl Sessions {
    /// This process's own.
    pub fn current() -> Result<Arc<Self>> {
        static SESSIONS: PerProcess<Sessions> = PerProcess::new();
        SESSIONS.get_or_make(Self::new)
    }

    fn new() -> Result<Self> {
        let memory = memory_bytes()?;
        let pool = Arc::new(FairSpillPool::new(memory));
        let runtime = RuntimeEnvBuilder::new().with_memory_pool(pool).with_max_spill_merge_fan_in(MERGE_FAN_IN);
        let mut analyzer = Analyzer::new().rules;
        analyzer.insert(0, Arc::new(ExactValues));
        let parallel = SessionStateBuilder::new_with_default_features()
            .with_config(config(memory))
            .with_runtime_env(runtime.build_arc().reworded()?)
            .with_analyzer_rules(analyzer)
            .build();
        let mut serial = parallel.clone();
        serial.config_mut().options_mut().execution.target_partitions = 1;
        let mut frugal = parallel.clone();
        *frugal.config_mut() = frugal.config().clone().with_batch_size(FRUGAL_BATCH_ROWS);
        let options = frugal.config_mut().options_mut();
        options.optimizer.prefer_hash_join = false;
        // With one partition the planner always hashes.
        options.execution.target_partitions = 2;
        let session = |state: SessionState| Session { task: state.task_ctx(), state };
        Ok(Self { serial: session(serial), parallel: session(parallel), frugal: session(frugal) })
    }
}

/// What [`set_memory_bytes`] chose, or zero.
static CHOSEN_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Sets how much the queries of this process may hold, whatever the environment says. Call it before any query.
pub fn set_memory_bytes(bytes: usize) {
    CHOSEN_BYTES.store(bytes, Ordering::Relaxed);
}

fn memory_bytes() -> Result<usize> {
    if let chosen @ 1.. = CHOSEN_BYTES.load(Ordering::Relaxed) {
        return Ok(chosen);
    }
    let Some(text) = std::env::var_os(MEMORY_VARIABLE) else { return Ok(DEFAULT_MEMORY_MB << 20) };
    let megabytes = text.to_str().and_then(|text| text.parse::<usize>().ok()).filter(|megabytes| *megabytes > 0);
    megabytes.and_then(|megabytes| megabytes.checked_mul(1 << 20)).ok_or_else(|| {
        Error::invalid(format!("{MEMORY_VARIABLE} is '{}'", text.display()))
            .with_hint("set it to a whole number of MiB, such as 1024")
    })
}

fn config(memory: usize) -> SessionConfig {
    let mut config = SessionConfig::new();
    let options = config.options_mut();
    options.catalog.create_default_catalog_and_schema = false;
    options.sql_parser.enable_ident_normalization = false;
    options.sql_parser.map_string_types_to_utf8view = false;
    options.execution.sort_spill_reservation_bytes = options.execution.sort_spill_reservation_bytes.min(memory / 16);
    // Scans take no filters once they have started, so building such filters is wasted work.
    options.optimizer.enable_dynamic_filter_pushdown = false;
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    options.optimizer.enable_topk_dynamic_filter_pushdown = false;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    // Lets GROUP BY (cluster, anything) keep the scan's partitions too.
    options.optimizer.subset_repartition_threshold = 2;
    config
}
