//! The OntoWorld server: gRPC, Flight SQL, Iceberg REST and Nessie on one port.
#![warn(missing_docs)]

mod flight;
mod grpc;
mod iceberg;
mod listener;
mod logs;
mod nessie;
mod operations;
mod options;
mod routes;
mod strangers;
mod surface;
mod traffic;
mod upkeep;
mod wording;

pub use listener::Server;
pub use logs::{LogFormat, start_logging};
pub use options::{ServerOptions, Surfaces, TlsFiles};
