//! One world: each method converts its arguments and calls the service.

use std::sync::Arc;
use std::time::Duration;

use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::{Error, Result};
use onto_service::{CommitRequest, LogRequest, RunOptions, Service};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use serde::Serialize;

use crate::arrow::Table;
use crate::diff::Diff;
use crate::error::OrRaise;
use crate::request::{self, Landing};
use crate::response::{self, Object};
use crate::snapshot::Snapshot;
use crate::transaction::Transaction;
use crate::work::{interruptible, released};
use crate::{merge, plain, transform, value};

type Dict<'py> = Bound<'py, PyDict>;

/// What `ontoworld.World` and its branches wrap.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct World {
    pub inner: Arc<dyn onto_service::World>,
    pub service: Arc<dyn Service>,
}

/// Makes a call whose result is a plain record.
fn fetch<T: Serialize + Send>(py: Python<'_>, call: impl FnOnce() -> Result<T> + Send) -> PyResult<Object<'_>> {
    plain::to_python(py, &released(py, call)?)
}

/// Makes a call that merges.
fn merging<'py>(
    strategy: &str,
    keywords: &Dict<'py>,
    call: impl FnOnce(&MergeOptions) -> Result<MergeOutcome> + Send,
) -> PyResult<Object<'py>> {
    let (py, options) = (keywords.py(), merge::options(strategy, keywords)?);
    merge::outcome(py, interruptible(py, |monitor| call(&MergeOptions { monitor: monitor.clone(), ..options }))?)
}

#[pymethods]
impl World {
    #[getter]
    fn name(&self) -> &str {
        self.inner.name()
    }

    // Data

    fn snapshot(&self, py: Python<'_>, at: &str) -> PyResult<Snapshot> {
        released(py, || self.inner.snapshot(at).map(Snapshot))
    }

