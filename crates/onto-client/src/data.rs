//! Reads and writes at a ref.

use std::sync::Arc;

use onto_model::{Commit, Error, Monitor, Record, Result, Value};
use onto_proto::v1::data_service_client::DataServiceClient as Entities;
use onto_proto::v1::execute_response::Outcome;
use onto_proto::{from_fields, from_optional, from_pieces, required, to_all, v1};
use onto_service::{CommitRequest, Data, Query, Snapshot, SqlOutcome, Transaction};

use crate::snapshot::RemoteSnapshot;
use crate::transaction::RemoteTransaction;
use crate::transport::{idempotency_key, rpc};
use crate::world::RemoteWorld;

/// The format in which this client asks for every table.
pub(crate) const ARROW: i32 = v1::TableFormat::Arrow as i32;

impl Data for RemoteWorld {
    fn snapshot(&self, at: &str) -> Result<Arc<dyn Snapshot>> {
        RemoteSnapshot::at(self, at)
    }

    fn get(&self, at: &str, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        let request = v1::GetEntityRequest {
            world: self.id.clone(),
            at: at.into(),
            pin: String::new(),
            type_name: type_name.into(),
            key: to_all(key),
        };
        entity_of(self.call(request, rpc!(Entities::get_entity))?.entity)
    }

    fn sql(&self, at: &str, query: &Query, commit: &CommitRequest, monitor: &Monitor) -> Result<SqlOutcome> {
        let request = v1::ExecuteRequest {
            world: self.id.clone(),
            at: at.into(),
            statement: Some(query.into()),
            format: ARROW,
            message: commit.message.clone(),
            idempotency_key: idempotency_key(),
        };
        let mut replies = self.connection.stream(monitor, request, rpc!(Entities::execute))?;
        match required(replies.require()?.outcome, "outcome")? {
            Outcome::Written(written) => Ok(SqlOutcome::Written { rows: written.rows, commit: commit_of(written)? }),
            Outcome::Rows(first) => {
                let rest = replies.map(|reply| match reply?.outcome {
                    Some(Outcome::Rows(piece)) => Ok(piece),
                    _ => Err(out_of_turn()),
                });
                from_pieces(std::iter::once(Ok(first)).chain(rest)).map(SqlOutcome::Rows)
            }
        }
    }

    fn begin(&self, branch: &str, monitor: &Monitor) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(RemoteTransaction::begin(self, branch, monitor)?))
    }
}

pub(crate) fn entity_of(entity: Option<v1::Record>) -> Result<Option<Record>> {
    entity.map(|entity| from_fields(entity.fields)).transpose()
}

pub(crate) fn commit_of(written: v1::WriteResult) -> Result<Option<Arc<Commit>>> {
    Ok(from_optional(written.commit)?.map(Arc::new))
}

pub(crate) fn out_of_turn() -> Error {
    Error::internal("the server's answer does not fit the request")
        .with_hint("check that the client and the server are of the same version")
}
