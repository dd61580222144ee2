//! How a store is opened.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use onto_catalog::Catalog;
use onto_model::Result;
use onto_storage::{FileStore, Tuning};

use crate::{RuleEvaluator, Snapshot};

/// Tells the time of commits, refs and runs.
pub type Clock = Arc<dyn Fn() -> DateTime<Utc> + Send + Sync>;

/// Wraps a store's storage, to observe it or to inject faults.
pub trait Hooks: Send + Sync {
    /// The catalog to use in place of `real`.
    fn catalog(&self, real: Arc<dyn Catalog>) -> Arc<dyn Catalog>;
    /// The files of a world to use in place of `real`.
    fn files(&self, real: Arc<dyn FileStore>) -> Arc<dyn FileStore>;
}

/// How a store is opened.
#[derive(Clone)]
pub struct StoreOptions {
    /// Whether to make the store if the folder holds none. True by default.
    pub create: bool,
    /// Sizes and thresholds.
    pub tuning: Tuning,
    /// Evaluates the schema's SQL rules.
    pub rules: Option<Arc<dyn RuleEvaluator>>,
    /// Refuses a state whose metrics are not valid queries. It sees every commit that changes the schema.
    pub check_metrics: fn(&Snapshot) -> Result<()>,
    /// The system's clock if left out.
    pub clock: Option<Clock>,
    /// Wraps the storage.
    pub hooks: Option<Arc<dyn Hooks>>,
}

impl Default for StoreOptions {
    fn default() -> Self {
        Self {
            create: true,
            tuning: Tuning::default(),
            rules: None,
            check_metrics: |_| Ok(()),
            clock: None,
            hooks: None,
        }
    }
}
