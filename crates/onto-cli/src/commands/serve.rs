//! `onto serve`

use std::path::PathBuf;
use std::time::Duration;

use onto_gateway::Limits;
use onto_model::Result;
use onto_server::{LogFormat, Server, ServerOptions, Surfaces, TlsFiles};
use onto_service::Service;

use crate::context::Context;
use crate::hosting::{self, HostingArgs, bytes, count, span};
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen; port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value_t = ServerOptions::default().listen)]
    listen: String,
    /// The server's certificate chain, as PEM; every connection then uses TLS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A host name under which the console is opened; may be repeated
    #[arg(long, value_name = "NAME")]
    allowed_host: Vec<String>,
    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", default_value = "text", value_parser = ["text", "json"])]
    log_format: String,
    /// The time between rounds of compaction and gc; 0s for none
    #[arg(long, value_name = "DURATION")]
    #[arg(default_value_t = ServerOptions::default().upkeep_interval.unwrap_or_default().into())]
    upkeep_interval: humantime::Duration,
    /// How long work in progress may take to finish after SIGINT or SIGTERM
    #[arg(long, value_name = "DURATION", default_value_t = ServerOptions::default().shutdown_time.into())]
    shutdown_time: humantime::Duration,
    #[command(flatten)]
    hosting: HostingArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// The largest message or request body [default: 80MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_request: Option<usize>,
    /// How long a query may take, until its last row is sent
    #[arg(long, value_name = "DURATION", value_parser = span, default_value_t = Limits::default().query_time.into())]
    query_time: humantime::Duration,
    /// How many calls are worked on at once
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Limits::default().concurrent)]
    max_concurrent: usize,
    /// How many more may wait for their turn
    #[arg(long, value_name = "N", default_value_t = Limits::default().queued)]
    max_queued: usize,
    /// How many watches, transactions and runs may be open at once
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Limits::default().open_streams)]
    max_streams: usize,
    /// How many connections may be open at once
    #[arg(long, value_name = "N", value_parser = count, default_value_t = ServerOptions::default().connections)]
    max_connections: usize,
    /// How much of unfinished loads may wait in the temporary folder [default: 16GiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_loading: Option<usize>,
    /// How long a connection or an open transaction may wait for its client
    #[arg(long, value_name = "DURATION", value_parser = span, default_value_t = Limits::default().idle_time.into())]
    idle_time: humantime::Duration,
    /// How much each world may keep of the files that it writes for Iceberg readers [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    iceberg_cache: Option<usize>,
}

impl LimitArgs {
    fn limits(&self) -> Limits {
        Limits {
            request_bytes: self.max_request.unwrap_or(Limits::default().request_bytes),
            query_time: self.query_time.into(),
            concurrent: self.max_concurrent,
            queued: self.max_queued,
            open_streams: self.max_streams,
            idle_time: self.idle_time.into(),
            iceberg_cache_bytes: self.iceberg_cache.map_or(Limits::default().iceberg_cache_bytes, |bytes| bytes as u64),
        }
    }
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    onto_server::start_logging(if args.log_format == "json" { LogFormat::Json } else { LogFormat::Text }, false);
    let options = ServerOptions {
        listen: args.listen,
        surfaces: Surfaces::All,
        tls: args.tls_cert.zip(args.tls_key).map(|(certificate, key)| TlsFiles { certificate, key }),
        allowed_hosts: args.allowed_host,
        connections: args.limits.max_connections,
        loading_bytes: args.limits.max_loading.unwrap_or(ServerOptions::default().loading_bytes),
        shutdown_time: args.shutdown_time.into(),
        upkeep_interval: Some(Duration::from(args.upkeep_interval)).filter(|interval| !interval.is_zero()),
    };
    let gateway = args.hosting.gateway(context, args.limits.limits(), false)?;
    let store = gateway.store().location().to_owned();
    let server = Server::bind(gateway, options)?;

    let (grpc, http) = (server.url("grpc"), server.url("http"));
    let started = [("store", &store), ("address", &server.address().to_string()), ("grpc", &grpc), ("http", &http)];
    context.out.result(json::object(started.map(|(name, text)| (name, text.as_str().into()))), || {
        context.out.say(format!("Serving {store} on {}", server.address()))?;
        context.out.fields([
            ("  gRPC and Flight SQL", grpc.as_str().into()),
            ("  Console", format!("{http}/").into()),
            ("  Iceberg REST", format!("{http}/iceberg").into()),
            ("  Nessie", format!("{http}/api/v2").into()),
        ])?;
        context.out.say("Clients need a token. Make one with the same --store:")?;
        context.out.say("  onto token create --tenant default --user NAME --role admin")
    })?;
    hosting::until_stopped(context, server)
}
