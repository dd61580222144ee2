//! Landing a transaction on a branch that moved while it was open.

use std::sync::Arc;

use onto_model::merge::MergeOptions;
use onto_model::{Commit, CommitInfo, Error, ErrorKind, Monitor, Result};

use super::Footprints;
use crate::merge::{Referee, Sides};
use crate::{Diff, Prepared, Snapshot};

pub(super) fn land_on_new_head(
    branch: &str,
    base: &Snapshot,
    prepared: &Prepared,
    footprints: &Footprints,
    info: &CommitInfo,
    monitor: &Monitor,
) -> Result<Option<Arc<Commit>>> {
    let overtaken = |how: String| overtaken(branch, &how);
    base.world().in_turn_until_landed(branch, || {
        let head = untouched_head(branch, base, footprints)?;
        if base.schema() != prepared.snapshot().schema() && base.schema() != head.schema() {
            return Err(overtaken("its schema was changed".into()));
        }
        let options = MergeOptions::default();
        let sides = Sides { base, source: prepared.snapshot(), target: &head };
        let mut referee = Referee::new(&options, &sides)?;
        let Some(draft) = sides.combine(&mut referee, monitor)? else {
            return Err(overtaken("the same data was changed".into()));
        };
        let rebased = draft.prepare(info.clone(), None, monitor).map_err(|error| match error.kind {
            ErrorKind::Validation => overtaken(format!("the two together break a constraint: {error}")),
            _ => error,
        })?;
        let Some(rebased) = rebased else { return Ok(Some(None)) };
        Ok(rebased.publish(branch)?.then(|| Some(rebased.commit().clone())))
    })
}

/// The branch's head, or a conflict if anything that the transaction read or wrote has changed since `base`.
pub(super) fn untouched_head(branch: &str, base: &Snapshot, footprints: &Footprints) -> Result<Snapshot> {
    let head = base.world().head(branch)?;
    if head.commit().id != base.commit().id
        && let Some(what) = footprints.overtaken_by(&Diff::between(base, &head)?)?
    {
        return Err(overtaken(branch, &format!("{what}, which it read or wrote, was changed")));
    }
    Ok(head)
}

fn overtaken(branch: &str, how: &str) -> Error {
    Error::conflict(format!("branch '{branch}' moved while this transaction was open, and {how}"))
        .with_hint("nothing was written; run the transaction again")
}
