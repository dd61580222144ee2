//! `onto history`

use onto_model::{HistoryEntry, Result, Value};

use crate::arguments::EntityArgs;
use crate::context::Context;
use crate::output::{Span, Table, Tone, text};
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
    let (world, at) = (context.world()?, context.at(&args.at));
    let key = args.entity.key(world.snapshot(at)?.as_ref())?;
    let entries = world.history(at, &args.entity.type_name, &key, args.limit)?;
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
    context.out.result(document, || {
        let table = if args.blame { blame(&entries) } else { changes(&entries) };
        context.out.table(table, "It has no values now.")
    })
}

fn changes(entries: &[HistoryEntry]) -> Table {
    let mut table = Table::new(["commit", "time", "author", "change", "values", "message"]);
    for entry in entries {
        let tone = match entry.change.as_str() {
            "added" => Tone::Good,
            "deleted" => Tone::Bad,
            _ => Tone::Changed,
        };
        let set = entry.values.iter().flatten().filter(|(name, _)| entry.changed.contains(name));
        let values: Vec<String> = set.map(|(name, value)| format!("{name}: {}", text::value(value).text)).collect();
        let what = [tone.of(&entry.change), values.join(", ").into(), entry.commit.message.as_str().into()];
        table.row(made_by(entry).into_iter().chain(what));
    }
    table
}

fn blame(entries: &[HistoryEntry]) -> Table {
    let mut table = Table::new(["property", "value", "commit", "time", "author", "message"]);
    for (name, value) in entries.first().and_then(|latest| latest.values.as_ref()).into_iter().flatten() {
        let setter = entries.iter().find(|entry| entry.current.contains(name));
        let who = setter
            .into_iter()
            .flat_map(|entry| made_by(entry).into_iter().chain([entry.commit.message.as_str().into()]));
        table.row([name.into(), text::value(value)].into_iter().chain(who));
    }
    table
}

fn made_by(entry: &HistoryEntry) -> [Span; 3] {
    let commit = &entry.commit;
    [Tone::Name.of(commit.id.short()), text::exact_time(commit.time).into(), commit.author.as_str().into()]
}
