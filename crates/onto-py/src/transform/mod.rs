//! Transforms written in Python: the bridge from the engine to `compute`, and what `compute` is given.

mod cluster;
mod collection;
mod columns;
mod context;
mod hosting;
mod pool;
mod python_transform;
mod row;
mod running;
mod scheduling;
mod stop;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use onto_service::{Transform, World};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error;
use crate::work::released;
use python_transform::{Caller, PythonTransform};
pub use running::result_to_python;

/// Adds the classes and functions of transforms to the native module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(hosting::host_transforms, module)?)?;
    module.add_class::<collection::Collection>()?;
    module.add_class::<context::TransformContext>()?;
    module.add_class::<row::Row>()?;
    module.add_class::<running::Cancellation>()?;
    module.add_class::<running::Graph>()?;
    module.add_class::<running::Runner>()?;
    module.add_class::<worker::ShardWorker>()
}

/// The transforms of a Python file or folder, for the `onto` command.
pub fn load(py: Python<'_>, path: &Path) -> PyResult<Vec<Arc<dyn Transform>>> {
    load_for(py, path, Caller::Command)
}

/// The transforms that a Python caller means by a class, an instance, a path or a list of those.
/// Pipelines among them are fitted to the schema at the ref `at`.
pub fn collect(given: &Bound<'_, PyAny>, world: &dyn World, at: &str) -> PyResult<Vec<Arc<dyn Transform>>> {
    collect_for(given, world, at, Caller::Blocking)
}

fn collect_for(
    given: &Bound<'_, PyAny>,
    world: &dyn World,
    at: &str,
    caller: Caller,
) -> PyResult<Vec<Arc<dyn Transform>>> {
    let py = given.py();
    let mut transforms = Vec::new();
    for item in py.import("ontoworld.transform._runnable")?.call_method1("as_list", (given,))?.try_iter()? {
        let item = item?;
        if item.is_instance_of::<PyString>() {
            let path: PathBuf = item.extract()?;
            let code = |path: &Path| error::in_python(|py| load_for(py, path, caller));
            transforms.extend(released(py, || onto_service::load_transforms(world, at, &path, &code))?);
        } else {
            transforms.push(Arc::new(PythonTransform::new(&item, caller)?));
        }
    }
    Ok(transforms)
}

fn load_for(py: Python<'_>, path: &Path, caller: Caller) -> PyResult<Vec<Arc<dyn Transform>>> {
    let found = py.import("ontoworld.transform._runnable")?.call_method1("load", (path, caller.echo()))?;
    found.try_iter()?.map(|item| Ok(Arc::new(PythonTransform::new(&item?, caller)?) as _)).collect()
}
