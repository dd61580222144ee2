//! A world's history, branches and releases.

use std::sync::Arc;

use onto_model::Result;
use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_service::{CommitRequest, LogRequest, World};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::diff::Diff;
use crate::response::{self, Dict, Object};
use crate::work::{fetch, interruptible, released};
use crate::{merge, value};

/// The calls that read and move refs.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Versions(pub Arc<dyn World>);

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
impl Versions {
    fn resolve<'py>(&self, py: Python<'py>, at: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.0.resolve(at))
    }

    fn log<'py>(&self, py: Python<'py>, at: &str, limit: Option<usize>, all_parents: bool) -> PyResult<Object<'py>> {
        fetch(py, || self.0.log(at, LogRequest { limit, all_parents }))
    }

    fn ref_log<'py>(&self, py: Python<'py>, branch: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.0.ref_log(branch))
    }

    fn history<'py>(
        &self,
        at: &str,
        type_name: &str,
        key: &Object<'py>,
        limit: Option<usize>,
    ) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let (py, key) = (key.py(), value::key_from_python(key)?);
        let entries = released(py, || self.0.history(at, type_name, &key, limit))?;
        entries.into_iter().map(|entry| response::history_entry(py, entry)).collect()
    }

    fn diff(&self, py: Python<'_>, old: &str, new: &str) -> PyResult<Diff> {
        released(py, || self.0.diff(old, new).map(Diff))
    }

    fn branch<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.0.branch(name))
    }

    fn branches<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.0.branches())
    }

    fn create_branch(&self, py: Python<'_>, name: &str, source: &str, description: &str) -> PyResult<()> {
        released(py, || self.0.create_branch(name, source, description).map(drop))
    }

    fn delete_branch(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        released(py, || self.0.delete_branch(name))
    }

    fn releases<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.0.releases())
    }

    fn create_release<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        source: &str,
        description: &str,
    ) -> PyResult<Object<'py>> {
        fetch(py, || self.0.create_release(name, source, description))
    }

    fn delete_release(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        released(py, || self.0.delete_release(name))
    }

    fn merge<'py>(&self, source: &str, into: &str, strategy: &str, options: &Dict<'py>) -> PyResult<Object<'py>> {
        merging(strategy, options, |options| self.0.merge(source, into, options))
    }

    fn revert<'py>(&self, branch: &str, commit: &str, strategy: &str, options: &Dict<'py>) -> PyResult<Object<'py>> {
        merging(strategy, options, |options| self.0.revert(branch, commit, options))
    }

    fn cherry_pick<'py>(
        &self,
        branch: &str,
        commit: &str,
        strategy: &str,
        options: &Dict<'py>,
    ) -> PyResult<Object<'py>> {
        merging(strategy, options, |options| self.0.cherry_pick(branch, commit, options))
    }

    fn restore<'py>(
        &self,
        py: Python<'py>,
        branch: &str,
        to: &str,
        message: Option<String>,
        author: Option<String>,
    ) -> PyResult<Object<'py>> {
        fetch(py, || self.0.restore(branch, to, &CommitRequest { message, author }))
    }
}
