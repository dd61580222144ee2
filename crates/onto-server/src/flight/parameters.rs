//! The values that a client binds to a prepared statement.

use std::collections::HashSet;

use arrow::array::{ArrayData, RecordBatch};
use arrow_flight::FlightData;
use arrow_flight::decode::FlightRecordBatchStream;
use arrow_flight::error::FlightError;
use futures::{Stream, TryStreamExt};
use onto_gateway::Limits;
use onto_model::{Error, ErrorKind, Record, Result, Value, value};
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
        let too_many = move || {
            Error::quota(format!("the parameters are more than {MAX_VALUES} values or {max_bytes} bytes"))
                .with_hint("send fewer rows at a time, or use `onto import`")
        };
        let mut bytes = 0_usize;
        let messages = messages.map_err(FlightError::from).try_filter_map(move |message| {
            bytes = bytes.saturating_add(message.data_header.len() + message.data_body.len());
            std::future::ready(if bytes > max_bytes {
                Err(onto_proto::to_status(too_many()).into())
            } else {
                Ok(Some(message).filter(|message| !message.data_header.is_empty()))
            })
        });
        let mut batches = FlightRecordBatchStream::new_from_flight_data(messages);
        let (mut bindings, mut values) = (Self::default(), 0_usize);
        while let Some(batch) = batches.try_next().await.map_err(unreadable)? {
            let sizes = batch.columns().iter().map(|column| count_values(&column.to_data()));
            values = sizes.fold(values, usize::saturating_add);
            if values > MAX_VALUES {
                return Err(too_many());
            }
            bindings.append(&batch).map_err(|error| error.at("a parameter").with_kind(ErrorKind::Invalid))?;
        }
        let fields = batches.schema().into_iter().flat_map(|schema| schema.fields());
        bindings.columns = fields.map(|field| field.name().clone()).collect();
        Ok(bindings)
    }

    fn append(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().map(|column| Ok(value::to_values(column, None)?.into_iter()));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        let rows = if columns.is_empty() { 0 } else { batch.num_rows() };
        self.rows.extend((0..rows).map(|_| columns.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
        Ok(())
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

fn unreadable(error: FlightError) -> Error {
    match error {
        FlightError::Tonic(status) => onto_proto::from_status(*status),
        other => Error::invalid(format!("the parameters are not an Arrow stream: {other}")),
    }
}
