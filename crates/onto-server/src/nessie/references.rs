//! Listing, getting, creating and deleting branches and tags.

use std::collections::{BTreeMap, HashMap};

use onto_model::records::Role;
use onto_model::{CommitId, Error, ErrorKind, Result};
use onto_service::{MAIN, Service, Versions};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;
use super::failure::{Answer, Failure, conflict};
use super::history::commit_meta;
use super::resolve::{Kind, Reference, walk};
use super::spelling::{Name, Spelled, is_valid_name};

pub(super) fn list(call: &Call) -> Answer {
    let (page, mut shown) = (call.query.page()?, Shown::asked_by(call)?);
    let mut worlds: Vec<_> =
        call.store.worlds()?.into_iter().map(|world| (format!("{}/", world.name), world)).collect();
    worlds.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut found = BTreeMap::new();
    for (prefix, info) in worlds {
        if found.len() > page.size {
            break;
        }
        if page.admits(&prefix) || page.start.as_ref().is_some_and(|start| start.starts_with(&prefix)) {
            let references = match of_world(call, &info.name) {
                // It was deleted since the worlds were listed.
                Err(error) if error.kind == ErrorKind::NotFound => continue,
                references => references?.into_iter().map(|reference| (reference.full_name(), reference)),
            };
            found.extend(references.filter(|(name, _)| is_valid_name(name) && page.admits(name)));
        }
    }
    Ok(page.reply("references", found, |_, reference| shown.show(call, &reference))?)
}

fn of_world(call: &Call, name: &str) -> Result<Vec<Reference>> {
    let world = call.store.open_world(name)?;
    let branches = world.branches()?.into_iter().map(|branch| (Kind::Branch, branch.name, branch.head));
    let tags = world.releases()?.into_iter().map(|release| (Kind::Tag, release.name, release.commit));
    Ok(branches
        .chain(tags)
        .map(|(kind, name, commit)| Reference { world: world.clone(), kind, name, commit })
        .collect())
}

pub(super) fn get(call: &Call, spelled: &Spelled) -> Answer {
    if !spelled.position.is_head() {
        return Err(Error::invalid("a reference is got by its name alone").with_hint("leave the hash out").into());
    }
    Ok(json!({"reference": Shown::asked_by(call)?.show(call, &Reference::head(call.store, &spelled.name)?)?}))
}

/// Where a new reference starts.
#[derive(Deserialize)]
struct Source {
    name: Option<String>,
    hash: Option<String>,
}

pub(super) fn create(call: &Call) -> Answer {
    let (kind, full_name) = (Kind::parse(call.query.required("type")?)?, call.query.required("name")?);
    let (world, name) = match Name::parse(full_name) {
        Ok(Name::Given { world, name }) => (call.store.open_world(&world)?, name),
        Err(error) if error.kind == ErrorKind::Invalid => return Err(error.into()),
        _ => return Err(Error::invalid(format!("'{full_name}' names no world")).with_hint("write WORLD/NAME").into()),
    };
    let Source { name: source, hash } = call.body()?;
    let source = Spelled::of(&source.unwrap_or_default(), &hash.unwrap_or_default())?;
    source.position.require_hash("the source of a new reference")?;
    let source = Reference::resolve(call.store, &source, Some(&world))?;
    source.require_world(&world)?;
    let commit = match kind {
        Kind::Tag => world.create_release(&name, &source.commit.to_string(), "")?.commit,
        _ => world.create_branch(&name, &source.commit.to_string(), "")?.head,
    };
    Ok(json!({"reference": Reference { world, kind, name, commit }.to_json()}))
}

pub(super) fn delete(call: &Call, spelled: &Spelled) -> Answer {
    let reference = Reference::head(call.store, &spelled.name)?;
    let Reference { world, kind, name, commit: head } = &reference;
    if call.query.one("type").map(Kind::parse).transpose()?.is_some_and(|expected| expected != *kind) {
        return Err(Error::invalid(format!("'{}' is of the type {}", reference.full_name(), kind.as_str())).into());
    }
    let expected = match &spelled.position.hash {
        Some(hash) => walk(world, world.resolve(hash)?, &spelled.position.steps)?,
        None if spelled.position.is_head() => *head,
        None => return Err(Error::invalid("the expected hash cannot be relative to the head").into()),
    };
    let deleted = match kind {
        // A release never moves and its name is never used again, so this check cannot go stale.
        Kind::Tag if expected == *head => world.delete_release(name),
        Kind::Tag => Err(Error::conflict(format!("'{name}' is at {}, not {}", head.short(), expected.short()))),
        _ => world.core(Role::Writer)?.delete_branch_at(name, Some(expected)),
    };
    match deleted {
        Ok(()) => Ok(json!({"reference": Reference { commit: expected, ..reference }.to_json()})),
        Err(error) if error.kind == ErrorKind::Conflict => {
            let unexpected = conflict("UNEXPECTED_HASH", None, &error.message);
            Err(Failure::conflicts(error, &[unexpected]))
        }
        Err(error) => Err(error.into()),
    }
}

/// Shows references, with their metadata if that is asked for.
struct Shown {
    metadata: bool,
    /// The length of each commit's history, so that the references of a page walk what they share once.
    depths: HashMap<CommitId, usize>,
}

impl Shown {
    fn asked_by(call: &Call) -> Result<Self> {
        Ok(Self { metadata: call.query.fetches_all()?, depths: HashMap::new() })
    }

    fn show(&mut self, call: &Call, reference: &Reference) -> Result<Value> {
        let mut shown = reference.to_json();
        if !self.metadata {
            return Ok(shown);
        }
        let (core, head) = (reference.world.core(Role::Reader)?, reference.commit);
        let total = self.depth(call, reference)?;
        let mut metadata = json!({"commitMetaOfHEAD": commit_meta(&*core.commit(head)?), "numTotalCommits": total});
        if reference.kind == Kind::Branch && reference.name != MAIN {
            let main = core.resolve(MAIN)?;
            metadata["numCommitsAhead"] = core.commits_between(&[main], head)?.len().into();
            metadata["numCommitsBehind"] = core.commits_between(&[head], main)?.len().into();
            metadata["commonAncestorHash"] = json!(core.merge_bases(&[head], &[main])?.first());
        }
        shown["metadata"] = metadata;
        Ok(shown)
    }

    fn depth(&mut self, call: &Call, reference: &Reference) -> Result<usize> {
        let (mut unknown, mut next) = (Vec::new(), Some(reference.commit));
        while let Some(id) = next.filter(|id| !self.depths.contains_key(id)) {
            call.monitor.check()?;
            unknown.push(id);
            next = reference.world.core(Role::Reader)?.commit(id)?.parents.first().copied();
        }
        let known = next.and_then(|id| self.depths.get(&id).copied()).unwrap_or(0);
        let depth = known + unknown.len();
        self.depths.extend(unknown.into_iter().rev().zip(known + 1..));
        Ok(depth)
    }
}
