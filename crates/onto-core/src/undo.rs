//! Undoing and repeating commits. Each adds a commit; history is never rewritten.

use std::sync::Arc;

use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::{Commit, CommitInfo, Error, Monitor, Result};

use crate::diff::ChangedKeys;
use crate::merge::{Merged, Referee, Sides};
use crate::prepared::Draft;
use crate::{Diff, Snapshot, World};

impl World {
    /// Undoes what one commit of the branch's history changed from its first parent.
    /// Cells that have changed again since are conflicts.
    pub fn revert(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        let (before, after) = self.around(commit)?;
        if !self.is_ancestor(after.commit().id, self.head(branch)?.commit().id)? {
            return Err(Error::invalid(format!(
                "commit {} is not in the history of '{branch}'",
                after.commit().id.short()
            ))
            .with_hint("revert it on a branch that has it"));
        }
        let message = format!("Revert \"{}\"", subject(after.commit()));
        self.land(branch, options, |target| replay(&after, &before, target, options, &message))
    }

    /// Makes on a branch the changes that one commit made from its first parent.
    pub fn cherry_pick(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        let (before, after) = self.around(commit)?;
        let message = format!("{} (picked from {})", subject(after.commit()), after.commit().id.short());
        self.land(branch, options, |target| {
            // Across a change of schema, one name could stand for different things before and after.
            if before.schema() != after.schema() {
                return replay(&before, &after, target, options, &message);
            }
            replay(&before.united_with(target), &after.united_with(target), target, options, &message)
        })
    }

    /// Makes a branch equal to a ref, schema and data, sharing its files. `None` if it already is.
    pub fn restore(&self, branch: &str, to: &str, info: CommitInfo) -> Result<Option<Arc<Commit>>> {
        let wanted = self.snapshot(to)?;
        self.until_landed(branch, || {
            let head = self.head(branch)?;
            let (diff, mut candidates) = (Diff::between(&head, &wanted)?, ChangedKeys::default());
            for table in wanted.tables() {
                let keys = diff.candidates(&head.counterpart_or_empty(table.entity()), &table)?;
                candidates.add(table.entity().id, keys, usize::MAX)?;
            }
            let state = head.holding(wanted.leases()).with_tables(wanted.schema().clone(), wanted.tables());
            match (Draft { parent: head, state, candidates }).prepare(info.clone(), None, &Monitor::default())? {
                Some(prepared) => Ok(prepared.publish(branch)?.then(|| Some(prepared.commit().clone()))),
                None => Ok(Some(None)),
            }
        })
    }

    /// The states before and after a commit.
    fn around(&self, commit: &str) -> Result<(Snapshot, Snapshot)> {
        let after = self.snapshot(commit)?;
        let parent = after.commit().parents.first();
        let parent =
            parent.ok_or_else(|| Error::invalid(format!("'{commit}' is the first commit, and changed nothing")))?;
        Ok((self.snapshot_at(*parent)?, after))
    }
}

/// Makes on `target` the changes that turn `base` into `source`.
fn replay(
    base: &Snapshot,
    source: &Snapshot,
    target: &Snapshot,
    options: &MergeOptions,
    message: &str,
) -> Result<Merged> {
    let sides = Sides { base, source, target };
    sides.prepare(Referee::new(options, &sides)?, options, message.into(), None)
}

fn subject(commit: &Commit) -> &str {
    commit.message.lines().next().unwrap_or_default()
}
