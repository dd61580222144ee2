//! The OntoWorld server: gRPC, Flight SQL, Iceberg REST and Nessie on one port.

mod iceberg;
mod listener;
mod logs;
mod nessie;
mod operations;
mod options;
mod routes;
mod surface;
mod traffic;
mod upkeep;

pub use listener::Server;
pub use logs::{LogFormat, start_logging};
pub use options::{ServerOptions, Surfaces, TlsFiles};
