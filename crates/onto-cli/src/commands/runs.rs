//! `onto runs`

use std::time::Duration;

use onto_model::Result;
use onto_model::records::RunRecord;

use crate::context::Context;
use crate::output::{Output, Table, Tone, text};
use crate::report::{json, runs};

const SHORT_ID: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// One run, to see its error and what it printed
    id: Option<String>,
    /// Only the runs of this transform
    #[arg(long, value_name = "NAME", conflicts_with = "id")]
    transform: Option<String>,
    /// Show at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 30)]
    limit: usize,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (out, world) = (&context.out, context.world()?);
    if let Some(id) = &args.id {
        let record = world.run_record(id)?;
        return out.result(json::of(&record)?, || detail(out, &record));
    }
    let records = world.runs(args.transform.as_deref(), args.limit)?;
    let headings = ["run", "started", "transform", "branch", "status", "mode", "processed", "time", "reason"];
    let mut table = Table::new(headings).numbers([6, 7]);
    for record in &records {
        let error = record.error.as_deref().and_then(|error| error.lines().next());
        table.row([
            Tone::Name.of(record.id.get(..SHORT_ID).unwrap_or(&record.id)),
            text::time(record.started_at).into(),
            record.transform.as_str().into(),
            record.branch.as_str().into(),
            runs::status(record.status),
            record.mode.as_str().into(),
            text::number(record.processed_count).into(),
            took(record).into(),
            error.map_or_else(|| Tone::Faint.of(&record.reason), |error| Tone::Bad.of(error)),
        ]);
    }
    out.result(json::of(&records)?, || out.table(table, "There are no runs yet. Start one with `onto run PATH`."))
}

fn detail(out: &Output, record: &RunRecord) -> Result<()> {
    let [added, modified, deleted] = [record.added, record.modified, record.deleted].map(text::number);
    out.fields([
        ("run", Tone::Name.of(&record.id)),
        ("transform", format!("{} {}", record.transform, record.version).into()),
        ("branch", record.branch.as_str().into()),
        ("status", runs::status(record.status)),
        ("mode", format!("{}: {}", record.mode, record.reason).into()),
        ("started", text::time(record.started_at).into()),
        ("time", took(record).into()),
        ("processed", text::number(record.processed_count).into()),
        ("changes", format!("{added} added, {modified} modified, {deleted} deleted").into()),
        ("commit", record.commit.map_or(Tone::Faint.of("none"), |id| Tone::Name.of(id.short()))),
    ])?;
    let sections = [("error", record.error.as_deref().unwrap_or_default()), ("output", &record.output)];
    for (heading, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        out.say("")?;
        out.line([Tone::Strong.of(heading)])?;
        body.lines().try_for_each(|line| out.say(format!("  {line}")))?;
    }
    Ok(())
}

fn took(record: &RunRecord) -> String {
    text::duration(Duration::try_from_secs_f64(record.duration_seconds).unwrap_or_default())
}
