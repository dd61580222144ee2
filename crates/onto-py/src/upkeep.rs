//! A world's status, quota and storage.

use std::sync::Arc;
use std::time::Duration;

use onto_model::Result;
use onto_service::World;
use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::plain;
use crate::response::Object;
use crate::work::{fetch, interruptible, released};

/// The calls that look after a world.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Upkeep(pub Arc<dyn World>);

#[pymethods]
impl Upkeep {
    fn info<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.0.info())
    }

    fn set_description(&self, py: Python<'_>, description: &str) -> PyResult<()> {
        released(py, || self.0.set_description(description))
    }

    fn suspend(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || self.0.suspend())
    }

    fn resume(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || self.0.resume())
    }

    fn quota<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.0.quota())
    }

    fn set_quota<'py>(&self, py: Python<'py>, limits: Vec<(String, Option<u64>)>) -> PyResult<Object<'py>> {
        let limits = limits.into_iter().map(|(resource, limit)| Ok((resource.parse()?, limit)));
        let limits = limits.collect::<Result<Vec<_>>>().or_raise()?;
        fetch(py, || self.0.set_quota(&limits))
    }

    fn gc<'py>(&self, py: Python<'py>, keep: Option<Duration>, dry_run: bool) -> PyResult<Object<'py>> {
        fetch(py, || self.0.gc(keep, dry_run))
    }

    fn verify<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain::to_python(py, &interruptible(py, |monitor| self.0.verify(monitor))?)
    }

    fn compact(&self, py: Python<'_>, branch: &str) -> PyResult<()> {
        released(py, || self.0.compact(branch))
    }
}
