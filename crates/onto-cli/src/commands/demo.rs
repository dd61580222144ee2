//! `onto demo`

use std::path::PathBuf;

use onto_model::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Keep the demo's store in this folder, to explore afterwards
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    context.host.run_demo(args.keep.as_deref())
}
