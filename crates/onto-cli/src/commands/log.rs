//! `onto log`

use onto_model::Result;
use onto_service::LogRequest;

use crate::context::Context;
use crate::output::{Table, Tone, text};
use crate::report::{commit, json};

/// How many commits a terminal is shown unless asked for more.
const SCREENFUL: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// Where to start [default: the branch]
    #[arg(value_name = "REF")]
    at: Option<String>,
    /// Show at most this many [default: 30 on a terminal, else all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Also show the commits that merges brought in
    #[arg(long)]
    all_parents: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let out = &context.out;
    let limit = args.limit.or((out.is_terminal && !out.json).then_some(SCREENFUL));
    let commits = context.world()?.log(context.at(&args.at), LogRequest { limit, all_parents: args.all_parents })?;
    if out.json {
        return out.json_line(&json::list(&commits, |entry| json::commit(Some(entry))));
    }
    let mut table = Table::new(["commit", "time", "author", "changes", "message"]);
    for entry in &commits {
        table.row([
            Tone::Name.of(entry.id.short()),
            text::exact_time(entry.time).into(),
            entry.author.as_str().into(),
            Tone::Changed.of(commit::brief(&entry.changes, !entry.schema_changes.is_empty())),
            entry.message.as_str().into(),
        ]);
    }
    out.table(table, "")?;
    if args.limit.is_none() && commits.last().is_some_and(|oldest| !oldest.parents.is_empty()) && limit.is_some() {
        out.line([Tone::Faint.of("… raise --limit to see older commits")])?;
    }
    Ok(())
}
