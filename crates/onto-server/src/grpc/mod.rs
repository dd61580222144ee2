//! The gRPC services of `ontoworld.v1`, with reflection and health.

mod access;
mod branches;
mod call;
mod counterfactuals;
mod history;
mod hold;
mod merges;
mod once;
mod paging;
mod pins;
mod reads;
mod services;
mod transaction;
mod transforms;
mod watch;
mod worlds;
mod writes;

use futures::FutureExt;
use onto_gateway::Gateway;
use onto_model::{Error, Result};
use onto_proto::v1::access_service_server::AccessServiceServer;
use onto_proto::v1::data_service_server::DataServiceServer;
use onto_proto::v1::schema_service_server::SchemaServiceServer;
use onto_proto::v1::transform_service_server::TransformServiceServer;
use onto_proto::v1::world_manager_service_server::WorldManagerServiceServer;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_reflection::server::Builder;

use call::{Api, Call, Pieces, Reply};

/// What health answers for. The empty name is the whole server.
const SERVICES: [&str; 7] = [
    "",
    "ontoworld.v1.WorldManagerService",
    "ontoworld.v1.SchemaService",
    "ontoworld.v1.DataService",
    "ontoworld.v1.AccessService",
    "ontoworld.v1.TransformService",
    "arrow.flight.protocol.FlightService",
];

/// Adds every service. It must be called inside the server's runtime.
pub(crate) fn add(routes: Routes, gateway: &Gateway, loading_bytes: usize) -> Result<Routes> {
    let api = Api::new(gateway, loading_bytes);
    macro_rules! limited {
        ($server:ident) => {
            $server::new(api.clone()).max_decoding_message_size(gateway.limits().request_bytes)
        };
    }
    let routes = routes
        .add_service(limited!(WorldManagerServiceServer))
        .add_service(limited!(SchemaServiceServer))
        .add_service(limited!(DataServiceServer))
        .add_service(limited!(TransformServiceServer))
        .add_service(limited!(AccessServiceServer));
    add_reflection(add_health(routes, gateway))
}

fn add_health(routes: Routes, gateway: &Gateway) -> Routes {
    let (reporter, service) = tonic_health::server::health_reporter();
    for name in SERVICES {
        // Nobody else has the reporter's lock yet, so this does not wait.
        tokio::task::unconstrained(reporter.set_service_status(name, ServingStatus::Serving)).now_or_never();
    }
    let stopping = gateway.stopping().clone();
    tokio::spawn(async move {
        let mut reporter = reporter;
        stopping.cancelled().await;
        for name in SERVICES {
            reporter.set_service_status(name, ServingStatus::NotServing).await;
        }
        // Clearing a status ends its watchers, which would otherwise hold up the shutdown.
        for name in SERVICES {
            reporter.clear_service_status(name).await;
        }
    });
    routes.add_service(service)
}

fn add_reflection(routes: Routes) -> Result<Routes> {
    let builder = || {
        Builder::configure()
            .register_encoded_file_descriptor_set(onto_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let failed = |cause| Error::internal(format!("reflection cannot describe the services: {cause}"));
    Ok(routes
        .add_service(builder().build_v1().map_err(failed)?)
        .add_service(builder().build_v1alpha().map_err(failed)?))
}
