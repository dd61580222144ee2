//! From a reference as written to a commit of a world that the caller may see.

use std::sync::Arc;

use chrono::SecondsFormat;
use onto_model::records::Role;
use onto_model::{Commit, CommitId, Error, ErrorKind, Result};
use onto_service::{EmbeddedStore, EmbeddedWorld, MAIN, Service, Versions, World};
use serde_json::{Value, json};

use super::spelling::{Name, Position, Spelled, Step};

/// What kind of reference it is. A tag is a release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Branch,
    Tag,
    Detached,
}

impl Kind {
    pub fn parse(text: &str) -> Result<Self> {
        let found = [Self::Branch, Self::Tag].into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            Error::invalid(format!("'{text}' is not a type of reference")).with_hint("use BRANCH or TAG")
        })
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Branch => "BRANCH",
            Self::Tag => "TAG",
            Self::Detached => "DETACHED",
        }
    }
}

/// A branch, a release or a bare commit, at one commit.
#[derive(Clone)]
pub(super) struct Reference {
    pub world: Arc<EmbeddedWorld>,
    pub kind: Kind,
    /// Its name within the world, or the id of a bare commit.
    pub name: String,
    pub commit: CommitId,
}

impl Reference {
    /// Finds a reference. A bare hash is looked for in `near` if that is given, and else in all the tenant's worlds.
    pub fn resolve(store: &EmbeddedStore, spelled: &Spelled, near: Option<&Arc<EmbeddedWorld>>) -> Result<Self> {
        match (&spelled.name, &spelled.position.hash) {
            (Name::Detached, Some(hash)) => {
                let world = near.cloned().map_or_else(|| world_with(store, hash), Ok)?;
                let commit = walk(&world, world.resolve(hash)?, &spelled.position.steps)?;
                Ok(Self { world, kind: Kind::Detached, name: commit.to_string(), commit })
            }
            (name, _) => Self::head(store, name)?.at(&spelled.position),
        }
    }

    /// The branch or release of this name, where it is now.
    pub fn head(store: &EmbeddedStore, name: &Name) -> Result<Self> {
        let (world, name) = match name {
            Name::Given { world, name } => (store.open_world(world)?, name.as_str()),
            Name::Default => {
                let none =
                    Error::not_found("there is no default branch, as the tenant does not have exactly one world");
                (store.only_world()?.ok_or_else(|| none.with_hint("name a reference, as WORLD/BRANCH"))?, MAIN)
            }
            Name::Detached => return Err(Error::invalid("a branch or a tag is needed here, not a bare hash")),
        };
        let (kind, commit) = match world.core(Role::Reader)?.release(name) {
            Err(error) if error.kind == ErrorKind::NotFound => (Kind::Branch, world.branch(name)?.head),
            release => (Kind::Tag, release?.commit),
        };
        Ok(Self { world, kind, name: name.to_owned(), commit })
    }

    /// The same reference at a commit of its history.
    pub fn at(&self, position: &Position) -> Result<Self> {
        let start = self.world.resolve(&position.hash.clone().unwrap_or_else(|| self.commit.to_string()))?;
        if !self.world.core(Role::Reader)?.is_ancestor(start.id, self.commit)? {
            return Err(Error::not_found(format!(
                "commit {} is not in the history of '{}'",
                start.id,
                self.full_name()
            )));
        }
        Ok(Self { commit: walk(&self.world, start, &position.steps)?, ..self.clone() })
    }

    /// Refuses an operation across two worlds, which share no history.
    pub fn require_world(&self, world: &EmbeddedWorld) -> Result<()> {
        if self.world.name() == world.name() {
            return Ok(());
        }
        Err(Error::invalid(format!("'{}' is not in the world '{}'", self.full_name(), world.name()))
            .with_hint("use two references of one world"))
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.world.name(), self.name)
    }

    pub fn to_json(&self) -> Value {
        match self.kind {
            Kind::Detached => json!({"type": self.kind.as_str(), "hash": self.commit}),
            _ => json!({"type": self.kind.as_str(), "name": self.full_name(), "hash": self.commit}),
        }
    }
}

pub(super) fn walk(world: &EmbeddedWorld, mut commit: Arc<Commit>, steps: &[Step]) -> Result<CommitId> {
    for step in steps {
        let id = commit.id;
        commit = world.resolve(&match *step {
            Step::Back(count) => format!("{id}~{count}"),
            Step::At(time) => format!("{id}@{}", time.to_rfc3339_opts(SecondsFormat::Micros, true)),
            Step::Parent(at) => match commit.parents.get(at) {
                Some(parent) => parent.to_string(),
                None => return Err(Error::not_found(format!("commit {id} has no parent number {}", at + 1))),
            },
        })?;
    }
    Ok(commit.id)
}

fn world_with(store: &EmbeddedStore, hash: &str) -> Result<Arc<EmbeddedWorld>> {
    let mut found = Vec::new();
    for info in store.worlds()? {
        match store.open_world(&info.name).and_then(|world| world.resolve(hash).map(|_| world)) {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            world => found.push(world?),
        }
    }
    match (found.pop(), found.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some(_), false) => {
            Err(Error::invalid(format!("several worlds have a commit {hash}")).with_hint("write WORLD/BRANCH@HASH"))
        }
        (None, _) => Err(Error::not_found(format!("no world has a commit {hash}"))),
    }
}
