//! Flight's calls.

use arrow::array::RecordBatch;
use arrow_flight::flight_service_server::FlightService;
use arrow_flight::sql::{
    ActionCreatePreparedStatementResult, Command, DoPutPreparedStatementResult, DoPutUpdateResult, ProstMessageExt,
};
use arrow_flight::{
    Action, ActionType, Criteria, Empty, FlightData, FlightDescriptor, FlightInfo, HandshakeRequest, HandshakeResponse,
    PollInfo, PutResult, SchemaResult, Ticket,
};
use futures::{StreamExt, stream};
use onto_gateway::{Caller, Gateway};
use onto_model::{Error, Result};
use prost::Message;
use tonic::metadata::MetadataMap;
use tonic::{Request, Response, Status, Streaming};

use super::listings;
use super::messages::{
    Replies, announce, command, encode, malformed, outside_transaction, replies, schema_bytes, statement, ticketed,
    to_status, unsupported,
};
use super::parameters::Bindings;
use super::session::{self, AUTHORIZATION, Scope};
use super::statements::{Pinned, read_back, write_out};

const PREPARE: &str = "CreatePreparedStatement";
const CLOSE: &str = "ClosePreparedStatement";

type Reply<T> = Result<Response<T>, Status>;

pub(super) struct FlightSql {
    pub gateway: Gateway,
}

impl FlightSql {
    async fn sign_in(&self, headers: &MetadataMap) -> Result<(Caller, Scope), Status> {
        session::sign_in(&self.gateway, headers).await.map_err(to_status)
    }

    async fn refuse<T>(&self, headers: &MetadataMap, what: &str) -> Reply<T> {
        self.sign_in(headers).await?;
        Err(unsupported(what))
    }
}

#[tonic::async_trait]
impl FlightService for FlightSql {
    type HandshakeStream = Replies<HandshakeResponse>;
    type ListFlightsStream = Replies<FlightInfo>;
    type DoGetStream = Replies<FlightData>;
    type DoPutStream = Replies<PutResult>;
    type DoExchangeStream = Replies<FlightData>;
    type DoActionStream = Replies<arrow_flight::Result>;
    type ListActionsStream = Replies<ActionType>;

    async fn handshake(&self, request: Request<Streaming<HandshakeRequest>>) -> Reply<Self::HandshakeStream> {
        let bearer = session::shake_hands(&self.gateway, request.metadata().clone()).await.map_err(to_status)?;
        let mut response = replies(vec![HandshakeResponse::default()]);
        response.metadata_mut().insert(AUTHORIZATION, bearer);
        Ok(response)
    }

    async fn get_flight_info(&self, request: Request<FlightDescriptor>) -> Reply<FlightInfo> {
        let (caller, scope) = self.sign_in(request.metadata()).await?;
        let descriptor = request.into_inner();
        let command = command(&descriptor.cmd)?;
        let info = match statement(&command)? {
            Some(statement) => {
                let start = caller.query(move |store, monitor| announce(statement.start(store, &scope, monitor)?));
                start.await.map_err(to_status)?
            }
            None => {
                ticketed(&list(&caller, scope, command).await?.schema(), descriptor.cmd.clone()).map_err(to_status)?
            }
        };
        Ok(Response::new(info.with_descriptor(descriptor)))
    }

    async fn get_schema(&self, request: Request<FlightDescriptor>) -> Reply<SchemaResult> {
        let (caller, scope) = self.sign_in(request.metadata()).await?;
        let command = command(&request.get_ref().cmd)?;
        let columns = match statement(&command)? {
            Some(statement) => {
                let describe = caller.query(move |store, monitor| statement.describe(store, &scope, monitor));
                describe.await.map_err(to_status)?.columns
            }
            None => Some(list(&caller, scope, command).await?.schema()),
        };
        let unknown = || Error::invalid("the columns depend on the parameters").with_hint("run the query");
        let schema = columns.ok_or_else(unknown).and_then(|columns| schema_bytes(&columns));
        Ok(Response::new(SchemaResult { schema: schema.map_err(to_status)? }))
    }

