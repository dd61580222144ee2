//! The writers of one process take turns on a branch, instead of racing for it.
//!
//! A turn only spares work. What lands is still decided by the catalog's compare-and-swap.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use onto_catalog::WorldNumber;
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use crate::transaction::Queue;
use crate::{Store, World};

/// How many commits this process has landed in a store, and with how many syncs of the catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommitStats {
    /// The commits.
    pub commits: u64,
    /// The syncs; concurrent commits share one.
    pub syncs: u64,
}

#[derive(Default)]
pub(crate) struct Lane {
    pub turn: Mutex<()>,
    pub queue: Queue,
}

impl Lane {
    /// Waits for whoever has the turn, who has lost a race already. Every writer does so before its first try.
    pub fn give_way(&self) {
        drop(self.turn.lock());
    }
}

pub(crate) struct Lanes {
    /// By process too, since a turn that is taken at a `fork` is never given back in the child.
    lanes: Cache<(u32, WorldNumber, String), Arc<Lane>>,
    commits: AtomicU64,
    publications: AtomicU64,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { lanes: Cache::new(1024), commits: AtomicU64::default(), publications: AtomicU64::default() }
    }
}

impl Lanes {
    pub(super) fn count(&self, commits: usize) {
        self.commits.fetch_add(commits as u64, Relaxed);
        self.publications.fetch_add(1, Relaxed);
    }
}

impl World {
    pub(crate) fn lane(&self, branch: &str) -> Arc<Lane> {
        let key = (std::process::id(), self.number(), branch.to_owned());
        let lanes = &self.store().lanes().lanes;
        let Ok(lane) = lanes.get_or_insert_with(&key, || Ok::<_, std::convert::Infallible>(Arc::default()));
        lane
    }
}

impl Store {
    /// What this process has committed to the store since it opened it.
    pub fn commit_stats(&self) -> CommitStats {
        let Lanes { commits, publications, .. } = self.lanes();
        let syncs = publications.load(Relaxed).saturating_sub(self.catalog().syncs_saved());
        CommitStats { commits: commits.load(Relaxed), syncs }
    }
}
