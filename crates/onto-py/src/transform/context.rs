//! The `ctx` that `compute` is given.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use onto_model::{Error, Record};
use onto_transform::{self as engine, Context};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::collection::{Collection, with_conditions};
use super::row::{Row, RowMaker};
use crate::arrow::{import_stream, to_table};
use crate::error::{self, OrRaise};
use crate::plain;
use crate::value::{key_from_python, record_from_python};
use crate::work::released;

/// How many sets of columns are kept, for code that reads inside its loop.
const RECENT_READS: usize = 8;

/// The `Input` or `Output` objects of a transform, with the names of the attributes that hold them.
struct Declared {
    what: &'static str,
    members: Vec<(String, Py<PyAny>)>,
}

impl Declared {
    fn name_of(&self, given: &Bound<'_, PyAny>) -> PyResult<&str> {
        let by_identity = self.members.iter().find(|(_, member)| member.is(given));
        let by_name = || {
            let text = given.cast::<PyString>().ok()?.to_str().ok()?;
            self.members.iter().find(|(name, _)| name == text)
        };
        by_identity.or_else(by_name).map(|(name, _)| name.as_str()).ok_or_else(|| self.refusal(given))
    }

    fn refusal(&self, given: &Bound<'_, PyAny>) -> PyErr {
        let what = self.what;
        let names: Vec<String> = self.members.iter().map(|(name, _)| format!("self.{name}")).collect();
        let hint = match names.is_empty() {
            true => format!("declare an {what} as an attribute of the class, and pass that"),
            false => format!("pass one of: {}", names.join(", ")),
        };
        error::to_python(
            Error::transform(format!("{given:?} is not a declared {what} of this transform")).with_hint(hint),
        )
    }
}

/// What a transform reads and writes through. Reads show the run's snapshot, never its own writes.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct TransformContext {
    context: Context,
    inputs: Declared,
    outputs: Declared,
    recent: Mutex<VecDeque<Arc<RowMaker>>>,
}

impl TransformContext {
    /// The context of one call of a `Runnable`.
    pub fn new(context: Context, runnable: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            context,
            inputs: Declared { what: "Input", members: runnable.getattr("inputs")?.extract()? },
            outputs: Declared { what: "Output", members: runnable.getattr("outputs")?.extract()? },
            recent: Mutex::default(),
        })
    }

    fn wrap(&self, py: Python<'_>, rows: engine::Collection) -> Collection {
        // Python code may run while objects are made or freed, so the lock is not held meanwhile.
        let mut recent = std::mem::take(&mut *self.recent.lock());
        let collection = Collection::new(py, rows, &recent);
        recent.retain(|maker| !Arc::ptr_eq(maker, collection.maker()));
        recent.push_front(collection.maker().clone());
        recent.truncate(RECENT_READS);
        std::mem::swap(&mut *self.recent.lock(), &mut recent);
        collection
    }

    /// A type is given by its name, or by an input that reads it.
    fn type_name<'a>(&'a self, given: &'a Bound<'_, PyAny>) -> PyResult<&'a str> {
        given.cast::<PyString>().map_or_else(|_| self.inputs.name_of(given), |name| name.to_str())
    }

    fn record(&self, output: &str, values: &Bound<'_, PyAny>) -> PyResult<Record> {
        let entity = self.context.output_type(output).or_raise()?;
        match values.cast_exact::<Row>() {
            Ok(row) => record_from_python(row.get().to_dict(values.py())?.as_any(), entity),
            Err(_) => record_from_python(values, entity),
        }
    }
}

#[pymethods]
impl TransformContext {
    /// The rows of an input; under `per=`, those that belong to this call's entities.
    fn read(&self, py: Python<'_>, input: &Bound<'_, PyAny>) -> PyResult<Collection> {
        let input = self.inputs.name_of(input)?;
        Ok(self.wrap(py, released(py, || self.context.read(input))?))
    }

