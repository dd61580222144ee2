//! Tables crossing between Rust and Python, without a copy.

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use onto_model::{BatchStream, EntityType, Monitor, PropertyType, Result, SourceBatch};
use onto_service::Batches;
use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use pyo3_arrow::{PyArray, PyRecordBatchReader, PyTable};

use crate::error::OrRaise;
use crate::value;

/// The rows of anything that `ontoworld._tables.to_stream` takes, on their way into `entity`.
///
/// Read it with the GIL released: the source may be Python code that another thread runs.
pub fn import_reader(table: &Bound<'_, PyAny>, entity: &EntityType) -> PyResult<Box<dyn RecordBatchReader + Send>> {
    let (tables, entity) = (table.py().import("ontoworld._tables")?, entity.clone());
    let typed = PyCFunction::new_closure(table.py(), None, None, move |arguments, _| {
        let (name, cells): (String, Vec<Bound<'_, PyAny>>) = arguments.extract()?;
        Ok::<_, PyErr>(typed_column(&entity, &name, &cells)?.to_pyarrow(arguments.py())?.unbind())
    })?;
    match tables.call_method1("to_stream", (table, typed))?.extract::<PyRecordBatchReader>() {
        Ok(reader) => reader.into_reader(),
        // A single column is a stream too.
        Err(cause) => {
            let refusal = PyErr::from_value(tables.call_method1("not_a_table", (table,))?);
            refusal.set_cause(table.py(), Some(cause));
            Err(refusal)
        }
    }
}

/// A column that names no property becomes JSON text, which the load then refuses or skips.
fn typed_column(entity: &EntityType, name: &str, cells: &[Bound<'_, PyAny>]) -> PyResult<PyArray> {
    let kind = entity.property(name).map_or(&PropertyType::Json, |property| &property.kind);
    let values = cells.iter().zip(1..).map(|(cell, row): (_, u64)| {
        value::fitted(cell, kind).map_err(|cause| cause.at(format_args!("the table, row {row}, column {name}")))
    });
    let values = values.collect::<Result<Vec<_>>>().or_raise()?;
    Ok(PyArray::from_array_ref(onto_model::value::to_array(&values, kind).or_raise()?))
}

/// Like [`import_reader`], with always at least one batch: a table with no rows still has columns to check.
pub fn import_stream(table: &Bound<'_, PyAny>, entity: &EntityType) -> PyResult<BatchStream> {
    let mut reader = import_reader(table, entity)?;
    let mut if_none = Some(RecordBatch::new_empty(reader.schema()));
    Ok(Box::new(std::iter::from_fn(move || {
        let empty = if_none.take();
        let batch = reader.next().or(empty.map(Ok))?;
        Some(batch.map(SourceBatch::from).map_err(Into::into))
    })))
}

/// A `pyarrow.Table`.
pub fn to_table(py: Python<'_>, schema: SchemaRef, batches: Vec<RecordBatch>) -> PyResult<Bound<'_, PyAny>> {
    PyTable::try_new(batches, schema)?.into_pyarrow(py)
}

/// A whole result in memory, which Python receives as a `pyarrow.Table`.
pub struct Table(SchemaRef, Vec<RecordBatch>);

impl Table {
    /// Reads the first `count` rows of a stream, and no further.
    pub fn head(mut batches: Batches, mut count: usize, monitor: &Monitor) -> Result<Self> {
        let mut kept = Vec::new();
        while count > 0
            && let Some(batch) = batches.next()
        {
            let batch = monitor.check().and(batch)?;
            let taken = count.min(batch.num_rows());
            kept.push(batch.slice(0, taken));
            count -= taken;
        }
        Ok(Self(batches.schema(), kept))
    }

    /// Reads a stream to its end.
    pub fn collect(batches: Batches, monitor: &Monitor) -> Result<Self> {
        let schema = batches.schema();
        Ok(Self(schema, batches.map(|batch| monitor.check().and(batch)).collect::<Result<_>>()?))
    }
}

impl From<RecordBatch> for Table {
    fn from(batch: RecordBatch) -> Self {
        Self(batch.schema(), vec![batch])
    }
}

impl<'py> IntoPyObject<'py> for Table {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        to_table(py, self.0, self.1)
    }
}
