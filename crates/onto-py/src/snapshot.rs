//! A world at one commit.

use std::path::PathBuf;
use std::sync::Arc;

use onto_service::MetricValue;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrow::Table;
use crate::response::{self, Object};
use crate::work::{interruptible, released};
use crate::{plain, request, value};

/// What `ontoworld.Snapshot` wraps.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Snapshot(pub Arc<dyn onto_service::Snapshot>);

#[pymethods]
impl Snapshot {
    fn commit<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain::to_python(py, &self.0.commit())
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain::to_python(py, &self.0.schema().definition())
    }

    fn count(&self, py: Python<'_>, type_name: &str) -> PyResult<u64> {
        released(py, || self.0.count(type_name))
    }

    fn get<'py>(&self, type_name: &str, key: &Object<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let (py, key) = (key.py(), value::key_from_python(key)?);
        response::entity(py, released(py, || self.0.get(type_name, &key))?)
    }

    fn scan(&self, py: Python<'_>, type_name: &str) -> PyResult<Table> {
        interruptible(py, |monitor| Table::collect(self.0.scan(type_name, monitor)?, monitor))
    }

    fn sql(&self, py: Python<'_>, sql: String, parameters: &Object<'_>) -> PyResult<Table> {
        let query = request::query(sql, parameters)?;
        interruptible(py, |monitor| Table::collect(self.0.sql(&query, monitor)?, monitor))
    }

    fn metric<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        response::metric(py, Some(interruptible(py, |monitor| MetricValue::of(self.0.metric(name, monitor)?))?))
    }

    fn export(&self, py: Python<'_>, type_name: &str, path: PathBuf, options: &Bound<'_, PyDict>) -> PyResult<u64> {
        let options = request::options(options)?;
        let exported =
            interruptible(py, |monitor| onto_service::export(self.0.as_ref(), type_name, &path, &options, monitor))?;
        response::warn(py, &exported.caveat)?;
        Ok(exported.rows)
    }
}
