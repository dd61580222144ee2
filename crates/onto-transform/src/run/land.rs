//! Publishing a run's commits, on a target that may have moved since the run began.

use onto_core::{Diff, Prepared, Publication, Published, Snapshot};
use onto_model::merge::{Conflict, MergeOptions};
use onto_model::{Error, Result, key};

use crate::OnConflict;
use crate::key_index::{KeyIndex, concat_keys};

pub(super) struct Landing<'a> {
    /// The target's head when the run began.
    pub start: &'a Snapshot,
    /// Each on top of the one before, the first on `start`.
    pub commits: &'a [Prepared],
    pub on_conflict: OnConflict,
    /// For the merge commit, if one is needed.
    pub merge: MergeOptions,
    /// Everything but the commits.
    pub publication: Publication,
}

impl Landing<'_> {
    /// Gives `Moved` only under [`OnConflict::Retry`], which is the caller's to do.
    pub fn land(&self) -> Result<Published> {
        let (world, branch) = (self.start.world(), &self.publication.branch);
        let mut unmoved = Some(self.start.clone());
        world.until_landed(branch, || {
            let head = unmoved.take().map_or_else(|| world.head(branch), Ok)?;
            let mut publication = self.publication.clone();
            if let Some(last) = self.merge_into(&head)?.as_ref().or(self.commits.last()) {
                let Publication { expected, commits, leases, .. } = last.publication(&publication.branch);
                (publication.expected, publication.commits) = (expected, commits);
                publication
                    .leases
                    .extend(leases.into_iter().chain(self.commits.iter().flat_map(|c| c.leases().to_vec())));
            }
            let published = world.publish(publication)?;
            Ok((published == Published::Landed || self.on_conflict == OnConflict::Retry).then_some(published))
        })
    }

    /// A lone commit goes straight on. Several get a merge commit, so that the branch never had half of them.
    fn merge_into(&self, head: &Snapshot) -> Result<Option<Prepared>> {
        let moved = head.commit().id != self.start.commit().id;
        let Some(tip) = self.commits.last().filter(|_| moved || self.commits.len() > 1) else { return Ok(None) };
        if moved && self.on_conflict == OnConflict::Reject {
            self.refuse_shared_entities(tip.snapshot(), head)?;
        }
        let merged = head.world().prepare_merge(tip.snapshot(), head, &self.merge)?;
        match merged.outcome.conflicts.first() {
            Some(conflict) => Err(self.conflict(&describe(conflict))),
            None => Ok(merged.prepared),
        }
    }

    fn refuse_shared_entities(&self, tip: &Snapshot, head: &Snapshot) -> Result<()> {
        let (ours, theirs) = (Diff::between(self.start, tip)?, Diff::between(self.start, head)?);
        for entity in tip.schema().visible().filter(|entity| head.schema().by_id(entity.id).is_some()) {
            let mut ours = ours.changes(entity.id, None)?.peekable();
            if ours.peek().is_none() {
                continue;
            }
            let theirs = theirs.changes(entity.id, None)?.map(|batch| batch?.keys()).collect::<Result<Vec<_>>>()?;
            let theirs = KeyIndex::new(concat_keys(&theirs)?);
            for batch in ours {
                if let Some(shared) = batch?.keys()?.iter().flatten().find(|key| theirs.contains(key)) {
                    return Err(self.conflict(&key::describe(entity, shared)));
                }
            }
        }
        Ok(())
    }

    fn conflict(&self, subject: &str) -> Error {
        Error::conflict(format!("conflict: {subject} changed on '{}' during the run", self.publication.branch))
            .with_hint("run it again, or let it do so itself with on_conflict=\"retry\"")
    }
}

fn describe(conflict: &Conflict) -> String {
    let entity = format!("{} {}", conflict.type_name, key::display(&conflict.key));
    match &conflict.property {
        Some(property) => format!("{property} of {}", entity.trim_end()),
        None => entity,
    }
}
