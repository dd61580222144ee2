//! Spreads a run's shards over this process and freshly started interpreters.
//!
//! Each takes the next shard when it is free, so this process has made a start by the time the others are up. The
//! calling thread only gathers results, and so is always free to notice a time-out or Ctrl-C.

use std::ffi::OsString;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;
use std::{thread, vec};

use onto_model::{Error, Monitor, Result};
use onto_transform::{Context, Shard, ShardOutput, Transform, TransformSpec, Worker, Workers};
use parking_lot::Mutex;
use pyo3::prelude::*;

use super::python_transform::PythonTransform;
use super::stop::Stop;
use super::worker::{decode_reply, exchange};
use crate::error;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What it takes to start the workers of one run.
pub struct Pool<'a> {
    pub transform: &'a PythonTransform,
    pub command: Vec<OsString>,
    pub pickle: Vec<u8>,
    pub children: usize,
}

type Queue = Mutex<vec::IntoIter<Shard>>;

enum Event {
    Finished(Result<ShardOutput>),
    /// This child's pipes closed.
    Died(usize),
    /// A child cannot load the transform, for this reason. The others do its share.
    Declined(String),
}

impl Workers for Pool<'_> {
    fn run(
        &mut self,
        shards: Vec<Shard>,
        monitor: &Monitor,
        done: &mut dyn FnMut(ShardOutput) -> Result<()>,
    ) -> Result<()> {
        let total = shards.len();
        let queue = Mutex::new(shards.into_iter());
        let stop = Stop::default();
        let here = InThisProcess { transform: self.transform, stop: stop.monitor() };
        let (queue, here, pickle) = (&queue, &here, &self.pickle);
        thread::scope(|scope| {
            // Dropped before the scope waits for its threads, which frees them from any pipe or channel.
            let mut crew = Crew { children: Vec::new(), stop };
            let (events, inbox) = mpsc::sync_channel(self.children + 1);
            for index in 0..self.children.min(total.saturating_sub(1)) {
                let (to, from) = crew.start(&self.command)?;
                let events = events.clone();
                scope.spawn(move || feed_child(index, to, from, pickle, queue, &events));
            }
            scope.spawn(move || work_here(here, queue, &events));
            gather(total, &inbox, &mut crew, monitor, done)
        })
    }
}

fn gather(
    mut waiting: usize,
    inbox: &Receiver<Event>,
    crew: &mut Crew,
    monitor: &Monitor,
    done: &mut dyn FnMut(ShardOutput) -> Result<()>,
) -> Result<()> {
    while waiting > 0 {
        let event = inbox.recv_timeout(POLL_INTERVAL);
        monitor.check()?;
        match event {
            Ok(Event::Finished(output)) => {
                done(output?)?;
                waiting -= 1;
            }
            Ok(Event::Died(index)) => return Err(crew.death(index)),
            Ok(Event::Declined(reason)) => warn(&reason)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(Error::internal("the workers left shards undone")),
        }
    }
    Ok(())
}

fn warn(reason: &str) -> Result<()> {
    error::in_python(|py| py.import("ontoworld.transform._shipping")?.call_method1("warn_local", (reason,)).map(drop))
}

fn next_shard(queue: &Queue) -> Option<Shard> {
    queue.lock().next()
}

fn feed_child(
    index: usize,
    mut to: ChildStdin,
    mut from: ChildStdout,
    pickle: &[u8],
    queue: &Queue,
    events: &SyncSender<Event>,
) -> Option<()> {
    let mut ask =
        |message: &[u8]| exchange(&mut to, &mut from, message).map_err(|_| events.send(Event::Died(index)).ok());
    let refusal = ask(pickle).ok()?;
    if !refusal.is_empty() {
        return events.send(Event::Declined(String::from_utf8_lossy(&refusal).into_owned())).ok();
    }
    while let Some(shard) = next_shard(queue) {
        let output = match shard.to_bytes() {
            Ok(message) => decode_reply(&ask(&message).ok()?),
            Err(error) => Err(error),
        };
        events.send(Event::Finished(output)).ok()?;
    }
    Some(())
}

fn work_here(transform: &InThisProcess<'_>, queue: &Queue, events: &SyncSender<Event>) -> Option<()> {
    let mut worker = Worker::reaching(onto_client::reach_server);
    while let Some(shard) = next_shard(queue) {
        events.send(Event::Finished(worker.run(&shard, transform))).ok()?;
    }
    Some(())
}

/// The running workers. Dropping it stops them all.
struct Crew {
    children: Vec<Child>,
    stop: Stop,
}

impl Crew {
    fn start(&mut self, command: &[OsString]) -> Result<(ChildStdin, ChildStdout)> {
        let (program, arguments) = command.split_first().ok_or_else(|| Error::internal("a worker has no command"))?;
        let started = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = started.map_err(|cause| {
            Error::io(format!("cannot start a worker process with {}: {cause}", program.display()))
                .with_hint("workers=1 keeps the run in this process")
        })?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        self.children.push(child);
        pipes.ok_or_else(|| Error::internal("a worker has no pipes"))
    }

    fn death(&mut self, index: usize) -> Error {
        // A process whose pipes have closed is past the point where a kill would alter its status.
        let status = self.children.get_mut(index).and_then(|child| child.kill().and_then(|()| child.wait()).ok());
        let status = status.map_or_else(String::new, |status| format!(" ({status})"));
        Error::transform(format!("a worker process died{status}"))
            .with_hint("it may have crashed or run out of memory; workers=1 runs the code in this process")
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.stop.raise();
        for child in &mut self.children {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}

/// The transform, made to stop with the workers.
struct InThisProcess<'a> {
    transform: &'a PythonTransform,
    stop: Monitor,
}

impl Transform for InThisProcess<'_> {
    fn spec(&self) -> &TransformSpec {
        self.transform.spec()
    }

    fn fingerprint(&self) -> Option<String> {
        self.transform.fingerprint()
    }

    fn compute(&self, context: &mut Context) -> Result<()> {
        self.transform.call(context, Some(&self.stop))
    }
}
