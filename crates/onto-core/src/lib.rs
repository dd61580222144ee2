//! Stores, worlds and their versions: snapshots, transactions, diff, merge, refs, quotas and upkeep.
//!
//! Open a [`Store`], take a [`World`] from it, and read through a snapshot or write through a transaction.
//! `docs/catalog.md` gives the protocol that makes this safe across processes.
#![warn(missing_docs)]

mod access;
mod constraints;
mod diff;
mod history;
mod lease;
mod manifest;
mod merge;
mod prepared;
mod publish;
mod refs;
mod retry;
mod rules;
mod snapshot;
mod state;
mod store;
mod transaction;
mod undo;
mod upkeep;
mod world;

pub use diff::{CellChange, ChangeKind, ChangePage, Diff, EntityChange};
pub use lease::Lease;
pub use merge::{Merged, check_expected};
pub use onto_catalog::close_idle_connections;
pub use prepared::{Overwritten, Prepared};
pub use publish::{CommitStats, NewCommit, Publication, Published};
pub use refs::NewRef;
pub use refs::names::MAIN;
pub use rules::RuleEvaluator;
pub use snapshot::Snapshot;
pub use state::State;
pub use store::{Clock, Hooks, Store, StoreLocation, StoreOptions};
pub use transaction::{Read, Transaction, generate_key, key_part};
pub use upkeep::GcOptions;
pub use world::{LogOptions, RunBranch, World};
