//! Values as Python objects.

use chrono::{DateTime, NaiveDate};
use onto_model::{Error, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use super::decimal_class;
use crate::error;

/// The Python object for a value. `json` is parsed, and a map is a dict.
pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    static PARSE_JSON: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let too_far = || error::to_python(Error::validation(format!("{value} is outside the years that Python has")));
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Int(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Decimal { .. } => decimal_class(py)?.call1((value.to_string(),)),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Date(days) => NaiveDate::from_epoch_days(*days).ok_or_else(too_far)?.into_bound_py_any(py),
        Value::Timestamp(micros) => DateTime::from_timestamp_micros(*micros).ok_or_else(too_far)?.into_bound_py_any(py),
        Value::Bytes(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Value::Json(text) => PARSE_JSON.import(py, "json", "loads")?.call1((text,)),
        Value::List(items) => Ok(PyList::new(py, each(py, items)?)?.into_any()),
        Value::Map(entries) => Ok(record_to_python(py, entries)?.into_any()),
    }
}

/// A dict of the named values.
pub fn record_to_python<'py>(py: Python<'py>, record: &[(String, Value)]) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (name, value) in record {
        dict.set_item(name, to_python(py, value)?)?;
    }
    Ok(dict)
}

/// The value alone, a tuple for a composite key, or `None` for no key.
pub fn key_to_python<'py>(py: Python<'py>, key: &[Value]) -> PyResult<Bound<'py, PyAny>> {
    match key {
        [] => Ok(py.None().into_bound(py)),
        [only] => to_python(py, only),
        parts => Ok(PyTuple::new(py, each(py, parts)?)?.into_any()),
    }
}

fn each<'py>(py: Python<'py>, values: &[Value]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    values.iter().map(|value| to_python(py, value)).collect()
}
