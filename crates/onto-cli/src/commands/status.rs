//! `onto status`

use std::path::PathBuf;

use onto_model::Result;

use crate::context::Context;
use crate::output::{Table, Tone};
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// A Python file, a pipelines.toml, or a folder of them
    path: PathBuf,
    /// The state to judge [default: the branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (world, at) = (context.world()?, context.at(&args.at));
    let statuses = world.status(at, &context.transforms(world.as_ref(), at, &args.path)?)?;
    let mut table = Table::new(["transform", "state", "reason"]);
    for status in &statuses {
        let state = if status.stale { Tone::Changed.of("stale") } else { Tone::Good.of("fresh") };
        table.row([status.transform.as_str().into(), state, status.reason.as_str().into()]);
    }
    context.out.result(json::of(&statuses)?, || context.out.table(table, "There are no transforms at that path."))
}
