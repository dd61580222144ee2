//! Merging one reference into a branch.

use std::collections::{BTreeMap, BTreeSet};

use onto_model::merge::{Conflict, MergeOptions, MergeOutcome, Strategy};
use onto_model::records::Role;
use onto_model::{CommitId, Error, ErrorKind, Result, key};
use onto_service::{Service, Versions};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Call;
use super::contents::changed_between;
use super::failure::{Answer, Failure, conflict};
use super::keys::Key;
use super::resolve::{Kind, Reference};
use super::routes::refuse;
use super::spelling::Spelled;

/// How often to start again when the branch moves between the checks here and the merge.
const ATTEMPTS: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    from_ref_name: String,
    from_hash: Option<String>,
    message: Option<String>,
    commit_meta: Option<Map<String, Value>>,
    default_key_merge_mode: Option<String>,
    key_merge_modes: Option<Vec<Map<String, Value>>>,
    dry_run: Option<bool>,
    return_conflict_as_result: Option<bool>,
}

impl Request {
    fn mode(&self) -> &str {
        self.default_key_merge_mode.as_deref().unwrap_or("NORMAL")
    }

    fn options(&self, call: &Call, default_message: String) -> Answer<MergeOptions> {
        let instead = "use NORMAL or FORCE for all keys, or settle single conflicts with `onto merge` or the console";
        let strategy = match self.mode() {
            "NORMAL" => Strategy::FailOnConflict,
            "FORCE" => Strategy::SourceWins,
            other => return refuse(&format!("the merge mode {other}"), instead),
        };
        let mut per_key = self.key_merge_modes.iter().flatten().flatten();
        if per_key.any(|(name, value)| name != "key" && !is_blank(value) && value != self.mode()) {
            return refuse("a merge mode or content for one key", instead);
        }
        let (mut message, user) = (self.message.as_deref(), call.store.author());
        for (name, value) in self.commit_meta.iter().flatten().filter(|(_, value)| !is_blank(value)) {
            match (name.as_str(), value.as_str()) {
                ("message", Some(text)) => message = Some(text),
                ("author" | "authors" | "committer", _) if value == user || *value == json!([user]) => {}
                _ => {
                    return refuse(
                        &format!("commitMeta.{name}"),
                        "give only a message; the author is the token's user",
                    );
                }
            }
        }
        Ok(MergeOptions {
            strategy,
            dry_run: self.dry_run.unwrap_or_default(),
            message: Some(message.filter(|text| !text.trim().is_empty()).map_or(default_message, str::to_owned)),
            monitor: call.monitor.clone(),
            ..MergeOptions::default()
        })
    }
}

fn is_blank(value: &Value) -> bool {
    [Value::Null, json!(""), json!([]), json!({})].contains(value)
}

/// One try, at one head of the target.
struct Attempt {
    head: CommitId,
    base: Option<CommitId>,
    /// The types that the source changed.
    touched: BTreeSet<String>,
    /// By type, or under `None` where no one type is at fault.
    conflicts: BTreeMap<Option<String>, Value>,
    landed: Option<CommitId>,
}

