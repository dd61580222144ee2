//! A table as rows of typed values, for clients without Arrow.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use onto_model::{Error, Property, PropertyId, PropertyType, Result, Value, value};

use crate::{from_all, v1};

pub(super) fn encode(batch: &RecordBatch) -> Result<v1::Table> {
    let mut table = v1::Table { rows: vec![v1::ValueList::default(); batch.num_rows()], ..Default::default() };
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let kind = PropertyType::of_field(field).unwrap_or(PropertyType::String);
        table.columns.push(v1::Column { name: field.name().clone(), r#type: kind.to_string() });
        for (row, value) in table.rows.iter_mut().zip(value::of_column(array, field)?) {
            row.values.push((&value).into());
        }
    }
    Ok(table)
}

pub(super) fn decode(table: v1::Table) -> Result<RecordBatch> {
    let width = table.columns.len();
    if width == 0 {
        return Err(Error::invalid("a table has no columns").with_hint("set `arrow_ipc`, or `columns` and `rows`"));
    }
    let rows = table.rows.into_iter().zip(1..).map(|(row, number)| match row.values.len() {
        found if found == width => from_all(row.values).map_err(|error| error.at(format!("row {number}"))),
        found => Err(Error::invalid(format!("row {number} has {found} values for {width} columns"))),
    });
    let rows: Vec<Vec<Value>> = rows.collect::<Result<_>>()?;
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for (position, column) in table.columns.into_iter().enumerate() {
        let place = |error: Error| error.at(format!("column '{}'", column.name));
        let kind: PropertyType = column.r#type.parse().map_err(place)?;
        arrays.push(value::to_array(rows.iter().filter_map(|row| row.get(position)), &kind).map_err(place)?);
        fields.push(Property::new(PropertyId(0), column.name, kind).field());
    }
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
}
