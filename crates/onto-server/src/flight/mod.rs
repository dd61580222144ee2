//! Arrow Flight SQL.
//!
//! The server keeps nothing between calls. Handles and tickets only spell out a request, and each call is
//! judged by its own token, so neither grants anything.

mod capabilities;
mod keys;
mod listings;
mod messages;
mod parameters;
mod service;
mod session;
mod statements;

use arrow_flight::flight_service_server::FlightServiceServer;
use onto_gateway::Gateway;
use tonic::service::Routes;

/// Adds the Flight service to a server's routes.
pub fn add(routes: Routes, gateway: &Gateway) -> Routes {
    let service = FlightServiceServer::new(service::FlightSql { gateway: gateway.clone() });
    routes.add_service(service.max_decoding_message_size(gateway.limits().request_bytes))
}
