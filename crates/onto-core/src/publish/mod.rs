//! Publishing: one compare-and-swap of a branch, with everything that goes with it, in one catalog transaction.

mod genesis;
mod lanes;
mod publication;
mod staging;

use std::sync::Arc;

pub use lanes::CommitStats;
pub(crate) use lanes::{Lane, Lanes};
use onto_catalog::{Access, NewCommitRow, RefRow, RefType, Tx, Version};
use onto_model::records::{BranchKind, Resource, ScenarioStatus, Suspension};
use onto_model::schema::OnDelete;
use onto_model::{Commit, CommitId, Error, ErrorKind, ObjectId, Result};
pub use publication::{NewCommit, Publication, Published};
pub(crate) use staging::Staging;
use staging::lease_lost;

use crate::manifest::{Manifest, with_digest};
use crate::world::stays_active;
use crate::{Store, World};

impl World {
    /// Makes commits visible if their branch has not moved, with one sync of the disk.
    pub fn publish(&self, publication: Publication) -> Result<Published> {
        let writer = publication.commits.last().map(|head| (self.store(), head.commit.id));
        self.publish_for(publication, writer.as_slice())
    }

    /// Publishes the commits of one or more writers, each given by its handle on the store and its last commit.
    pub(crate) fn publish_for(&self, publication: Publication, writers: &[(&Store, CommitId)]) -> Result<Published> {
        let Some(head) = publication.commits.last() else { return self.publish_records(&publication) };
        let base = match self.pin_commit(publication.expected) {
            // A branch's head is never collected, so the branch is elsewhere by now.
            Err(error) if error.kind == ErrorKind::NotFound => {
                let moved = self.branch(&publication.branch)?.head != publication.expected;
                return if moved { Ok(Published::Moved) } else { Err(error) };
            }
            pinned => pinned?,
        };
        let moves = moves_of_the_branch(&publication, &base.commit)?;
        let mut staging = Staging::new(self, Some(base.manifest.clone()));
        let manifests = publication.commits.iter().map(|new| staging.add(&new.schema, &new.tables));
        let manifests: Vec<Arc<Manifest>> = manifests.collect::<Result<_>>()?;
        let manifest = manifests.last().unwrap_or(&base.manifest);

        let (tx, mut state) = self.write(Access::WriteShared)?;
        let branch = self.movable_branch(&tx, &publication.branch)?;
        if branch.head != publication.expected {
            return Ok(Published::Moved);
        }
        let (entities, bytes) = (manifest.entities(), staging.insert(&tx, state.swept_before)?);
        if moves.len() > 1 || !only_removes(&head.commit, &base.manifest, manifest) {
            let added =
                [(Resource::Entities, entities.saturating_sub(branch.entities)), (Resource::StorageBytes, bytes)];
            // Any write that leaves fewer entities, such as a restore, is a way back within a quota.
            if entities < branch.entities && state.suspension != Some(Suspension::Manual) {
                self.check_size(&state, &added)?;
            } else {
                self.admit(&tx, &state, &added)?;
            }
        }
        for (new, manifest) in publication.commits.iter().zip(&manifests) {
            let moved = moves.contains(&new.commit.id).then_some(&branch);
            self.insert_commit(&tx, new, manifest.id, moved)?;
        }
        tx.move_ref(branch.number, head.commit.id, entities, head.commit.time)?;
        self.write_records(&tx, &publication)?;
        writers.iter().try_for_each(|(store, commit)| store.record_attempt(&tx, Some(*commit)))?;
        state.storage_bytes += bytes;
        // Only the one write that crosses a quota may land, so these writers must come singly.
        if writers.len() > 1 && !stays_active(&state, entities) {
            return Err(Error::quota("these commits together would cross a quota"));
        }
        self.settle_commit(&tx, state, entities)?;
        self.commit_manifest(tx, manifest.id)?;

        self.remember(&publication, &manifests);
        self.store().lanes().count(publication.commits.len());
        Ok(Published::Landed)
    }

    /// Commits a transaction that adds this manifest. If the reply is lost, the manifest tells whether it landed.
    ///
    /// The commit's id could not tell: two writers who make the same change at the same time make the same commit.
    pub(crate) fn commit_manifest(&self, tx: Tx<'_>, manifest: ObjectId) -> Result<()> {
        tx.commit().or_else(|error| match self.read().and_then(|tx| tx.has_object(self.number(), manifest)) {
            Ok(true) => Ok(()),
            Ok(false) => Err(error),
            Err(_) => Err(error.with_hint("the write may have landed; look at the log before you try again")),
        })
    }

