//! The options and the outcome of a merge, revert or cherry-pick.

use std::path::PathBuf;

use onto_model::Error;
use onto_model::merge::{Choice, Conflict, MergeOptions, MergeOutcome, Resolution};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::error::{self, OrRaise};
use crate::{plain, value};

const KEYWORDS: [&str; 6] = ["resolutions", "dry_run", "message", "author", "expected_source", "expected_target"];

/// Reads a strategy and the keywords of Python's `MergeOptions`.
pub fn options(strategy: &str, keywords: &Bound<'_, PyDict>) -> PyResult<MergeOptions> {
    let mut options = MergeOptions { strategy: strategy.parse().or_raise()?, ..MergeOptions::default() };
    for (name, given) in keywords.iter().filter(|(_, given)| !given.is_none()) {
        let commit_id = || given.extract::<&str>()?.parse().map(Some).or_raise();
        match name.extract::<&str>()? {
            "resolutions" => options.resolutions = resolutions(&given)?,
            "dry_run" => options.dry_run = given.extract()?,
            "message" => options.message = given.extract()?,
            "author" => options.author = given.extract()?,
            "expected_source" => options.expected_source = commit_id()?,
            "expected_target" => options.expected_target = commit_id()?,
            other => return Err(invalid_choice("option", other, &KEYWORDS)),
        }
    }
    Ok(options)
}

fn invalid_choice(what: &str, given: &str, choices: &[&str]) -> PyErr {
    error::to_python(Error::unknown(what, given, choices).with_kind(onto_model::ErrorKind::Invalid))
}

fn resolutions(given: &Bound<'_, PyAny>) -> PyResult<Vec<Resolution>> {
    match given.extract::<PathBuf>() {
        Ok(path) => onto_service::read_resolutions(&path).or_raise(),
        Err(_) => given.try_iter()?.map(|each| resolution(&each?)).collect(),
    }
}

fn resolution(given: &Bound<'_, PyAny>) -> PyResult<Resolution> {
    if !given.hasattr("choice")? {
        let message = format!("expected a Resolution, such as conflict.use_source(), found {}", given.get_type());
        return Err(PyTypeError::new_err(message));
    }
    let choice = match given.getattr("choice")?.extract::<&str>()? {
        "source" => Choice::Source,
        "target" => Choice::Target,
        "value" => Choice::Value(value::from_python(&given.getattr("value")?, None)?),
        other => return Err(invalid_choice("choice", other, &["source", "target", "value"])),
    };
    let key = given.getattr("key")?;
    Ok(Resolution {
        type_name: given.getattr("type")?.extract()?,
        key: if key.is_none() { Vec::new() } else { value::key_from_python(&key)? },
        property: given.getattr("property")?.extract()?,
        choice,
    })
}

/// What `MergeResult` is made from.
pub fn outcome(py: Python<'_>, mut outcome: MergeOutcome) -> PyResult<Bound<'_, PyAny>> {
    let conflicts = std::mem::take(&mut outcome.conflicts);
    let fields = plain::to_python(py, &outcome)?;
    fields
        .set_item("conflicts", conflicts.into_iter().map(|each| conflict(py, each)).collect::<PyResult<Vec<_>>>()?)?;
    Ok(fields)
}

/// The fields of Python's `Conflict`, in its order.
fn conflict(py: Python<'_>, conflict: Conflict) -> PyResult<Bound<'_, PyTuple>> {
    let key = value::key_to_python(py, &conflict.key)?;
    let [base, source, target] =
        [conflict.base, conflict.source, conflict.target].map(|side| value::to_python(py, &side));
    (conflict.kind.as_str(), conflict.type_name, key, conflict.property, base?, source?, target?).into_pyobject(py)
}
