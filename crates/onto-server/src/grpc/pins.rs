//! States of open transactions, which their own user can read through the ordinary calls.

use std::collections::HashMap;
use std::sync::Arc;

use onto_model::records::{Principal, Role};
use onto_model::{Error, Result};
use onto_service::{Difference, EmbeddedStore, EmbeddedWorld, Service, Snapshot};
use parking_lot::Mutex;

#[derive(Clone)]
pub(super) enum State {
    Snapshot(Arc<dyn Snapshot>),
    Preview(Arc<dyn Difference>),
}

/// Who may read a pin, and in which world.
#[derive(Clone, PartialEq)]
pub(super) struct Owner {
    principal: Option<Principal>,
    world: String,
}

impl Owner {
    pub fn new(store: &EmbeddedStore, world: &EmbeddedWorld) -> Result<Self> {
        Ok(Self { principal: store.principal().cloned(), world: world.core(Role::Reader)?.id().to_owned() })
    }
}

#[derive(Clone, Default)]
pub(super) struct Pins(Arc<Mutex<HashMap<String, (Owner, State)>>>);

/// Keeps a state readable until it is dropped.
pub(super) struct Pin {
    pub id: String,
    pins: Pins,
}

impl Pins {
    pub fn add(&self, owner: Owner, state: State) -> Pin {
        let id = uuid::Uuid::new_v4().to_string();
        self.0.lock().insert(id.clone(), (owner, state));
        Pin { id, pins: self.clone() }
    }

    pub fn snapshot(&self, store: &EmbeddedStore, world: &EmbeddedWorld, id: &str) -> Result<Arc<dyn Snapshot>> {
        match self.find(&Owner::new(store, world)?, id)? {
            State::Snapshot(snapshot) => Ok(snapshot),
            State::Preview(_) => Err(Error::invalid("the pin is of a preview").with_hint("give it to GetDiffCells")),
        }
    }

    pub fn difference(&self, store: &EmbeddedStore, world: &EmbeddedWorld, id: &str) -> Result<Arc<dyn Difference>> {
        match self.find(&Owner::new(store, world)?, id)? {
            State::Preview(difference) => Ok(difference),
            State::Snapshot(_) => Err(Error::invalid("the pin is not of a preview").with_hint("make a `preview` step")),
        }
    }

    fn find(&self, reader: &Owner, id: &str) -> Result<State> {
        let found = self.0.lock().get(id).filter(|(owner, _)| owner == reader).map(|(_, state)| state.clone());
        found.ok_or_else(|| {
            Error::not_found("no open transaction of yours has this pin")
                .with_hint("a pin ends with its transaction, which the server also ends once it has been idle too long")
        })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        // Named, so that the state is let go after the lock is.
        let _state = self.pins.0.lock().remove(&self.id);
    }
}
