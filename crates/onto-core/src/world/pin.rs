//! Opening a commit so that `gc` cannot take it.
//!
//! A reader claims a manifest first, and only then checks in the catalog that it is current. `gc` reads the claims
//! while it holds the catalog's write lock. So either it sees the claim, or the reader sees what `gc` left.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use onto_catalog::{RefType, Version};
use onto_model::{Commit, CommitId, Error, Result};

use crate::lease::Claim;
use crate::manifest::Manifest;
use crate::refs::is_plain_name;
use crate::{Lease, Snapshot, World};

/// A commit whose data stays while this lives.
pub(crate) struct Pinned {
    pub commit: Arc<Commit>,
    pub manifest: Arc<Manifest>,
    pub lease: Lease,
}

impl Pinned {
    pub fn version(&self) -> Version {
        Version { commit: self.commit.id, manifest: Some(self.manifest.id) }
    }

    pub fn snapshot(&self, world: &World) -> Snapshot {
        let Manifest { schema, tables, .. } = self.manifest.as_ref();
        Snapshot::new(world.clone(), self.commit.clone(), schema.clone(), tables.clone(), self.lease.clone())
    }
}

impl World {
    /// The world at any ref.
    pub fn snapshot(&self, reference: &str) -> Result<Snapshot> {
        Ok(self.pin(reference)?.snapshot(self))
    }

    /// The world at a commit.
    pub fn snapshot_at(&self, commit: CommitId) -> Result<Snapshot> {
        Ok(self.pin_commit(commit)?.snapshot(self))
    }

    /// The world at the head of a branch. Any other kind of ref is refused.
    pub fn head(&self, branch: &str) -> Result<Snapshot> {
        Ok(self.pin_head(branch)?.snapshot(self))
    }

    /// Whether a commit's data is kept: false once `gc` has pruned it.
    pub fn is_readable(&self, commit: CommitId) -> Result<bool> {
        Ok(self.read()?.commit_version(self.number(), commit)?.is_some_and(|version| version.manifest.is_some()))
    }

    pub(crate) fn pin(&self, reference: &str) -> Result<Pinned> {
        if is_plain_name(reference) {
            let named = || Ok(self.read()?.ref_version(self.number(), reference)?.map(|(_, version)| version));
            if let Some(pinned) = self.pin_current(reference, named)? {
                return Ok(pinned);
            }
        }
        self.pin_commit(self.resolve(reference)?)
    }

    pub(crate) fn pin_commit(&self, commit: CommitId) -> Result<Pinned> {
        let pinned = self.pin_current(commit, || self.read()?.commit_version(self.number(), commit))?;
        pinned.map_or_else(|| self.no_commit(commit), Ok)
    }

    pub(crate) fn pin_head(&self, branch: &str) -> Result<Pinned> {
        let head = || {
            let found = self.read()?.ref_version(self.number(), branch)?;
            Ok(found.filter(|(kind, _)| matches!(kind, RefType::Branch(_))).map(|(_, version)| version))
        };
        self.pin_current(branch, head)?.map_or_else(|| self.no_branch(&self.read()?, branch), Ok)
    }

    /// Claims what `look_up` gives, until it still gives that afterwards. A right guess saves the first look-up.
    fn pin_current(&self, name: impl Hash, look_up: impl Fn() -> Result<Option<Version>>) -> Result<Option<Pinned>> {
        let mut guess = self.store().decoded().guesses.get(&self.guess_key(&name));
        loop {
            let lease = match guess {
                Some(Version { commit, manifest: Some(manifest) }) => {
                    self.store().leases().claim(Claim::Reading { commit, manifest })?
                }
                _ => Lease::default(),
            };
            let Some(version) = look_up()? else { return Ok(None) };
            let manifest = version.manifest.ok_or_else(|| pruned(version.commit))?;
            if guess.replace(version) == Some(version) {
                let (commit, manifest) = (self.commit(version.commit)?, self.manifest(manifest)?);
                return Ok(Some(Pinned { commit, manifest, lease }));
            }
            self.expect_version(&name, version);
        }
    }

    /// Notes what a name or a commit id will probably stand for when it is next opened.
    pub(crate) fn expect_version(&self, name: impl Hash, version: Version) {
        self.store().decoded().guesses.insert(self.guess_key(name), version);
    }

    /// Whether this process has seen a branch at another commit than `head`, when it last looked.
    pub(crate) fn seems_moved(&self, branch: &str, head: CommitId) -> bool {
        self.store().decoded().guesses.get(&self.guess_key(branch)).is_some_and(|seen| seen.commit != head)
    }

    fn guess_key(&self, name: impl Hash) -> u64 {
        foldhash::fast::FixedState::default().hash_one((self.number(), name))
    }
}

pub(crate) fn pruned(commit: CommitId) -> Error {
    Error::not_found(format!("the data of commit {} was pruned by gc", commit.short()))
        .with_hint("a release keeps a commit's data whatever the retention")
}
