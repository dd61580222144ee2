//! `onto merge`

use onto_model::Result;

use crate::arguments::MergeArgs;
use crate::context::Context;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// The ref whose changes to bring in
    source: String,
    /// The branch that gets them [default: the branch in use]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    #[command(flatten)]
    merge: MergeArgs,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let into = context.at(&args.into);
    let outcome = context.world()?.merge(&args.source, into, &args.merge.options(&context.monitor)?)?;
    report::merge::show(&context.out, &outcome, into, &args.merge, None)
}
