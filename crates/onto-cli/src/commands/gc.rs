//! `onto gc`

use std::time::Duration;

use onto_model::Result;
use onto_model::records::GcReport;

use crate::arguments::long_duration;
use crate::context::Context;
use crate::output::text::{bytes, count};
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// Also free the data of commits older than this, such as 30d [default: all history stays]
    #[arg(long, value_name = "DURATION", value_parser = long_duration)]
    keep: Option<Duration>,
    /// Say what would go, but remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let report = context.world()?.gc(args.keep, args.dry_run)?;
    context.out.result(json::of(&report)?, || {
        if report == (GcReport { dry_run: args.dry_run, ..GcReport::default() }) {
            return context.out.say("There is nothing to free.");
        }
        context.out.say(format!(
            "{} {}: {}, {}, {}, and the data of {}.",
            if report.dry_run { "Would free" } else { "Freed" },
            bytes(report.bytes_freed),
            count(report.files_removed, "file"),
            count(report.objects_removed, "small object"),
            count(report.commits_removed, "unreachable commit"),
            count(report.commits_pruned, "old commit"),
        ))
    })
}
