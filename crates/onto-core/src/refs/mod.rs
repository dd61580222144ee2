//! Branches, releases and scenarios, which share one namespace.

mod branches;
pub(crate) mod names;
mod releases;
mod resolve;
mod scenarios;

use onto_catalog::{Access, RefNumber, RefRow, RefType, Tx};
use onto_model::records::Resource;
use onto_model::{Error, Result};
pub(crate) use resolve::is_plain_name;

use crate::World;
use crate::world::{Pinned, pruned};

/// What a caller supplies to create a branch, a release or a scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRef {
    /// Its name.
    pub name: String,
    /// The ref that it begins at. For a scenario, a branch.
    pub source: String,
    /// Free text.
    pub description: String,
    /// Who asks for it.
    pub creator: String,
}

impl NewRef {
    /// A ref with no description or creator.
    pub fn new(name: impl Into<String>, source: impl Into<String>) -> Self {
        Self { name: name.into(), source: source.into(), description: String::new(), creator: String::new() }
    }
}

impl World {
    pub(crate) fn describe_ref(&self, new: &NewRef, kind: RefType, at: &Pinned) -> RefRow {
        let now = self.now();
        RefRow {
            number: RefNumber::default(),
            id: uuid::Uuid::now_v7().to_string(),
            name: new.name.clone(),
            kind,
            head: at.commit.id,
            origin: at.commit.id,
            entities: at.manifest.entities(),
            source: Some(new.source.clone()),
            description: new.description.clone(),
            creator: new.creator.clone(),
            created_at: now,
            updated_at: now,
            holder: None,
        }
    }

    /// Adds a ref that the quota counts, in a transaction that the caller commits.
    fn add_ref(&self, row: &RefRow, resource: Resource) -> Result<Tx<'_>> {
        let (tx, state) = self.write(Access::Write)?;
        self.insert_ref(&tx, row)?;
        self.admit(&tx, &state, &[(resource, 1)])?;
        self.settle(&tx, state)?;
        Ok(tx)
    }

    pub(crate) fn insert_ref(&self, tx: &Tx<'_>, row: &RefRow) -> Result<()> {
        if let Some(other) = tx.ref_named(self.number(), &row.name)? {
            return Err(name_taken(&row.name, &other));
        }
        // A pin taken while `gc` was at work keeps a commit's data for its reader, but not the commit.
        if tx.commit_version(self.number(), row.head)?.is_none_or(|version| version.manifest.is_none()) {
            return Err(pruned(row.head));
        }
        tx.insert_ref(self.number(), row).map(drop)
    }

    /// The branch or release of exactly this name.
    fn find_ref(&self, tx: &Tx<'_>, name: &str) -> Result<Option<RefRow>> {
        Ok(tx.ref_named(self.number(), name)?.filter(|row| row.name == name && row.kind != RefType::Retired))
    }

    fn list_refs(&self, tx: &Tx<'_>, wanted: impl Fn(RefType) -> bool) -> Result<Vec<RefRow>> {
        self.state(tx)?;
        Ok(tx.refs(self.number())?.into_iter().filter(|row| wanted(row.kind)).collect())
    }

    fn no_ref<T>(&self, tx: &Tx<'_>, what: &str, name: &str, wanted: impl Fn(RefType) -> bool) -> Result<T> {
        Err(Error::unknown(what, name, self.list_refs(tx, wanted)?.into_iter().map(|row| row.name)))
    }
}

fn name_taken(wanted: &str, other: &RefRow) -> Error {
    let name = &other.name;
    let message = match other.kind {
        RefType::Branch(_) => format!("a branch named '{name}' already exists"),
        RefType::Release => format!("a release named '{name}' already exists"),
        RefType::Retired => format!("'{name}' was the name of a release, and is never used again"),
    };
    let hint = if wanted == name { "choose another name" } else { "names must differ by more than letter case" };
    Error::already_exists(message).with_hint(hint)
}
