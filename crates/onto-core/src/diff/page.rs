//! The beginning of a diff, at a cost that does not follow its size.

use std::ops::Range;
use std::sync::Arc;

use onto_model::{Commit, EntityType, Key, Monitor, Result, TypeChange, Value, key};
use onto_storage::ChangeBatch;

use super::{Diff, Tally};

/// The most rows of one type that a quick summary compares.
const QUICK_ROWS: u64 = 16_384;
/// The most commits whose recorded counts it reads.
const QUICK_COMMITS: usize = 1_000;

/// What became of an entity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    /// Only the new state has it.
    Added,
    /// Both have it, with different values.
    Modified,
    /// Only the old state has it.
    Deleted,
}

/// One cell on both sides. A side that lacks the entity has null.
#[derive(Debug, Clone, PartialEq)]
pub struct CellChange {
    /// The property's name.
    pub property: String,
    /// The value before.
    pub old: Value,
    /// The value after.
    pub new: Value,
}

/// One entity that differs.
#[derive(Debug, Clone, PartialEq)]
pub struct EntityChange {
    /// Its key.
    pub key: Key,
    /// What became of it.
    pub kind: ChangeKind,
    /// The cells outside the key that differ.
    pub cells: Vec<CellChange>,
}

/// Some consecutive changes to one type.
#[derive(Debug, Clone, Default)]
pub struct ChangePage {
    /// The changes, in an order that is the same whenever the same two commits are compared.
    pub changes: Vec<EntityChange>,
    /// Whether others follow them.
    pub has_more: bool,
}

impl Diff {
    /// The visible types that are not stored alike on both sides. It reads no data, so some may prove equal.
    pub fn touched_types(&self) -> Vec<Arc<EntityType>> {
        let mut types = self.visible_types();
        types.retain(|entity| self.tables(entity.id).is_some_and(|(old, new)| old.state() != new.state()));
        types
    }

    /// [`Self::summary`] if commits have recorded it or there is little to compare, and otherwise `None`.
    pub fn quick_summary(&self) -> Result<Option<Vec<TypeChange>>> {
        let path = self.direct_path()?;
        let mut summary = Vec::new();
        for entity in self.touched_types() {
            if let Some(path) = &path {
                let all = path.iter().flat_map(|commit| &commit.changes);
                let recorded: Vec<_> = all.filter(|change| entity.answers_to(change.type_id)).collect();
                // The counts of several commits do not add up, since they may be of the same entities.
                if recorded.len() <= 1 {
                    summary.extend(recorded.into_iter().cloned());
                    continue;
                }
            }
            let Some((old, new)) = self.tables(entity.id) else { continue };
            let candidates = self.candidates(&old, &new)?;
            if candidates.is_none() && new.comparison_cost(&old)? > QUICK_ROWS {
                return Ok(None);
            }
            let mut tally = Tally::new(&entity);
            for batch in new.changes_since(&old, candidates, None)? {
                tally.add(&batch?);
            }
            summary.extend(tally.finish());
        }
        Ok(Some(summary))
    }

    /// The changes to a type whose positions are in `range`. It stops reading soon after the last of them.
    pub fn page(&self, entity: &EntityType, range: Range<usize>, monitor: &Monitor) -> Result<ChangePage> {
        let mut page = ChangePage::default();
        let Some((old, new)) = self.tables(entity.id) else { return Ok(page) };
        let mut passed = 0;
        for batch in new.first_changes_since(&old, self.candidates(&old, &new)?)? {
            monitor.check()?;
            let batch = batch?;
            let wanted = range.start.max(passed)..range.end.min(passed + batch.len());
            if !wanted.is_empty() {
                page.changes.extend(entity_changes(entity, &batch.slice(wanted.start - passed, wanted.len()))?);
            }
            passed += batch.len();
            if passed > range.end {
                page.has_more = true;
                break;
            }
        }
        Ok(page)
    }

    /// The commits that lead by first parents from the old state to the new, if their counts are in the same terms.
    fn direct_path(&self) -> Result<Option<Vec<Arc<Commit>>>> {
        if !self.old.is_committed() || !self.new.is_committed() {
            return Ok(None);
        }
        let (start, mut commit, mut path) = (self.old.commit(), self.new.commit().clone(), Vec::new());
        while commit.generation > start.generation
            && path.len() < QUICK_COMMITS
            && let Some(parent) = commit.parents.first().copied()
        {
            path.push(std::mem::replace(&mut commit, self.new.ancestor(parent)?));
        }
        let alike = path.len() == 1 || path.iter().all(|commit| commit.schema_changes.is_empty());
        Ok((commit.id == start.id && alike).then_some(path))
    }
}

fn entity_changes(entity: &EntityType, batch: &ChangeBatch) -> Result<Vec<EntityChange>> {
    let (added, deleted) = (batch.added(), batch.deleted());
    let mut changes = Vec::new();
    for (row, encoded) in batch.keys()?.iter().enumerate() {
        let kind = match (added.value(row), deleted.value(row)) {
            (true, _) => ChangeKind::Added,
            (_, true) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let mut cells = Vec::new();
        for property in entity.value_properties() {
            if kind == ChangeKind::Modified && !batch.changed_in(property.id).value(row) {
                continue;
            }
            let old = if kind == ChangeKind::Added { Value::Null } else { batch.old.value(row, property)? };
            let new = if kind == ChangeKind::Deleted { Value::Null } else { batch.new.value(row, property)? };
            if !(old.is_null() && new.is_null()) {
                cells.push(CellChange { property: property.name.clone(), old, new });
            }
        }
        changes.push(EntityChange { key: key::decode(entity, encoded.unwrap_or_default())?, kind, cells });
    }
    Ok(changes)
}
