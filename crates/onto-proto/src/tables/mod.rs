//! Tables, whole or in pieces that each fit in a message.

mod rows;

use arrow::array::{RecordBatch, UInt64Array};
use onto_model::{Error, Result, SourceBatch, ipc};
use onto_service::Batches;
use prost::Message;

use crate::required;
use crate::v1::{self, TableFormat};

/// Leaves room below the 4 MB that gRPC's clients take unless told otherwise.
pub const PIECE_BYTES: usize = 3 << 20;
const ARROW_ROWS: usize = 65_536;
/// A row of values takes many times the memory of its Arrow form.
const VALUE_ROWS: usize = 4096;

/// A batch as one message.
pub fn to_table(batch: &RecordBatch, format: TableFormat) -> Result<v1::Table> {
    match format {
        TableFormat::Arrow => Ok(v1::Table { arrow_ipc: ipc::encode(batch)?.into(), ..Default::default() }),
        TableFormat::Values | TableFormat::Unspecified => rows::encode(batch),
    }
}

/// The batch in a message of either format.
pub fn from_table(table: v1::Table) -> Result<RecordBatch> {
    match (table.arrow_ipc.is_empty(), table.columns.is_empty() && table.rows.is_empty()) {
        (true, _) => rows::decode(table),
        (false, true) => ipc::decode(table.arrow_ipc.into()).map_err(|error| {
            Error::invalid(format!("`arrow_ipc` cannot be read: {error}"))
                .with_hint("send a whole, uncompressed Arrow IPC stream, schema first")
        }),
        (false, false) => Err(Error::invalid("a table has both `arrow_ipc` and rows of values").with_hint("send one")),
    }
}

/// A stream of batches as messages: at least one, so that the columns are known.
pub fn to_pieces(batches: Batches, format: TableFormat) -> impl Iterator<Item = Result<v1::Table>> + Send {
    let empty = RecordBatch::new_empty(batches.schema());
    let mut batches = batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
    let mut waiting = Vec::new();
    let mut if_none = Some(empty);
    std::iter::from_fn(move || {
        if waiting.is_empty() {
            let fallback = if_none.take();
            match batches.next().or(fallback.map(Ok))? {
                Ok(batch) => waiting.push(batch),
                Err(error) => return Some(Err(error)),
            }
        }
        next_piece(&mut waiting, format).map(|piece| piece.map(|(table, _)| table)).transpose()
    })
}

/// The batches in a stream of messages. It waits for the first, which tells the columns.
pub fn from_pieces(pieces: impl Iterator<Item = Result<v1::Table>> + Send + 'static) -> Result<Batches> {
    let mut batches = pieces.map(|piece| from_table(piece?));
    let first = required(batches.next(), "table")??;
    let schema = first.schema();
    let all = std::iter::once(Ok(first)).chain(batches);
    Ok(Batches::new(schema, all.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0))))
}

/// Rows to load, as at least one message.
pub fn to_chunks(source: &SourceBatch) -> Result<Vec<v1::LoadChunk>> {
    let mut lines = source.lines.iter().flat_map(|lines| lines.values().iter().copied());
    let (mut waiting, mut chunks) = (vec![source.batch.clone()], Vec::new());
    while let Some((table, rows)) = next_piece(&mut waiting, TableFormat::Arrow)? {
        chunks.push(v1::LoadChunk { rows: Some(table), lines: lines.by_ref().take(rows).collect() });
    }
    Ok(chunks)
}

impl TryFrom<v1::LoadChunk> for SourceBatch {
    type Error = Error;

    fn try_from(chunk: v1::LoadChunk) -> Result<Self> {
        let batch = from_table(required(chunk.rows, "rows")?)?;
        let (rows, lines) = (batch.num_rows(), chunk.lines.len());
        if lines != 0 && lines != rows {
            return Err(Error::invalid(format!("a chunk has {rows} rows and {lines} line numbers"))
                .with_hint("give one for each row, or none"));
        }
        Ok(Self { batch, lines: (lines != 0).then(|| UInt64Array::from(chunk.lines)) })
    }
}

/// Encodes the first rows of the batch on top of `waiting`, and leaves the rest there. Also tells how many it took.
fn next_piece(waiting: &mut Vec<RecordBatch>, format: TableFormat) -> Result<Option<(v1::Table, usize)>> {
    let most_rows = if format == TableFormat::Arrow { ARROW_ROWS } else { VALUE_ROWS };
    while let Some(batch) = waiting.pop() {
        let rows = batch.num_rows();
        let parts = if rows > most_rows {
            rows.div_ceil(most_rows)
        } else {
            let table = to_table(&batch, format)?;
            let bytes = table.encoded_len();
            if bytes <= PIECE_BYTES || rows <= 1 {
                return Ok(Some((table, rows)));
            }
            bytes / PIECE_BYTES + 1
        };
        let step = (rows / parts).max(1);
        waiting.extend((0..rows).step_by(step).rev().map(|start| batch.slice(start, step.min(rows - start))));
    }
    Ok(None)
}
