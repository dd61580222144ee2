//! What differs between two states of a world.

mod cells;
mod changed_keys;
mod page;
mod path;
mod tally;

use std::sync::Arc;

pub(crate) use changed_keys::ChangedKeys;
use onto_model::{EntityType, Error, Keys, PropertyId, Result, TypeChange, TypeId, schema};
use onto_storage::{Changes, Table};
pub use page::{CellChange, ChangeKind, ChangePage, EntityChange};
pub(crate) use tally::Tally;

use crate::{Snapshot, World};

/// The difference between two snapshots. Nothing is read until it is asked for.
#[derive(Debug, Clone)]
pub struct Diff {
    old: Snapshot,
    new: Snapshot,
}

impl World {
    /// What differs between two refs.
    pub fn diff(&self, from: &str, to: &str) -> Result<Diff> {
        Diff::between(&self.snapshot(from)?, &self.snapshot(to)?)
    }
}

impl Diff {
    /// What turns `old` into `new`. They need not be related, but must be of one world.
    pub fn between(old: &Snapshot, new: &Snapshot) -> Result<Self> {
        if old.world().id() != new.world().id() {
            return Err(Error::invalid("two worlds cannot be compared"));
        }
        Ok(Self { old: old.clone(), new: new.clone() })
    }

    /// The state before.
    pub fn old(&self) -> &Snapshot {
        &self.old
    }

    /// The state after.
    #[expect(clippy::new_ret_no_self, reason = "it is the opposite of `old`")]
    pub fn new(&self) -> &Snapshot {
        &self.new
    }

    /// The differences of schema, a line each.
    pub fn schema_changes(&self) -> Vec<String> {
        if Arc::ptr_eq(self.old.schema(), self.new.schema()) {
            return Vec::new();
        }
        schema::changes(self.old.schema(), self.new.schema())
    }

    /// The counts for each visible type that differs. The entities of a dropped type are deleted.
    pub fn summary(&self) -> Result<Vec<TypeChange>> {
        let mut summary = Vec::new();
        for entity in self.visible_types() {
            let mut tally = Tally::new(&entity);
            for batch in self.changes(entity.id, None)? {
                tally.add(&batch?);
            }
            summary.extend(tally.finish());
        }
        Ok(summary)
    }

    /// The entities of a type that differ: in any property of its newer definition, or in `only` these.
    pub fn changes(&self, table: TypeId, only: Option<&[PropertyId]>) -> Result<Changes> {
        let Some((old, new)) = self.tables(table) else { return Ok(Box::new(std::iter::empty())) };
        let only: Option<Vec<_>> =
            only.map(|only| only.iter().filter_map(|id| Some(new.entity().by_id(*id)?.id)).collect());
        new.changes_since(&old, self.candidates(&old, &new)?, only.as_deref())
    }

    /// The keys that may differ between two of its tables, where the commits know better than the tables do.
    pub(crate) fn candidates(&self, old: &Table, new: &Table) -> Result<Option<Keys>> {
        // Comparing this few rows is quicker than asking the catalog.
        const FEW: u64 = 64;
        if old.state() == new.state() {
            return Ok(Some(Keys::new_null(0)));
        }
        let cost = new.comparison_cost(old)?;
        if cost <= FEW.min(new.objects().tuning().tier_rows as u64)
            || !self.old.is_committed()
            || !self.new.is_committed()
        {
            return Ok(None);
        }
        path::keys_between(&self.old, &self.new, new.entity(), cost)
    }

    fn tables(&self, table: TypeId) -> Option<(Table, Table)> {
        let entity = self.new.schema().by_id(table).or_else(|| self.old.schema().by_id(table))?;
        Some((self.old.counterpart_or_empty(entity), self.new.counterpart_or_empty(entity)))
    }

    /// The types of the new state, then those that it dropped.
    fn visible_types(&self) -> Vec<Arc<EntityType>> {
        let dropped = self.old.schema().visible().filter(|entity| self.new.schema().counterpart(entity).is_none());
        self.new.schema().visible().chain(dropped).cloned().collect()
    }
}
