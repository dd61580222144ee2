//! The engine's [`Transform`], implemented by calling a Python object.

use onto_model::{Error, Monitor, Result};
use onto_transform::{Context, Transform, TransformSpec, Workers};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::cluster::Cluster;
use super::context::TransformContext;
use super::pool::Pool;
use crate::error::{self, OrRaise};

/// How long a waiting thread sleeps between looks at its monitor.
const POLL_SECONDS: f64 = 0.02;

/// Who is waiting for a run, which decides where its output shows and how it is stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// Python code that waits for the result.
    Blocking,
    /// A task, which may be cancelled at any moment.
    Task,
    /// The `onto` command, whose standard output is kept for results.
    Command,
}

impl Caller {
    /// An `Echo` of `ontoworld.transform._capture`.
    pub fn echo(self) -> &'static str {
        if self == Self::Command { "stderr" } else { "as_written" }
    }
}

/// An instance of a class decorated with `WorldTransform`.
pub struct PythonTransform {
    /// An `ontoworld.transform._runnable.Runnable`.
    runnable: Py<PyAny>,
    spec: TransformSpec,
    fingerprint: Option<String>,
    caller: Caller,
}

impl PythonTransform {
    /// Wraps an instance, or a new instance of a class. The fingerprint is taken now, before any code has run.
    pub fn new(transform: &Bound<'_, PyAny>, caller: Caller) -> PyResult<Self> {
        let module = transform.py().import("ontoworld.transform._runnable")?;
        let runnable = module.call_method1("Runnable", (transform, caller.echo()))?;
        let spec: String = runnable.call_method0("spec")?.extract()?;
        let declared_wrongly = |cause: serde_json::Error| Error::transform(format!("invalid declaration: {cause}"));
        let mut spec: TransformSpec = serde_json::from_str(&spec).map_err(declared_wrongly).or_raise()?;
        spec.on_conflict = runnable.getattr("on_conflict")?.extract::<String>()?.parse().or_raise()?;
        let fingerprint = runnable.getattr("fingerprint")?.extract()?;
        Ok(Self { runnable: runnable.unbind(), spec, fingerprint, caller })
    }

    /// Calls `compute`. With `stop`, it runs on a thread of its own, which is abandoned once `stop` is cancelled.
    pub fn call(&self, context: &Context, stop: Option<&Monitor>) -> Result<()> {
        Python::attach(|py| {
            self.try_call(py, context, stop).unwrap_or_else(|exception| {
                if exception.is_instance_of::<PyKeyboardInterrupt>(py) && self.caller == Caller::Blocking {
                    resend_interrupt(py).ok();
                }
                Err(error::from_python(py, exception))
            })
        })
    }

    fn try_call(&self, py: Python<'_>, context: &Context, stop: Option<&Monitor>) -> PyResult<Result<()>> {
        let runnable = self.runnable.bind(py);
        let ctx = TransformContext::new(context.clone(), runnable)?;
        let call = runnable.call_method1("prepare_call", (ctx,))?;
        let ended = match stop {
            Some(monitor) => supervise(&call, monitor),
            None => call.call_method0("run").map(|_| Ok(())),
        };
        context.log(&call.call_method0("finish")?.extract::<String>()?);
        let failure: Option<String> = call.getattr("failure")?.extract()?;
        Ok(ended?.and_then(|()| failure.map_or(Ok(()), |message| Err(Error::transform(message)))))
    }

    /// The program that starts a worker and what to send it first; `None` if the transform cannot leave this process.
    fn worker_recipe(&self, py: Python<'_>) -> PyResult<Option<(Vec<std::ffi::OsString>, Vec<u8>)>> {
        let recipe = self.runnable.bind(py).call_method0("worker_recipe")?;
        let recipe: Option<(Vec<std::ffi::OsString>, Bound<'_, PyBytes>)> = recipe.extract()?;
        Ok(recipe.map(|(command, pickle)| (command, pickle.as_bytes().to_vec())))
    }
}

fn supervise(call: &Bound<'_, PyAny>, monitor: &Monitor) -> PyResult<Result<()>> {
    call.call_method0("start")?;
    while !call.call_method1("wait", (POLL_SECONDS,))?.is_truthy()? {
        if let Err(cancelled) = monitor.check() {
            return Ok(Err(cancelled));
        }
    }
    Ok(Ok(()))
}

/// An exception cannot pass through the engine, so Ctrl-C is raised again once the run has been cleaned up.
fn resend_interrupt(py: Python<'_>) -> PyResult<()> {
    let threading = py.import("threading")?;
    if threading.call_method0("current_thread")?.is(threading.call_method0("main_thread")?) {
        py.import("_thread")?.call_method0("interrupt_main")?;
    }
    Ok(())
}

impl Transform for PythonTransform {
    fn spec(&self) -> &TransformSpec {
        &self.spec
    }

    fn fingerprint(&self) -> Option<String> {
        self.fingerprint.clone()
    }

    fn compute(&self, context: &mut Context) -> Result<()> {
        let must_be_stoppable = self.caller == Caller::Task || context.deadline().is_some();
        self.call(context, must_be_stoppable.then(|| context.monitor()))
    }

    fn workers(&self, count: usize) -> Result<Option<Box<dyn Workers + '_>>> {
        if count < 2 {
            return Ok(None);
        }
        let recipe = error::in_python(|py| self.worker_recipe(py))?;
        Ok(recipe
            .map(|(command, pickle)| Box::new(Pool { transform: self, command, pickle, children: count - 1 }) as _))
    }

    fn cluster(&self, address: &str) -> Result<Box<dyn Workers + '_>> {
        Ok(Box::new(Cluster::connect(&self.runnable, address)?))
    }
}