    fn movable_branch(&self, tx: &Tx<'_>, name: &str) -> Result<RefRow> {
        let branch = self.branch_row(tx, name)?;
        if branch.kind == RefType::Branch(BranchKind::Run) {
            return Err(Error::invalid(format!("'{name}' belongs to a run in progress, and takes no commits"))
                .with_hint("create a branch with it as the source"));
        }
        Ok(branch)
    }

    fn insert_commit(&self, tx: &Tx<'_>, new: &NewCommit, manifest: ObjectId, moved: Option<&RefRow>) -> Result<()> {
        let commit = new.commit.as_ref();
        // The branch's own head is known to be there.
        for parent in commit.parents.iter().filter(|parent| moved.is_none_or(|branch| branch.head != **parent)) {
            tx.commit_version(self.number(), *parent)?.ok_or_else(lease_lost)?;
        }
        let keys = new.changed_keys.as_ref().map(|keys| with_digest(&commit.id.0, keys));
        let branch = moved.map(|branch| branch.number);
        tx.insert_commit(self.number(), &NewCommitRow { commit, manifest, branch, changed_keys: keys.as_deref() })
    }

    fn publish_records(&self, publication: &Publication) -> Result<Published> {
        // Losing the record of a run that changed nothing costs only another run.
        let access = if publication.applied_scenario.is_some() { Access::Write } else { Access::WriteUnsynced };
        let (tx, state) = self.write(access)?;
        self.write_records(&tx, publication)?;
        self.settle(&tx, state)?;
        tx.commit().map(|()| Published::Landed)
    }

    fn write_records(&self, tx: &Tx<'_>, publication: &Publication) -> Result<()> {
        if let Some((name, merged)) = &publication.applied_scenario {
            let branch = self.scenario_branch(tx, name)?;
            if branch.head != *merged {
                return Err(Error::conflict(format!("scenario '{name}' changed while it was being applied"))
                    .with_hint("compare it again, then apply it"));
            }
            self.remove_branch(tx, &branch, ScenarioStatus::Applied)?;
        }
        if let Some(name) = &publication.delete_branch
            && let Some(branch) = self.find_branch(tx, name)?
        {
            self.remove_branch(tx, &branch, ScenarioStatus::Discarded)?;
        }
        for checkpoint in &publication.checkpoints {
            if !tx.put_checkpoint(self.number(), checkpoint)? {
                let commit = checkpoint.commit.short();
                return Err(Error::internal(format!("a checkpoint names the unpublished commit {commit}")));
            }
        }
        publication.runs.iter().try_for_each(|run| self.put_run(tx, run))
    }

    /// Spares the next reader the decoding of what was just written.
    fn remember(&self, publication: &Publication, manifests: &[Arc<Manifest>]) {
        let decoded = self.store().decoded();
        for (NewCommit { commit, .. }, manifest) in publication.commits.iter().zip(manifests) {
            decoded.commits.insert((self.number(), commit.id), commit.clone());
            decoded.remember(manifest);
            let version = Version { commit: commit.id, manifest: Some(manifest.id) };
            self.expect_version(commit.id, version);
            self.expect_version(&publication.branch, version);
        }
    }
}

/// Whether a commit deletes entities or drops properties, and writes nothing but the nulls that follow from that.
fn only_removes(commit: &Commit, old: &Manifest, new: &Manifest) -> bool {
    let shrinks = new.entities() < old.entities();
    let writes_nothing = commit.changes.iter().all(|change| {
        let reference = |id| new.schema.by_id(change.type_id)?.by_id(id)?.reference;
        let is_nulled = |id| shrinks && reference(id).is_some_and(|to| to.on_delete == OnDelete::SetNull);
        change.added == 0 && change.properties.iter().all(|(id, ..)| is_nulled(*id))
    });
    let drops_a_property = || {
        let mut kept = old.schema.visible().filter_map(|before| Some((before, new.schema.counterpart(before)?)));
        kept.any(|(before, after)| before.properties.iter().any(|property| after.counterpart(property).is_none()))
    };
    writes_nothing && (shrinks || (!commit.schema_changes.is_empty() && drops_a_property()))
}

/// The new commits that the branch passes through: the head and its first parents, whose times must strictly increase.
fn moves_of_the_branch(publication: &Publication, old_head: &Commit) -> Result<Vec<CommitId>> {
    let mut newest_first = publication.commits.iter().rev().map(|new| new.commit.as_ref()).chain([old_head]);
    let mut moves = Vec::new();
    let mut next = newest_first.next();
    while let Some(commit) = next {
        if commit.id == old_head.id {
            return Ok(moves);
        }
        moves.push(commit.id);
        next = newest_first.find(|parent| commit.parents.first() == Some(&parent.id) && parent.time < commit.time);
    }
    Err(Error::internal(format!("the new commits do not follow the head of '{}' in order of time", publication.branch)))
}
