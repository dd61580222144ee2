//! What-if branches, and their consequences.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::records::Scenario;
use onto_model::{Error, Monitor, Result, Value};

use super::{Batches, Difference};
use crate::{RunOptions, Transform, TransformResult};

/// What a scenario is compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Baseline {
    /// The commit that it began from.
    #[default]
    Origin,
    /// The present head of its source.
    Head,
}

impl std::str::FromStr for Baseline {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "origin" => Ok(Self::Origin),
            "head" => Ok(Self::Head),
            _ => Err(Error::invalid(format!("a scenario cannot be compared against '{text}'"))
                .with_hint("use 'origin' (the commit that it began from) or 'head' (its source as it is now)")),
        }
    }
}

/// What a metric gave.
#[derive(Clone, Debug, PartialEq)]
pub enum MetricValue {
    /// One row of one column.
    Single(Value),
    /// Any other shape.
    Table(RecordBatch),
}

impl MetricValue {
    /// Reads a metric's result.
    pub fn of(result: Batches) -> Result<Self> {
        let batch = result.collect_batch()?;
        Ok(onto_sql::scalar(&batch).map_or(Self::Table(batch), Self::Single))
    }
}

/// One metric on both sides of a comparison; `None` on a side whose schema lacks it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetricChange {
    /// At the baseline.
    pub before: Option<MetricValue>,
    /// In the scenario.
    pub after: Option<MetricValue>,
}

/// A scenario beside its baseline.
#[derive(Clone)]
pub struct Comparison {
    /// The scenario.
    pub scenario: Scenario,
    /// From the baseline to the scenario.
    pub diff: Arc<dyn Difference>,
    /// Every metric of either side, by name.
    pub metrics: BTreeMap<String, MetricChange>,
}

/// How applying a scenario ended.
pub struct Applied {
    /// The merge. Unless it `merged`, nothing landed and the scenario is still active.
    pub merge: MergeOutcome,
    /// The runs that recomputed the merged state.
    pub runs: Vec<TransformResult>,
}

/// A world's scenarios. Each `name` may be given with or without `whatif-`.
pub trait Scenarios {
    /// Makes the branch `whatif-NAME` at the head of the branch `source`.
    fn create_scenario(&self, name: &str, source: &str, description: &str) -> Result<Scenario>;

    /// The latest scenario of this name, whatever its status.
    fn scenario(&self, name: &str) -> Result<Scenario>;

    /// The scenarios, with `include_closed` also those that were applied or discarded.
    fn scenarios(&self, include_closed: bool) -> Result<Vec<Scenario>>;

    /// Compares each scenario with its own baseline. [`side_by_side`](crate::side_by_side) makes one table of them.
    fn compare_scenarios(&self, names: &[String], baseline: Baseline, monitor: &Monitor) -> Result<Vec<Comparison>>;

    /// Merges a scenario into its source, recomputes whichever of `transforms` are then stale, and deletes its
    /// branch, all in one atomic step. A run that fails is an error, and lands nothing.
    fn apply_scenario(
        &self,
        name: &str,
        options: &MergeOptions,
        transforms: &[Arc<dyn Transform>],
        run: &RunOptions,
    ) -> Result<Applied>;

    /// Deletes a scenario's branch and marks it discarded.
    fn discard_scenario(&self, name: &str) -> Result<()>;
}
