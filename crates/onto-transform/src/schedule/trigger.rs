//! Which transforms a stretch of history gives cause to run.

use std::sync::Arc;

use onto_core::{Snapshot, World};
use onto_model::{Commit, CommitId, Result, TypeChange};

use crate::{Graph, RunMode, Transform, status};

/// The transforms that would compute at `head`. One that always would, such as a volatile one, counts only if
/// its inputs changed after `since`, where that is given.
pub(super) fn having_work(
    transforms: &[Arc<dyn Transform>],
    graph: &Graph,
    head: &Snapshot,
    since: Option<CommitId>,
) -> Result<Vec<String>> {
    let reached = since.map(|since| reached(head.world(), graph, since, head.commit().id)).transpose()?;
    let is_reached = |name: &String| reached.as_ref().is_none_or(|reached| reached.contains(name));
    let mut statuses = status(head, transforms)?;
    statuses
        .retain(|status| if status.always { is_reached(&status.transform) } else { status.mode != RunMode::UpToDate });
    Ok(statuses.into_iter().map(|status| status.transform).collect())
}

/// The transforms whose inputs were changed, by anyone but themselves, in the commits after `seen` up to `head`.
pub(super) fn reached(world: &World, graph: &Graph, seen: CommitId, head: CommitId) -> Result<Vec<String>> {
    let mut waiting = graph.nodes();
    let mut reached = Vec::new();
    for commit in world.commits_between(&[seen], head)? {
        let maker = maker(world, &commit)?;
        let touched = waiting.extract_if(.., |node| {
            maker.as_ref() != Some(&node.name) && commit.changes.iter().any(|change| touches(change, &node.reads))
        });
        reached.extend(touched.map(|node| node.name));
    }
    Ok(reached)
}

/// The transform that made a commit, or whose run the commit merges.
fn maker(world: &World, commit: &Commit) -> Result<Option<String>> {
    let run = match (&commit.run, commit.parents.get(1)) {
        // A branch that merely ends in a run brings other people's commits along, which are seen one by one.
        (None, Some(merged)) => world.commit(*merged)?.run.clone(),
        (run, _) => run.clone(),
    };
    Ok(run.map(|run| run.transform))
}

/// `reads` are written `Type.property`.
fn touches(change: &TypeChange, reads: &[String]) -> bool {
    let mut read = reads.iter().filter_map(|read| read.strip_prefix(&change.name)?.strip_prefix('.'));
    read.any(|property| {
        change.added + change.deleted > 0 || change.properties.iter().any(|(_, changed, _)| changed == property)
    })
}
