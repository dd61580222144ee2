//! Writing a whole table again, when its order or the type of a property changes.

use std::sync::Arc;

use arrow::array::ArrayRef;
use onto_model::{EntityType, Monitor, Result, conform_rows, key};

use super::rewrite::Rewrite;
use super::segment::carried;
use crate::order::{cluster_of, sort_keys};
use crate::{Sorter, Table, TableState, ipc};

/// The rows of `table`, written afresh for another definition of its type. Values are fitted to the new types.
pub(crate) fn rebuild(table: &Table, entity: &Arc<EntityType>, monitor: &Monitor) -> Result<Table> {
    let mut puts = Sorter::new(table.objects().tuning());
    for chunk in table.scan()? {
        monitor.check()?;
        let keys = chunk.keys()?;
        let fitted = |id| {
            let property = entity.require(id)?;
            conform_rows(&chunk.column_like(property)?, &property.kind).map_err(|misfit| {
                misfit.error.at(format!("{}, {}", key::describe(entity, keys.value(misfit.row)), property.name))
            })
        };
        let mut batch: Vec<ArrayRef> = vec![Arc::new(match cluster_of(entity) {
            Some(cluster) => sort_keys(&fitted(cluster)?, &keys)?,
            None => keys.clone(),
        })];
        for property in entity.value_properties() {
            batch.push(carried(entity, property.id, chunk.len(), || fitted(property.id))?);
        }
        puts.push(ipc::batch_of(batch)?)?;
    }
    let empty = Table::open(table.objects().clone(), entity.clone(), TableState::default());
    let columns = entity.value_properties().map(|property| property.id).collect();
    let no_patches = Sorter::new(table.objects().tuning()).finish()?;
    Rewrite::new(&empty, columns, no_patches, puts.finish()?)?.run(table.len(), None, monitor)
}
