//! How a merge, revert or cherry-pick ended, with its conflicts.

use onto_model::merge::{Conflict, ConflictKind, MergeOutcome};
use onto_model::{Error, Result, Value, key};

use super::{commit, diff, json};
use crate::arguments::MergeArgs;
use crate::output::text::{count, number, value};
use crate::output::{Output, Span, Table, Tone};

const CONFLICTS_SHOWN: usize = 30;

/// Reports the outcome; conflicts make it an error. `extra` is added to its JSON.
pub fn show(
    out: &Output,
    outcome: &MergeOutcome,
    into: &str,
    args: &MergeArgs,
    extra: Option<(&str, Value)>,
) -> Result<()> {
    let fields = [
        ("merged", outcome.merged.into()),
        ("dry_run", args.dry_run.into()),
        ("commit", json::commit(outcome.commit.as_deref())),
        ("changes", json::changes(&outcome.changes)),
        ("schema_changes", json::texts(&outcome.schema_changes)),
        ("resolved", json::number(outcome.resolved)),
        ("conflict_count", json::number(outcome.conflict_count)),
        ("conflicts", json::list(&outcome.conflicts, |conflict| Value::Map(onto_service::conflict_record(conflict)))),
    ];
    let text = || if outcome.merged { success(out, outcome, into, args.dry_run) } else { conflicts(out, outcome) };
    let shown = out.result(json::object(fields.into_iter().chain(extra)), text);
    if outcome.merged {
        return shown;
    }

    let mut hint =
        "pick a side with --strategy source_wins or target_wins, or answer each with --save-conflicts FILE".into();
    if let Some(path) = &args.save_conflicts {
        onto_service::write_conflicts(path, &outcome.conflicts)?;
        let file = path.display();
        hint = format!(
            "set each \"take\" in {file} to \"source\" or \"target\", then run again with --resolutions {file}"
        );
    }
    Err(Error::conflict(format!("{}; {into} is unchanged", count(outcome.conflict_count, "conflict"))).with_hint(hint))
}

fn success(out: &Output, outcome: &MergeOutcome, into: &str, dry_run: bool) -> Result<()> {
    if dry_run && !(outcome.changes.is_empty() && outcome.schema_changes.is_empty()) {
        out.say(format!("This would change {into}:"))?;
        diff::counts(out, &outcome.schema_changes, &outcome.changes)?;
    } else if outcome.commit.is_some() {
        commit::landed(out, into, outcome.commit.as_deref())?;
    } else {
        out.say(format!("Nothing to do: {into} is up to date."))?;
    }
    if outcome.resolved > 0 {
        out.say(format!("{} settled.", count(outcome.resolved, "conflict")))?;
    }
    if dry_run { out.say("This was a dry run: nothing was committed.") } else { Ok(()) }
}

fn conflicts(out: &Output, outcome: &MergeOutcome) -> Result<()> {
    let mut table = Table::new(["conflict", "type", "key", "property", "base", "source", "target"]);
    for conflict in outcome.conflicts.iter().take(CONFLICTS_SHOWN) {
        let key = if conflict.key.is_empty() { String::new() } else { key::display(&conflict.key) };
        let property = conflict.property.clone().unwrap_or_default();
        let place =
            [Tone::Bad.of(conflict.kind.as_str()), conflict.type_name.as_str().into(), key.into(), property.into()];
        table.row(place.into_iter().chain(sides(conflict)));
    }
    let more = outcome.conflict_count.saturating_sub(table.len() as u64);
    out.table(table, "")?;
    if more > 0 { out.line([Tone::Faint.of(format!("… and {} more", number(more)))]) } else { Ok(()) }
}

/// The base, source and target. Of whole entities, only the properties in which they differ.
fn sides(conflict: &Conflict) -> [Span; 3] {
    let sides = [&conflict.base, &conflict.source, &conflict.target];
    let is_cell = matches!(conflict.kind, ConflictKind::Cell | ConflictKind::AddAdd) && conflict.property.is_some();
    let entities = || sides.iter().filter_map(|side| if let Value::Map(cells) = side { Some(cells) } else { None });
    let absent = match conflict.kind {
        ConflictKind::DeleteModify => "(deleted)",
        ConflictKind::Schema => "(none)",
        _ => "null",
    };
    sides.map(|side| match side {
        Value::Null if !is_cell => Tone::Faint.of(absent),
        Value::Map(cells) if conflict.property.is_none() => {
            let differing =
                cells.iter().filter(|cell| entities().count() < 2 || !entities().all(|other| other.contains(cell)));
            differing.map(|(name, cell)| format!("{name}: {}", value(cell).text)).collect::<Vec<_>>().join(", ").into()
        }
        other => value(other),
    })
}
