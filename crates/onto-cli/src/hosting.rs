//! What `onto serve` and `onto ui` share.

use onto_gateway::{Gateway, Hosted, Limits};
use onto_model::Result;
use onto_server::Server;
use onto_service::ConnectOptions;

use crate::arguments::{Limit, size};
use crate::context::Context;

/// The options of a store that this process serves.
#[derive(clap::Args)]
pub struct HostingArgs {
    /// A Python file or folder whose transforms may run for a world; may be repeated
    #[arg(long, value_name = "WORLD=PATH")]
    transforms: Vec<String>,
    /// What all queries together may hold before they spill to disk [default: ONTO_SQL_MEMORY_MB, else 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    sql_memory: Option<usize>,
    /// The cache's size; each write may sort in half as much again [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    cache_memory: Option<usize>,
}

impl HostingArgs {
    /// Opens the store, with its transforms and within its memory.
    pub fn gateway(&self, context: &Context, limits: Limits, must_exist: bool) -> Result<Gateway> {
        let hosted = Hosted::new(&self.transforms, context.host.code_command())?;
        if let Some(bytes) = self.sql_memory {
            onto_service::set_sql_memory_bytes(bytes);
        }
        // The cache takes a quarter of the store's budget.
        let memory_bytes = self.cache_memory.map(|bytes| bytes.saturating_mul(4));
        let options = ConnectOptions { memory_bytes, ..context.connect_options(must_exist) };
        let store = onto_client::open_directly(context.location(), &options, "serve a store")?;
        Ok(Gateway::new(store, limits).with_hosted(hosted))
    }
}

/// Shows what has been written so far, then answers requests until a signal says to stop.
pub fn until_stopped(context: &Context, server: Server) -> Result<()> {
    context.out.flush()?;
    let served = server.run();
    // The interpreter heard Ctrl-C too, and would raise it once the command has ended well.
    let _ = context.monitor.check();
    served
}

/// Reads a size above zero.
pub fn bytes(text: &str) -> Result<usize, String> {
    match size(text) {
        Ok(Limit(Some(bytes @ 1..))) => Ok(usize::try_from(bytes).unwrap_or(usize::MAX)),
        _ => Err("write a size above zero, such as 500MB or 1.5GiB".into()),
    }
}

/// Reads a whole number from 1 to a million.
pub fn count(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|count| (1..=1_000_000).contains(count));
    count.ok_or_else(|| "write a whole number from 1 to 1000000".into())
}

/// Reads a length of time above zero.
pub fn span(text: &str) -> Result<humantime::Duration, String> {
    let span = text.parse::<humantime::Duration>().ok().filter(|span| !span.is_zero());
    span.ok_or_else(|| "write a time above zero, such as 30s or 5min".into())
}
