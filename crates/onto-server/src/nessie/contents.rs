//! Types as Iceberg tables: entries, contents and differences. Only getting contents writes a table's files.

use std::collections::BTreeSet;

use onto_core::Snapshot;
use onto_iceberg::Identity;
use onto_model::records::Role;
use onto_model::{CommitId, Error, Result, Schema, TypeChange};
use onto_service::{EmbeddedWorld, Versions};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;
use super::failure::{Answer, Failure};
use super::keys::Key;
use super::resolve::Reference;
use super::spelling::{Name, Spelled};

const ICEBERG_TABLE: &str = "ICEBERG_TABLE";

pub(super) fn entries(call: &Call, spelled: &Spelled) -> Answer {
    let (page, wanted, with_content) = (call.query.page()?, call.query.key_filter()?, call.query.flag("content")?);
    let reference = Reference::resolve(call.store, spelled, None)?;
    let snapshot = snapshot(&reference.world, reference.commit)?;
    let names: BTreeSet<String> = snapshot.schema().visible().map(|entity| entity.name.clone()).collect();
    let names = names.into_iter().filter(|name| wanted(name) && page.admits(name));
    let mut reply = page.reply("entries", names.map(|name| (name, ())), |name, ()| {
        let table = onto_iceberg::identify(&snapshot, name)?;
        let mut entry = json!({"type": ICEBERG_TABLE, "name": Key::of(name), "contentId": table.table.to_string()});
        if with_content {
            entry["content"] = content(&table);
        }
        Ok(entry)
    })?;
    reply["effectiveReference"] = reference.to_json();
    Ok(reply)
}

pub(super) fn one(call: &Call, spelled: &Spelled, key: &Key) -> Answer {
    let (reference, snapshot) = open(call, spelled)?;
    let nested = || Error::not_found("no content has this key").with_hint("a key has one element, the name of a type");
    let entity = key.type_name().ok_or_else(nested).and_then(|name| snapshot.schema().entity(name));
    let entity = entity.map_err(|error| Failure::no_content(key, error))?;
    Ok(json!({"content": written(call, &snapshot, &entity.name)?, "effectiveReference": reference.to_json()}))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Requested {
    requested_keys: BTreeSet<Key>,
}

pub(super) fn requested(call: &Call, spelled: &Spelled) -> Answer {
    let keys = call.body::<Requested>()?.requested_keys;
    if keys.is_empty() {
        return Err(Error::invalid("requestedKeys is empty").with_hint("give at least one key").into());
    }
    several(call, spelled, keys)
}

/// Keys that name nothing are left out of the reply.
pub(super) fn several(call: &Call, spelled: &Spelled, keys: BTreeSet<Key>) -> Answer {
    let (reference, snapshot) = open(call, spelled)?;
    let mut contents = Vec::new();
    for name in snapshot.schema().visible().map(|entity| &entity.name) {
        if let Some(key) = keys.get(&Key::of(name)) {
            contents.push(json!({"key": key, "content": written(call, &snapshot, name)?}));
        }
    }
    Ok(json!({"contents": contents, "effectiveReference": reference.to_json()}))
}

pub(super) fn diff(call: &Call, from: &Spelled, to: &Spelled) -> Answer {
    let (page, wanted) = (call.query.page()?, call.query.key_filter()?);
    // A bare hash belongs to the world that the other side names.
    let (from, to) = if matches!(from.name, Name::Detached) {
        let to = Reference::resolve(call.store, to, None)?;
        (Reference::resolve(call.store, from, Some(&to.world))?, to)
    } else {
        let from = Reference::resolve(call.store, from, None)?;
        let to = Reference::resolve(call.store, to, Some(&from.world))?;
        (from, to)
    };
    to.require_world(&from.world)?;
    let (old, new) = (snapshot(&from.world, from.commit)?, snapshot(&to.world, to.commit)?);
    let names = changed_between(&from.world, from.commit, to.commit)?;
    let names = names.into_iter().filter(|name| wanted(name) && page.admits(name));
    let mut reply = page.reply("diffs", names.map(|name| (name, ())), |name, ()| {
        Ok(json!({"key": Key::of(name), "from": described(&old, name)?, "to": described(&new, name)?}))
    })?;
    reply["effectiveFromReference"] = from.to_json();
    reply["effectiveToReference"] = to.to_json();
    Ok(reply)
}

/// The names of the types whose rows or definition differ between two commits.
pub(super) fn changed_between(world: &EmbeddedWorld, from: CommitId, to: CommitId) -> Result<BTreeSet<String>> {
    let difference = world.diff(&from.to_string(), &to.to_string())?;
    Ok(changed(snapshot(world, from)?.schema(), snapshot(world, to)?.schema(), &difference.summary().changes))
}

/// The same, given the types whose rows differ. A renamed type is there under both its names.
pub(super) fn changed(old: &Schema, new: &Schema, rows: &[TypeChange]) -> BTreeSet<String> {
    let redefined = [(old, new), (new, old)].into_iter().flat_map(|(this, other)| {
        this.visible().filter(move |entity| !other.types.contains(entity)).map(|entity| entity.name.clone())
    });
    redefined.chain(rows.iter().map(|change| change.name.clone())).collect()
}

pub(super) fn snapshot(world: &EmbeddedWorld, commit: CommitId) -> Result<Snapshot> {
    world.core(Role::Reader)?.snapshot_at(commit)
}

/// A type's content, if it exists in this state. Its files may not have been written yet.
pub(super) fn described(snapshot: &Snapshot, name: &str) -> Result<Option<Value>> {
    let exists = snapshot.schema().visible().any(|entity| entity.name == name);
    exists.then(|| Ok(content(&onto_iceberg::identify(snapshot, name)?))).transpose()
}

fn open(call: &Call, spelled: &Spelled) -> Result<(Reference, Snapshot)> {
    let reference = Reference::resolve(call.store, spelled, None)?;
    let role = if call.query.flag("for-write")? { Role::Writer } else { Role::Reader };
    let snapshot = reference.world.core(role)?.snapshot_at(reference.commit)?;
    Ok((reference, snapshot))
}

fn written(call: &Call, snapshot: &Snapshot, name: &str) -> Result<Value> {
    Ok(content(&onto_iceberg::view(snapshot, name, call.gateway.limits().iceberg_cache_bytes, call.monitor)?.identity))
}

/// Each state of a table has metadata of its own, with one schema, partition spec and sort order.
fn content(table: &Identity) -> Value {
    json!({
        "type": ICEBERG_TABLE,
        "id": table.table.to_string(),
        "metadataLocation": table.metadata_location,
        "snapshotId": table.snapshot_id,
        "schemaId": 0,
        "specId": 0,
        "sortOrderId": 0,
    })
}
