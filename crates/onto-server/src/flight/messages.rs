//! Reading Flight SQL's commands, and writing its replies and refusals.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::writer::IpcWriteOptions;
use arrow_flight::encode::FlightDataEncoderBuilder;
use arrow_flight::error::FlightError;
use arrow_flight::sql::{Any, Command, ProstMessageExt, TicketStatementQuery};
use arrow_flight::{FlightData, FlightEndpoint, FlightInfo, IpcMessage, SchemaAsIpc, Ticket};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use onto_model::{Error, Result};
use prost::Message;
use tonic::{Response, Status};

use super::statements::{Outcome, Statement, read_back, write_out};
use crate::wording::in_one_line;

pub(super) type Replies<T> = BoxStream<'static, Result<T, Status>>;

pub(super) fn command(bytes: &[u8]) -> Result<Command, Status> {
    let message = Any::decode(bytes).ok().filter(|message| !message.type_url.is_empty());
    message.and_then(|message| Command::try_from(message).ok()).ok_or_else(malformed)
}

/// The statement that a command carries, if it is of a kind that carries one.
pub(super) fn statement(command: &Command) -> Result<Option<Statement>, Status> {
    let handle = match command {
        Command::CommandStatementQuery(asked) => {
            return outside_transaction(&asked.query, asked.transaction_id.as_ref()).map(Some);
        }
        Command::CommandStatementUpdate(asked) => {
            return outside_transaction(&asked.query, asked.transaction_id.as_ref()).map(Some);
        }
        Command::CommandPreparedStatementQuery(asked) => &asked.prepared_statement_handle,
        Command::CommandPreparedStatementUpdate(asked) => &asked.prepared_statement_handle,
        _ => return Ok(None),
    };
    read_back(handle).map(Some).map_err(to_status)
}

pub(super) fn outside_transaction(sql: &str, transaction: Option<&Bytes>) -> Result<Statement, Status> {
    match transaction {
        Some(id) if !id.is_empty() => Err(unsupported("a transaction")),
        _ => Ok(Statement::new(sql.to_owned())),
    }
}

pub(super) fn announce(outcome: Outcome) -> Result<FlightInfo> {
    match outcome {
        Outcome::Planned(columns, pinned) => {
            let ticket = TicketStatementQuery { statement_handle: write_out(&pinned)? };
            ticketed(&columns, ticket.as_any().encode_to_vec().into())
        }
        Outcome::Written(rows) => {
            Ok(FlightInfo::new().try_with_schema(&Schema::empty())?.with_total_records(rows.cast_signed()))
        }
    }
}

pub(super) fn ticketed(columns: &Schema, ticket: Bytes) -> Result<FlightInfo> {
    let endpoint = FlightEndpoint::new().with_ticket(Ticket::new(ticket));
    Ok(FlightInfo::new().try_with_schema(columns)?.with_endpoint(endpoint).with_ordered(true))
}

pub(super) fn schema_bytes(schema: &Schema) -> Result<Bytes> {
    Ok(IpcMessage::try_from(SchemaAsIpc::new(schema, &IpcWriteOptions::default()))?.0)
}

pub(super) fn encode(
    batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
) -> Response<Replies<FlightData>> {
    let batches = batches.map_err(|error| FlightError::from(to_status(error)));
    Response::new(FlightDataEncoderBuilder::new().build(batches).map_err(Status::from).boxed())
}

pub(super) fn replies<T: Send + 'static>(items: Vec<T>) -> Response<Replies<T>> {
    Response::new(stream::iter(items).map(Ok).boxed())
}

pub(super) fn malformed() -> Status {
    to_status(Error::invalid("the request holds no Flight SQL command").with_hint("connect with a Flight SQL driver"))
}

/// Drivers look for this code when they probe what a server offers.
pub(super) fn unsupported(what: &str) -> Status {
    let name: String = what.rsplit('.').next().unwrap_or(what).chars().take(80).collect();
    Status::unimplemented(format!(
        "{name} is not supported; send SQL statements, each of which commits by itself, \
         and use `onto import` or `ow.connect` for loads and transactions"
    ))
}

/// Drivers show a status's message and not its details, so the hint goes there.
pub(super) fn to_status(error: Error) -> Status {
    onto_proto::to_status(in_one_line(error))
}
