//! What a reviewer is shown: the changes that a merge would bring, or that a commit made.

use std::sync::Arc;

use onto_core::{Diff, LogOptions};
use onto_model::records::Role;
use onto_model::{Commit, CommitId, Result};

use super::EmbeddedWorld;

/// One commit's work, seen from another that it may be merged into.
#[derive(Clone, Debug)]
pub struct Review {
    /// From the merge base to the source. Nothing of it has been read yet.
    pub diff: Diff,
    /// The commits that the target lacks, newest first.
    pub ahead: Vec<Arc<Commit>>,
    /// Whether the target has commits that the source lacks. Only then can they conflict.
    pub diverged: bool,
}

impl EmbeddedWorld {
    /// What merging `source` would bring to `target`. The target's own later changes are no part of it.
    pub fn review(&self, source: CommitId, target: CommitId) -> Result<Review> {
        let core = self.core(Role::Reader)?;
        Ok(Review {
            diff: Diff::between(&core.merge_base(source, target)?, &core.snapshot_at(source)?)?,
            ahead: core.commits_between(&[target], source)?,
            diverged: !core.is_ancestor(target, source)?,
        })
    }

    /// What a commit changed from its first parent; nothing if it has none.
    pub fn changes_of(&self, commit: &Commit) -> Result<Diff> {
        let core = self.core(Role::Reader)?;
        let parent = commit.parents.first().unwrap_or(&commit.id);
        Diff::between(&core.snapshot_at(*parent)?, &core.snapshot_at(commit.id)?)
    }

    /// How many commits `source` has that `target` lacks.
    pub fn commits_ahead(&self, source: CommitId, target: CommitId) -> Result<usize> {
        Ok(self.core(Role::Reader)?.commits_between(&[target], source)?.len())
    }

    /// Whether `commit` is `tip` or in its history.
    pub fn is_in_history(&self, commit: CommitId, tip: CommitId) -> Result<bool> {
        self.core(Role::Reader)?.is_ancestor(commit, tip)
    }

    /// The newest `limit` commits that any of `tips` leads to. Children come before their parents.
    pub fn commit_graph(&self, tips: &[CommitId], limit: usize) -> Result<Vec<Arc<Commit>>> {
        self.core(Role::Reader)?.log_from(tips, LogOptions { limit: Some(limit), all_parents: true })
    }
}