pub(super) fn merge(call: &Call, into: &Spelled) -> Answer {
    let request: Request = call.body()?;
    into.position.require_hash("the target of a merge")?;
    let target = Reference::resolve(call.store, into, None)?;
    if target.kind != Kind::Branch {
        return Err(Error::invalid("the target of a merge must be a branch").into());
    }
    let from = Spelled::of(&request.from_ref_name, request.from_hash.as_deref().unwrap_or_default())?;
    if !from.position.is_head() {
        from.position.require_hash("a relative fromHash")?;
    }
    let source = Reference::resolve(call.store, &from, Some(&target.world))?;
    source.require_world(&target.world)?;
    let options = request.options(call, format!("Merge {} into {}", source.name, target.name))?;

    let mut tried = attempt(&source, &target, &options);
    for _ in 1..ATTEMPTS {
        if tried.as_ref().is_err_and(|error| error.kind == ErrorKind::Conflict) {
            tried = attempt(&source, &target, &options);
        }
    }
    let Attempt { head, base, mut touched, conflicts, landed } = tried?;
    if !conflicts.is_empty() && !request.return_conflict_as_result.unwrap_or_default() {
        let conflicts: Vec<Value> = conflicts.into_values().collect();
        let reasons: Vec<&str> = conflicts.iter().filter_map(|conflict| conflict["message"].as_str()).collect();
        return Err(Failure::conflicts(
            Error::conflict(format!("nothing was merged: {}", reasons.join("; "))),
            &conflicts,
        ));
    }
    touched.extend(conflicts.keys().flatten().cloned());
    let details = touched.into_iter().map(|name| {
        let mut details = json!({"key": Key::of(&name), "mergeBehavior": request.mode()});
        if let Some(conflict) = conflicts.get(&Some(name)).or(conflicts.get(&None)) {
            details["conflict"] = conflict.clone();
        }
        details
    });
    Ok(json!({
        "wasApplied": landed.is_some(),
        "wasSuccessful": conflicts.is_empty(),
        "resultantTargetHash": landed.unwrap_or(head),
        "commonAncestor": base,
        "targetBranch": target.full_name(),
        "effectiveTargetHash": head,
        "expectedHash": target.commit,
        "details": details.collect::<Vec<_>>(),
    }))
}

/// The expected hash may be behind the head, so long as no type that the source changed has changed since.
/// The merge lands only on the head for which that was checked.
fn attempt(source: &Reference, target: &Reference, options: &MergeOptions) -> Result<Attempt> {
    let (world, head) = (&target.world, target.world.branch(&target.name)?.head);
    let bases = world.core(Role::Writer)?.merge_bases(&[source.commit], &[head])?;
    let mut touched = BTreeSet::new();
    for base in &bases {
        touched.append(&mut changed_between(world, *base, source.commit)?);
    }
    let stale = |name: &String| {
        let message = format!("{name} has changed on the target since the expected hash");
        (Some(name.clone()), conflict("VALUE_DIFFERS", Some(&Key::of(name)), &message))
    };
    let conflicts = changed_between(world, target.commit, head)?.intersection(&touched).map(stale).collect();
    let mut attempt = Attempt { head, base: bases.first().copied(), touched, conflicts, landed: None };
    if attempt.conflicts.is_empty() {
        let options = MergeOptions { expected_target: Some(head), ..options.clone() };
        match world.merge(&source.commit.to_string(), &target.name, &options) {
            Ok(outcome) => {
                (attempt.conflicts, attempt.landed) = (by_type(&outcome), outcome.commit.map(|made| made.id))
            }
            Err(error) if error.kind == ErrorKind::Validation => {
                attempt.conflicts.insert(None, conflict("UNKNOWN", None, &error.message));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(attempt)
}

/// Nessie has one conflict for a whole table, so each names the first cell and counts the rest.
fn by_type(outcome: &MergeOutcome) -> BTreeMap<Option<String>, Value> {
    let mut types: BTreeMap<&str, (&Conflict, usize)> = BTreeMap::new();
    for conflict in &outcome.conflicts {
        types.entry(&conflict.type_name).or_insert((conflict, 0)).1 += 1;
    }
    let described = types.into_iter().map(|(name, (first, count))| {
        let entity = (!first.key.is_empty()).then(|| key::display(&first.key));
        let place: Vec<&str> =
            [Some(name), entity.as_deref(), first.property.as_deref()].into_iter().flatten().collect();
        let more = if count > 1 { format!(", and {} more", count - 1) } else { String::new() };
        let message = format!("{} conflict in {}{more}", first.kind.as_str(), place.join(" "));
        (Some(name.to_owned()), conflict("KEY_CONFLICT", Some(&Key::of(name)), &message))
    });
    described.collect()
}
