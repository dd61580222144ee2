//! What an engine and an executor say to each other. Each message is one of these, then further frames.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, AsArray};
use arrow::datatypes::UInt64Type;
use onto_model::{BatchStream, Error, Monitor, Result, SourceBatch};
use serde::{Deserialize, Serialize};

use super::Link;
use crate::frames::{Reader, malformed};

#[derive(Serialize, Deserialize)]
pub(super) enum ToExecutor<T> {
    /// The job's description follows, and then what the task needs.
    Order { transform: usize, time_left: Option<Duration>, task: Task },
    /// Whatever else the two sides have agreed on.
    Notice(T),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Task {
    /// The one call of a transform without `per`. With `since`, its changes follow.
    Whole { since: bool },
    /// This many parts follow, each to be answered with an output. Without `workers`, every core is used.
    Shards { count: usize, workers: Option<usize>, progress: (u64, u64) },
}

#[derive(Serialize, Deserialize)]
pub(super) enum ToEngine {
    /// A `ShardOutput` follows.
    Output,
    /// The order cannot be carried out.
    Failed(Error),
    /// An output is written from a stream, whose `Rows` come next.
    Stream {
        output: String,
        source: String,
    },
    /// A batch follows, and perhaps its line numbers.
    Rows {
        numbered: bool,
    },
    StreamEnded,
}

/// Sends a streamed output to the engine batch by batch, and counts its rows.
pub(crate) fn forward_stream(
    link: &Link,
    (output, source): (&str, &str),
    batches: BatchStream,
    monitor: &Monitor,
) -> Result<u64> {
    link.say(&ToEngine::Stream { output: output.to_owned(), source: source.to_owned() }, monitor)?;
    let mut rows = 0;
    for batch in batches {
        let SourceBatch { batch, lines } =
            batch.inspect_err(|error| drop(link.say(&ToEngine::Failed(error.clone()), monitor)))?;
        monitor.check()?;
        rows += batch.num_rows() as u64;
        link.send(&ToEngine::Rows { numbered: lines.is_some() }, monitor, |frames| {
            frames.batch(&batch)?;
            lines.map_or(Ok(()), |lines| frames.column(Arc::new(lines)))
        })?;
    }
    link.say(&ToEngine::StreamEnded, monitor).map(|()| rows)
}

/// The other end of [`forward_stream`], after its first message.
pub(super) fn receive_stream(link: Link, monitor: Monitor) -> BatchStream {
    let next = move || -> Result<Option<SourceBatch>> {
        let message = link.receive(&monitor)?;
        let mut reader = Reader(&message);
        let numbered = match reader.json()? {
            ToEngine::Rows { numbered } => numbered,
            ToEngine::StreamEnded => return Ok(None),
            ToEngine::Failed(error) => return Err(error),
            _ => return Err(malformed()),
        };
        let batch = reader.batch()?;
        let lines = numbered.then(|| {
            let column = reader.column()?;
            let lines = column.as_primitive_opt::<UInt64Type>().filter(|lines| lines.len() == batch.num_rows());
            lines.cloned().ok_or_else(malformed)
        });
        Ok(Some(SourceBatch { lines: lines.transpose()?, batch }))
    };
    Box::new(std::iter::from_fn(move || next().transpose()).fuse())
}
