//! The types of parameters, from what they are compared with or written to.

use std::collections::HashMap;
use std::ops::ControlFlow;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::sql::sqlparser::ast::{
    AssignmentTarget, Expr, FromTable, Insert, ObjectName, SetExpr, Statement, TableFactor, TableObject,
    TableWithJoins, Update, Value as SqlValue, Visit, Visitor, visit_expressions_mut,
};
use onto_model::{PropertyType, Result};

use crate::catalog::{Shape, find_table};
use crate::plan;
use crate::syntax::{self, find_name};

/// The planner's inference takes time cubic in the height of an expression, so taller ones go without.
const MAX_HEIGHT: usize = 64;

/// By placeholder: `$1`, `$2` and so on.
type Found = HashMap<String, DataType>;

/// The type of each of `names`. A mistake in the statement leaves types unknown; running it reports the mistake.
pub(super) fn types(mut statement: Statement, names: &[String], shapes: &[Shape]) -> Result<Vec<Option<PropertyType>>> {
    let numbered = |at: usize| format!("${}", at + 1);
    let positions: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    let _: ControlFlow<()> = visit_expressions_mut(&mut statement, |expr| {
        if let Some(at) = placeholder(expr).and_then(|text| positions.get(text.get(1..)?).copied()) {
            *expr = Expr::value(SqlValue::Placeholder(numbered(at)));
        }
        ControlFlow::Continue(())
    });

    let mut found = Found::new();
    let query = match statement {
        Statement::Insert(insert) => inserted(insert, shapes, &mut found),
        Statement::Update(update) => Some(updated(update, shapes, &mut found)?),
        Statement::Delete(delete) => {
            let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = delete.from;
            Some(probe(Vec::new(), from, delete.selection)?)
        }
        query => Some(query),
    };
    if let Some(query) = query.filter(|query| query.visit(&mut Height(0)).is_continue()) {
        found.extend(plan::parameter_types(query, shapes).unwrap_or_default());
    }
    Ok((0..names.len()).map(|at| PropertyType::of_arrow(found.get(&numbered(at))?)).collect())
}

/// Stops at an expression that is taller than [`MAX_HEIGHT`].
struct Height(usize);

impl Visitor for Height {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 += 1;
        if self.0 > MAX_HEIGHT { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }
}

/// Notes the parameters among the VALUES, or else returns the query that gives the rows.
fn inserted(insert: Insert, shapes: &[Shape], found: &mut Found) -> Option<Statement> {
    let source = insert.source?;
    let SetExpr::Values(values) = &*source.body else { return Some(Statement::Query(source)) };
    let TableObject::TableName(name) = &insert.table else { return None };
    let table = shape(name, shapes)?;
    let columns: Vec<&FieldRef> = match insert.columns.as_slice() {
        [] => table.columns.fields().iter().collect(),
        names => names.iter().map(|name| column(name, table)).collect::<Option<_>>()?,
    };
    let cells = values.rows.iter().flat_map(|row| row.iter().zip(&columns));
    found.extend(cells.filter_map(|(cell, column)| Some((placeholder(cell)?.to_owned(), column.data_type().clone()))));
    None
}

/// Notes the parameters that are assigned as they are, and returns a query with the other expressions.
fn updated(update: Update, shapes: &[Shape], found: &mut Found) -> Result<Statement> {
    let table = if let TableFactor::Table { name, .. } = &update.table.relation { shape(name, shapes) } else { None };
    let mut computed = Vec::new();
    for assignment in update.assignments {
        let AssignmentTarget::ColumnName(name) = &assignment.target else { continue };
        match placeholder(&assignment.value).zip(table.and_then(|table| column(name, table))) {
            Some((text, column)) => drop(found.insert(text.to_owned(), column.data_type().clone())),
            None => computed.push(assignment.value),
        }
    }
    probe(computed, vec![update.table], update.selection)
}

fn probe(mut items: Vec<Expr>, from: Vec<TableWithJoins>, filter: Option<Expr>) -> Result<Statement> {
    items.push(Expr::value(SqlValue::Null));
    syntax::select(items, |select| (select.from, select.selection) = (from, filter)).map(Statement::Query)
}

fn placeholder(expr: &Expr) -> Option<&str> {
    let Expr::Value(value) = expr else { return None };
    if let SqlValue::Placeholder(text) = &value.value { Some(text) } else { None }
}

fn shape<'a>(name: &ObjectName, shapes: &'a [Shape]) -> Option<&'a Shape> {
    shapes.get(find_table(shapes, last_part(name)?).ok()?)
}

fn column<'a>(name: &ObjectName, table: &'a Shape) -> Option<&'a FieldRef> {
    let names = table.columns.fields().iter().map(|field| field.name().as_str()).enumerate();
    table.columns.fields().get(find_name("property", last_part(name)?, names).ok()?)
}

fn last_part(name: &ObjectName) -> Option<&str> {
    Some(&name.0.last()?.as_ident()?.value)
}
