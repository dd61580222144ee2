//! `onto completions`

use clap::CommandFactory;
use onto_model::Result;

use super::Cli;
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(onto completions bash)")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "onto", &mut script);
    context.out.stream(|writer| Ok(writer.write_all(&script)?))
}
