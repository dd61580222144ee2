//! Turning a new state into a commit: one pass over what changed counts it, lists it and checks it.

use std::sync::Arc;

use chrono::TimeDelta;
use onto_model::{Commit, CommitInfo, Hasher, Monitor, Result, TypeChange, TypeId, key, schema};
use onto_storage::{ChangeBatch, Table, parallel};

use crate::constraints::{Checker, Findings, check_every_row};
use crate::diff::{ChangedKeys, Tally};
use crate::{Lease, NewCommit, Publication, Published, Snapshot};

/// A commit that is validated and written, and not yet visible.
#[derive(Debug, Clone)]
#[must_use]
pub struct Prepared {
    snapshot: Snapshot,
    overwritten: Vec<Overwritten>,
}

/// The existing entities of one visible type that a commit deleted or overwrote. Filling in a null is neither.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Overwritten {
    /// The type.
    pub type_id: TypeId,
    /// Its name.
    pub name: String,
    /// How many were deleted.
    pub deleted: u64,
    /// How many had a value replaced.
    pub overwritten: u64,
    /// The first few, described with their values.
    pub examples: Vec<String>,
}

impl Prepared {
    /// Its state, which can be read, merged and built on.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The commit.
    pub fn commit(&self) -> &Arc<Commit> {
        self.snapshot.commit()
    }

    /// What it destroys, for each type where that is anything.
    pub fn overwritten(&self) -> &[Overwritten] {
        &self.overwritten
    }

    /// What publishes it, with the unpublished commits that it builds on, to a branch that is still where they began.
    pub fn publication(&self, branch: &str) -> Publication {
        let mut expected = self.commit().id;
        while let Some(parent) = self.snapshot.unpublished_commit(expected).and_then(|new| new.commit.parents.first()) {
            expected = *parent;
        }
        let publication = Publication::new(branch, expected, self.snapshot.unpublished().to_vec());
        Publication { leases: self.leases().to_vec(), ..publication }
    }

    /// What keeps its files from `gc`.
    pub fn leases(&self) -> &[Lease] {
        self.snapshot.leases()
    }

    /// Whether it landed; if not, the branch has moved.
    pub(crate) fn publish(&self, branch: &str) -> Result<bool> {
        Ok(self.snapshot.world().publish(self.publication(branch))? == Published::Landed)
    }
}

/// A state that is to follow `parent`.
pub(crate) struct Draft {
    pub parent: Snapshot,
    pub state: Snapshot,
    /// Holds every key that differs from `parent`.
    pub candidates: ChangedKeys,
}

/// What a pass over the changes has found so far.
#[derive(Default)]
struct Survey {
    changes: Vec<TypeChange>,
    keys: ChangedKeys,
    overwritten: Vec<Overwritten>,
    findings: Findings,
    digest: Hasher,
    differs: bool,
}

impl Draft {
    /// `None` if nothing changed, unless it is a merge, which is worth recording even so.
    pub fn prepare(self, info: CommitInfo, merged: Option<&Snapshot>, monitor: &Monitor) -> Result<Option<Prepared>> {
        let Self { parent, state, .. } = &self;
        let same_schema = Arc::ptr_eq(parent.schema(), state.schema()) || parent.schema() == state.schema();
        let schema_changes = if same_schema { Vec::new() } else { schema::changes(parent.schema(), state.schema()) };
        if !schema_changes.is_empty() {
            (state.world().store().options().check_metrics)(state)?;
        }
        let mut survey = Survey::default();
        for entity in state.schema().types.iter().filter(|entity| !same_schema || self.candidates.touches(entity)) {
            self.survey_table(&state.open(entity), same_schema, &mut survey, monitor)?;
        }
        for dropped in
            parent.schema().types.iter().filter(|old| !same_schema && state.schema().counterpart(old).is_none())
        {
            survey.keys.add(dropped.id, None, 0)?;
            let (name, deleted) = (dropped.name.clone(), parent.open(dropped).len());
            let change =
                TypeChange { type_id: dropped.id, name, added: 0, modified: 0, deleted, properties: Vec::new() };
            survey.changes.extend((deleted > 0 && !dropped.is_internal()).then_some(change));
        }
        survey.findings.into_result()?;
        if same_schema && !survey.differs && merged.is_none() {
            return Ok(None);
        }

        let parents: Vec<&Commit> = [Some(parent), merged].into_iter().flatten().map(|side| &**side.commit()).collect();
        let after_parents = parents.iter().map(|parent| parent.time + TimeDelta::microseconds(1));
        let commit = Commit {
            parents: parents.iter().map(|parent| parent.id).collect(),
            generation: 1 + parents.iter().map(|parent| parent.generation).max().unwrap_or(0),
            author: info.author,
            time: after_parents.fold(state.world().now(), Ord::max),
            message: info.message,
            schema_digest: if same_schema { parent.commit().schema_digest } else { state.schema().digest() },
            change_digest: survey.digest.digest(),
            changes: survey.changes,
            schema_changes,
            run: info.run,
            ..Commit::default()
        };
        let new = NewCommit {
            commit: Arc::new(commit.sealed()),
            schema: state.schema().clone(),
            tables: state.states().clone(),
            changed_keys: Some(survey.keys.encode()),
        };
        Ok(Some(Prepared { snapshot: state.committed_as(new, merged), overwritten: survey.overwritten }))
    }

