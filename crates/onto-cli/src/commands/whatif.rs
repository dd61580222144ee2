//! `onto whatif`

use std::path::PathBuf;

use onto_model::{Result, Value};
use onto_service::{Baseline, Comparison, MetricValue, RunOptions, World};

use crate::arguments::{MergeArgs, parsed};
use crate::context::Context;
use crate::output::{Span, Table, Tone, text};
use crate::report::{diff, json, merge, rows, runs};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Start a scenario: the branch whatif-NAME
    Create {
        /// Its name
        name: String,
        /// The branch that it starts from, and is applied to [default: the branch in use]
        #[arg(long, visible_alias = "from", value_name = "BRANCH")]
        source: Option<String>,
        /// What it tries out
        #[arg(long, short, default_value = "", hide_default_value = true)]
        description: String,
    },
    /// Show every metric before and after, with scenarios side by side
    Compare {
        /// The scenarios
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// origin: the commit that each began from; head: its source as it is now
        #[arg(long, default_value = "origin", value_name = "BASELINE", value_parser = parsed::<Baseline>)]
        against: Baseline,
        /// Also show the cells that differ
        #[arg(long)]
        diff: bool,
    },
    /// Merge a scenario into its source, and close it
    Apply {
        /// Its name
        name: String,
        /// Recompute the transforms at this path in the same step
        #[arg(long, value_name = "PATH")]
        run: Option<PathBuf>,
        #[command(flatten)]
        merge: MergeArgs,
    },
    /// Throw a scenario away
    Discard {
        /// Its name
        name: String,
    },
    /// List the open scenarios
    List {
        /// Also those that were applied or discarded
        #[arg(long)]
        all: bool,
    },
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    let (out, world) = (&context.out, context.world()?);
    match action {
        Action::Create { name, source, description } => {
            let scenario = world.create_scenario(&name, context.at(&source), &description)?;
            out.result(json::of(&scenario)?, || {
                out.say(format!("Created scenario {} from {}.", scenario.name, scenario.source))?;
                out.say(format!(
                    "Edit it with --branch {}, then `onto whatif compare {}`.",
                    scenario.branch, scenario.name
                ))
            })
        }
        Action::Compare { names, against, diff } => {
            compare(context, &world.compare_scenarios(&names, against, &context.monitor)?, diff)
        }
        Action::Apply { name, run, merge } => apply(context, world.as_ref(), &name, run, &merge),
        Action::Discard { name } => {
            world.discard_scenario(&name)?;
            let scenario = world.scenario(&name)?;
            out.result(json::of(&scenario)?, || out.say(format!("Discarded scenario {}", scenario.name)))
        }
        Action::List { all } => {
            let scenarios = world.scenarios(all)?;
            let mut table = Table::new(["scenario", "status", "source", "origin", "created", "description"]);
            for scenario in &scenarios {
                let names = [scenario.name.as_str(), scenario.status.as_str(), &scenario.source].map(Span::from);
                let (origin, created) =
                    (Tone::Name.of(scenario.source_commit.short()), text::time(scenario.created_at));
                table.row(names.into_iter().chain([origin, created.into(), scenario.description.as_str().into()]));
            }
            out.result(json::of(&scenarios)?, || {
                out.table(table, "There are no scenarios. Start one with `onto whatif create NAME`.")
            })
        }
    }
}

fn compare(context: &Context, comparisons: &[Comparison], with_cells: bool) -> Result<()> {
    let out = &context.out;
    let document = Value::List(comparisons.iter().map(to_json).collect::<Result<_>>()?);
    out.result(document, || {
        out.table(rows::figures(&onto_service::side_by_side(comparisons)?)?, "")?;
        for comparison in comparisons.iter().filter(|_| with_cells) {
            out.say("")?;
            out.line([Tone::Name.of(&comparison.scenario.branch)])?;
            diff::show(context, comparison.diff.as_ref(), &diff::Selection::default(), Vec::new())?;
        }
        Ok(())
    })
}

fn to_json(comparison: &Comparison) -> Result<Value> {
    let side = |value: &Option<MetricValue>| value.as_ref().map(json::metric).transpose().map(Value::from);
    let metrics = comparison.metrics.iter().map(|(name, change)| {
        Ok((name.as_str(), json::object([("before", side(&change.before)?), ("after", side(&change.after)?)])))
    });
    let mut fields = vec![("scenario", comparison.scenario.name.as_str().into())];
    fields.extend(json::summary(comparison.diff.summary()));
    fields.push(("metrics", json::object(metrics.collect::<Result<Vec<_>>>()?)));
    Ok(json::object(fields))
}

fn apply(context: &Context, world: &dyn World, name: &str, path: Option<PathBuf>, args: &MergeArgs) -> Result<()> {
    let scenario = world.scenario(name)?;
    let transforms =
        path.map(|path| context.transforms(world, &scenario.branch, &path)).transpose()?.unwrap_or_default();
    let options = RunOptions { monitor: context.monitor.clone(), ..RunOptions::default() };
    let applied = world.apply_scenario(name, &args.options(&context.monitor)?, &transforms, &options)?;
    let results = ("runs", json::list(&applied.runs, runs::to_json));
    merge::show(&context.out, &applied.merge, &scenario.source, args, Some(results))?;
    if context.out.json || applied.runs.is_empty() { Ok(()) } else { runs::table(&context.out, &applied.runs) }
}
