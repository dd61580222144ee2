//! `onto diff`

use onto_model::Result;

use crate::arguments::RowFormat;
use crate::context::Context;
use crate::report::{diff, rows};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  onto diff main dev\n  onto diff main~1 --stat\n  onto diff v1 v2 --format csv > changes.csv"
)]
pub struct Args {
    /// The older ref
    old: String,
    /// The newer ref [default: the branch]
    new: Option<String>,
    #[command(flatten)]
    selection: diff::Selection,
    /// Write a row for each cell instead: type, key, change, property, old, new
    #[arg(long, value_enum, conflicts_with_all = ["stat", "limit"])]
    format: Option<RowFormat>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let difference = context.world()?.diff(&args.old, context.at(&args.new))?;
    match args.format {
        Some(format) => rows::show(context, difference.cells()?, format),
        None => diff::show(context, difference.as_ref(), &args.selection, Vec::new()),
    }
}
