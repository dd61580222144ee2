//! INSERT, UPDATE and DELETE.
//!
//! Each is rewritten as a query for the rows to write. DataFusion's own plans for them are not used:
//! they cast without regard for loss, and can drop a filter or a limit.

mod change;
mod insert;
mod rekey;

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::sql::sqlparser::ast::{Expr, ObjectName, Query, SetExpr, Statement, Value as SqlValue, With};
use onto_core::{Snapshot, Transaction};
use onto_model::{EntityType, Error, Monitor, Property, Record, Result, SourceBatch, Value, WriteMode};

use crate::catalog::{Catalog, find_table};
use crate::plan::Plan;
use crate::syntax::find_name;
use crate::{Parallelism, QueryStream, runtime, syntax};

const NO_RETURNING: &str = "run a SELECT in the same transaction";

/// Runs an INSERT, UPDATE or DELETE inside `transaction`, and returns how many rows it applied to.
/// The statement sees the transaction's earlier writes, and none of its own.
pub fn execute(
    transaction: &mut Transaction,
    sql: &str,
    parameters: &[(String, Value)],
    monitor: &Monitor,
) -> Result<u64> {
    let snapshot = transaction.snapshot()?;
    let catalog = Catalog::of_snapshot(&snapshot);
    let mut planner = Planner { snapshot: snapshot.clone(), catalog: catalog.clone(), parameters: parameters.to_vec() };
    let sql = sql.to_owned();
    let write = runtime::run(monitor, async move { planner.plan(syntax::statement(&sql)?, None) })?;
    let start =
        |plan| runtime::run(monitor, QueryStream::start(plan, catalog.clone(), Parallelism::AllCores, monitor.clone()));
    match write {
        Write::Query { entity, mode, columns, plan } => {
            let rows = start(plan)?.map(move |batch| Ok(SourceBatch::from(named(&batch?, &columns)?)));
            transaction.write(&entity.name, mode, verb(mode), Box::new(rows))
        }
        Write::Values { entity, values } => {
            let rows = values.evaluate(&entity, |plan| start(plan)?.collect_batch())?;
            transaction.write(&entity.name, WriteMode::Insert, "INSERT", Box::new(std::iter::once(Ok(rows.into()))))
        }
        Write::Rekey { entity, plan } => rekey::apply(transaction, &snapshot, &entity, start(plan)?),
    }
}

/// A planned statement.
enum Write {
    /// Write the rows of a query, whose columns are these properties.
    Query {
        entity: Arc<EntityType>,
        mode: WriteMode,
        columns: Vec<String>,
        plan: Arc<Plan>,
    },
    Values {
        entity: Arc<EntityType>,
        values: insert::Values,
    },
    /// An UPDATE that sets a key. The query gives the old key, and then every property of the new row.
    Rekey {
        entity: Arc<EntityType>,
        plan: Arc<Plan>,
    },
}

struct Planner {
    snapshot: Snapshot,
    catalog: Arc<Catalog>,
    parameters: Record,
}

impl Planner {
    fn plan(&mut self, statement: Statement, with: Option<With>) -> Result<Write> {
        syntax::writes(&statement)?;
        let only_reads = || Error::invalid("this statement changes no data").with_hint("run it as a query");
        match statement {
            Statement::Insert(insert) => self.insert(insert, with),
            Statement::Update(update) => self.update(update, with),
            Statement::Delete(delete) => self.delete(delete, with),
            Statement::Query(query) => match *query.body {
                SetExpr::Insert(inner) | SetExpr::Update(inner) | SetExpr::Delete(inner) => {
                    self.plan(inner, query.with)
                }
                _ => Err(only_reads()),
            },
            _ => Err(only_reads()),
        }
    }

    fn entity(&self, name: &ObjectName) -> Result<Arc<EntityType>> {
        let name = parts(name).collect::<Vec<_>>().join(".");
        let found = self.snapshot.schema().visible().nth(find_table(&self.catalog.shapes, &name)?);
        found.cloned().ok_or_else(|| Error::internal(format!("the table '{name}' has no type")))
    }

    fn query(&self, query: Box<Query>) -> Result<Arc<Plan>> {
        Plan::of(Statement::Query(query), &self.catalog.shapes, &self.parameters)
    }

    /// `expr`, or the property's default if `expr` is the word DEFAULT.
    fn or_default(&mut self, expr: Expr, property: &Property) -> Expr {
        if !is_default(&expr) {
            return expr;
        }
        // No parameter that a user can write has a space in its name.
        let name = format!("default {}", property.id);
        let placeholder = Expr::value(SqlValue::Placeholder(format!("${name}")));
        self.parameters.push((name, property.default.clone()));
        placeholder
    }
}

fn is_default(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default"))
}

fn parts(name: &ObjectName) -> impl Iterator<Item = &str> {
    name.0.iter().filter_map(|part| part.as_ident()).map(|part| part.value.as_str())
}

/// The properties with these names, none of them twice.
fn properties<'a, 'n>(
    entity: &'a EntityType,
    names: impl Iterator<Item = &'n ObjectName>,
) -> Result<Vec<&'a Property>> {
    let what = format!("property of {}", entity.name);
    let mut found: Vec<&Property> = Vec::new();
    for name in names {
        let all = entity.properties.iter().map(|property| property.name.as_str()).enumerate();
        let property = &entity.properties[find_name(&what, &parts(name).collect::<Vec<_>>().join("."), all)?];
        if found.iter().any(|earlier| earlier.id == property.id) {
            return Err(Error::invalid(format!("'{}' is given twice", property.name)).with_hint("remove one of them"));
        }
        found.push(property);
    }
    Ok(found)
}

/// Refuses the first clause that is present.
fn refuse(clauses: &[(bool, &str, &str)]) -> Result<()> {
    match clauses.iter().find(|(present, ..)| *present) {
        Some((_, clause, hint)) => Err(Error::invalid(format!("{clause} is not supported")).with_hint(*hint)),
        None => Ok(()),
    }
}

fn named(batch: &RecordBatch, names: &[String]) -> Result<RecordBatch> {
    let columns = names.iter().zip(batch.columns()).map(|(name, column)| (name, column.clone(), true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

fn verb(mode: WriteMode) -> &'static str {
    match mode {
        WriteMode::Delete => "DELETE",
        WriteMode::Update => "UPDATE",
        _ => "INSERT",
    }
}
