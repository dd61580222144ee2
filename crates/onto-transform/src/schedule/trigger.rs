//! Which transforms a stretch of history gives cause to run.

use onto_core::World;
use onto_model::{Commit, CommitId, Result, TypeChange};

use crate::Graph;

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
