//! What the command needs from the program that embeds it.

use std::path::Path;
use std::sync::Arc;

use onto_model::{Monitor, Result};
use onto_service::Transform;

/// The parts of `onto` that only the Python interpreter can supply.
pub trait Host {
    /// Imports a Python file, or every file of a folder, and returns the transforms defined there.
    fn load_transforms(&self, path: &Path) -> Result<Vec<Arc<dyn Transform>>>;

    /// Runs the guided demo, which prints its own story. With `keep`, its store stays in that folder.
    fn run_demo(&self, keep: Option<&Path>) -> Result<()>;

    /// The program and leading arguments that start `onto` again, such as `["python", "-m", "ontoworld"]`.
    fn command_line(&self) -> Vec<String>;

    /// The program and arguments that, given a path as one more, hold the transforms there for a server.
    fn code_command(&self) -> Vec<String>;

    /// A monitor whose `check` fails once Ctrl-C has been pressed. It is asked often, from any thread.
    fn interruption(&self) -> Monitor;
}
