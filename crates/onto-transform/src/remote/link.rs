//! Messages of any size, over something that carries small pieces in both directions.

use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_model::{Error, Monitor, Result};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::messages::ToExecutor;
use crate::frames::{Frames, Reader, malformed};

/// The most bytes in a piece.
pub const PIECE_BYTES: usize = 1 << 20;

// The last byte of a piece says whether its message goes on.
const MORE: u8 = 1;
const LAST: u8 = 0;

/// Carries pieces, in order. Waiting ends when the monitor is cancelled, and loses no piece.
pub trait Line: Send + Sync {
    /// Sends a piece, once there is room.
    fn send(&self, piece: Vec<u8>, monitor: &Monitor) -> Result<()>;

    /// The next piece. The end of the line is an error.
    fn receive(&self, monitor: &Monitor) -> Result<Vec<u8>>;

    /// Whether [`Self::receive`] would not wait. That is how an [`Executor`](super::Executor) learns, in the middle
    /// of a call, that the run is over.
    fn has_news(&self) -> bool {
        false
    }
}

/// One end of a conversation.
#[derive(Clone)]
pub struct Link(Arc<Parts>);

struct Parts {
    line: Arc<dyn Line>,
    limit: usize,
    arriving: Mutex<Vec<u8>>,
}

impl Link {
    /// A link that takes messages of any size.
    pub fn new(line: Arc<dyn Line>) -> Self {
        Self::limited(line, usize::MAX)
    }

    /// A link that refuses a message of more than `limit` bytes.
    pub fn limited(line: Arc<dyn Line>, limit: usize) -> Self {
        Self(Arc::new(Parts { line, limit, arriving: Mutex::default() }))
    }

    /// Sends a value for [`Self::hear`].
    pub fn say(&self, value: &impl Serialize, monitor: &Monitor) -> Result<()> {
        self.send(value, monitor, |_| Ok(()))
    }

    /// Sends a value for [`Executor::serve`](super::Executor::serve) to return.
    pub fn tell(&self, value: &impl Serialize, monitor: &Monitor) -> Result<()> {
        self.say(&ToExecutor::Notice(value), monitor)
    }

    /// The next message, as a value.
    pub fn hear<T: DeserializeOwned>(&self, monitor: &Monitor) -> Result<T> {
        Reader(&self.receive(monitor)?).json()
    }

    /// The next message if it is something [told](Self::tell); `None` for an order, which is left undone.
    pub fn next_notice<T: DeserializeOwned>(&self, monitor: &Monitor) -> Result<Option<T>> {
        Ok(if let ToExecutor::Notice(notice) = self.hear(monitor)? { Some(notice) } else { None })
    }

    /// Sends batches for [`Self::receive_batches`].
    pub fn send_batches(&self, batches: impl Iterator<Item = Result<RecordBatch>>, monitor: &Monitor) -> Result<()> {
        for batch in batches {
            self.send(&true, monitor, |frames| frames.batch(&batch?))?;
        }
        self.say(&false, monitor)
    }

    /// The inverse of [`Self::send_batches`].
    pub fn receive_batches(&self, monitor: &Monitor) -> Result<Vec<RecordBatch>> {
        let next = || -> Result<Option<RecordBatch>> {
            let message = self.receive(monitor)?;
            let mut reader = Reader(&message);
            reader.json::<bool>()?.then(|| reader.batch()).transpose()
        };
        std::iter::from_fn(|| next().transpose()).collect()
    }

    pub(super) fn has_news(&self) -> bool {
        self.0.line.has_news()
    }

    /// Sends a message that begins with `head`, and goes on with the frames that `rest` adds.
    pub(super) fn send(
        &self,
        head: &impl Serialize,
        monitor: &Monitor,
        rest: impl FnOnce(&mut Frames) -> Result<()>,
    ) -> Result<()> {
        let mut frames = Frames::default();
        frames.json(head)?;
        rest(&mut frames)?;
        let mut pieces = frames.0.chunks(PIECE_BYTES - 1).peekable();
        while let Some(piece) = pieces.next() {
            self.0.line.send([piece, &[if pieces.peek().is_some() { MORE } else { LAST }]].concat(), monitor)?;
        }
        Ok(())
    }

    pub(super) fn receive(&self, monitor: &Monitor) -> Result<Vec<u8>> {
        let mut message = self.0.arriving.lock();
        loop {
            let piece = self.0.line.receive(monitor)?;
            let (flag, bytes) = piece.split_last().ok_or_else(malformed)?;
            if message.len().saturating_add(bytes.len()) > self.0.limit {
                let mebibytes = self.0.limit >> 20;
                return Err(Error::transform(format!("one call of `compute` wrote more than {mebibytes} MiB"))
                    .with_hint("declare `per` or lower shard_size, or ask the operator for a larger memory budget"));
            }
            message.extend_from_slice(bytes);
            if *flag == LAST {
                return Ok(std::mem::take(&mut message));
            }
        }
    }
}
