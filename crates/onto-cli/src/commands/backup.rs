//! `onto backup`

use std::path::PathBuf;

use onto_model::Result;

use crate::context::Context;
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// A new folder, which becomes a store of its own
    folder: PathBuf,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    context.store()?.backup(&args.folder)?;
    let folder = args.folder.display().to_string();
    context.out.result(json::object([("backup", folder.as_str().into())]), || {
        context.out.say(format!("Copied the store to {folder}. Open the copy with --store {folder}"))
    })
}
