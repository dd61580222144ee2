//! A diff as a table with one row for each cell.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use onto_model::{EntityType, Property, Result, key, value};
use onto_storage::{ChangeBatch, Rows, mask};

use super::Diff;

/// Entities in one batch of cells.
const ENTITIES: usize = 8192;

impl Diff {
    /// The columns of [`Self::cells`], all text.
    pub fn cell_schema() -> SchemaRef {
        let names = ["type", "key", "change", "property", "old", "new"];
        Arc::new(Schema::new(names.map(|name| Field::new(name, DataType::Utf8, true)).to_vec()))
    }

    /// A row for each cell that differs, streamed. An added or deleted entity has one for each value outside its
    /// key that is not null or, if there is none, a single row with no property.
    pub fn cells(&self) -> impl Iterator<Item = Result<RecordBatch>> + Send + use<> {
        let diff = self.clone();
        let batches = self.visible_types().into_iter().flat_map(move |entity| {
            let changes = diff.changes(entity.id, None).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
            changes.map(move |batch| (entity.clone(), batch))
        });
        batches.flat_map(|(entity, batch)| {
            let starts = (0..batch.as_ref().map_or(1, ChangeBatch::len)).step_by(ENTITIES);
            starts.map(move |start| cells_of(&entity, &batch.clone()?.slice(start, ENTITIES)))
        })
    }
}

fn cells_of(entity: &EntityType, batch: &ChangeBatch) -> Result<RecordBatch> {
    let (added, deleted) = (batch.added(), batch.deleted());
    let mut columns = Vec::new();
    for property in entity.value_properties() {
        let changed = batch.changed_in(property.id);
        let (old, new) = (&changed | &deleted, &changed | &added);
        if mask::any(&old) || mask::any(&new) {
            columns.push((&property.name, texts(&batch.old, property, &old)?, texts(&batch.new, property, &new)?));
        }
    }
    let mut out: [StringBuilder; 6] = Default::default();
    for (row, encoded) in batch.keys()?.iter().enumerate() {
        let key = key::display(&key::decode(entity, encoded.unwrap_or_default())?);
        let change = if added.value(row) {
            "added"
        } else if deleted.value(row) {
            "deleted"
        } else {
            "modified"
        };
        let cells =
            columns.iter().map(|(name, old, new)| [Some(name.as_str()), old[row].as_deref(), new[row].as_deref()]);
        let mut cells = cells.filter(|[_, old, new]| old.is_some() || new.is_some()).peekable();
        let bare = cells.peek().is_none().then_some([None; 3]);
        for cell in cells.chain(bare) {
            let fields = [Some(entity.name.as_str()), Some(key.as_str()), Some(change)].into_iter().chain(cell);
            out.iter_mut().zip(fields).for_each(|(column, field)| column.append_option(field));
        }
    }
    Ok(RecordBatch::try_new(Diff::cell_schema(), out.map(|mut column| Arc::new(column.finish()) as ArrayRef).into())?)
}

/// The text of each `wanted` cell that is not null.
fn texts(rows: &Rows, property: &Property, wanted: &BooleanBuffer) -> Result<Vec<Option<String>>> {
    let kind = &rows.table().entity().counterpart(property).unwrap_or(property).kind;
    let values = value::to_values(&rows.filter(wanted).column_like(property)?, Some(kind))?;
    let mut texts = vec![None; rows.len()];
    for (row, value) in wanted.set_indices().zip(values).filter(|(_, value)| !value.is_null()) {
        texts[row] = Some(value.to_string());
    }
    Ok(texts)
}
