//! `ontoworld._native`: the private module under the Python package. It converts, calls the service, and converts back.

mod arrow;
mod cli;
mod diff;
mod error;
mod merge;
mod plain;
mod request;
mod response;
mod snapshot;
mod store;
mod transaction;
mod transform;
mod value;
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
    module.add_class::<snapshot::Snapshot>()?;
    module.add_class::<transaction::Transaction>()?;
    module.add_class::<diff::Diff>()?;
    module.add_function(wrap_pyfunction!(store::before_fork, module)?)?;
    module.add_function(wrap_pyfunction!(store::infer_schema, module)?)?;
    module.add_function(wrap_pyfunction!(cli::run_cli, module)?)?;
    transform::register(module)
}
