//! What is stale, and why, without running anything.

use std::sync::Arc;

use onto_core::Snapshot;
use onto_model::Result;
use onto_model::records::RunMode;
use serde::{Deserialize, Serialize};

use crate::binding::Fingerprint;
use crate::plan::{Plan, Work};
use crate::run::borrowed;
use crate::{Graph, Transform, lineup};

/// Whether one transform would run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// The transform's name.
    pub transform: String,
    /// It has work to do, or may have once a stale transform upstream has run.
    pub stale: bool,
    /// How it would run now, before anything upstream does.
    pub mode: RunMode,
    /// Why it is stale, or why not.
    pub reason: String,
    /// It is stale whatever the data: it has no inputs or no fingerprint, is volatile, or reads the clock.
    pub always: bool,
}

/// The status of each transform at `state`, writers before their readers.
pub fn status(state: &Snapshot, transforms: &[Arc<dyn Transform>]) -> Result<Vec<Status>> {
    let specs: Vec<_> = transforms.iter().map(|transform| transform.spec()).collect();
    let edges = Graph::new(state.schema(), &specs)?.edges();
    let mut all: Vec<Status> = Vec::new();
    for (transform, binding) in lineup::of(state, &borrowed(transforms))? {
        let fingerprint = transform.fingerprint().map(|code| Fingerprint::new(&binding, &code));
        let Plan { work, reason } = Plan::make(&binding, fingerprint.as_ref(), state, &[state.commit().id])?;
        let name = binding.spec.name;
        let feeds_it = |above: &&Status| edges.iter().any(|edge| edge.from == above.transform && edge.to == name);
        let (stale, reason) = match (&work, all.iter().filter(feeds_it).find(|above| above.stale)) {
            (Work::Nothing, Some(above)) => (true, format!("it reads from '{}', which is stale", above.transform)),
            (Work::Nothing, None) => (false, reason),
            _ => (true, reason),
        };
        all.push(Status { transform: name, stale, mode: work.mode(), reason, always: matches!(work, Work::Always) });
    }
    Ok(all)
}
