//! One entity as `compute` sees it: a position in shared columns, so that a row costs no more than the cells read.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use pyo3::exceptions::{PyAttributeError, PyKeyError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyString, PyTuple};

use super::columns::Columns;

/// An entity's properties, as attributes and as items. It is read-only.
#[pyclass(frozen, mapping, module = "ontoworld._native")]
pub struct Row {
    columns: Arc<Columns>,
    position: AtomicUsize,
}

/// Makes the rows of one set of columns.
pub struct RowMaker {
    pub columns: Arc<Columns>,
    /// A loop lets go of each row as it takes the next, so a few objects can take turns and nothing is allocated.
    spares: [OnceLock<Py<Row>>; 4],
}

impl RowMaker {
    pub fn new(columns: Columns) -> Self {
        Self { columns: Arc::new(columns), spares: Default::default() }
    }

    /// The row at a position in the columns.
    #[inline]
    pub fn row<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, Row>> {
        for spare in self.spares.iter().map_while(OnceLock::get) {
            // With the GIL held, a count of one means that no Python code can see the row move.
            #[expect(deprecated, reason = "the suggested replacement is unsafe")]
            if spare.get_refcnt(py) == 1 {
                spare.get().position.store(position, Ordering::Relaxed);
                return Ok(spare.bind(py).clone());
            }
        }
        let row = Bound::new(py, Row { columns: self.columns.clone(), position: position.into() })?;
        if let Some(free) = self.spares.iter().find(|spare| spare.get().is_none()) {
            free.get_or_init(|| row.clone().unbind());
        }
        Ok(row)
    }
}

impl Row {
    #[inline]
    fn cell<'py>(&self, py: Python<'py>, column: usize) -> PyResult<Bound<'py, PyAny>> {
        self.columns.get(py, column, self.position.load(Ordering::Relaxed))
    }
}

#[pymethods]
impl Row {
    // Properties come before methods: a type may well have one called `items` or `values`.
    fn __getattribute__<'py>(this: &Bound<'py, Self>, name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, row) = (this.py(), this.get());
        if let Some(column) = row.columns.find(name) {
            return row.cell(py, column);
        }
        py.get_type::<PyAny>().call_method1(intern!(py, "__getattribute__"), (this, name))
    }

    fn __getattr__(&self, name: &Bound<'_, PyAny>) -> PyResult<()> {
        Err(self.columns.refusal(name, PyAttributeError::new_err))
    }

    fn __getitem__<'py>(&self, name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let column = self.columns.find(name).ok_or_else(|| self.columns.refusal(name, PyKeyError::new_err))?;
        self.cell(name.py(), column)
    }

    /// The value of a property, or `default` if the type has none of that name.
    #[pyo3(signature = (name, default=None, /))]
    fn get<'py>(
        &self,
        name: &Bound<'py, PyAny>,
        default: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self.__getitem__(name) {
            Err(missing) if missing.is_instance_of::<PyKeyError>(name.py()) => Ok(default),
            found => found.map(Some),
        }
    }

    /// The names of the readable properties.
    fn keys<'py>(&self, py: Python<'py>) -> Vec<Bound<'py, PyString>> {
        self.columns.names.iter().map(|name| name.bind(py).clone()).collect()
    }

    /// The values, in the order of `keys`.
    fn values<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        (0..self.__len__()).map(|column| self.cell(py, column)).collect()
    }

    /// Each name with its value.
    fn items<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        Ok(self.to_dict(py)?.items())
    }

    /// A copy as a plain dict.
    pub fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (column, name) in self.columns.names.iter().enumerate() {
            dict.set_item(name, self.cell(py, column)?)?;
        }
        Ok(dict)
    }

    fn __len__(&self) -> usize {
        self.columns.names.len()
    }

    fn __contains__(&self, name: &Bound<'_, PyAny>) -> bool {
        self.columns.find(name).is_some()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.keys(py))?.try_iter()
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        let py = other.py();
        match other.cast::<Self>().map(Bound::get) {
            Ok(row) => Ok(row.columns.entity.id == self.columns.entity.id && self.to_dict(py)?.eq(row.to_dict(py)?)?),
            Err(_) => self.to_dict(py)?.eq(other),
        }
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        let key = self.columns.entity.key_properties().map(|part| self.__getitem__(&PyString::new(py, &part.name)));
        PyTuple::new(py, key.collect::<PyResult<Vec<_>>>()?)?.hash()
    }

    // A copy or a pickle cannot bring the columns along.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<PyDict>(), (self.to_dict(py)?,)).into_pyobject(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("{}({})", self.columns.entity.name, self.to_dict(py)?.repr()?))
    }
}
