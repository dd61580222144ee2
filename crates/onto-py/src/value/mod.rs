//! Cell values crossing between Rust and Python: exactly, or not at all.

mod export;
mod import;

pub use export::{key_to_python, record_to_python, to_python};
pub use import::{fitted, from_python, key_from_python, named_values, record_from_python};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

fn decimal_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    DECIMAL.import(py, "decimal", "Decimal")
}
