//! INSERT, from a query or from a list of VALUES.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::sql::sqlparser::ast::{Expr, Insert, Query, SetExpr, TableObject, With};
use onto_model::{EntityType, Error, Property, PropertyId, PropertyType, Result, Value, WriteMode, conform, value};

use super::{NO_RETURNING, Planner, Write, is_default, properties, refuse};
use crate::plan::{Plan, parameters};
use crate::syntax;

/// Planning time grows faster than the width of a SELECT.
const CELLS_PER_QUERY: usize = 100;

/// A list of VALUES. Each cell is fitted to its property by itself: as a table, the cells of a column
/// would first be cast to one type, and a float among them would round a long int.
pub(super) struct Values {
    properties: Vec<PropertyId>,
    /// `None` stands for the next computed cell.
    rows: Vec<Vec<Option<Value>>>,
    /// Queries of one row, whose columns are the computed cells in turn.
    computed: Vec<Arc<Plan>>,
}

impl Planner {
    pub(super) fn insert(&self, insert: Insert, with: Option<With>) -> Result<Write> {
        let settles_conflicts = insert.or.is_some() || insert.on.is_some() || insert.ignore || insert.replace_into;
        let unusual = insert.overwrite
            || insert.partitioned.is_some()
            || insert.format_clause.is_some()
            || insert.multi_table_insert_type.is_some()
            || !insert.assignments.is_empty()
            || !insert.after_columns.is_empty();
        let usual = "write INSERT INTO Type (properties), then VALUES or SELECT";
        refuse(&[
            (settles_conflicts, "an INSERT that replaces or skips rows", "use upsert or load, or add WHERE NOT EXISTS"),
            (insert.returning.is_some() || insert.output.is_some(), "RETURNING", NO_RETURNING),
            (unusual, "this form of INSERT", usual),
        ])?;
        let TableObject::TableName(name) = &insert.table else {
            return Err(Error::invalid("only a type can be inserted into").with_hint(usual));
        };
        let entity = self.entity(name)?;
        let Some(mut source) = insert.source else {
            let defaults: Vec<_> = entity.properties.iter().collect();
            let rows = vec![defaults.iter().map(|property| Some(property.default.clone())).collect()];
            let values = Values { properties: entity.property_ids(), rows, computed: Vec::new() };
            return Ok(Write::Values { entity, values });
        };
        let given = match insert.columns.as_slice() {
            [] => entity.properties.iter().collect(),
            names => properties(&entity, names.iter())?,
        };
        refuse(&[(with.is_some() && source.with.is_some(), "a second WITH", "put all the named queries in one WITH")])?;
        source.with = source.with.or(with);
        if let Some(rows) = take_plain_rows(&mut source) {
            let values = self.values(rows, &given, &entity)?;
            return Ok(Write::Values { entity, values });
        }
        let plan = self.query(source)?;
        check_width(plan.labels.len(), &given, &entity)?;
        let columns = given.iter().map(|property| property.name.clone()).collect();
        Ok(Write::Query { entity, mode: WriteMode::Insert, columns, plan })
    }

    fn values(&self, written: Vec<Vec<Expr>>, given: &[&Property], entity: &EntityType) -> Result<Values> {
        let (mut rows, mut pending) = (Vec::new(), Vec::new());
        for (at, row) in written.into_iter().enumerate() {
            check_width(row.len(), given, entity).map_err(|error| error.at(format_args!("row {}", at + 1)))?;
            let mut cells = Vec::new();
            for (expr, property) in row.into_iter().zip(given) {
                let known = match parameters::lookup(&expr, &self.parameters)? {
                    _ if is_default(&expr) => Some(property.default.clone()),
                    Some(parameter) => Some(parameter.clone()),
                    None => syntax::literal(&expr),
                };
                if known.is_none() {
                    pending.push(expr);
                }
                cells.push(known);
            }
            rows.push(cells);
        }
        let computed = pending.chunks(CELLS_PER_QUERY).map(|cells| self.query(syntax::select(cells.to_vec(), |_| {})?));
        let properties = given.iter().map(|property| property.id).collect();
        Ok(Values { properties, rows, computed: computed.collect::<Result<_>>()? })
    }
}

/// The rows of `source`, if it is VALUES with no other clause.
fn take_plain_rows(source: &mut Query) -> Option<Vec<Vec<Expr>>> {
    let SetExpr::Values(values) = &mut *source.body else { return None };
    let plain = source.with.is_none()
        && source.order_by.is_none()
        && source.limit_clause.is_none()
        && source.fetch.is_none()
        && source.pipe_operators.is_empty();
    plain.then(|| values.rows.drain(..).map(|row| row.content).collect())
}

fn check_width(width: usize, given: &[&Property], entity: &EntityType) -> Result<()> {
    if width == given.len() {
        return Ok(());
    }
    let names: Vec<_> = given.iter().map(|property| property.name.as_str()).collect();
    Err(Error::invalid(format!("INSERT INTO {} needs {} values a row, and has {width}", entity.name, given.len()))
        .with_hint(format!("give one for each of {}, or list the properties after the type", names.join(", "))))
}

impl Values {
    /// The rows as a batch. `run` gives the result of a query.
    pub fn evaluate(self, entity: &EntityType, run: impl Fn(Arc<Plan>) -> Result<RecordBatch>) -> Result<RecordBatch> {
        let results = self.computed.into_iter().map(run).collect::<Result<Vec<_>>>()?;
        let mut computed = results.iter().flat_map(|result| result.columns());
        let given = self.properties.iter().map(|id| entity.require(*id)).collect::<Result<Vec<_>>>()?;
        let mut columns = vec![Vec::with_capacity(self.rows.len()); given.len()];
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows.len()));
        for (at, row) in self.rows.into_iter().enumerate() {
            for ((cell, property), column) in row.into_iter().zip(&given).zip(&mut columns) {
                let kind = &property.kind;
                let fitted = match cell {
                    // SQL has no other way to write JSON than as text.
                    Some(Value::String(text)) if *kind == PropertyType::Json => Value::Json(text).coerce(kind),
                    Some(known) => known.coerce(kind),
                    None => match computed.next().filter(|result| result.len() == 1) {
                        Some(result) => conform(result, kind).and_then(|result| value::from_array(&result, 0, kind)),
                        None => Err(Error::invalid("an expression in VALUES must give exactly one value")),
                    },
                };
                let place =
                    |error: Error| error.at(format_args!("INSERT, row {}, {}.{}", at + 1, entity.name, property.name));
                column.push(fitted.map_err(place)?);
            }
        }
        let arrays = columns.iter().zip(&given).map(|(column, property)| value::to_array(column, &property.kind));
        let schema = entity.arrow_schema(&self.properties)?;
        Ok(RecordBatch::try_new_with_options(schema, arrays.collect::<Result<_>>()?, &options)?)
    }
}
