//! What front ends call. Arguments and results are plain records and Arrow streams, so that a client of a
//! server can implement the same traits.

mod batches;
mod data;
mod operations;
mod scenarios;
mod store;
mod transforms;
mod versions;

pub use batches::Batches;
pub use data::{CommitRequest, Data, Load, Query, Snapshot, SqlOutcome, Transaction};
pub use operations::Operations;
pub use scenarios::{Applied, Baseline, Comparison, MetricChange, MetricValue, Scenarios};
pub use store::{ConnectOptions, Service, World};
pub use transforms::Transforms;
pub use versions::{DiffSummary, Difference, LogRequest, Versions};
