//! What `ctx.read` gives: rows to loop over, look up or take as columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use onto_model::Value;
use onto_transform as engine;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyString};

use super::columns::Columns;
use super::row::{Row, RowMaker};
use crate::arrow::to_table;
use crate::error::OrRaise;
use crate::value;
use crate::work::released;

/// Rows of one type, in their stored order. It can be iterated many times.
#[pyclass(frozen, sequence, module = "ontoworld._native")]
pub struct Collection {
    rows: engine::Collection,
    maker: Arc<RowMaker>,
}

impl Collection {
    /// Wraps rows, sharing the columns of `known` if they are the same.
    pub fn new<'a>(
        py: Python<'_>,
        rows: engine::Collection,
        known: impl IntoIterator<Item = &'a Arc<RowMaker>>,
    ) -> Self {
        let shared = known.into_iter().find(|maker| Arc::ptr_eq(&maker.columns.source, rows.source())).cloned();
        let maker = shared.unwrap_or_else(|| Arc::new(RowMaker::new(Columns::of(py, &rows))));
        Self { rows, maker }
    }

    /// What makes its rows.
    pub fn maker(&self) -> &Arc<RowMaker> {
        &self.maker
    }

    /// The row at an index, if there is one.
    #[inline]
    pub fn row<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Bound<'py, Row>>> {
        self.rows.position(index).map(|position| self.maker.row(py, position)).transpose()
    }

    /// The row at an index that may count from the end.
    fn at<'py>(&self, py: Python<'py>, index: isize) -> PyResult<Bound<'py, Row>> {
        let from_start = usize::try_from(index).ok().or_else(|| self.rows.len().checked_add_signed(index));
        let row = from_start.map(|index| self.row(py, index)).transpose()?.flatten();
        row.ok_or_else(|| PyIndexError::new_err(format!("no row {index} among {}", self.rows.len())))
    }
}

/// Calls `look_up` with keyword arguments as conditions. The usual one condition needs no list.
pub fn with_conditions<T>(
    equal: Option<&Bound<'_, PyDict>>,
    look_up: impl FnOnce(&[(&str, Value)]) -> onto_model::Result<T>,
) -> PyResult<T> {
    let Some(equal) = equal else { return look_up(&[]).or_raise() };
    if equal.len() == 1
        && let Some((name, wanted)) = equal.iter().next()
    {
        return look_up(&[(name.cast::<PyString>()?.to_str()?, value::from_python(&wanted, None)?)]).or_raise();
    }
    let named = value::named_values(equal)?;
    look_up(&named.iter().map(|(name, wanted)| (name.as_str(), wanted.clone())).collect::<Vec<_>>()).or_raise()
}

#[pymethods]
impl Collection {
    /// The rows whose properties equal the given values. It is an index look-up, not a scan.
    #[pyo3(signature = (**equal))]
    fn filter(&self, py: Python<'_>, equal: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let rows = with_conditions(equal, |conditions| self.rows.filter(conditions))?;
        Ok(Self::new(py, rows, [&self.maker]))
    }

    /// The first row, or `None` if there is none.
    fn first<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, Row>>> {
        self.row(py, 0)
    }

    /// The rows as a `pyarrow.Table`.
    fn to_arrow<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let batch = released(py, || self.rows.to_arrow())?;
        to_table(py, batch.schema(), vec![batch])
    }

    /// One property as a NumPy array.
    fn to_numpy<'py>(&self, py: Python<'py>, property: &str) -> PyResult<Bound<'py, PyAny>> {
        let column = released(py, || self.rows.column(property))?;
        let batch = arrow::array::RecordBatch::try_from_iter([(property, column)]).map_err(Into::into).or_raise()?;
        let table = to_table(py, batch.schema(), vec![batch])?;
        py.import("ontoworld.transform._numpy")?.call_method1("to_numpy", (table,))
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.to_arrow(py)?.call_method1("__arrow_c_stream__", (requested_schema,))
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    fn __iter__(this: Py<Self>) -> RowIterator {
        RowIterator { collection: this, next: AtomicUsize::new(0) }
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = index.py();
        if let Ok(slice) = index.cast::<PySlice>() {
            let chosen = slice.indices(self.rows.len().cast_signed())?;
            let rows = (0..chosen.slicelength).map(|n| self.at(py, chosen.start + n.cast_signed() * chosen.step));
            return Ok(PyList::new(py, rows.collect::<PyResult<Vec<_>>>()?)?.into_any());
        }
        Ok(self.at(py, index.extract()?)?.into_any())
    }

    fn __repr__(&self) -> String {
        format!("<Collection of {} {}>", self.rows.len(), self.rows.entity().name)
    }
}

#[pyclass(frozen, module = "ontoworld._native")]
struct RowIterator {
    collection: Py<Collection>,
    next: AtomicUsize,
}

#[pymethods]
impl RowIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, Row>>> {
        // The GIL orders these two steps, at less cost than one atomic addition.
        let index = self.next.load(Ordering::Relaxed);
        self.next.store(index + 1, Ordering::Relaxed);
        self.collection.get().row(py, index)
    }
}
