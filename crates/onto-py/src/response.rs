//! The service's results as Python objects.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use onto_model::{HistoryEntry, Monitor, Record, Result};
use onto_service::{MetricValue, SqlOutcome, Written};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arrow::Table;
use crate::diff::Diff;
use crate::{plain, value};

/// Any Python object.
pub type Object<'py> = Bound<'py, PyAny>;

/// A Python dict.
pub type Dict<'py> = Bound<'py, PyDict>;

/// Issues each note as a warning.
pub fn warn<'a>(py: Python<'_>, notes: impl IntoIterator<Item = &'a String>) -> PyResult<()> {
    notes.into_iter().try_for_each(|note| py.import("ontoworld._hints")?.call_method1("warn", (note,)).map(drop))
}

/// An entity as a dict, or `None`.
pub fn entity(py: Python<'_>, record: Option<Record>) -> PyResult<Option<Bound<'_, PyDict>>> {
    record.map(|record| value::record_to_python(py, &record)).transpose()
}

/// The rows of a query, or for a write one row with its `count`.
pub fn sql_table(outcome: SqlOutcome, monitor: &Monitor) -> Result<Table> {
    match outcome {
        SqlOutcome::Rows(batches) => Table::collect(batches, monitor),
        SqlOutcome::Written { rows, .. } => {
            let count: ArrayRef = Arc::new(Int64Array::from(vec![rows.cast_signed()]));
            Ok(RecordBatch::try_from_iter([("count", count)])?.into())
        }
    }
}

/// A single value, a table, or `None` where there is no such metric.
pub fn metric(py: Python<'_>, metric: Option<MetricValue>) -> PyResult<Object<'_>> {
    match metric {
        Some(MetricValue::Single(single)) => value::to_python(py, &single),
        Some(MetricValue::Table(batch)) => Table::from(batch).into_pyobject(py),
        None => Ok(py.None().into_bound(py)),
    }
}

/// What `WriteResult` is made from.
pub fn written(py: Python<'_>, written: Written) -> PyResult<Bound<'_, PyDict>> {
    warn(py, &written.warnings)?;
    let fields = PyDict::new(py);
    fields.set_item("rows", written.rows)?;
    fields.set_item("rejected", written.rejected)?;
    fields.set_item("commit", plain::to_python(py, &written.commit)?)?;
    fields.set_item("preview", written.preview.map(Diff))?;
    Ok(fields)
}

/// The fields of Python's `HistoryEntry`, in its order.
pub fn history_entry(py: Python<'_>, entry: HistoryEntry) -> PyResult<Bound<'_, PyTuple>> {
    let commit = plain::to_python(py, &entry.commit)?;
    (commit, entry.change, entity(py, entry.values)?, entry.changed, entry.current).into_pyobject(py)
}
