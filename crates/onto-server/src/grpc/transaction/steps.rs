//! What each step does to an open transaction.

use std::sync::Arc;

use onto_model::{Error, Monitor, Observer, Result};
use onto_proto::v1::mutation::Change;
use onto_proto::v1::transact_request::Step;
use onto_proto::v1::transact_response::Answer;
use onto_proto::{from_all, required, to_record, v1};
use onto_service::{Data, EmbeddedStore, SqlOutcome, Transaction};
use parking_lot::Mutex;

use super::spool::Spool;
use crate::grpc::call::{Api, Kept, Sink, send_table};
use crate::grpc::once::keyed;
use crate::grpc::pins::{Owner, Pin, Pins, State};
use crate::grpc::reads::describe;
use crate::grpc::writes::{commit_request, load, mutate, replayed, written};

const MOST_PINS: usize = 64;

pub(super) enum Begun {
    Open(Box<Kept<Open>>, v1::Schema),
    /// An earlier transaction with the same idempotency key has landed.
    Landed(Box<v1::WriteResult>),
}

pub(super) struct Open {
    /// `None` after a preview.
    transaction: Option<Box<dyn Transaction>>,
    /// Carries the idempotency key.
    store: EmbeddedStore,
    world: String,
    relay: Arc<Relay>,
    spool: Spool,
    pins: Pins,
    owner: Owner,
    own_pins: Vec<Pin>,
}

/// A transaction has one monitor for life, but each of its steps has its own time limit and cancellation.
#[derive(Default)]
struct Relay(Mutex<Monitor>);

impl Observer for Relay {
    fn check(&self) -> Result<()> {
        self.0.lock().check()
    }
}

impl Open {
    pub fn begin(store: &EmbeddedStore, api: Api, begin: v1::BeginTransaction) -> Result<Begun> {
        let (store, relay) = (keyed(store, &begin.idempotency_key, &begin)?, Arc::<Relay>::default());
        let monitor = Monitor::new(relay.clone());
        let opened =
            store.open_world(&begin.world).and_then(|world| Ok((world.begin(&begin.branch, &monitor)?, world)));
        // Asked after the head is read. Else a twin could land in between, and a client that repeats its steps
        // would take its own commit for a rival's, and start again under a new key.
        if let Some(receipt) = store.receipt()? {
            return Ok(Begun::Landed(replayed(&store, &begin.world, receipt)?.into()));
        }
        let (transaction, world) = opened?;
        let schema = (&*transaction.schema()).into();
        let open = Self {
            transaction: Some(transaction),
            owner: Owner::new(&store, &world)?,
            store,
            world: begin.world,
            relay,
            spool: Spool::new(api.loading),
            pins: api.pins,
            own_pins: Vec::new(),
        };
        Ok(Begun::Open(Box::new(Kept(Some(open))), schema))
    }

    pub fn step(&mut self, step: Step, monitor: &Monitor, send: Sink<Answer>) -> Result<()> {
        *self.relay.0.lock() = monitor.clone();
        match step {
            Step::Begin(_) => return Err(Error::invalid("the transaction has begun already")),
            Step::Mutate(mutation) => {
                let alters_schema = matches!(mutation.change, Some(Change::ApplySchema(_)));
                let transaction = self.transaction()?;
                let rows = mutate(transaction, mutation)?;
                let schema = alters_schema.then(|| (&*transaction.schema()).into());
                send(Answer::Mutated(v1::Mutated { rows, schema }))?;
            }
            Step::Get(entity) => {
                let entity = self.transaction()?.get(&entity.type_name, &from_all(entity.key)?)?;
                send(Answer::Found(v1::Found { entity: entity.as_ref().map(to_record) }))?;
            }
            Step::Sql(sql) => match self.transaction()?.sql(&required(sql.statement, "statement")?.try_into()?)? {
                SqlOutcome::Written { rows, .. } => send(Answer::Mutated(v1::Mutated { rows, schema: None }))?,
                SqlOutcome::Rows(rows) => {
                    send_table(rows, sql.format, &mut |piece| send(Answer::Rows(piece)))?;
                    send(Answer::Done(()))?;
                }
            },
            Step::LoadChunk(chunk) => self.spool.push(&chunk),
            Step::CancelLoad(()) => self.spool.clear(),
            Step::FinishLoad(table) => {
                let ahead = self.spool.take_chunks()?;
                send(Answer::Mutated(v1::Mutated { rows: load(self.transaction()?, ahead, table)?, schema: None }))?;
            }
            Step::Pin(()) => send(Answer::Pinned(self.pin_state()?))?,
            Step::Unpin(id) => self.own_pins.retain(|pin| pin.id != id),
            Step::Preview(()) => {
                let difference = self.transaction.take().ok_or_else(ended)?.preview()?;
                let summary = Some(difference.summary().into());
                send(Answer::Previewed(v1::Previewed { pin: self.pin(State::Preview(difference)), summary }))?;
            }
            Step::Commit(commit) => send(Answer::Committed(self.commit(&commit.message)?))?,
        }
        Ok(())
    }

    fn transaction(&mut self) -> Result<&mut (dyn Transaction + 'static)> {
        self.transaction.as_deref_mut().ok_or_else(ended)
    }

    fn pin_state(&mut self) -> Result<v1::Pinned> {
        if self.own_pins.len() >= MOST_PINS {
            return Err(Error::quota(format!("a transaction may have {MOST_PINS} pins")).with_hint("unpin one"));
        }
        let snapshot = self.transaction()?.snapshot()?;
        let v1::GetSchemaResponse { commit, schema, .. } = describe(&*snapshot);
        Ok(v1::Pinned { pin: self.pin(State::Snapshot(snapshot)), commit, schema })
    }

    fn pin(&mut self, state: State) -> String {
        let pin = self.pins.add(self.owner.clone(), state);
        let id = pin.id.clone();
        self.own_pins.push(pin);
        id
    }

    fn commit(&mut self, message: &Option<String>) -> Result<v1::WriteResult> {
        match self.transaction.take().ok_or_else(ended)?.commit(&commit_request(message)) {
            Ok(commit) => Ok(written(0, commit)),
            Err(error) => self.store.receipt()?.map_or(Err(error), |twin| replayed(&self.store, &self.world, twin)),
        }
    }
}

fn ended() -> Error {
    Error::invalid("the transaction ended with its preview").with_hint("begin another")
}
