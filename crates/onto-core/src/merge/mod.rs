//! Three-way merge, by cell, of schema and data.

mod cells;
mod combine;
mod derived;
mod drops;
mod referee;
mod targets;

pub(crate) use combine::Sides;
use derived::Derived;
use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::{CommitId, CommitInfo, Error, ErrorKind, Monitor, Result};
pub(crate) use referee::Referee;

use crate::{Prepared, Snapshot, World};

/// A merge that is worked out and not yet published.
#[derive(Debug, Clone, Default)]
pub struct Merged {
    /// `None` on conflicts, and when there is nothing to do.
    pub prepared: Option<Prepared>,
    /// What to report, but for the commit.
    pub outcome: MergeOutcome,
}

impl World {
    /// Merges any ref into a branch. It never fast-forwards. Conflicts are returned, with nothing changed;
    /// a result that breaks a constraint is an error.
    pub fn merge(&self, source: &str, into: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        let snapshot = self.snapshot(source)?;
        check_expected(source, &snapshot, options.expected_source)?;
        let message = options.message.clone().unwrap_or_else(|| format!("Merge {source} into {into}"));
        let options = MergeOptions { message: Some(message), ..options.clone() };
        self.land(into, &options, |target| self.prepare_merge(&snapshot, target, &options))
    }

    /// Works out the merge commit of two states, published or prepared.
    pub fn prepare_merge(&self, source: &Snapshot, target: &Snapshot, options: &MergeOptions) -> Result<Merged> {
        let bases = self.merge_bases(&source.published_tips(), &target.published_tips())?;
        if bases.contains(&source.commit().id) {
            return Ok(Merged { prepared: None, outcome: MergeOutcome { merged: true, ..Default::default() } });
        }
        let sides = Sides { base: &self.common_state(&bases)?, source, target };
        let referee = Referee::new(options, &sides)?.knowing(Derived::new(source, target, bases));
        let message = format!("Merge {}", source.commit().id.short());
        sides.prepare(referee, options, message, Some(source))
    }

    /// The state from which a merge of two commits measures the changes of each.
    pub fn merge_base(&self, source: CommitId, target: CommitId) -> Result<Snapshot> {
        self.common_state(&self.merge_bases(&[source], &[target])?)
    }

    /// The state that several merge bases agree on: their merge, with the older value wherever they conflict.
    fn common_state(&self, bases: &[CommitId]) -> Result<Snapshot> {
        let first = bases.first().ok_or_else(|| Error::internal("two commits have no common ancestor"))?;
        let mut common = self.snapshot_at(*first)?;
        for (merged, next) in bases.iter().enumerate().skip(1) {
            let base = self.common_state(&self.merge_bases(&bases[..merged], &[*next])?)?;
            let sides = Sides { base: &base, source: &self.snapshot_at(*next)?, target: &common };
            let draft = sides.combine(&mut Referee::for_virtual_base(), &Monitor::default())?;
            common = draft.ok_or_else(|| Error::internal("a virtual merge base has conflicts"))?.state;
        }
        Ok(common)
    }

    /// Publishes what `prepare` makes of a branch's head, starting again if the branch moves.
    pub(crate) fn land(
        &self,
        branch: &str,
        options: &MergeOptions,
        prepare: impl Fn(&Snapshot) -> Result<Merged>,
    ) -> Result<MergeOutcome> {
        self.until_landed(branch, || {
            let target = self.head(branch)?;
            check_expected(branch, &target, options.expected_target)?;
            let Merged { prepared, outcome } = prepare(&target)?;
            let Some(prepared) = prepared.filter(|_| !options.dry_run) else { return Ok(Some(outcome)) };
            options.monitor.check()?;
            Ok(prepared.publish(branch)?.then(|| MergeOutcome { commit: Some(prepared.commit().clone()), ..outcome }))
        })
    }
}

impl Sides<'_> {
    /// The commit that brings the source's changes to the target. `second_parent` makes it a merge commit.
    pub(crate) fn prepare(
        &self,
        mut referee: Referee,
        options: &MergeOptions,
        default_message: String,
        second_parent: Option<&Snapshot>,
    ) -> Result<Merged> {
        let draft = self.combine(&mut referee, &options.monitor)?;
        let mut outcome = referee.into_outcome(self)?;
        let Some(draft) = draft else { return Ok(Merged { prepared: None, outcome }) };
        let info = CommitInfo::new(&options.author, options.message.clone().unwrap_or(default_message));
        let prepared = draft.prepare(info, second_parent, &options.monitor).map_err(|error| match error.kind {
            ErrorKind::Validation => error
                .at("the merged data would not be valid")
                .with_hint("nothing was changed; correct this on one of the two sides, then try again"),
            _ => error,
        })?;
        if let Some(commit) = prepared.as_ref().map(Prepared::commit) {
            (outcome.changes, outcome.schema_changes) = (commit.changes.clone(), commit.schema_changes.clone());
        }
        Ok(Merged { prepared, outcome })
    }
}

/// Refuses a ref that is not at the commit that the caller reviewed, if it names one.
pub fn check_expected(name: &str, snapshot: &Snapshot, expected: Option<CommitId>) -> Result<()> {
    check_head(name, snapshot.commit().id, expected)
}

pub(crate) fn check_head(name: &str, head: CommitId, expected: Option<CommitId>) -> Result<()> {
    match expected.filter(|expected| *expected != head) {
        Some(expected) => {
            let (now, then) = (head.short(), expected.short());
            Err(Error::conflict(format!("'{name}' has moved from {then} to {now}")).with_hint("review it again"))
        }
        None => Ok(()),
    }
}
