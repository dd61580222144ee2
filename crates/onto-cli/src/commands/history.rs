//! `onto history`

use onto_model::{HistoryEntry, Record, Result, Value};

use crate::arguments::EntityArgs;
use crate::context::Context;
use crate::output::{Output, Span, Table, Tone, text};
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    entity: EntityArgs,
    /// Where to look back from [default: the branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// Show at most this many changes
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Show instead who last set each property
    #[arg(long, conflicts_with = "limit")]
    blame: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (out, world, at) = (&context.out, context.world()?, context.at(&args.at));
    let (snapshot, type_name) = (world.snapshot(at)?, &args.entity.type_name);
    let key = args.entity.key(snapshot.as_ref())?;
    let entries = world.history(&snapshot.commit().id.to_string(), type_name, &key, args.limit)?;
    if args.blame {
        // After a merge, the newest entry need not hold the values that won.
        let record = snapshot.get(type_name, &key)?.ok_or_else(|| args.entity.not_found(&format!("at {at}")))?;
        return blame(out, &record, &entries);
    }
    if entries.is_empty() && args.limit != Some(0) {
        return Err(args.entity.not_found(&format!("in the history of {at}")));
    }
    let document = json::list(&entries, |entry| {
        json::object([
            ("commit", json::commit(Some(&entry.commit))),
            ("change", entry.change.as_str().into()),
            ("values", entry.values.clone().map(Value::Map).into()),
            ("changed", json::texts(&entry.changed)),
            ("current", json::texts(&entry.current)),
        ])
    });
    out.result(document, || entries.iter().try_for_each(|entry| change(out, entry)))
}

/// The commit on one line, and under it the values that it set.
fn change(out: &Output, entry: &HistoryEntry) -> Result<()> {
    let tone = match entry.change.as_str() {
        "added" => Tone::Good,
        "deleted" => Tone::Bad,
        _ => Tone::Changed,
    };
    let [id, time, author, message] = made_by(entry);
    out.line(
        [id, time, tone.of(format!("{:8}", entry.change)), author, message]
            .into_iter()
            .flat_map(|span| ["  ".into(), span])
            .skip(1),
    )?;
    let mut set = entry.values.iter().flatten().filter(|(name, _)| entry.changed.contains(name));
    set.try_for_each(|(name, value)| out.line([format!("    {name}: ").into(), text::value(value)]))
}

fn blame(out: &Output, record: &Record, entries: &[HistoryEntry]) -> Result<()> {
    let setter = |name| entries.iter().find(|entry| entry.current.contains(name));
    let mut table = Table::new(["property", "value", "commit", "time", "author", "message"]);
    for (name, value) in record {
        table.row([name.into(), text::value(value)].into_iter().chain(setter(name).into_iter().flat_map(made_by)));
    }
    let document = json::list(record, |(name, value)| {
        let commit = json::commit(setter(name).map(|entry| entry.commit.as_ref()));
        json::object([("property", name.as_str().into()), ("value", value.clone()), ("commit", commit)])
    });
    out.result(document, || out.table(table, ""))
}

fn made_by(entry: &HistoryEntry) -> [Span; 4] {
    let commit = &entry.commit;
    let (author, message) = (commit.author.as_str().into(), commit.message.as_str().into());
    [Tone::Name.of(commit.id.short()), text::exact_time(commit.time).into(), author, message]
}
