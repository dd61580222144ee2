//! Looking through a type a page at a time, and following an entity's references backwards.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_model::records::Role;
use onto_model::{CommitId, EntityType, Monitor, Result, Value, value};
use onto_storage::Rows;

use super::EmbeddedWorld;
use super::selection::{Selection, identifier};
use crate::{Batches, Data, MetricValue, Query};

/// The order of a page. Nulls come last, and the key breaks ties.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    /// The property's name.
    pub property: String,
    /// The greatest first.
    pub descending: bool,
}

/// Some consecutive entities of one type.
#[derive(Clone, Debug)]
pub struct EntityPage {
    /// Their type.
    pub entity: Arc<EntityType>,
    /// Each one's values, in the order of the type's properties.
    pub rows: Vec<Vec<Value>>,
    /// How many entities there are on all pages together.
    pub total: u64,
}

/// The entities that refer to one entity through one property.
#[derive(Clone, Debug)]
pub struct Referrers {
    /// The name of that property.
    pub property: String,
    /// The first of them.
    pub page: EntityPage,
}

impl EmbeddedWorld {
    /// The selected entities whose positions are in `range`. With no filter or sort, it reads only those.
    pub fn entity_page(
        &self,
        commit: CommitId,
        selection: &Selection,
        sort: Option<&Sort>,
        range: Range<usize>,
        monitor: &Monitor,
    ) -> Result<EntityPage> {
        let pinned = self.core(Role::Reader)?.snapshot_at(commit)?;
        let table = pinned.table(&selection.type_name)?;
        let entity = table.entity().clone();
        if selection.filters.is_empty() && sort.is_none() {
            return page_of(&entity, &table.scan()?, range);
        }

        let mut order = Vec::new();
        if let Some(Sort { property, descending }) = sort {
            let direction = if *descending { "DESC" } else { "ASC" };
            order.push(format!("{} {direction} NULLS LAST", identifier(&entity.property(property)?.name)));
        }
        let unsorted = entity.key_properties().filter(|key| sort.is_none_or(|sort| sort.property != key.name));
        order.extend(unsorted.map(|key| identifier(&key.name)));

        let (condition, parameters) = selection.condition(&entity)?;
        let from = format!("FROM {} {condition}", identifier(&entity.name));
        let snapshot = self.snapshot(&commit.to_string())?;
        let run = |sql: String| snapshot.sql(&Query { sql, parameters: parameters.clone() }, monitor);
        let total = count_of(run(format!("SELECT count(*) {from}"))?)?;
        let (order, limit, offset) = (order.join(", "), range.len(), range.start);
        let rows = if (offset as u64) < total {
            rows_of(&run(format!("SELECT * {from} ORDER BY {order} LIMIT {limit} OFFSET {offset}"))?.collect_batch()?)?
        } else {
            Vec::new()
        };
        Ok(EntityPage { entity, rows, total })
    }

    /// For each property that can refer to an entity, the first `limit` entities in which it does.
    pub fn referrers(&self, commit: CommitId, type_name: &str, key: &[Value], limit: usize) -> Result<Vec<Referrers>> {
        let snapshot = self.core(Role::Reader)?.snapshot_at(commit)?;
        let references = snapshot.schema().references_to(snapshot.schema().entity(type_name)?);
        let found = references.filter(|(entity, ..)| !entity.is_internal()).map(|(entity, property, _)| {
            let rows = snapshot.table_by_id(entity.id)?.find(property.id, &value::to_array(key, &property.kind)?)?;
            Ok(Referrers { property: property.name.clone(), page: page_of(entity, &[rows], 0..limit)? })
        });
        found.collect()
    }
}

/// The cells of a batch, row by row. What no property can hold, such as an interval, is text.
pub fn rows_of(batch: &RecordBatch) -> Result<Vec<Vec<Value>>> {
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for (column, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
        rows.iter_mut().zip(onto_model::value::of_column(column, field)?).for_each(|(row, cell)| row.push(cell));
    }
    Ok(rows)
}

fn count_of(result: Batches) -> Result<u64> {
    Ok(match MetricValue::of(result)? {
        MetricValue::Single(Value::Int(count)) => count.unsigned_abs(),
        _ => 0,
    })
}

fn page_of(entity: &Arc<EntityType>, chunks: &[Rows], range: Range<usize>) -> Result<EntityPage> {
    let (mut rows, mut passed) = (Vec::new(), 0);
    for chunk in chunks {
        let wanted = range.start.max(passed)..range.end.min(passed + chunk.len());
        if !wanted.is_empty() {
            rows.extend(rows_of(&chunk.slice(wanted.start - passed, wanted.len()).batch(&entity.property_ids())?)?);
        }
        passed += chunk.len();
    }
    Ok(EntityPage { entity: entity.clone(), rows, total: passed as u64 })
}
