//! Owned outputs: what a run no longer writes goes, and no row has two owners.
//!
//! Each call of `compute` is first [`settle`]d against the rows that it owns. What needs a view of all
//! shards, such as a row that passes from one owner to another, waits for [`apply`].

mod apply;
mod ledger;
mod orphans;
mod settle;
mod targets;

pub(crate) use apply::{Staged, apply};
pub(crate) use ledger::Ledger;
pub(crate) use settle::{Outcome, settle};
