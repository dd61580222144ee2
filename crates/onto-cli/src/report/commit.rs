//! Commits, and writes that may have made one.

use onto_model::{Commit, Result, TypeChange, Value};
use onto_service::Written;

use super::{diff, json};
use crate::context::Context;
use crate::output::text::number;
use crate::output::{Output, Tone};

/// `Customer +1 ~2, Order -3`, or the totals where there are many types.
pub fn brief(changes: &[TypeChange], schema_changed: bool) -> String {
    const LISTED: usize = 3;
    let counts = |changes: &[TypeChange]| -> String {
        let total = |count: fn(&TypeChange) -> u64| changes.iter().map(count).sum();
        let signed = [('+', total(|c| c.added)), ('~', total(|c| c.modified)), ('-', total(|c| c.deleted))];
        signed
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(sign, count)| format!(" {sign}{}", number(*count)))
            .collect()
    };
    let mut parts: Vec<String> = schema_changed.then(|| "schema".into()).into_iter().collect();
    if changes.len() > LISTED {
        parts.push(format!("{} types{}", changes.len(), counts(changes)));
    } else {
        parts.extend(changes.chunks(1).zip(changes).map(|(own, change)| format!("{}{}", change.name, counts(own))));
    }
    parts.join(", ")
}

/// Says what landed on a branch, if anything did.
pub fn landed(out: &Output, branch: &str, commit: Option<&Commit>) -> Result<()> {
    let Some(commit) = commit else { return out.say("Nothing changed, so there is no commit.") };
    let subject = commit.message.lines().next().unwrap_or_default();
    out.line(["Committed ".into(), Tone::Name.of(commit.id.short()), format!(" to {branch}: {subject}").into()])?;
    diff::counts(out, &commit.schema_changes, &commit.changes)
}

/// Reports a write or its dry run. `fields` are what its JSON has beside the commit.
pub fn written(context: &Context, written: &Written, mut fields: Vec<(&str, Value)>) -> Result<()> {
    let out = &context.out;
    fields.push(("commit", json::commit(written.commit.as_deref())));
    let Some(preview) = &written.preview else {
        return out.result(json::object(fields), || landed(out, context.branch(), written.commit.as_deref()));
    };
    fields.push(("dry_run", true.into()));
    diff::show(context, preview.as_ref(), &diff::Selection::default(), fields)?;
    if !out.json {
        out.say("This was a dry run: nothing was committed.")?;
    }
    Ok(())
}
