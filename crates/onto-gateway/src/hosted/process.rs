//! The child process that holds hosted code, and the pipes to it.
//!
//! A piece is its length in eight bytes, little-endian, and then its bytes. The child ends when its input closes,
//! so it does not outlive a server that is killed.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use onto_model::{Error, Monitor, Result};
use onto_service::lending::{Line, PIECE_BYTES};
use parking_lot::Mutex;

const POLL: Duration = Duration::from_millis(20);
const READ_AHEAD: usize = 4;

/// Dropping it kills the child.
pub(super) struct Process {
    child: Mutex<Child>,
    outgoing: Sender<Vec<u8>>,
    incoming: Mutex<Receiver<Vec<u8>>>,
}

impl Process {
    pub fn start(command: &[String], path: &Path) -> Result<Self> {
        let (program, arguments) = command.split_first().ok_or_else(|| Error::internal("no command loads code"))?;
        let spawned =
            Command::new(program).args(arguments).arg(path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|cause| Error::from(cause).at(format_args!("cannot start {program}")))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let ((outgoing, unsent), (arrived, incoming)) = (mpsc::channel(), mpsc::sync_channel(READ_AHEAD));
        let process = Self { child: child.into(), outgoing, incoming: incoming.into() };
        let (mut to, mut from) = pipes.ok_or_else(|| Error::internal("a child process has no pipes"))?;
        // On threads of their own, so that a child that hangs cannot keep a run from being cancelled.
        thread::Builder::new().spawn(move || unsent.iter().try_for_each(|piece: Vec<u8>| write(&mut to, &piece)))?;
        thread::Builder::new()
            .spawn(move || std::iter::from_fn(|| read(&mut from)).try_for_each(|p| arrived.send(p)))?;
        Ok(process)
    }

    fn death(&self) -> Error {
        let mut child = self.child.lock();
        let status = child.kill().and_then(|()| child.wait()).map_or_else(|_| String::new(), |s| format!(" ({s})"));
        Error::transform(format!("the transform's process died{status}"))
            .with_hint("it may have crashed or run out of memory; see the server's log")
    }
}

fn write(to: &mut ChildStdin, piece: &[u8]) -> std::io::Result<()> {
    to.write_all(&(piece.len() as u64).to_le_bytes())?;
    to.write_all(piece)
}

fn read(from: &mut ChildStdout) -> Option<Vec<u8>> {
    let mut length = [0; 8];
    from.read_exact(&mut length).ok()?;
    let mut piece = vec![0; usize::try_from(u64::from_le_bytes(length)).ok().filter(|n| *n <= PIECE_BYTES)?];
    from.read_exact(&mut piece).ok().map(|()| piece)
}

impl Line for Process {
    fn send(&self, piece: Vec<u8>, _: &Monitor) -> Result<()> {
        self.outgoing.send(piece).map_err(|_| self.death())
    }

    fn receive(&self, monitor: &Monitor) -> Result<Vec<u8>> {
        loop {
            monitor.check()?;
            match self.incoming.lock().recv_timeout(POLL) {
                Ok(piece) => return Ok(piece),
                Err(RecvTimeoutError::Timeout) if matches!(self.child.lock().try_wait(), Ok(None)) => {}
                // Something that the child forked may keep the pipe open, so its end is not waited for.
                Err(_) => break,
            }
        }
        self.incoming.lock().recv_timeout(POLL).map_err(|_| self.death())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.death());
    }
}
