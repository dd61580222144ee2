//! Bringing the source's changes to the target: the schema, then each table.

use std::sync::Arc;

use onto_model::{EntityType, Keys, Monitor, Property, Result, conform, schema};
use onto_storage::{Cells, Edits, Op, Table, WriteOptions};

use super::Referee;
use super::cells::CellMerger;
use crate::diff::ChangedKeys;
use crate::prepared::Draft;
use crate::{Diff, Snapshot};

/// The three states of a merge, a revert, a cherry-pick or a transaction that was overtaken.
pub(crate) struct Sides<'a> {
    pub base: &'a Snapshot,
    pub source: &'a Snapshot,
    pub target: &'a Snapshot,
}

impl Sides<'_> {
    /// The target with the source's changes, not yet validated. `None` if the referee left conflicts open.
    pub fn combine(&self, referee: &mut Referee, monitor: &Monitor) -> Result<Option<Draft>> {
        let leased = self.target.holding(&[self.target.world().write_lease()?]).holding(self.source.leases());
        let schema = if self.base.schema() == self.source.schema() && self.base.schema() == self.target.schema() {
            self.target.schema().clone()
        } else {
            let (source, target) = self.schemas_after_drops(referee)?;
            match schema::merge(self.base.schema(), &source, &target, &mut |conflict| referee.pick_side(conflict)) {
                // The stand-in answers to open conflicts need not make a valid schema.
                Err(_) if referee.has_open_conflicts() => return Ok(None),
                merged => Arc::new(merged?),
            }
        };
        let (mut tables, mut candidates) = (Vec::new(), ChangedKeys::default());
        for entity in &schema.types {
            let (table, keys) = self.merge_table(entity, referee, monitor)?;
            let before = self.target.counterpart_or_empty(entity);
            if before.entity() != entity || before.state() != table.state() {
                let keys = keys.filter(|_| before.entity() == entity);
                candidates.add(entity.id, keys, table.objects().tuning().listed_keys)?;
            }
            tables.push(table);
        }
        if referee.has_open_conflicts() {
            return Ok(None);
        }
        let mut draft = Draft { parent: self.target.clone(), state: leased.with_tables(schema, tables), candidates };
        draft.keep_made_targets(self.source)?;
        Ok(Some(draft))
    }

    /// The merged table, and the keys in which it may differ from the target's if they are known.
    fn merge_table(
        &self,
        entity: &Arc<EntityType>,
        referee: &mut Referee,
        monitor: &Monitor,
    ) -> Result<(Table, Option<Keys>)> {
        let (source, target) = match (self.source.counterpart(entity), self.target.counterpart(entity)) {
            (Some(source), Some(target)) => (source, target),
            (None, Some(target)) => return Ok((target.evolve(entity, monitor)?, Some(Keys::new_null(0)))),
            (source, None) => return Ok((source.unwrap_or(self.target.empty(entity)).evolve(entity, monitor)?, None)),
        };
        let base = self.base.counterpart_or_empty(source.entity());
        let candidates = Diff::between(self.base, self.source)?.candidates(&base, &source)?;
        let only_in = |table: &Table, property: &Property| {
            base.entity().counterpart(property).is_some() && table.entity().counterpart(property).is_none()
        };
        if target.state() == base.state() && !entity.properties.iter().any(|property| only_in(&source, property)) {
            let keys = candidates.filter(|_| source.entity() == entity && base.entity() == entity);
            return Ok((source.evolve(entity, monitor)?, keys));
        }

        let mut merged = target.evolve(entity, monitor)?;
        let from_source: Vec<_> =
            entity.value_properties().filter(|p| source.entity().counterpart(p).is_some()).collect();
        let revived: Vec<_> = from_source.iter().copied().filter(|property| only_in(&target, property)).collect();
        let options = WriteOptions { monitor: monitor.clone(), ..Default::default() };
        if !revived.is_empty() {
            merged = copy_properties(&source, &merged, &revived, &options)?;
        }
        let compared: Vec<_> = from_source.iter().filter_map(|p| Some(source.entity().counterpart(p)?.id)).collect();
        let mut merger = CellMerger { entity, from_source: &from_source, revived: &revived, target: &target, referee };
        let changes = source.changes_since(&base, candidates, Some(&compared))?;
        let properties: Vec<_> = entity.value_properties().map(|property| property.id).collect();
        let written = merged.write(&properties, changes.map(|batch| merger.edits(&batch?)), &options)?;
        Ok((written.table, written.keys))
    }
}

/// Brings back, from the source, properties that the target had dropped and that the merge keeps.
fn copy_properties(source: &Table, into: &Table, properties: &[&Property], options: &WriteOptions) -> Result<Table> {
    let edits = source.scan()?.into_iter().map(|chunk| {
        let chunk = chunk.filter(&into.get(&chunk.keys()?)?.present());
        let cells = properties.iter().map(|property| {
            Ok(Cells {
                property: property.id,
                values: conform(&chunk.column_like(property)?, &property.kind)?,
                set: None,
            })
        });
        Ok(Edits::uniform(Op::Update, chunk.keys()?, cells.collect::<Result<_>>()?))
    });
    Ok(into.write(&properties.iter().map(|property| property.id).collect::<Vec<_>>(), edits, options)?.table)
}
