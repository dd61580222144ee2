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

    /// Claims what `look_up` gives. With a right guess, that one look-up also shows that the claim came in time.
    fn pin_current(&self, name: impl Hash, look_up: impl Fn() -> Result<Option<Version>>) -> Result<Option<Pinned>> {
        let mut claimed = self.store().decoded().guesses.get(&self.guess_key(&name));
        let mut lease = self.claim(claimed)?;
        loop {
            let Some(version) = look_up()? else { return Ok(None) };
            let manifest = version.manifest.ok_or_else(|| pruned(version.commit))?;
            if claimed.replace(version) != Some(version) {
                self.expect_version(&name, version);
                lease = self.claim(claimed)?;
                // By its id, because a busy branch may have moved on every time that it is looked at.
                if self.read()?.commit_version(self.number(), version.commit)? != claimed {
                    continue;
                }
            }
            return Ok(Some(Pinned {
                commit: self.commit(version.commit)?,
                manifest: self.manifest(manifest)?,
                lease,
            }));
        }
    }

    fn claim(&self, version: Option<Version>) -> Result<Lease> {
        let Some(Version { commit, manifest: Some(manifest) }) = version else { return Ok(Lease::default()) };
        self.store().leases().claim(Claim::Reading { commit, manifest })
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
