//! `onto run`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use onto_model::Result;
use onto_service::{OnConflict, RunOptions};

use crate::arguments::parsed;
use crate::context::Context;
use crate::output::Tone;
use crate::report::{diff, json, runs};

#[derive(clap::Args)]
pub struct Args {
    /// A Python file, a pipelines.toml, or a folder of them
    path: PathBuf,
    /// Run only these [default: all that are stale]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Recompute everything, stale or not
    #[arg(long)]
    full: bool,
    /// How many processes compute shards [default: one for each core]
    #[arg(long, value_name = "N")]
    workers: Option<usize>,
    /// How many `per` entities one call of compute is given [default: chosen by the engine]
    #[arg(long, value_name = "N")]
    shard_size: Option<NonZeroUsize>,
    /// Compute shards on the Dask cluster with this scheduler, such as tcp://scheduler:8786
    #[arg(long, value_name = "ADDRESS", conflicts_with = "workers")]
    cluster: Option<String>,
    /// If the branch moves during the run: reject, retry or property_level
    #[arg(long, value_name = "POLICY", value_parser = parsed::<OnConflict>)]
    on_conflict: Option<OnConflict>,
    /// The share of the world's entities that a run may overwrite or delete, from 0 to 1
    #[arg(long, value_name = "RATIO")]
    max_change_ratio: Option<f64>,
    /// Fail after this long, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Check the result against a full run
    #[arg(long)]
    verify: bool,
    /// Compute and show the diff, but commit nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let Args { path, names, full, workers, cluster, on_conflict, max_change_ratio, timeout, verify, dry_run, .. } =
        args;
    let (out, world, branch) = (&context.out, context.world()?, context.branch());
    let transforms = context.transforms(world.as_ref(), branch, &path)?;
    let monitor = context.monitor.clone();
    let options = RunOptions {
        full,
        workers,
        shard_size: args.shard_size.map(NonZeroUsize::get),
        cluster,
        on_conflict,
        max_change_ratio,
        timeout,
        verify,
        dry_run,
        monitor,
        ..RunOptions::default()
    };
    let results = world.run_all(branch, &transforms, &names, &options)?;

    let shown = out.result(json::list(&results, runs::to_json), || {
        runs::table(out, &results)?;
        for result in results.iter().filter(|result| !result.changes.is_empty()) {
            if let Some(difference) = world.run_diff(result)? {
                out.say("")?;
                out.line([Tone::Name.of(&result.transform), " would change:".into()])?;
                diff::show(context, difference.as_ref(), &diff::Selection::default(), Vec::new())?;
            }
        }
        if dry_run { out.say("This was a dry run: nothing was committed.") } else { Ok(()) }
    });
    runs::failure(&results).map_or(shown, Err)
}
