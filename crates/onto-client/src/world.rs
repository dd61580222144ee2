//! A world on a server.

use onto_model::records::WorldInfo;
use onto_model::{Monitor, Result};
use onto_service::World;
use tonic::{Response, Status};

use crate::transport::{Connection, Link};

#[derive(Clone)]
pub(crate) struct RemoteWorld {
    pub connection: Connection,
    /// What requests name it by, since its name may pass to another world.
    pub id: String,
    /// Its record when the handle was made.
    pub opened: WorldInfo,
}

impl RemoteWorld {
    /// [`Connection::call`], for work that its caller cannot cancel.
    pub fn call<Q: Clone, R, F>(&self, request: Q, method: impl Fn(Link, Q) -> F) -> Result<R>
    where
        F: Future<Output = Result<Response<R>, Status>>,
    {
        self.connection.call(&Monitor::default(), request, method)
    }
}

impl World for RemoteWorld {
    fn name(&self) -> &str {
        &self.opened.name
    }
}
