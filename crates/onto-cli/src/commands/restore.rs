//! `onto restore`

use onto_model::Result;
use onto_service::Written;

use crate::arguments::WriteArgs;
use crate::context::Context;
use crate::report::commit;

#[derive(clap::Args)]
pub struct Args {
    /// The state to go back to
    #[arg(value_name = "REF")]
    to: String,
    #[command(flatten)]
    write: WriteArgs,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (world, branch, options) = (context.world()?, context.branch(), args.write.options(context));
    let written = if options.dry_run {
        Written { preview: Some(world.diff(branch, &args.to)?), ..Written::default() }
    } else {
        Written { commit: world.restore(branch, &args.to, &options.commit)?, ..Written::default() }
    };
    commit::written(context, &written, Vec::new())
}
