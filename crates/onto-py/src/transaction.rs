//! A transaction that Python holds open between calls.

use std::cell::RefCell;
use std::sync::Arc;

use onto_model::{Error, Monitor, Record, Result, Schema};
use onto_service::CommitRequest;
use parking_lot::{Mutex, ReentrantMutex};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrow::Table;
use crate::diff::Diff;
use crate::error::OrRaise;
use crate::response::{self, Object};
use crate::work::{Signals, released};
use crate::{plain, request, value};

type Open = Box<dyn onto_service::Transaction>;

/// What `ontoworld.Transaction` wraps.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Transaction {
    /// `None` once ended. Locked only with the GIL released. Threads take turns, but a generator that feeds `load`
    /// and calls back in must get an error and not wait for itself.
    open: ReentrantMutex<RefCell<Option<Open>>>,
    /// A copy that can be read while holding the GIL.
    schema: Mutex<Arc<Schema>>,
    signals: Arc<Signals>,
    monitor: Monitor,
}

impl Transaction {
    /// Starts a transaction on the head of a branch.
    pub fn begin(py: Python<'_>, world: &dyn onto_service::World, branch: &str) -> PyResult<Self> {
        let signals = Arc::new(Signals::default());
        let monitor = Monitor::new(signals.clone());
        let open = released(py, || world.begin(branch, &monitor))?;
        let schema = Mutex::new(open.schema());
        Ok(Self { open: ReentrantMutex::new(RefCell::new(Some(open))), schema, signals, monitor })
    }

    fn locked<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Option<Open>) -> Result<T> + Send) -> PyResult<T> {
        self.signals.during(py, || {
            let lock = self.open.lock();
            let busy = |_| Error::invalid("the transaction cannot be used by the source that it is loading");
            work(&mut *lock.try_borrow_mut().map_err(busy)?)
        })
    }

    fn step<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Open) -> Result<T> + Send) -> PyResult<T> {
        self.locked(py, |open| work(open.as_mut().ok_or_else(ended)?))
    }

    fn end<T: Send>(&self, py: Python<'_>, work: impl FnOnce(Open) -> Result<T> + Send) -> PyResult<T> {
        self.locked(py, |open| work(open.take().ok_or_else(ended)?))
    }

    fn record(&self, type_name: &str, values: &Object<'_>) -> PyResult<Record> {
        let schema = self.schema.lock().clone();
        value::record_from_python(values, schema.entity(type_name).or_raise()?)
    }
}

fn ended() -> Error {
    Error::invalid("the transaction has ended").with_hint("start another with branch.transaction()")
}

#[pymethods]
impl Transaction {
    #[getter]
    fn is_open(&self, py: Python<'_>) -> PyResult<bool> {
        self.locked(py, |open| Ok(open.is_some()))
    }

    fn get<'py>(&self, type_name: &str, key: &Object<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let (py, key) = (key.py(), value::key_from_python(key)?);
        response::entity(py, self.step(py, |open| open.get(type_name, &key))?)
    }

    fn upsert(&self, py: Python<'_>, type_name: &str, values: &Object<'_>) -> PyResult<()> {
        let record = self.record(type_name, values)?;
        self.step(py, |open| open.upsert(type_name, record))
    }

    fn insert<'py>(&self, py: Python<'py>, type_name: &str, values: &Object<'_>) -> PyResult<Object<'py>> {
        let record = self.record(type_name, values)?;
        value::key_to_python(py, &self.step(py, |open| onto_service::insert_keyed(open.as_mut(), type_name, record))?)
    }

    fn update(&self, py: Python<'_>, type_name: &str, key: &Object<'_>, values: &Object<'_>) -> PyResult<()> {
        let (key, record) = (value::key_from_python(key)?, self.record(type_name, values)?);
        self.step(py, |open| open.update(type_name, &key, record))
    }

    fn delete(&self, py: Python<'_>, type_name: &str, key: &Object<'_>) -> PyResult<()> {
        let key = value::key_from_python(key)?;
        self.step(py, |open| open.delete(type_name, &key))
    }

    fn load<'py>(
        &self,
        type_name: String,
        source: &Object<'py>,
        mode: &str,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, schema) = (source.py(), self.schema.lock().clone());
        let load = request::Load::new(&schema, type_name, source, mode, options)?;
        response::written(py, self.step(py, |open| load.within(open.as_mut(), &self.monitor))?)
    }

    fn sql(&self, py: Python<'_>, sql: String, parameters: &Object<'_>) -> PyResult<Table> {
        let query = request::query(sql, parameters)?;
        self.step(py, |open| response::sql_table(open.sql(&query)?, &self.monitor))
    }

    fn apply_schema(&self, py: Python<'_>, schema: &Object<'_>, allow_drop: bool) -> PyResult<()> {
        let definition = request::schema(schema)?;
        self.step(py, |open| {
            open.apply_schema(&definition, allow_drop)?;
            *self.schema.lock() = open.schema();
            Ok(())
        })
    }

    fn commit<'py>(&self, py: Python<'py>, message: Option<String>, author: Option<String>) -> PyResult<Object<'py>> {
        plain::to_python(py, &self.end(py, |open| open.commit(&CommitRequest { message, author }))?)
    }

    fn preview(&self, py: Python<'_>) -> PyResult<Diff> {
        self.end(py, |open| open.preview().map(Diff))
    }

    fn rollback(&self, py: Python<'_>) -> PyResult<()> {
        self.locked(py, |open| {
            *open = None;
            Ok(())
        })
    }
}
