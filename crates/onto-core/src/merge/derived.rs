//! Telling cells that a transform derived from cells that a person set.
//!
//! Where one transform wrote a cell on both sides, neither value is anyone's work: the target's stays,
//! and the transform's next run puts it right.

use std::sync::Arc;

use onto_model::{Commit, CommitId, EntityType, Property, Result};

use crate::Snapshot;
use crate::diff::ChangedKeys;

pub(super) struct Derived {
    sides: [Snapshot; 2],
    bases: Vec<CommitId>,
    /// The commits of each side since the bases, read at the first conflict. None if either side ran nothing.
    since_bases: Option<[Vec<Step>; 2]>,
}

struct Step {
    commit: Arc<Commit>,
    keys: Option<ChangedKeys>,
}

impl Derived {
    pub fn new(source: &Snapshot, target: &Snapshot, bases: Vec<CommitId>) -> Self {
        Self { sides: [source.clone(), target.clone()], bases, since_bases: None }
    }

    /// Whether one transform, and no person, wrote this cell on both sides; with no `property`, this entity.
    pub fn on_both_sides(&mut self, entity: &EntityType, key: &[u8], property: Option<&Property>) -> Result<bool> {
        if self.since_bases.is_none() {
            self.since_bases = Some(self.read_steps()?);
        }
        let mut writers = self.since_bases.iter().flatten().map(|steps| {
            let writing = steps.iter().filter(|step| step.may_write(entity, key, property));
            writing.map(|step| step.commit.run.as_ref().map(|run| &run.transform)).collect::<Option<Vec<_>>>()
        });
        let (source, target) = (writers.next().flatten(), writers.next().flatten());
        Ok(source.zip(target).is_some_and(|(source, target)| source.iter().any(|name| target.contains(name))))
    }

    fn read_steps(&self) -> Result<[Vec<Step>; 2]> {
        let commits = [self.commits_of(&self.sides[0])?, self.commits_of(&self.sides[1])?];
        let mut steps: [Vec<Step>; 2] = Default::default();
        if commits.iter().all(|side| side.iter().any(|commit| commit.run.is_some())) {
            for ((side, commits), steps) in self.sides.iter().zip(commits).zip(&mut steps) {
                for commit in commits {
                    steps.push(Step { keys: ChangedKeys::load(side, commit.id)?, commit });
                }
            }
        }
        Ok(steps)
    }

    /// A merge only brings along what other commits wrote.
    fn commits_of(&self, side: &Snapshot) -> Result<Vec<Arc<Commit>>> {
        let mut commits: Vec<_> = side.unpublished().iter().map(|new| new.commit.clone()).collect();
        for tip in side.published_tips() {
            commits.extend(side.world().commits_between(&self.bases, tip)?);
        }
        commits.retain(|commit| commit.parents.len() == 1);
        Ok(commits)
    }
}

impl Step {
    fn may_write(&self, entity: &EntityType, key: &[u8], property: Option<&Property>) -> bool {
        let Some(change) = self.commit.changes.iter().find(|change| entity.answers_to(change.type_id)) else {
            return false;
        };
        let sets_it =
            |property: &Property| change.added > 0 || change.properties.iter().any(|(id, ..)| property.answers_to(*id));
        property.is_none_or(sets_it) && self.keys.as_ref().is_none_or(|keys| keys.may_hold(entity, key))
    }
}
