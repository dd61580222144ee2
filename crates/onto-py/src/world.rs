//! One world: reading and writing its data, and the way to its other calls.

use std::sync::Arc;

use onto_service::CommitRequest;
use pyo3::prelude::*;

use crate::arrow::Table;
use crate::request::{self, Landing};
use crate::response::{self, Dict, Object};
use crate::scenarios::Scenarios;
use crate::snapshot::Snapshot;
use crate::transaction::Transaction;
use crate::upkeep::Upkeep;
use crate::value;
use crate::versions::Versions;
use crate::work::{interruptible, released};

/// What `ontoworld.World` and its branches wrap.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct World {
    pub inner: Arc<dyn onto_service::World>,
}

#[pymethods]
impl World {
    #[getter]
    fn name(&self) -> &str {
        self.inner.name()
    }

    #[getter]
    fn versions(&self) -> Versions {
        Versions(self.inner.clone())
    }

    #[getter]
    fn whatif(&self) -> Scenarios {
        Scenarios(self.inner.clone())
    }

    #[getter]
    fn upkeep(&self) -> Upkeep {
        Upkeep(self.inner.clone())
    }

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
        let (py, mode) = (options.py(), request::write_mode(mode)?);
        let inferred = crate::infer::with_notes(&sources, options)?;
        let written = interruptible(py, |monitor| {
            onto_service::import_inferred(self.inner.as_ref(), branch, &inferred, mode, &landing.options(monitor))
        });
        response::written(py, written?)
    }
}
