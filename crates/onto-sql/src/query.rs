//! Queries and metrics.

use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_core::Snapshot;
use onto_model::{Error, ErrorKind, Monitor, Result, Value, value};

use crate::catalog::{Catalog, RowSet};
use crate::plan::Plan;
use crate::{QueryStream, runtime, syntax};

/// How many cores a query may use. One over few rows uses a single core anyway.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parallelism {
    /// For a query that has the machine to itself.
    AllCores,
    /// For one of many that run side by side.
    OneThread,
}

/// Whether `sql` is an INSERT, UPDATE or DELETE. Anything but those and a query is an error.
pub fn is_write(sql: &str) -> Result<bool> {
    let sql = sql.to_owned();
    runtime::run(&Monitor::default(), async move { syntax::writes(&syntax::statement(&sql)?) })
}

/// Starts a query over the types of `snapshot`. In the text, a parameter is written `$name`.
pub fn query(snapshot: &Snapshot, sql: &str, parameters: &[(String, Value)], monitor: &Monitor) -> Result<QueryStream> {
    start(Catalog::of_snapshot(snapshot), sql, parameters, Parallelism::AllCores, monitor)
}

/// Starts a query that sees `tables` and nothing else.
pub fn query_rows(
    tables: &[RowSet],
    sql: &str,
    parameters: &[(String, Value)],
    parallelism: Parallelism,
    monitor: &Monitor,
) -> Result<QueryStream> {
    start(Catalog::of_rows(tables)?, sql, parameters, parallelism, monitor)
}

fn start(
    catalog: Arc<Catalog>,
    sql: &str,
    parameters: &[(String, Value)],
    parallelism: Parallelism,
    monitor: &Monitor,
) -> Result<QueryStream> {
    let (sql, parameters, watching) = (sql.to_owned(), parameters.to_vec(), monitor.clone());
    runtime::run(monitor, async move {
        let plan = Plan::of_text(&sql, &catalog.shapes, &parameters)?;
        QueryStream::start(plan, catalog, parallelism, watching).await
    })
}

/// Starts the query of the metric called `name`.
pub fn metric(snapshot: &Snapshot, name: &str, monitor: &Monitor) -> Result<QueryStream> {
    let metrics = &snapshot.schema().metrics;
    let metric = metrics.get(name).ok_or_else(|| Error::unknown("metric", name, metrics.keys()))?;
    query(snapshot, &metric.sql, &[], monitor).map_err(|error| error.at(format_args!("metric '{name}'")))
}

/// Checks that every metric is a valid query over the snapshot's types, without running any.
pub fn check_metrics(snapshot: &Snapshot) -> Result<()> {
    let schema = snapshot.schema().clone();
    if schema.metrics.is_empty() {
        return Ok(());
    }
    let shapes = Catalog::of_snapshot(snapshot).shapes.clone();
    runtime::run(&Monitor::default(), async move {
        schema.metrics.iter().try_for_each(|(name, metric)| match Plan::of_text(&metric.sql, &shapes, &[]) {
            Ok(_) => Ok(()),
            Err(error) => Err(error.at(format_args!("metric '{name}'")).with_kind(ErrorKind::Validation)),
        })
    })
}

/// The value of a result with one row and one column, if it is of a type that a property can have.
pub fn scalar(result: &RecordBatch) -> Option<Value> {
    let [column] = result.columns() else { return None };
    (column.len() == 1).then(|| value::to_values(column, None).ok()?.pop())?
}
