//! Errors crossing between Rust and Python.

use onto_model::{Error, ErrorKind, Result};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

const ERRORS: &str = "ontoworld.errors";

/// Turns a failure into its Python exception.
pub trait OrRaise<T> {
    /// The value, or the exception for the error.
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(to_python)
    }
}

/// The exception whose `code` is the error's kind.
pub fn to_python(error: Error) -> PyErr {
    Python::attach(|py| {
        let exception = crate::plain::to_python(py, &error.kind)
            .and_then(|code| py.import(ERRORS)?.call_method1("from_code", (code, error.message, error.hint)));
        exception.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// The error that an `OntoError` stands for. Ctrl-C cancels, and any other exception is a transform's failure.
pub fn from_python(py: Python<'_>, exception: PyErr) -> Error {
    if exception.is_instance_of::<PyKeyboardInterrupt>(py) {
        return Error::cancelled("interrupted");
    }
    own_error(exception.value(py)).unwrap_or_else(|| Error::transform(exception.to_string()))
}

fn own_error(exception: &Bound<'_, PyAny>) -> Option<Error> {
    let root = exception.py().import(ERRORS).ok()?.getattr("OntoError").ok()?;
    exception.is_instance(&root).ok()?.then_some(())?;
    let code: String = exception.getattr("code").ok()?.extract().ok()?;
    let kind: ErrorKind = serde_json::from_value(code.into()).ok()?;
    let message = exception.getattr("message").ok()?.extract().ok()?;
    Some(Error { kind, message, hint: exception.getattr("hint").ok()?.extract().ok()? })
}

/// Calls into Python from the engine.
pub fn in_python<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> onto_model::Result<T> {
    Python::attach(|py| call(py).map_err(|exception| from_python(py, exception)))
}
