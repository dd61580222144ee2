//! The `onto` command. Each command reads its arguments, calls [`onto_service`], and reports.

#![warn(missing_docs)]

mod arguments;
mod commands;
mod context;
mod host;
mod hosting;
mod output;
mod report;
mod usage;

use clap::Parser;
use onto_model::ErrorKind;

use commands::Cli;
use context::Context;
pub use host::Host;

const DONE: i32 = 0;
const FAILED: i32 = 1;
/// What shells report for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Runs the command with `args`, which do not include the program's name, and returns its exit status.
pub fn main(args: Vec<String>, host: &dyn Host) -> i32 {
    let Cli { globals, command } = match Cli::try_parse_from(std::iter::once("onto".into()).chain(args.clone())) {
        Ok(cli) => cli,
        Err(mistake) => {
            let usage = usage::with_tip(mistake, &args);
            // With the terminal gone there is nobody left to tell.
            let _ = usage.print();
            return usage.exit_code();
        }
    };
    let context = Context::new(globals, host);
    let outcome = command.run(&context);
    match outcome.and(context.out.flush()) {
        Ok(()) => DONE,
        // As in `onto log | head`: the reader has all that it wants.
        Err(error) if context.out.reader_left() && error.kind == ErrorKind::Io => DONE,
        Err(error) => {
            context.out.error(&error);
            if error.kind == ErrorKind::Cancelled { INTERRUPTED } else { FAILED }
        }
    }
}
