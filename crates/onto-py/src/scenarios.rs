//! A world's what-if branches.

use std::sync::Arc;

use onto_model::Error;
use onto_model::merge::MergeOptions;
use onto_service::{RunOptions, World};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrow::Table;
use crate::diff::Diff;
use crate::response::{self, Dict, Object};
use crate::work::{fetch, interruptible, released};
use crate::{merge, transform};

/// The calls behind `ontoworld.Scenario`.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Scenarios(pub Arc<dyn World>);

#[pymethods]
impl Scenarios {
    fn create_scenario<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        source: &str,
        description: &str,
    ) -> PyResult<Object<'py>> {
        fetch(py, || self.0.create_scenario(name, source, description))
    }

    fn scenario<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        fetch(py, || self.0.scenario(name))
    }

    fn scenarios<'py>(&self, py: Python<'py>, include_closed: bool) -> PyResult<Object<'py>> {
        fetch(py, || self.0.scenarios(include_closed))
    }

    fn compare_scenario<'py>(&self, py: Python<'py>, name: String, against: &str) -> PyResult<(Diff, Dict<'py>)> {
        let comparison = interruptible(py, |monitor| {
            let mut comparisons = self.0.compare_scenarios(&[name], against.parse()?, monitor)?;
            comparisons.pop().ok_or_else(|| Error::internal("a scenario gave no comparison"))
        })?;
        let metrics = PyDict::new(py);
        for (name, change) in comparison.metrics {
            metrics.set_item(name, (response::metric(py, change.before)?, response::metric(py, change.after)?))?;
        }
        Ok((Diff(comparison.diff), metrics))
    }

    fn side_by_side(&self, py: Python<'_>, names: Vec<String>, against: &str) -> PyResult<Table> {
        interruptible(py, |monitor| {
            onto_service::side_by_side(&self.0.compare_scenarios(&names, against.parse()?, monitor)?).map(Into::into)
        })
    }

    fn apply_scenario<'py>(
        &self,
        name: &str,
        transforms: Option<&Object<'_>>,
        strategy: &str,
        options: &Dict<'py>,
    ) -> PyResult<Object<'py>> {
        let (py, options) = (options.py(), merge::options(strategy, options)?);
        let branch = released(py, || self.0.scenario(name))?.branch;
        let collect = |given| transform::collect(given, self.0.as_ref(), &branch);
        let transforms = transforms.map(collect).transpose()?.unwrap_or_default();
        let applied = interruptible(py, |monitor| {
            let run = RunOptions { monitor: monitor.clone(), ..RunOptions::default() };
            self.0.apply_scenario(name, &MergeOptions { monitor: monitor.clone(), ..options }, &transforms, &run)
        })?;
        let runs = applied.runs.iter().map(|run| transform::result_to_python(py, self.0.as_ref(), run));
        let outcome = merge::outcome(py, applied.merge)?;
        outcome.set_item("runs", runs.collect::<PyResult<Vec<_>>>()?)?;
        Ok(outcome)
    }

    fn discard_scenario(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        released(py, || self.0.discard_scenario(name))
    }
}
