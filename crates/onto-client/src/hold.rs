//! Keeping the states that a client reads safe from `gc`.

use onto_model::{Monitor, Result};
use onto_proto::v1;
use onto_proto::v1::data_service_client::DataServiceClient as Entities;
use tokio::sync::OwnedSemaphorePermit;

use crate::transport::{Replies, rpc};
use crate::world::RemoteWorld;

/// An open call, during which the server keeps some states. Reads name those by commit id, so they go on working
/// after the call is lost, unless `gc` then takes their data.
pub(crate) struct Hold {
    _call: Option<(Replies<v1::GetSchemaResponse>, OwnedSemaphorePermit)>,
}

impl Hold {
    /// Holds the states at some refs, and gives the commit and schema of the first.
    pub fn new(world: &RemoteWorld, refs: Vec<String>) -> Result<(Self, v1::GetSchemaResponse)> {
        let request = v1::HoldStatesRequest { world: world.id.clone(), refs };
        let mut call = world.connection.stream(&Monitor::default(), request, rpc!(Entities::hold_states))?;
        let first = call.require()?;
        Ok((Self { _call: world.connection.place_for_hold().map(|place| (call, place)) }, first))
    }
}
