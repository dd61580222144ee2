//! The values that a client binds to a prepared statement.

use std::collections::HashSet;

use arrow::array::{ArrayData, RecordBatch};
use arrow::buffer::Buffer;
use arrow_flight::FlightData;
use futures::{Stream, TryStreamExt};
use onto_gateway::Limits;
use onto_model::{Error, ErrorKind, Record, Result, Value, ipc, value};
use serde::{Deserialize, Serialize};
use tonic::Status;

/// An array of nulls takes no bytes on the wire, so values are counted as well.
const MAX_VALUES: usize = 1_000_000;

/// A table of values: the statement runs once for each row.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Bindings {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
}

impl Bindings {
    /// Reads the table that follows a command, which may be nothing at all.
    pub async fn receive(
        messages: impl Stream<Item = Result<FlightData, Status>> + Send + 'static,
        limits: &Limits,
    ) -> Result<Self> {
        let late = |_| Error::timeout("the parameters did not arrive within the server's time limit");
        tokio::time::timeout(limits.query_time, Self::read(messages, limits.request_bytes)).await.map_err(late)?
    }

    async fn read(
        messages: impl Stream<Item = Result<FlightData, Status>> + Send + 'static,
        max_bytes: usize,
    ) -> Result<Self> {
        let too_many = || {
            Error::quota(format!("the parameters are more than {MAX_VALUES} values or {max_bytes} bytes"))
                .with_hint("send fewer rows at a time, or use `onto import`")
        };
        let (mut messages, mut stream) = (std::pin::pin!(messages), Vec::new());
        while let Some(message) = messages.try_next().await.map_err(onto_proto::from_status)? {
            if stream.len() + message.data_header.len() + message.data_body.len() > max_bytes {
                return Err(too_many());
            }
            if !message.data_header.is_empty() {
                frame(&mut stream, &message);
            }
        }
        if stream.is_empty() {
            return Ok(Self::default());
        }
        // An empty header ends a stream. It is read as gRPC's tables are, since Flight's own reader trusts its input.
        frame(&mut stream, &FlightData::default());
        let batch = ipc::decode(Buffer::from_vec(stream)).map_err(|error| {
            Error::invalid(format!("the parameters cannot be read: {error}")).with_hint("send uncompressed Arrow")
        })?;
        let sizes = batch.columns().iter().map(|column| count_values(&column.to_data()));
        if sizes.fold(0, usize::saturating_add) > MAX_VALUES {
            return Err(too_many());
        }
        Self::of(&batch).map_err(|error| error.at("a parameter").with_kind(ErrorKind::Invalid))
    }

    fn of(batch: &RecordBatch) -> Result<Self> {
        let columns = batch.schema_ref().fields().iter().map(|field| field.name().clone()).collect();
        let cells = batch.columns().iter().map(|column| Ok(value::to_values(column, None)?.into_iter()));
        let mut cells = cells.collect::<Result<Vec<_>>>()?;
        let rows = if cells.is_empty() { 0 } else { batch.num_rows() };
        let rows = (0..rows).map(|_| cells.iter_mut().filter_map(Iterator::next).collect()).collect();
        Ok(Self { columns, rows })
    }

    /// Whether the client bound nothing.
    pub fn is_absent(&self) -> bool {
        self.columns.is_empty()
    }

    /// The parameters of each run. Columns go by name if they have the parameters' names, and else by position.
    pub fn records(self, names: &[String]) -> Result<Vec<Record>> {
        if self.columns.len() != names.len() {
            let (wanted, given) = (names.len(), self.columns.len());
            return Err(Error::invalid(format!("the statement has {wanted} parameters, and {given} were bound"))
                .with_hint("prepare the statement, and bind one value to each parameter"));
        }
        if names.is_empty() {
            return Ok(vec![Record::new()]);
        }
        let columns: HashSet<&String> = self.columns.iter().collect();
        let order = if names.iter().all(|name| columns.contains(name)) { &self.columns[..] } else { names };
        Ok(self.rows.into_iter().map(|row| order.iter().cloned().zip(row).collect()).collect())
    }
}

fn count_values(array: &ArrayData) -> usize {
    array.child_data().iter().map(count_values).fold(array.len(), usize::saturating_add)
}

/// Appends a message in the form that it has in an Arrow IPC stream.
fn frame(stream: &mut Vec<u8>, message: &FlightData) {
    let length = message.data_header.len().next_multiple_of(8);
    stream.extend(u32::MAX.to_le_bytes().into_iter().chain((length as u32).to_le_bytes()));
    let end = stream.len() + length;
    stream.extend_from_slice(&message.data_header);
    stream.resize(end, 0);
    stream.extend_from_slice(&message.data_body);
}
