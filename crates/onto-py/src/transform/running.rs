//! Running transforms on a branch, and what comes back.

use std::sync::Arc;
use std::time::Duration;

use onto_model::{Error, Monitor, Result};
use onto_service::{RunOptions, TransformResult};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;
use serde_json::json;

use super::python_transform::{Caller, PythonTransform};
use super::scheduling::{self, Settings};
use super::stop::Stop;
use super::{collect, collect_for};
use crate::diff::Diff;
use crate::error::OrRaise;
use crate::plain;
use crate::work::{interruptible, released};
use crate::world::World;

/// Lets one thread stop the run that another is making.
#[pyclass(frozen, module = "ontoworld._native")]
#[derive(Default)]
pub struct Cancellation(Stop);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn cancel(&self) {
        self.0.raise();
    }
}

/// `ontoworld.transform.running.RunOptions`, which Python has checked.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    full: bool,
    workers: Option<usize>,
    shard_size: Option<usize>,
    cluster: Option<String>,
    on_conflict: Option<String>,
    dry_run: bool,
    verify: bool,
    max_change_ratio: Option<f64>,
    timeout: Option<f64>,
}

impl Options {
    fn parse(json: &str, monitor: Monitor) -> Result<RunOptions> {
        let invalid = |cause: &dyn std::fmt::Display| Error::invalid(format!("invalid option for a run: {cause}"));
        let given: Self = serde_json::from_str(json).map_err(|cause| invalid(&cause))?;
        Ok(RunOptions {
            full: given.full,
            workers: given.workers,
            shard_size: given.shard_size,
            cluster: given.cluster,
            on_conflict: given.on_conflict.map(|text| text.parse()).transpose()?,
            dry_run: given.dry_run,
            verify: given.verify,
            max_change_ratio: given.max_change_ratio,
            timeout: given.timeout.map(Duration::try_from_secs_f64).transpose().map_err(|cause| invalid(&cause))?,
            monitor,
            ..RunOptions::default()
        })
    }
}

/// The transform calls of one branch; `status` and `graph` take any ref. With a cancellation, that stops its runs instead of Ctrl-C.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Runner {
    world: Arc<dyn onto_service::World>,
    branch: String,
    cancellation: Option<Monitor>,
}

impl Runner {
    fn caller(&self) -> Caller {
        if self.cancellation.is_some() { Caller::Task } else { Caller::Blocking }
    }

    fn with_options<T: Send>(
        &self,
        py: Python<'_>,
        options: &str,
        work: impl FnOnce(&RunOptions) -> Result<T> + Send,
    ) -> PyResult<T> {
        interruptible(py, |signals| {
            work(&Options::parse(options, self.cancellation.as_ref().unwrap_or(signals).clone())?)
        })
    }
}

#[pymethods]
impl Runner {
    #[new]
    #[pyo3(signature = (world, branch, cancellation=None))]
    fn new(world: &World, branch: String, cancellation: Option<&Cancellation>) -> Self {
        Self { world: world.inner.clone(), branch, cancellation: cancellation.map(|flag| flag.0.monitor()) }
    }

    fn run<'py>(&self, transform: &Bound<'py, PyAny>, options: &str) -> PyResult<Bound<'py, PyAny>> {
        let py = transform.py();
        let transform = PythonTransform::new(transform, self.caller())?;
        let result = self.with_options(py, options, |options| self.world.run(&self.branch, &transform, options))?;
        result_to_python(py, &*self.world, &result)
    }

    fn run_all<'py>(
        &self,
        transforms: &Bound<'py, PyAny>,
        only: Vec<String>,
        options: &str,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let py = transforms.py();
        let all = collect_for(transforms, &*self.world, &self.branch, self.caller())?;
        let results =
            self.with_options(py, options, |options| self.world.run_all(&self.branch, &all, &only, options))?;
        results.iter().map(|result| result_to_python(py, &*self.world, result)).collect()
    }

    fn status<'py>(&self, transforms: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, all) = (transforms.py(), collect(transforms, &*self.world, &self.branch)?);
        plain::to_python(py, &released(py, || self.world.status(&self.branch, &all))?)
    }

    fn graph(&self, transforms: &Bound<'_, PyAny>) -> PyResult<Graph> {
        let all = collect(transforms, &*self.world, &self.branch)?;
        released(transforms.py(), || self.world.graph(&self.branch, &all)).map(Graph)
    }

    fn schedule(&self, transforms: &Bound<'_, PyAny>, settings: Settings, report: &Bound<'_, PyAny>) -> PyResult<()> {
        let all = collect(transforms, &*self.world, &self.branch)?;
        scheduling::schedule(&*self.world, &self.branch, &all, settings, report)
    }

    fn runs<'py>(&self, py: Python<'py>, transform: Option<&str>, limit: usize) -> PyResult<Bound<'py, PyAny>> {
        plain::to_python(py, &released(py, || self.world.runs(transform, limit))?)
    }

    fn run_record<'py>(&self, py: Python<'py>, id: &str) -> PyResult<Bound<'py, PyAny>> {
        plain::to_python(py, &released(py, || self.world.run_record(id))?)
    }
}

/// Wrapped by `ontoworld.transform.graph.Graph`.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Graph(onto_service::Graph);

#[pymethods]
impl Graph {
    fn order(&self) -> Vec<&str> {
        self.0.order()
    }

    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain::to_python(py, &self.0.edges())
    }

    fn feeds<'py>(&self, py: Python<'py>, target: &str) -> PyResult<Bound<'py, PyAny>> {
        plain::to_python(py, &self.0.feeds(target).or_raise()?)
    }

    fn reaches<'py>(&self, py: Python<'py>, source: &str) -> PyResult<Bound<'py, PyAny>> {
        plain::to_python(py, &self.0.reaches(source).or_raise()?)
    }

    fn to_text(&self) -> String {
        self.0.to_text()
    }

    fn to_mermaid(&self) -> String {
        self.0.to_mermaid()
    }

    fn to_dot(&self) -> String {
        self.0.to_dot()
    }
}

/// An `ontoworld.TransformResult`.
pub fn result_to_python<'py>(
    py: Python<'py>,
    world: &dyn onto_service::World,
    result: &TransformResult,
) -> PyResult<Bound<'py, PyAny>> {
    let fields = json!({
        "name": result.transform,
        "version": result.version,
        "run_id": result.run_id,
        "status": result.status,
        "branch": result.branch,
        "commit": result.commit,
        "changes": result.changes,
        "error": result.error,
        "mode": result.mode,
        "reason": result.reason,
        "processed_count": result.processed_count,
        "duration_seconds": result.duration.as_secs_f64(),
        "output": result.output,
    });
    let fields = plain::to_python(py, &fields)?.cast_into::<PyDict>()?;
    fields.set_item("diff", released(py, || world.run_diff(result))?.map(Diff))?;
    py.import("ontoworld.transform.results")?.getattr("TransformResult")?.call_method1("_from", (fields,))
}
