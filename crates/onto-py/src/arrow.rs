//! Tables crossing between Rust and Python, without a copy.

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use onto_model::{BatchStream, Monitor, Result, SourceBatch};
use onto_service::Batches;
use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatchReader, PyTable};

/// The rows of anything that `ontoworld._convert.to_stream` takes.
///
/// Read it with the GIL released: the source may be Python code that another thread runs.
pub fn import_reader(table: &Bound<'_, PyAny>) -> PyResult<Box<dyn RecordBatchReader + Send>> {
    let stream = table.py().import("ontoworld._convert")?.call_method1("to_stream", (table,))?;
    stream.extract::<PyRecordBatchReader>()?.into_reader()
}

/// Like [`import_reader`], with always at least one batch: a table with no rows still has columns to check.
pub fn import_stream(table: &Bound<'_, PyAny>) -> PyResult<BatchStream> {
    let mut reader = import_reader(table)?;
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