    fn survey_table(&self, table: &Table, same_schema: bool, survey: &mut Survey, monitor: &Monitor) -> Result<()> {
        let entity = table.entity();
        let (old, is_new) = (self.parent.counterpart_or_empty(entity), self.parent.counterpart(entity).is_none());
        let redefined = !same_schema && (is_new || old.entity() != entity);
        if redefined {
            survey.keys.add(entity.id, None, 0)?;
        }
        let checker = Checker::new(&self.state, table)?;
        let changes = table.changes_since(&old, self.candidates.of(entity), None)?;
        let checked = parallel::map(changes, move |batch| Ok((checker.check(&batch)?, batch)));

        let (mut tally, mut lost) = (Tally::new(entity), Overwritten::none(table));
        let (most, mut done) = (table.objects().tuning().listed_keys, 0);
        let (stage, mut findings) = (format!("Checking {}", entity.name), Findings::default());
        for result in checked {
            let (found, batch) = monitor.check().and(result)?;
            done += batch.len();
            monitor.progress(&stage, done as u64, None);
            findings.merge(found);
            tally.add(&batch);
            lost.add(&batch)?;
            survey.keys.add(entity.id, (done <= most).then(|| batch.keys()).transpose()?, most)?;
        }
        // New constraints are checked on all rows, once the changed rows have passed, so that none is reported twice.
        if !same_schema && !old.is_empty() && findings.is_empty() {
            findings = check_every_row(Checker::new(&self.state, table)?.newly_imposed(&self.parent), monitor)?;
        }
        survey.findings.merge(findings);
        if let Some(change) = tally.finish() {
            survey.differs = true;
            table.state().hash_into(survey.digest.number(entity.id.0.into()));
            if !entity.is_internal() {
                survey.changes.push(change);
                survey.overwritten.extend((lost.deleted + lost.overwritten > 0).then_some(lost));
            }
        }
        Ok(())
    }
}

impl Overwritten {
    const EXAMPLES: usize = 3;

    fn none(table: &Table) -> Self {
        let entity = table.entity();
        Self { type_id: entity.id, name: entity.name.clone(), deleted: 0, overwritten: 0, examples: Vec::new() }
    }

    fn add(&mut self, batch: &ChangeBatch) -> Result<()> {
        let deleted = batch.deleted();
        self.deleted += deleted.count_set_bits() as u64;
        self.overwritten += batch.overwritten.count_set_bits() as u64;
        for row in (&deleted | &batch.overwritten).set_indices().take(Self::EXAMPLES - self.examples.len()) {
            let (one, entity) = (batch.slice(row, 1), batch.new.table().entity());
            let mut cells = entity.value_properties().filter(|property| one.changed_in(property.id).value(0));
            let what = match cells.next() {
                Some(cell) => {
                    format!("{} {} → {}", cell.name, one.old.value(0, cell)?.quoted(), one.new.value(0, cell)?.quoted())
                }
                None => "deleted".into(),
            };
            self.examples.push(format!("{} ({what})", key::describe(entity, one.keys()?.value(0))));
        }
        Ok(())
    }
}
