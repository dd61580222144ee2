//! Starting one run.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use onto_model::{Error, Monitor, Result};

const POLL: Duration = Duration::from_millis(20);

/// Ctrl-C reaches the run's process too, which gets this long to clean up before it is killed.
const GRACE: Duration = Duration::from_secs(3);

/// How a scheduler has a transform run.
pub trait Launcher {
    /// Runs the transform on the scheduler's branch and waits for it. A failed run is an error.
    fn launch(&self, transform: &str, monitor: &Monitor) -> Result<()>;

    /// Whether the scheduler should make way for one with newer transforms. It first finishes what it owes.
    fn is_outdated(&self) -> bool {
        false
    }
}

/// Gives each run a process of its own, so that a crash or a leak ends with it.
#[derive(Clone)]
pub struct ProcessLauncher {
    command: Vec<String>,
    environment: Vec<(String, String)>,
}

impl ProcessLauncher {
    /// Runs `command`, a program and its arguments, with the transform's name as one more argument.
    pub fn new(command: Vec<String>) -> Self {
        Self { command, environment: Vec::new() }
    }

    /// Sets these variables in each process. Unlike its arguments, they are hidden from other users.
    #[must_use]
    pub fn with_environment(self, environment: Vec<(String, String)>) -> Self {
        Self { environment, ..self }
    }
}

impl Launcher for ProcessLauncher {
    fn launch(&self, transform: &str, monitor: &Monitor) -> Result<()> {
        let (program, arguments) = self.command.split_first().ok_or_else(|| Error::invalid("no command to launch"))?;
        let mut command = Command::new(program);
        command.args(arguments).arg(transform).envs(self.environment.iter().cloned());
        // Standard output is the scheduler's own log; the run's report goes to the run history.
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let mut child = spawned.map_err(|cause| Error::from(cause).at(format_args!("cannot start {program}")))?;
        let status = wait(&mut child, monitor)?;
        if status.success() { Ok(()) } else { Err(Error::transform(format!("its process ended with {status}"))) }
    }
}

fn wait(child: &mut Child, monitor: &Monitor) -> Result<ExitStatus> {
    loop {
        if let Err(cancelled) = monitor.check() {
            stop(child)?;
            return Err(cancelled);
        }
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(POLL);
    }
}

fn stop(child: &mut Child) -> Result<()> {
    let asked = Instant::now();
    while child.try_wait()?.is_none() && asked.elapsed() < GRACE {
        std::thread::sleep(POLL);
    }
    child.kill()?;
    child.wait()?;
    Ok(())
}
