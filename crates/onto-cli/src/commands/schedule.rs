//! `onto schedule`

use std::path::PathBuf;
use std::time::Duration;

use onto_model::Result;
use onto_service::schedule::{ProcessLauncher, ScheduleEvent, ScheduleOptions};

use crate::context::Context;
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// A Python file, a pipelines.toml, or a folder of them
    path: PathBuf,
    /// Also run a transform whenever its inputs change
    #[arg(long)]
    watch: bool,
    /// Run what is due now, then stop
    #[arg(long)]
    once: bool,
    /// How often to try a failed run again [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// How long to wait before trying again [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    retry_delay: Option<Duration>,
    /// How often to look for work [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    poll: Option<Duration>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (out, store, branch) = (&context.out, context.store()?, context.branch());
    let world = context.world_in(store.as_ref())?;
    let transforms = context.transforms(world.as_ref(), branch, &args.path)?;

    let mut command = context.host.command_line();
    let globals = [("world", world.name()), ("branch", branch), ("author", store.author())];
    command.extend(globals.map(|(option, value)| format!("--{option}={value}")));
    command.extend(["run".into(), "--".into(), args.path.to_string_lossy().into_owned()]);

    let launcher = ProcessLauncher::new(command).with_environment(context.store_environment());

    let defaults = ScheduleOptions::default();
    let options = ScheduleOptions {
        watch: args.watch,
        once: args.once,
        retries: args.retries.unwrap_or(defaults.retries),
        retry_delay: args.retry_delay.unwrap_or(defaults.retry_delay),
        poll_interval: args.poll.unwrap_or(defaults.poll_interval),
        monitor: context.monitor.clone(),
    };
    let print = |event: &ScheduleEvent| {
        out.result(json::of(event)?, || event.to_string().lines().try_for_each(|line| out.say(line)))?;
        out.flush()
    };
    // The schedule goes on even if its log can no longer be written.
    world.schedule(branch, &transforms, options, &launcher, &mut |event| drop(print(event)))
}
