//! Connects to any OntoWorld store. For a server, it implements the service's traits over gRPC.
#![warn(missing_docs)]

mod connect;
mod data;
mod difference;
mod direct;
mod hold;
mod operations;
mod paging;
mod scenarios;
mod snapshot;
mod store;
mod transaction;
mod transforms;
mod transport;
mod versions;
mod world;

pub use connect::{connect, own_tenant};
pub use direct::open_directly;
pub use transforms::reach_server;
