//! The steps that must change nothing that a reader sees.

use std::time::Duration;

use onto_core::GcOptions;
use onto_storage::Tuning;

use super::edits::new_key;
use super::session::{Session, options};
use super::{Outcome, checks, same};

impl Session {
    pub fn compact(&mut self) -> Outcome {
        let branch = self.any_branch();
        self.note("compactions", format!("compact {branch}"));
        self.world.compact(&branch)?;
        self.check_head(&branch)
    }

    /// Runs `gc` while a reader holds an old commit, now and then with no retention at all.
    pub fn collect(&mut self) -> Outcome {
        let held = self.any_commit()?;
        let snapshot = self.snapshot(held)?;
        let keep = (self.may_prune && self.rng.u8(..3) == 0).then_some(Duration::ZERO);
        let needed = self.needed_commits()?;
        self.note("gc runs", format!("gc, keeping {keep:?}, while reading commit {held}"));
        let report = self.world.gc(GcOptions { keep, dry_run: false })?;
        *self.counts.entry("files collected").or_default() += report.files_removed;
        *self.counts.entry("commits pruned").or_default() += report.commits_pruned;
        self.pruned |= keep.is_some();
        for node in needed {
            same(&format!("whether commit {node} is readable"), self.world.is_readable(self.graph.0[node].id)?, true)?;
        }
        checks::contents(&mut self.rng, &snapshot, &self.graph.0[held].state)
    }

    /// Processes that share a store need not share its thresholds.
    pub fn reopen(&mut self) -> Outcome {
        let roomy =
            Tuning { memory_bytes: 1 << 20, tier_rows: 4, min_fold_rows: 60, listed_keys: 30, ..Tuning::tiny() };
        let tuning = self.rng.choice([Tuning::tiny(), Tuning::tiny(), roomy, Tuning::default()]).unwrap();
        self.note("reopenings", format!("reopen with {} bytes of memory", tuning.memory_bytes));
        self.world = self.site.open(options(tuning))?.world_by_id(self.world.id())?;
        let branch = self.any_branch();
        self.check_head(&branch)
    }

    pub fn look_back(&mut self) -> Outcome {
        let (old, new) = (self.any_commit()?, self.any_commit()?);
        self.note("old commits read and diffed", format!("read commit {old}, and diff it with {new}"));
        let snapshots = (self.snapshot(old)?, self.snapshot(new)?);
        checks::contents(&mut self.rng, &snapshots.0, &self.graph.0[old].state)?;
        checks::diff(&snapshots.0, &snapshots.1, &self.graph.0[old].state, &self.graph.0[new].state)
    }

    pub fn read_history(&mut self) -> Outcome {
        let branch = self.any_branch();
        let head = self.branches[&branch];
        for table in (0..self.graph.0[head].state.0.len()).filter(|_| !self.pruned).collect::<Vec<_>>() {
            let state = &self.graph.0[head].state;
            let first = state.0[table].rows.keys().next().cloned();
            let Some(key) =
                first.filter(|_| self.rng.bool()).or_else(|| new_key(&mut self.rng, state, &state.0[table]))
            else {
                continue;
            };
            self.note("histories", format!("history of {key:?} in table {table} on {branch}"));
            checks::history(&self.world, &self.graph, head, table, &key)?;
        }
        Ok(())
    }

    /// The refs' commits, and those merge bases of the branches that are readable so far.
    fn needed_commits(&self) -> Outcome<Vec<usize>> {
        let mut bases = Vec::new();
        for (position, left) in self.branches.values().enumerate() {
            for right in self.branches.values().take(position) {
                self.graph.base_state(&[*left], &[*right], &mut bases);
            }
        }
        let mut needed: Vec<usize> = self.branches.values().chain(&self.releases).copied().collect();
        for base in bases {
            needed.extend(self.readable(&[base])?.then_some(base));
        }
        Ok(needed)
    }
}
