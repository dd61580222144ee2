//! Carrying a table over to a new definition of its type.

use std::sync::Arc;

use onto_model::{EntityType, Monitor, PropertyId, Result};

use crate::order::cluster_of;
use crate::state::{Base, remap};
use crate::write::{build_indexes, rebuild};
use crate::{Table, TableState};

impl Table {
    /// The same rows under `entity`, which has the same key. Adding, dropping and renaming properties
    /// touch no data, and a new index reads one column. A new type or order rewrites the table.
    pub fn evolve(&self, entity: &Arc<EntityType>, monitor: &Monitor) -> Result<Table> {
        let open = |state| Table::open(self.objects().clone(), entity.clone(), state);
        let old = self.entity();
        if old == entity {
            return Ok(open(self.state().clone()));
        }
        if self.is_empty() {
            return Ok(open(TableState::default()));
        }
        let shown_as = |id: PropertyId| Some(entity.counterpart(old.by_id(id)?)?.id);
        let reads_differently = old.properties.iter().any(|before| {
            entity.counterpart(before).is_some_and(|after| after.kind != before.kind || after.fill != before.fill)
        });
        if reads_differently || cluster_of(old).map(shown_as) != cluster_of(entity).map(Some) {
            return rebuild(self, entity, monitor);
        }

        let mut state = self.state().clone();
        state.layers.iter_mut().for_each(|layer| remap(&mut layer.columns, shown_as));
        let before = &self.parts()?.base;
        let mut renamed = Base::clone(before);
        renamed.segments.iter_mut().for_each(|segment| segment.remap(shown_as));
        renamed.indexes.retain_mut(|index| {
            index.property.is_none_or(|id| {
                index.property = shown_as(id);
                index.property.is_some()
            })
        });
        let indexes = build_indexes(&open(TableState::default()), &renamed, &renamed.segments, monitor)?;
        let same_indexes =
            indexes.iter().map(|index| index.property).eq(before.indexes.iter().map(|index| index.property));
        if renamed.segments != before.segments || !same_indexes {
            state.base = Base { segments: renamed.segments, indexes }.store(self.objects())?;
        }
        Ok(open(state))
    }
}
