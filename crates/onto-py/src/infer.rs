//! Proposing a schema for files, folders or databases.

use onto_service::Inferred;
use pyo3::prelude::*;

use crate::response::{self, Dict, Object};
use crate::work::released;
use crate::{plain, request};

/// Infers, and warns of each thing to check.
pub fn with_notes(sources: &[String], options: &Dict<'_>) -> PyResult<Inferred> {
    let (py, read) = (options.py(), request::options(options)?);
    let inferred = released(py, || onto_service::infer(sources, &read))?;
    response::warn(py, &inferred.notes)?;
    Ok(inferred)
}

/// The proposed schema alone.
#[pyfunction]
pub fn infer_schema<'py>(sources: Vec<String>, options: &Dict<'py>) -> PyResult<Object<'py>> {
    plain::to_python(options.py(), &with_notes(&sources, options)?.definition)
}
