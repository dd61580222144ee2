//! Transforms: code that declares what it reads and writes, runs only as far as it is stale, and lands whole.
//!
//! Implement [`Transform`] and hand it to a [`Runner`]; `examples/spending.rs` is a complete program.
//! A run *binds* the declaration to the schema, *plans* its work against the nearest checkpoint, computes it
//! in *shards*, settles the *ownership* of what was written, and publishes everything in one step.

#![warn(missing_docs)]

mod binding;
mod collection;
mod context;
mod frames;
mod graph;
mod job;
mod key_index;
mod lineup;
mod ownership;
mod plan;
mod positions;
pub mod remote;
mod run;
pub mod schedule;
mod shard;
mod spec;
mod spool;
mod status;
mod transform;
mod walk;
mod writes;

pub use collection::{Collection, Source};
pub use context::{ChangeSummary, Context};
pub use graph::{Edge, Graph, Lineage, Node};
pub use onto_model::records::{RunMode, RunStatus};
pub use run::{Preview, RunOptions, Runner, TransformResult};
pub use shard::{Shard, ShardOutput, Worker};
pub use spec::{Input, OnConflict, Output, TransformSpec};
pub use status::{Status, status};
pub use transform::{Transform, Workers};
