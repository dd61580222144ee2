//! The `onto` command, hosted by the interpreter.

use std::path::Path;
use std::sync::Arc;

use onto_model::{Monitor, Result};
use onto_transform::Transform;
use pyo3::prelude::*;

use crate::error::in_python;
use crate::transform;
use crate::work::Signals;

/// Runs the command with these arguments, and returns its exit status.
#[pyfunction]
pub fn run_cli(py: Python<'_>, arguments: Vec<String>) -> PyResult<i32> {
    let host = Interpreter {
        executable: py.import("sys")?.getattr("executable")?.extract()?,
        signals: Monitor::new(Arc::new(Signals::default())),
    };
    let status = py.detach(|| onto_cli::main(arguments, &host));
    // A server hears Ctrl-C by itself and stops cleanly. Python heard it too, and would raise it now.
    py.check_signals().ok();
    Ok(status)
}

struct Interpreter {
    executable: String,
    signals: Monitor,
}

impl onto_cli::Host for Interpreter {
    fn load_transforms(&self, path: &Path) -> Result<Vec<Arc<dyn Transform>>> {
        in_python(|py| transform::load(py, path))
    }

    fn run_demo(&self, keep: Option<&Path>) -> Result<()> {
        in_python(|py| py.import("ontoworld._demo")?.call_method1("main", (keep.map(Path::as_os_str),)).map(drop))
    }

    fn command_line(&self) -> Vec<String> {
        // -P keeps files in the working directory from shadowing modules, as they cannot under the `onto` script.
        [self.executable.as_str(), "-P", "-m", "ontoworld"].map(Into::into).into()
    }

    fn code_command(&self) -> Vec<String> {
        [self.executable.as_str(), "-P", "-c", "from ontoworld.transform._worker import host; host()"]
            .map(Into::into)
            .into()
    }

    fn interruption(&self) -> Monitor {
        self.signals.clone()
    }
}
