//! Lending code to a server: the transforms stay in the lender's process, and the server runs the engine.
//!
//! A client opens with a [`Request`], answers the engine's calls, and is told [`Notice`]s. The process that holds a
//! server's own transforms is greeted with a [`Greeting`] instead, and answers with its offers.

mod borrow;
mod host;

use onto_model::Schema;
use onto_model::merge::{MergeOptions, MergeOutcome};
pub use onto_transform::remote::*;
use onto_transform::schedule::{ScheduleEvent, ScheduleOptions};
use serde::{Deserialize, Serialize};

pub use crate::embedded::of_preview;
use crate::{RunOptions, TransformResult};
pub use host::host_transforms;
pub use onto_storage::{Cache, FileKind, FileStore, InlineObjects, Objects, StoredFile};
pub use onto_transform::Preview;

/// Both sides must have the same, since they exchange tables in their stored form.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a client wants done with its transforms.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The transforms.
    pub offers: Vec<Offer>,
    /// The call to make with them.
    pub call: Call,
}

/// A call of the service that takes transforms, less the transforms.
#[derive(Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are the arguments of those calls")]
pub enum Call {
    /// [`Transforms::run`](crate::Transforms::run) of the only offer.
    Run { branch: String, options: RunOptions },
    /// [`Transforms::run_all`](crate::Transforms::run_all).
    RunAll { branch: String, names: Vec<String>, options: RunOptions },
    /// [`Scenarios::apply_scenario`](crate::Scenarios::apply_scenario).
    Apply { scenario: String, merge: MergeOptions, options: RunOptions },
    /// [`Transforms::schedule`](crate::Transforms::schedule).
    Schedule { branch: String, options: ScheduleOptions },
}

/// What a server tells a client.
#[derive(Serialize, Deserialize)]
pub enum Notice {
    /// The scheduler wants this transform run. The client answers with a `Result<()>`.
    Launch(String),
    /// What the scheduler did.
    Event(ScheduleEvent),
    /// The call is over. The cells of each run that has a summary follow.
    Finished(Box<Finished>),
}

/// How a call ended.
#[derive(Serialize, Deserialize)]
pub struct Finished {
    /// The merge, if a scenario was applied.
    pub merge: MergeOutcome,
    /// Each run, and the summary of its difference if it was a dry one.
    pub runs: Vec<(TransformResult, Option<serde_json::Value>)>,
}

/// What the process that holds a server's own transforms is told first.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    /// Where it reads the world.
    pub origin: Origin,
    /// What its pipelines are fitted to.
    pub schema: std::sync::Arc<Schema>,
}
