//! The commit log of a reference.

use chrono::SecondsFormat;
use onto_model::records::Role;
use onto_model::{Commit, CommitId, Result};
use onto_service::{EmbeddedWorld, LogRequest, Versions};
use serde_json::{Value, json};

use super::Call;
use super::contents::{changed, described, snapshot};
use super::failure::Answer;
use super::keys::Key;
use super::query::Page;
use super::resolve::Reference;
use super::spelling::{Position, Spelled};

pub(super) fn log(call: &Call, spelled: &Spelled) -> Answer {
    let (page, all) = (call.query.page()?, call.query.fetches_all()?);
    let reference = Reference::resolve(call.store, spelled, None)?;
    let last = call.query.one("limit-hash").map(|text| reference.at(&Position::parse(text)?)).transpose()?;
    let first: CommitId = match &page.start {
        Some(start) => start.parse().map_err(|_| Page::bad_token())?,
        None => reference.commit,
    };
    let request = LogRequest { limit: Some(page.size + 1), all_parents: false };
    let mut commits = reference.world.log(&first.to_string(), request)?;
    if let Some(at) = last.and_then(|last| commits.iter().position(|commit| commit.id == last.commit)) {
        commits.truncate(at + 1);
    }
    let commits = commits.into_iter().map(|commit| (commit.id.to_string(), commit));
    Ok(page.reply("logEntries", commits, |_, commit| {
        call.monitor.check()?;
        let mut entry = json!({"commitMeta": commit_meta(&commit), "parentCommitHash": commit.parents.first()});
        if all && let Some(operations) = operations(&reference.world, &commit)? {
            entry["operations"] = operations.into();
        }
        Ok(entry)
    })?)
}

/// Nessie allows no blank message.
pub(super) fn commit_meta(commit: &Commit) -> Value {
    let time = commit.time.to_rfc3339_opts(SecondsFormat::Micros, true);
    json!({
        "hash": commit.id,
        "committer": commit.author,
        "authors": [commit.author],
        "allSignedOffBy": [],
        "message": if commit.message.trim().is_empty() { "No message" } else { commit.message.as_str() },
        "commitTime": time,
        "authorTime": time,
        "allProperties": {},
        "parentCommitHashes": commit.parents,
    })
}

/// A PUT or a DELETE for each type that a commit changed; `None` once `gc` has pruned it or its parent.
fn operations(world: &EmbeddedWorld, commit: &Commit) -> Result<Option<Vec<Value>>> {
    let (core, parent) = (world.core(Role::Reader)?, commit.parents.first().copied().unwrap_or(commit.id));
    if !core.is_readable(commit.id)? || !core.is_readable(parent)? {
        return Ok(None);
    }
    let (old, new) = (snapshot(world, parent)?, snapshot(world, commit.id)?);
    let operations = changed(old.schema(), new.schema(), &commit.changes).into_iter().map(|name| {
        Ok(match described(&new, &name)? {
            Some(content) => json!({"type": "PUT", "key": Key::of(&name), "content": content}),
            None => json!({"type": "DELETE", "key": Key::of(&name)}),
        })
    });
    operations.collect::<Result<_>>().map(Some)
}