    fn get<'py>(&self, at: &str, type_name: &str, key: &Object<'py>) -> PyResult<Option<Dict<'py>>> {
        let (py, key) = (key.py(), value::key_from_python(key)?);
        response::entity(py, released(py, || self.inner.get(at, type_name, &key))?)
    }

    fn sql(&self, py: Python<'_>, at: &str, sql: String, parameters: &Object<'_>) -> PyResult<Table> {
        let (query, commit) = (request::query(sql, parameters)?, CommitRequest::default());
        interruptible(py, |monitor| response::sql_table(self.inner.sql(at, &query, &commit, monitor)?, monitor))
    }

    fn begin(&self, py: Python<'_>, branch: &str) -> PyResult<Transaction> {
        Transaction::begin(py, self.inner.as_ref(), branch)
    }

    fn apply_schema<'py>(
        &self,
        branch: &str,
        schema: &Object<'py>,
        allow_drop: bool,
        landing: Landing,
    ) -> PyResult<Dict<'py>> {
        let (py, definition) = (schema.py(), request::schema(schema)?);
        let written = interruptible(py, |monitor| {
            onto_service::apply_schema(self.inner.as_ref(), branch, &definition, allow_drop, &landing.options(monitor))
        });
        response::written(py, written?)
    }

    fn load<'py>(
        &self,
        branch: &str,
        type_name: String,
        source: &Object<'py>,
        mode: &str,
        options: &Dict<'_>,
        landing: Landing,
    ) -> PyResult<Dict<'py>> {
        let py = source.py();
        let schema = released(py, || Ok(self.inner.snapshot(branch)?.schema()))?;
        let load = request::Load::new(&schema, type_name, source, mode, options)?;
        let written = interruptible(py, |monitor| load.commit(self.inner.as_ref(), branch, &landing.options(monitor)));
        response::written(py, written?)
    }

    fn load_inferred<'py>(
        &self,
        branch: &str,
        sources: Vec<String>,
        mode: &str,
        options: &Dict<'py>,
        landing: Landing,
    ) -> PyResult<Dict<'py>> {
        let (py, mode, read) = (options.py(), request::write_mode(mode)?, request::options(options)?);
        let written = interruptible(py, |monitor| {
            let inferred = onto_service::infer(&sources, &read)?;
            onto_service::import_inferred(self.inner.as_ref(), branch, &inferred, mode, &landing.options(monitor))
        });
        response::written(py, written?)
    }

    // Versions

    fn resolve<'py>(&self, py: Python<'py>, at: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.resolve(at))
    }

    fn log<'py>(&self, py: Python<'py>, at: &str, limit: Option<usize>, all_parents: bool) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.log(at, LogRequest { limit, all_parents }))
    }

    fn ref_log<'py>(&self, py: Python<'py>, branch: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.ref_log(branch))
    }

    fn history<'py>(
        &self,
        at: &str,
        type_name: &str,
        key: &Object<'py>,
        limit: Option<usize>,
    ) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let (py, key) = (key.py(), value::key_from_python(key)?);
        let entries = released(py, || self.inner.history(at, type_name, &key, limit))?;
        entries.into_iter().map(|entry| response::history_entry(py, entry)).collect()
    }

    fn diff(&self, py: Python<'_>, old: &str, new: &str) -> PyResult<Diff> {
        released(py, || self.inner.diff(old, new).map(Diff))
    }

    fn branch<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.branch(name))
    }

    fn branches<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.branches())
    }

    fn create_branch(&self, py: Python<'_>, name: &str, source: &str, description: &str) -> PyResult<()> {
        released(py, || self.inner.create_branch(name, source, description).map(drop))
    }

    fn delete_branch(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        released(py, || self.inner.delete_branch(name))
    }

    fn releases<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.releases())
    }

    fn create_release<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        source: &str,
        description: &str,
    ) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.create_release(name, source, description))
    }

    fn delete_release(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        released(py, || self.inner.delete_release(name))
    }

    fn merge<'py>(&self, source: &str, into: &str, strategy: &str, options: &Dict<'py>) -> PyResult<Object<'py>> {
        merging(strategy, options, |options| self.inner.merge(source, into, options))
    }

    fn revert<'py>(&self, branch: &str, commit: &str, strategy: &str, options: &Dict<'py>) -> PyResult<Object<'py>> {
        merging(strategy, options, |options| self.inner.revert(branch, commit, options))
    }

    fn cherry_pick<'py>(
        &self,
        branch: &str,
        commit: &str,
        strategy: &str,
        options: &Dict<'py>,
    ) -> PyResult<Object<'py>> {
        merging(strategy, options, |options| self.inner.cherry_pick(branch, commit, options))
    }

    fn restore<'py>(
        &self,
        py: Python<'py>,
        branch: &str,
        to: &str,
        message: Option<String>,
        author: Option<String>,
    ) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.restore(branch, to, &CommitRequest { message, author }))
    }

    // Scenarios

    fn create_scenario<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        source: &str,
        description: &str,
    ) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.create_scenario(name, source, description))
    }

    fn scenario<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.scenario(name))
    }

    fn scenarios<'py>(&self, py: Python<'py>, include_closed: bool) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.scenarios(include_closed))
    }

    fn compare_scenario<'py>(&self, py: Python<'py>, name: String, against: &str) -> PyResult<(Diff, Dict<'py>)> {
        let comparison = interruptible(py, |monitor| {
            let mut comparisons = self.inner.compare_scenarios(&[name], against.parse()?, monitor)?;
            comparisons.pop().ok_or_else(|| Error::internal("a scenario gave no comparison"))
        })?;
        let metrics = PyDict::new(py);
        for (name, change) in comparison.metrics {
            metrics.set_item(name, (response::metric(py, change.before)?, response::metric(py, change.after)?))?;
        }
        Ok((Diff(comparison.diff), metrics))
    }

    fn side_by_side(&self, py: Python<'_>, names: Vec<String>, against: &str) -> PyResult<Table> {
        interruptible(py, |monitor| {
            onto_service::side_by_side(&self.inner.compare_scenarios(&names, against.parse()?, monitor)?)
                .map(Into::into)
        })
    }

    fn apply_scenario<'py>(
        &self,
        name: &str,
        transforms: Option<&Object<'_>>,
        strategy: &str,
        options: &Dict<'py>,
    ) -> PyResult<Object<'py>> {
        let (py, options) = (options.py(), merge::options(strategy, options)?);
        let branch = released(py, || self.inner.scenario(name))?.branch;
        let collect = |given| transform::collect(given, &*self.inner, &branch);
        let transforms = transforms.map(collect).transpose()?.unwrap_or_default();
        let applied = interruptible(py, |monitor| {
            let run = RunOptions { monitor: monitor.clone(), ..RunOptions::default() };
            self.inner.apply_scenario(name, &MergeOptions { monitor: monitor.clone(), ..options }, &transforms, &run)
        })?;
        let runs = applied.runs.iter().map(|run| transform::result_to_python(py, self.inner.as_ref(), run));
        let outcome = merge::outcome(py, applied.merge)?;
        outcome.set_item("runs", runs.collect::<PyResult<Vec<_>>>()?)?;
        Ok(outcome)
    }

    fn discard_scenario(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        released(py, || self.inner.discard_scenario(name))
    }

    // Operations

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.info())
    }

    fn set_description(&self, py: Python<'_>, description: &str) -> PyResult<()> {
        released(py, || self.inner.set_description(description))
    }

    fn suspend(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || self.inner.suspend())
    }

    fn resume(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || self.inner.resume())
    }

    fn quota<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.quota())
    }

    fn set_quota<'py>(&self, py: Python<'py>, limits: Vec<(String, Option<u64>)>) -> PyResult<Object<'py>> {
        let limits = limits.into_iter().map(|(resource, limit)| Ok((resource.parse()?, limit)));
        let limits = limits.collect::<Result<Vec<_>>>().or_raise()?;
        fetch(py, || self.inner.set_quota(&limits))
    }

    fn gc<'py>(&self, py: Python<'py>, keep: Option<Duration>, dry_run: bool) -> PyResult<Object<'py>> {
        fetch(py, || self.inner.gc(keep, dry_run))
    }

    fn verify<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain::to_python(py, &interruptible(py, |monitor| self.inner.verify(monitor))?)
    }

    fn compact(&self, py: Python<'_>, branch: &str) -> PyResult<()> {
        released(py, || self.inner.compact(branch))
    }
}
