//! A transaction that is open on the server. Each step is checked there, so it fails when it would on a local store.

mod conversation;
mod journal;

use std::sync::Arc;

use conversation::Conversation;
use onto_model::schema::SchemaDefinition;
use onto_model::{BatchStream, Commit, Monitor, Record, Result, Schema, Value};
use onto_proto::v1::mutation::Change;
use onto_proto::v1::transact_request::Step;
use onto_proto::v1::transact_response::Answer;
use onto_proto::{from_pieces, required, to_all, to_chunks, to_fields, to_schema_change, v1};
use onto_service::{CommitRequest, Difference, Load, Query, Snapshot, SqlOutcome, Transaction};
use parking_lot::Mutex;

use crate::data::{ARROW, commit_of, entity_of, out_of_turn};
use crate::difference::RemoteDifference;
use crate::snapshot::RemoteSnapshot;
use crate::world::RemoteWorld;

pub(crate) struct RemoteTransaction {
    world: RemoteWorld,
    schema: Arc<Schema>,
    conversation: Conversation,
    /// The pins whose snapshots have been dropped, until the server is told.
    unused_pins: Arc<Mutex<Vec<String>>>,
}

/// Lets go of a pin when its snapshot is dropped.
struct Pin {
    name: String,
    unused: Arc<Mutex<Vec<String>>>,
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.unused.lock().push(std::mem::take(&mut self.name));
    }
}

impl RemoteTransaction {
    pub fn begin(world: &RemoteWorld, branch: &str, monitor: &Monitor) -> Result<Self> {
        let (conversation, schema) = Conversation::begin(world, branch, monitor)?;
        Ok(Self {
            world: world.clone(),
            schema: Arc::new(schema.try_into()?),
            conversation,
            unused_pins: Arc::default(),
        })
    }

    fn mutate(&mut self, change: Change) -> Result<v1::Mutated> {
        mutated(self.conversation.ask(Step::Mutate(v1::Mutation { change: Some(change) }))?)
    }

    /// Sends all of a table but its last piece, which it returns: a small table then needs one message.
    fn send_ahead(&mut self, type_name: &str, batches: BatchStream) -> Result<Option<v1::LoadChunk>> {
        let (mut last, mut rows, stage) = (None, 0, format!("Sending {type_name}"));
        for batch in batches {
            let batch = batch?;
            rows += batch.batch.num_rows() as u64;
            self.conversation.monitor.progress(&stage, rows, None);
            for chunk in to_chunks(&batch)? {
                if let Some(earlier) = last.replace(chunk) {
                    self.conversation.tell(Step::LoadChunk(earlier))?;
                }
            }
        }
        Ok(last)
    }
}

fn mutated(answer: Answer) -> Result<v1::Mutated> {
    let Answer::Mutated(mutated) = answer else { return Err(out_of_turn()) };
    Ok(mutated)
}

impl Transaction for RemoteTransaction {
    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn snapshot(&mut self) -> Result<Arc<dyn Snapshot>> {
        for pin in std::mem::take(&mut *self.unused_pins.lock()) {
            self.conversation.tell(Step::Unpin(pin))?;
        }
        let Answer::Pinned(state) = self.conversation.ask(Step::Pin(()))? else { return Err(out_of_turn()) };
        let pin = Pin { name: state.pin.clone(), unused: self.unused_pins.clone() };
        RemoteSnapshot::pinned(&self.world, state, pin)
    }

    fn get(&mut self, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        let step = Step::Get(v1::EntityKey { type_name: type_name.into(), key: to_all(key) });
        let Answer::Found(found) = self.conversation.ask(step)? else { return Err(out_of_turn()) };
        entity_of(found.entity)
    }

    fn upsert(&mut self, type_name: &str, values: Record) -> Result<()> {
        self.mutate(Change::Upsert(v1::EntityWrite { type_name: type_name.into(), values: to_fields(&values) }))
            .map(drop)
    }

    fn insert(&mut self, type_name: &str, values: Record) -> Result<()> {
        self.mutate(Change::Insert(v1::EntityWrite { type_name: type_name.into(), values: to_fields(&values) }))
            .map(drop)
    }

    fn update(&mut self, type_name: &str, key: &[Value], values: Record) -> Result<()> {
        let update = v1::EntityUpdate { type_name: type_name.into(), key: to_all(key), values: to_fields(&values) };
        self.mutate(Change::Update(update)).map(drop)
    }

    fn delete(&mut self, type_name: &str, key: &[Value]) -> Result<()> {
        self.mutate(Change::Delete(v1::EntityKey { type_name: type_name.into(), key: to_all(key) })).map(drop)
    }

    fn load(&mut self, Load { type_name, mode, source_name, batches }: Load) -> Result<u64> {
        let last = self.send_ahead(&type_name, batches).inspect_err(|_| self.conversation.cancel_load())?;
        let (mode, chunks) = (v1::WriteMode::from(mode).into(), last.into_iter().collect());
        Ok(mutated(self.conversation.ask(Step::FinishLoad(v1::Load { type_name, mode, source_name, chunks }))?)?.rows)
    }

    fn sql(&mut self, query: &Query) -> Result<SqlOutcome> {
        let step = Step::Sql(v1::TransactionSql { statement: Some(query.into()), format: ARROW });
        // The rows are read now, since the answers to later steps come behind them.
        let reply = self.conversation.exchange(step)?;
        match reply.answer {
            Answer::Done(()) => from_pieces(reply.rows.into_iter().map(Ok)).map(SqlOutcome::Rows),
            written => Ok(SqlOutcome::Written { rows: mutated(written)?.rows, commit: None }),
        }
    }

    fn apply_schema(&mut self, definition: &SchemaDefinition, allow_drop: bool) -> Result<()> {
        let applied = self.mutate(Change::ApplySchema(to_schema_change(definition, allow_drop)))?;
        self.schema = Arc::new(required(applied.schema, "schema")?.try_into()?);
        Ok(())
    }

    fn preview(mut self: Box<Self>) -> Result<Arc<dyn Difference>> {
        let Answer::Previewed(preview) = self.conversation.ask(Step::Preview(()))? else { return Err(out_of_turn()) };
        RemoteDifference::previewed(&self.world, preview, self.conversation)
    }

    fn commit(self: Box<Self>, request: &CommitRequest) -> Result<Option<Arc<Commit>>> {
        commit_of(self.conversation.commit(request.message.clone())?)
    }
}
