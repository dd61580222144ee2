//! The results of running transforms.

use onto_model::records::{RunMode, RunStatus};
use onto_model::{Error, Result, Value};
use onto_service::TransformResult;

use super::{commit, json};
use crate::output::{Output, Span, Table, Tone, text};

pub fn status(status: RunStatus) -> Span {
    match status {
        RunStatus::Running => Tone::Changed.of(status),
        RunStatus::Success => Tone::Good.of(status),
        RunStatus::Failed => Tone::Bad.of(status),
    }
}

pub fn to_json(result: &TransformResult) -> Value {
    let error = result.error.as_ref();
    json::object([
        ("transform", result.transform.as_str().into()),
        ("version", result.version.as_str().into()),
        ("run_id", result.run_id.as_str().into()),
        ("status", result.status.as_str().into()),
        ("mode", result.mode.as_str().into()),
        ("reason", result.reason.as_str().into()),
        ("processed_count", json::number(result.processed_count)),
        ("duration_seconds", result.duration.as_secs_f64().into()),
        ("changes", json::changes(&result.changes)),
        ("commit", json::commit(result.commit.as_deref())),
        ("error", error.map(|error| error.message.as_str()).into()),
        ("output", result.output.as_str().into()),
    ])
}

/// A line for each run.
pub fn table(out: &Output, results: &[TransformResult]) -> Result<()> {
    let headings = ["transform", "status", "mode", "processed", "time", "changes", "commit", "reason"];
    let mut table = Table::new(headings).numbers([3, 4]);
    let cause = culprit(results).map(|(_, error)| error);
    for result in results {
        let tone = if result.mode == RunMode::UpToDate { Tone::Faint } else { Tone::Plain };
        let fate = result.error.as_ref().zip(cause).and_then(|(own, cause)| own.message.strip_suffix(&cause.message));
        let reason =
            fate.filter(|fate| !fate.is_empty()).map_or(result.reason.as_str(), |fate| fate.trim_end_matches(": "));
        table.row([
            result.transform.as_str().into(),
            status(result.status),
            tone.of(result.mode),
            tone.of(text::number(result.processed_count)),
            tone.of(text::duration(result.duration)),
            commit::brief(&result.changes, false).into(),
            Tone::Name.of(result.commit.as_ref().map(|commit| commit.id.short()).unwrap_or_default()),
            Tone::Faint.of(reason),
        ]);
    }
    out.table(table, "There are no transforms to run.")
}

/// The error that stopped the runs, if one did, under the name of its transform.
pub fn failure(results: &[TransformResult]) -> Option<Error> {
    let (name, error) = culprit(results)?;
    Some(if error.message.contains(&format!("'{name}'")) { error.clone() } else { error.clone().at(name) })
}

/// The other runs' errors quote the one that stopped them, so that is the shortest.
fn culprit(results: &[TransformResult]) -> Option<(&String, &Error)> {
    let failed = results.iter().filter_map(|result| Some((&result.transform, result.error.as_ref()?)));
    failed.min_by_key(|(_, error)| error.message.len())
}