    async fn do_get(&self, request: Request<Ticket>) -> Reply<Self::DoGetStream> {
        let (caller, scope) = self.sign_in(request.metadata()).await?;
        match command(&request.get_ref().ticket)? {
            Command::TicketStatementQuery(ticket) => {
                let rows = caller.stream(move |store, monitor, send| {
                    read_back::<Pinned>(&ticket.statement_handle)?.run(store, monitor, send)
                });
                Ok(encode(rows.await.map_err(to_status)?))
            }
            command => Ok(encode(stream::iter([Ok(list(&caller, scope, command).await?)]))),
        }
    }

    async fn do_put(&self, request: Request<Streaming<FlightData>>) -> Reply<Self::DoPutStream> {
        let (headers, _, mut messages) = request.into_parts();
        let (caller, scope) = self.sign_in(&headers).await?;
        let _held = self.gateway.hold().map_err(to_status)?;
        let first = tokio::time::timeout(self.gateway.limits().query_time, messages.message()).await;
        let first = first.unwrap_or(Ok(None))?.unwrap_or_default();
        let command = command(first.flight_descriptor.as_ref().map_or(&[][..], |descriptor| &descriptor.cmd))?;
        let mut statement = statement(&command)?.ok_or_else(|| unsupported(command.type_url()))?;
        let bindings = Bindings::receive(stream::iter([Ok(first)]).chain(messages), self.gateway.limits());
        let bindings = bindings.await.map_err(to_status)?;
        if !bindings.is_absent() {
            statement.bindings = bindings;
        }
        let answer = if matches!(command, Command::CommandPreparedStatementQuery(_)) {
            let handle = write_out(&statement).map_err(to_status)?;
            DoPutPreparedStatementResult { prepared_statement_handle: Some(handle) }.encode_to_vec()
        } else {
            let rows = caller.query(move |store, monitor| statement.write(store, &scope, monitor));
            DoPutUpdateResult { record_count: rows.await.map_err(to_status)?.cast_signed() }.encode_to_vec()
        };
        Ok(replies(vec![PutResult { app_metadata: answer.into() }]))
    }

    async fn do_action(&self, request: Request<Action>) -> Reply<Self::DoActionStream> {
        let (caller, scope) = self.sign_in(request.metadata()).await?;
        let action = request.into_inner();
        match action.r#type.as_str() {
            PREPARE => {}
            CLOSE => return Ok(replies(Vec::new())),
            other => return Err(unsupported(other)),
        }
        let Command::ActionCreatePreparedStatementRequest(asked) = command(&action.body)? else {
            return Err(malformed());
        };
        let statement = outside_transaction(&asked.query, asked.transaction_id.as_ref())?;
        let prepared = caller.query(move |store, monitor| {
            let description = statement.describe(store, &scope, monitor)?;
            Ok(ActionCreatePreparedStatementResult {
                prepared_statement_handle: write_out(&statement)?,
                dataset_schema: description.columns.as_deref().map(schema_bytes).transpose()?.unwrap_or_default(),
                parameter_schema: schema_bytes(&description.parameters)?,
            })
        });
        Ok(replies(vec![arrow_flight::Result::new(prepared.await.map_err(to_status)?.as_any().encode_to_vec())]))
    }

    async fn list_actions(&self, request: Request<Empty>) -> Reply<Self::ListActionsStream> {
        self.sign_in(request.metadata()).await?;
        let actions =
            [(PREPARE, "Describes a statement, and gives a handle for it"), (CLOSE, "Ends a statement's use")];
        Ok(replies(actions.map(|(name, what)| ActionType { r#type: name.into(), description: what.into() }).into()))
    }

    async fn list_flights(&self, request: Request<Criteria>) -> Reply<Self::ListFlightsStream> {
        self.refuse(request.metadata(), "ListFlights").await
    }

    async fn poll_flight_info(&self, request: Request<FlightDescriptor>) -> Reply<PollInfo> {
        self.refuse(request.metadata(), "PollFlightInfo").await
    }

    async fn do_exchange(&self, request: Request<Streaming<FlightData>>) -> Reply<Self::DoExchangeStream> {
        let (headers, ..) = request.into_parts();
        self.refuse(&headers, "DoExchange").await
    }
}

async fn list(caller: &Caller, scope: Scope, command: Command) -> Result<RecordBatch, Status> {
    let refusal = unsupported(command.type_url());
    caller.run(move |store, _| listings::list(command, store, &scope)).await.map_err(to_status)?.ok_or(refusal)
}
