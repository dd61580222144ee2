//! The commit graph: the log, ancestry and merge bases.
//!
//! Walks go down by generation, so they stop as soon as the answer is known, however long the history is.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use onto_model::{Commit, CommitId, Error, Result};

use crate::World;

/// Which commits a log lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogOptions {
    /// The most to list.
    pub limit: Option<usize>,
    /// Also the commits that merges brought in, not only the states that the branch had.
    pub all_parents: bool,
}

impl World {
    /// The commit with this id.
    pub fn commit(&self, id: CommitId) -> Result<Arc<Commit>> {
        self.store().decoded().commits.get_or_insert_with(&(self.number(), id), || self.load_commit(id).map(Arc::new))
    }

    /// Reads a commit from the catalog, and checks it against its id.
    pub(crate) fn load_commit(&self, id: CommitId) -> Result<Commit> {
        let stored = self.read()?.commit_record(self.number(), id)?;
        match stored {
            Some(commit) if commit.id == id && commit.compute_id() == id => Ok(commit),
            Some(_) => Err(self.damaged(format!("commit {}", id.short()), "its content does not match its id")),
            None => self.no_commit(id),
        }
    }

    pub(crate) fn no_commit<T>(&self, id: CommitId) -> Result<T> {
        self.state(&self.read()?)?;
        Err(Error::not_found(format!("world '{}' has no commit {}", self.name(), id.short())))
    }

    /// The keys that a commit changed, as they were published. `None` if there were none, or `gc` pruned them.
    pub fn changed_keys(&self, id: CommitId) -> Result<Option<Bytes>> {
        let Some(stored) = self.read()?.changed_keys(self.number(), id)? else { return Ok(None) };
        let keys = crate::manifest::checked(&id.0, stored.into());
        keys.map(Some).map_err(|why| self.damaged(format!("commit {}", id.short()), why))
    }

    /// The history of a ref, newest first.
    pub fn log(&self, reference: &str, options: LogOptions) -> Result<Vec<Arc<Commit>>> {
        self.log_from(&[self.resolve(reference)?], options)
    }

    /// The history of several commits together, newest first.
    pub fn log_from(&self, tips: &[CommitId], options: LogOptions) -> Result<Vec<Arc<Commit>>> {
        let followed = if options.all_parents { usize::MAX } else { 1 };
        let tips = tips.iter().map(|id| self.commit(*id).map(|tip| ((tip.time, tip.id), tip)));
        let mut waiting = tips.collect::<Result<BTreeMap<_, _>>>()?;
        let mut log = Vec::new();
        while options.limit.is_none_or(|limit| log.len() < limit)
            && let Some((_, commit)) = waiting.pop_last()
        {
            for parent in commit.parents.iter().take(followed) {
                let parent = self.commit(*parent)?;
                waiting.insert((parent.time, parent.id), parent);
            }
            log.push(commit);
        }
        Ok(log)
    }

    /// The common ancestors of two sets of commits that are not ancestors of another such, newest first.
    pub fn merge_bases(&self, left: &[CommitId], right: &[CommitId]) -> Result<Vec<CommitId>> {
        const BELOW_A_BASE: Marks = 4;
        let mut walk = Walk::new(self, left, right)?;
        let mut bases = Vec::new();
        while [LEFT, RIGHT].iter().all(|side| walk.any(|marks| marks & (side | BELOW_A_BASE) == *side))
            && let Some((commit, mut marks)) = walk.pop()
        {
            if marks == LEFT | RIGHT {
                bases.push(commit.id);
                marks |= BELOW_A_BASE;
            }
            walk.mark(&commit.parents, marks)?;
        }
        Ok(bases)
    }

    /// `tip` and its ancestors, without the excluded commits and theirs. Children come before their parents.
    pub fn commits_between(&self, excluded: &[CommitId], tip: CommitId) -> Result<Vec<Arc<Commit>>> {
        let mut walk = Walk::new(self, excluded, &[tip])?;
        let mut between = Vec::new();
        while walk.any(|marks| marks == RIGHT)
            && let Some((commit, marks)) = walk.pop()
        {
            walk.mark(&commit.parents, marks)?;
            if marks == RIGHT {
                between.push(commit);
            }
        }
        Ok(between)
    }

    /// Whether `ancestor` is `descendant`, or is in its history.
    pub fn is_ancestor(&self, ancestor: CommitId, descendant: CommitId) -> Result<bool> {
        Walk::ancestors(self, descendant)?.reaches(self.commit(ancestor)?.generation, ancestor)
    }
}

/// The starting points from which a commit was reached.
type Marks = u8;
const LEFT: Marks = 1;
const RIGHT: Marks = 2;

/// The edge of a walk from children to parents. A commit has all its marks by the time it is popped.
pub(super) struct Walk<'a> {
    world: &'a World,
    edge: BTreeMap<(u64, CommitId), (Arc<Commit>, Marks)>,
}

impl<'a> Walk<'a> {
    fn new(world: &'a World, left: &[CommitId], right: &[CommitId]) -> Result<Self> {
        let mut walk = Self { world, edge: BTreeMap::new() };
        walk.mark(left, LEFT)?;
        walk.mark(right, RIGHT)?;
        Ok(walk)
    }

    pub fn ancestors(world: &'a World, tip: CommitId) -> Result<Self> {
        Self::new(world, &[tip], &[])
    }

    /// Whether the walk comes to this commit. Generations must be asked for from high to low.
    pub fn reaches(&mut self, generation: u64, id: CommitId) -> Result<bool> {
        while self.generation().is_some_and(|top| top > generation)
            && let Some((commit, marks)) = self.pop()
        {
            self.mark(&commit.parents, marks)?;
        }
        Ok(self.edge.contains_key(&(generation, id)))
    }

    /// The highest generation that is still to be visited.
    pub fn generation(&self) -> Option<u64> {
        self.edge.last_key_value().map(|((generation, _), _)| *generation)
    }

    fn mark(&mut self, commits: &[CommitId], marks: Marks) -> Result<()> {
        for id in commits {
            let commit = self.world.commit(*id)?;
            self.edge.entry((commit.generation, *id)).or_insert((commit, 0)).1 |= marks;
        }
        Ok(())
    }

    fn pop(&mut self) -> Option<(Arc<Commit>, Marks)> {
        self.edge.pop_last().map(|(_, marked)| marked)
    }

    fn any(&self, wanted: impl Fn(Marks) -> bool) -> bool {
        self.edge.values().any(|(_, marks)| wanted(*marks))
    }
}
