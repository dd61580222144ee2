//! `onto world copy`

use onto_client::open_directly;
use onto_model::{ErrorKind, Result};
use onto_service::{ConnectOptions, Service};

use crate::context::Context;
use crate::report::json;

const PURPOSE: &str = "copy a world";

#[derive(clap::Args)]
pub struct Args {
    /// The world's name or id
    #[arg(value_name = "WORLD")]
    original: String,
    /// The other store, a folder or postgres://…; it is made if it is not there
    #[arg(long, value_name = "STORE")]
    to: String,
    /// Where a new postgres:// store is to keep its files, such as s3://BUCKET/PREFIX
    #[arg(long, value_name = "LOCATION")]
    to_files: Option<String>,
    /// The copy's name [default: the same]
    #[arg(long)]
    name: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let from = open_directly(context.location(), &context.connect_options(true), PURPOSE)?;
    // A mistyped name should not leave an empty store behind.
    let original = from.world(&args.original)?;
    // Empty, not absent, because ONTO_FILES is about the source.
    let files = Some(args.to_files.unwrap_or_default());
    let options = ConnectOptions { files, ..context.connect_options(false) };
    let to = open_directly(&args.to, &options, PURPOSE).map_err(|error| match error.kind {
        ErrorKind::NotFound if options.files.as_deref() == Some("") => {
            error.with_hint("to make one there, say where its files go, with --to-files s3://BUCKET/PREFIX")
        }
        _ => error,
    })?;
    let copy = onto_service::copy_world(&from, &args.original, &to, args.name.as_deref(), &context.monitor)?;
    context.out.result(json::of(&copy.info()?)?, || {
        let renamed = args.name.map(|name| format!(" as {name}")).unwrap_or_default();
        context.out.say(format!("Copied world {} to {}{renamed}", original.name(), to.location()))
    })
}
