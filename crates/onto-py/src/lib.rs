//! `ontoworld._native`: the private module under the Python package. It converts, calls the service, and converts back.

#![warn(missing_docs)]

mod arrow;
mod cli;
mod diff;
mod error;
mod infer;
mod merge;
mod plain;
mod request;
mod response;
mod scenarios;
mod snapshot;
mod store;
mod transaction;
mod transform;
mod upkeep;
mod value;
mod versions;
mod work;
mod world;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<store::Store>()?;
    module.add_class::<world::World>()?;
    module.add_class::<versions::Versions>()?;
    module.add_class::<scenarios::Scenarios>()?;
    module.add_class::<upkeep::Upkeep>()?;
    module.add_class::<snapshot::Snapshot>()?;
    module.add_class::<transaction::Transaction>()?;
    module.add_class::<diff::Diff>()?;
    module.add_function(wrap_pyfunction!(store::before_fork, module)?)?;
    module.add_function(wrap_pyfunction!(infer::infer_schema, module)?)?;
    module.add_function(wrap_pyfunction!(cli::run_cli, module)?)?;
    transform::register(module)
}
