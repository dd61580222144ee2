//! Which commits `gc` keeps.

use chrono::{DateTime, Utc};
use foldhash::HashSet;
use onto_catalog::{RefType, Tx, WorldNumber};
use onto_model::records::ScenarioStatus;
use onto_model::{CommitId, ObjectId, Result};

use super::reach::needed_by;

/// The fate of every commit of a world.
#[derive(Default)]
pub(super) struct Retention {
    /// Those that nothing reaches.
    pub removed: HashSet<CommitId>,
    /// Those that stay in the log, and lose their data.
    pub pruned: HashSet<CommitId>,
    /// The manifests of the rest.
    pub kept: Vec<ObjectId>,
}

impl Retention {
    /// Keeps what refs and `pinned` commits reach. With a `cutoff`, older commits keep their data only as roots.
    pub fn decide(
        tx: &Tx<'_>,
        world: WorldNumber,
        pinned: impl Iterator<Item = CommitId>,
        cutoff: Option<DateTime<Utc>>,
    ) -> Result<Self> {
        let graph = tx.commit_graph(world)?;
        let (releases, branches): (Vec<_>, Vec<_>) =
            tx.refs(world)?.into_iter().partition(|row| row.kind == RefType::Release);
        let branches: Vec<CommitId> = branches.iter().map(|row| row.head).collect();
        // A merge in progress has pinned its two sides, and may not yet have opened their base.
        let fixed: Vec<CommitId> = releases.iter().map(|row| row.head).chain(pinned).collect();
        let scenarios = tx.scenarios(world)?.into_iter().filter(|scenario| scenario.status == ScenarioStatus::Active);
        let origins = scenarios.map(|scenario| scenario.source_commit);

        let mut roots: HashSet<CommitId> = branches.iter().chain(&fixed).copied().chain(origins).collect();
        let mut reached = roots.clone();
        if cutoff.is_some() {
            roots.extend(needed_by(&graph, &branches, &fixed, &tx.checkpoints(world)?));
        }
        let mut retention = Self::default();
        for node in graph {
            if !reached.contains(&node.id) {
                retention.removed.insert(node.id);
                continue;
            }
            reached.extend(&node.parents);
            let recent = cutoff.is_none_or(|cutoff| node.time > cutoff);
            if recent {
                // The state that a recent commit replaced was still current within the retention.
                roots.extend(node.parents.first());
            }
            match node.manifest {
                Some(manifest) if recent || roots.contains(&node.id) => retention.kept.push(manifest),
                Some(_) => retention.pruned.extend([node.id]),
                None => {}
            }
        }
        Ok(retention)
    }

    pub fn apply(&self, tx: &Tx<'_>, world: WorldNumber) -> Result<()> {
        self.removed.iter().try_for_each(|commit| tx.delete_commit(world, *commit))?;
        self.pruned.iter().try_for_each(|commit| tx.prune_commit(world, *commit))?;
        tx.delete_unreadable_checkpoints(world)
    }

    pub fn drops(&self, commit: CommitId) -> bool {
        self.removed.contains(&commit) || self.pruned.contains(&commit)
    }
}
