//! A worker process's side of a sharded run, and the messages that cross its pipes.
//!
//! A message is its length in eight bytes, little-endian, and then its bytes. The parent sends the pickled
//! transform, then one shard at a time. The worker answers the first with an empty message, or with the reason why it
//! cannot load the transform, and each shard with a reply.

use std::io::{self, Read, Write};

use onto_model::{Error, Result};
use onto_transform::{Shard, ShardOutput, Worker};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::python_transform::{Caller, PythonTransform};

// The last byte of a reply says what comes before it.
const OUTPUT: u8 = 0;
const ERROR: u8 = 1;

/// Runs the shards that `ontoworld.transform._worker` reads from its parent.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct ShardWorker {
    transform: PythonTransform,
    worker: Mutex<Worker>,
}

#[pymethods]
impl ShardWorker {
    #[new]
    fn new(transform: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            transform: PythonTransform::new(transform, Caller::Blocking)?,
            worker: Mutex::new(Worker::reaching(onto_client::reach_server)),
        })
    }

    /// The reply to a shard.
    fn run<'py>(&self, py: Python<'py>, shard: &[u8]) -> Bound<'py, PyBytes> {
        let output = py.detach(|| self.worker.lock().run(&Shard::from_bytes(shard)?, &self.transform)?.to_bytes());
        let (mut reply, tag) = match output {
            Ok(output) => (output, OUTPUT),
            Err(error) => (serde_json::to_vec(&error).unwrap_or_default(), ERROR),
        };
        reply.push(tag);
        PyBytes::new(py, &reply)
    }
}

/// What a worker's reply to a shard says.
pub fn decode_reply(reply: &[u8]) -> Result<ShardOutput> {
    let garbled = || Error::internal("a worker process sent a reply that cannot be read");
    match reply.split_last() {
        Some((&OUTPUT, output)) => ShardOutput::from_bytes(output),
        Some((&ERROR, error)) => Err(serde_json::from_slice(error).unwrap_or_else(|_| garbled())),
        _ => Err(garbled()),
    }
}

/// Sends one message and waits for the answer.
pub fn exchange(to: &mut impl Write, from: &mut impl Read, message: &[u8]) -> io::Result<Vec<u8>> {
    to.write_all(&(message.len() as u64).to_le_bytes())?;
    to.write_all(message)?;
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let mut answer = Vec::new();
    if from.take(length).read_to_end(&mut answer)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(answer)
}
