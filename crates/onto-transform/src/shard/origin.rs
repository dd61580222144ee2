//! Where a worker reads a world's objects.

use std::fmt;
use std::path::PathBuf;

use onto_core::{Store, StoreLocation, StoreOptions, World};
use onto_model::Result;
use onto_storage::Objects;
use serde::{Deserialize, Serialize};

/// How another process reaches a world. It may hold secrets, so it goes through pipes and never into arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    /// By opening the store.
    Store {
        /// The store.
        location: StoreLocation,
        /// The world's id.
        world: String,
    },
    /// Through a server.
    Server(ServedWorld),
}

/// A world on a server, and the right to read it.
#[derive(Clone, Serialize, Deserialize)]
pub struct ServedWorld {
    /// The server's address.
    pub location: String,
    /// The secret of a token.
    pub token: String,
    /// The certificates to trust.
    pub tls_ca: Option<PathBuf>,
    /// The world's id.
    pub world: String,
}

/// Connects to a server and gives a world's objects.
pub type ReachServer = fn(&ServedWorld) -> Result<Objects>;

impl Origin {
    /// The way by which this process reached `world`.
    pub fn of(world: &World) -> Self {
        Self::Store { location: world.store().location().clone(), world: world.id().to_owned() }
    }

    /// The world's objects.
    pub fn open(&self, reach: ReachServer) -> Result<Objects> {
        match self {
            Self::Server(served) => reach(served),
            Self::Store { location, world } => {
                let store = Store::open_at(location, StoreOptions { create: false, ..StoreOptions::default() })?;
                Ok(store.world_by_id(world)?.objects().clone())
            }
        }
    }
}

impl fmt::Debug for ServedWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServedWorld").field("world", &self.world).finish_non_exhaustive()
    }
}
