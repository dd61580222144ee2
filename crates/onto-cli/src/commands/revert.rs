//! `onto revert`

use onto_model::Result;

use crate::arguments::MergeArgs;
use crate::context::Context;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// The commit to undo, as any ref
    commit: String,
    #[command(flatten)]
    merge: MergeArgs,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let outcome = context.world()?.revert(context.branch(), &args.commit, &args.merge.options(&context.monitor)?)?;
    report::merge::show(&context.out, &outcome, context.branch(), &args.merge, None)
}
