//! The difference between two states.

use std::sync::Arc;

use onto_service::Difference;
use pyo3::prelude::*;

use crate::arrow::Table;
use crate::plain;
use crate::response::Object;
use crate::work::interruptible;

/// What `ontoworld.Diff` wraps.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Diff(pub Arc<dyn Difference>);

#[pymethods]
impl Diff {
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain::to_python(py, self.0.summary())
    }

    fn cells(&self, py: Python<'_>) -> PyResult<Table> {
        interruptible(py, |monitor| Table::collect(self.0.cells()?, monitor))
    }

    fn first_cells(&self, py: Python<'_>, count: usize) -> PyResult<Table> {
        interruptible(py, |monitor| Table::head(self.0.cells()?, count, monitor))
    }
}