    /// Rows added or modified since the last run, as they are; with `removed`, those deleted or modified, as they were.
    #[pyo3(signature = (input, removed=false))]
    fn read_changes(&self, py: Python<'_>, input: &Bound<'_, PyAny>, removed: bool) -> PyResult<Collection> {
        let input = self.inputs.name_of(input)?;
        Ok(self.wrap(py, released(py, || self.context.read_changes(input, removed))?))
    }

    /// One entity of an input's type, or `None`. A composite key is a tuple.
    fn read_entity<'py>(
        &self,
        r#type: &Bound<'py, PyAny>,
        key: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, Row>>> {
        let py = key.py();
        let rows = self.context.read_entity(self.type_name(r#type)?, &key_from_python(key)?).or_raise()?;
        self.wrap(py, rows).row(py, 0)
    }

    /// The entities of an input's type whose properties equal the given values.
    #[pyo3(signature = (r#type, /, **equal))]
    fn read_related(&self, r#type: &Bound<'_, PyAny>, equal: Option<&Bound<'_, PyDict>>) -> PyResult<Collection> {
        let name = self.type_name(r#type)?;
        let rows = with_conditions(equal, |conditions| self.context.read_related(name, conditions))?;
        Ok(self.wrap(r#type.py(), rows))
    }

    /// A query over the inputs, as a `pyarrow.Table`. Tables go by the name of the type or of the attribute.
    fn sql<'py>(&self, py: Python<'py>, query: &str) -> PyResult<Bound<'py, PyAny>> {
        let (schema, batches) = released(py, || self.context.sql(query))?;
        to_table(py, schema, batches)
    }

    /// Sets properties of an existing entity.
    fn update(&self, output: &Bound<'_, PyAny>, key: &Bound<'_, PyAny>, values: &Bound<'_, PyAny>) -> PyResult<()> {
        let output = self.outputs.name_of(output)?;
        self.context.update(output, &key_from_python(key)?, self.record(output, values)?).or_raise()
    }

    /// Creates an entity, or sets the given properties if its key exists.
    fn create(&self, output: &Bound<'_, PyAny>, values: &Bound<'_, PyAny>) -> PyResult<()> {
        let output = self.outputs.name_of(output)?;
        self.context.create(output, self.record(output, values)?).or_raise()
    }

    /// Creates a link from `source_id` to `target_id`.
    fn create_relationship(&self, output: &Bound<'_, PyAny>, values: &Bound<'_, PyAny>) -> PyResult<()> {
        let output = self.outputs.name_of(output)?;
        self.context.create_relationship(output, self.record(output, values)?).or_raise()
    }

    /// Deletes an entity or link.
    fn delete(&self, output: &Bound<'_, PyAny>, key: &Bound<'_, PyAny>) -> PyResult<()> {
        self.context.delete(self.outputs.name_of(output)?, &key_from_python(key)?).or_raise()
    }

    /// Writes a table, from Arrow, pandas or Polars, that has the key and any of the output's properties.
    fn write(&self, py: Python<'_>, output: &Bound<'_, PyAny>, table: &Bound<'_, PyAny>) -> PyResult<()> {
        let output = self.outputs.name_of(output)?;
        let mut batches = import_stream(table, self.context.output_type(output).or_raise()?)?;
        released(py, || batches.try_for_each(|source| self.context.write(output, &source?.batch)))
    }

    /// How many writes this call has made so far: `created`, `updated`, `deleted` and `relationships`.
    fn get_change_summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain::to_python(py, &self.context.change_summary())
    }

    /// Identifies the run; the same in all of its shards.
    #[getter]
    fn run_id(&self) -> &str {
        self.context.run_id()
    }

    /// The run's own temporary branch.
    #[getter]
    fn branch(&self) -> &str {
        self.context.branch()
    }

    /// When the run began. A transform that reads it always runs in full.
    #[getter]
    fn now(&self) -> DateTime<Utc> {
        self.context.now()
    }
}
