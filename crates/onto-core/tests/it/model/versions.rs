//! The steps that branch, merge and undo.

use onto_core::{MAIN, NewRef};
use onto_model::merge::{MergeOptions, MergeOutcome, Side, Strategy};
use onto_model::{ErrorKind, Result};

use super::merge::merge;
use super::session::{Session, info};
use super::state::State;
use super::{Outcome, checks, evolve, same};

const MOST_BRANCHES: usize = 4;

impl Session {
    pub fn branch(&mut self) -> Outcome {
        if self.branches.len() >= MOST_BRANCHES {
            let name = self.rng.choice(self.branches.keys().filter(|name| *name != MAIN).collect::<Vec<_>>()).unwrap();
            self.delete_branch(&name.clone())?;
        }
        let head = self.any_head();
        let from = if self.rng.u8(..4) == 0 { self.any_commit()? } else { head };
        self.branch_at(from).map(drop)
    }

    pub fn release(&mut self) -> Outcome {
        let (node, name) = (self.any_commit()?, format!("v{}", self.fresh()));
        self.note("releases", format!("release commit {node}"));
        self.world.create_release(NewRef::new(name, self.reference(node)))?;
        self.releases.push(node);
        Ok(())
    }

    pub fn merge_any(&mut self) -> Outcome {
        if self.branches.len() == 1 {
            return self.branch();
        }
        let into = self.any_branch();
        let others: Vec<usize> =
            self.branches.iter().filter(|(name, _)| **name != into).map(|(_, head)| *head).collect();
        let (source, options) = (self.rng.choice(others).unwrap(), self.merge_options());
        self.merge(source, &into, &options)
    }

    /// Two branches each merge the other's old head, go on, and merge again: from two bases.
    pub fn criss_cross(&mut self) -> Outcome {
        let left = self.any_branch();
        let right = self.branch_at(self.branches[&left])?;
        for _ in 0..self.rng.usize(1..=2) {
            self.edit_on(&left)?;
            self.edit_on(&right)?;
            for (source, into) in [(self.branches[&right], &left), (self.branches[&left], &right)] {
                let options = self.settling_options();
                self.merge(source, into, &options)?;
            }
        }
        self.edit_on(&right)?;
        let options = self.merge_options();
        self.merge(self.branches[&right], &left, &options)?;
        self.delete_branch(&right)
    }

    /// Two branches add a property of one name, which has two ids until they merge.
    pub fn add_on_both_sides(&mut self) -> Outcome {
        let kept = self.any_branch();
        let other = self.branch_at(self.branches[&kept])?;
        let (mut changed, id) = (self.state(&kept).clone(), self.fresh());
        let table = self.rng.usize(..changed.0.len());
        evolve::add_column(&mut self.rng, &mut changed.0[table], id);
        let first = self.graph.0.len();
        for branch in [&other, &kept] {
            let mut draft = self.begin(branch)?;
            self.note("schema changes", format!("  add {:?} to table {table}", changed.0[table].columns[&id]));
            draft.set_schema(changed.clone())?;
            self.commit(draft)?;
            self.load_into(branch, table)?;
        }
        // The model has one id for the two, so it cannot say how later commits compare with the other side's.
        (first..=self.branches[&other]).for_each(|node| self.graph.0[node].usable = false);
        let options = self.settling_options();
        self.merge(self.branches[&other], &kept, &options)?;
        self.delete_branch(&other)
    }

    pub fn revert(&mut self) -> Outcome {
        let branch = self.any_branch();
        let first_parents =
            std::iter::successors(Some(self.branches[&branch]), |n| self.graph.0[*n].parents.first().copied());
        let node = first_parents.take(self.rng.usize(1..6)).last().unwrap();
        let Some(parent) = self.readable_parent(node)? else { return Ok(()) };
        let options = self.merge_options();
        self.note("reverts", format!("revert commit {node} on {branch}, {:?}", options.strategy));
        let outcome = self.world.revert(&branch, &self.reference(node), &options);
        self.judge_merge(outcome, &self.graph.0[node].state.clone(), parent, &branch, &options, None)
    }

    pub fn cherry_pick(&mut self) -> Outcome {
        let (branch, node) = (self.any_branch(), self.any_commit()?);
        let Some(parent) = self.readable_parent(node)? else { return Ok(()) };
        let options = self.merge_options();
        self.note("cherry-picks", format!("cherry-pick commit {node} onto {branch}, {:?}", options.strategy));
        let outcome = self.world.cherry_pick(&branch, &self.reference(node), &options);
        self.judge_merge(outcome, &self.graph.0[parent].state.clone(), node, &branch, &options, None)
    }

    pub fn restore(&mut self) -> Outcome {
        let (branch, node) = (self.any_branch(), self.any_commit()?);
        self.note("restores", format!("restore {branch} to commit {node}"));
        let commit = self.world.restore(&branch, &self.reference(node), info())?;
        self.landed(&branch, commit, self.graph.0[node].state.clone(), None)
    }

    fn merge(&mut self, source: usize, into: &str, options: &MergeOptions) -> Outcome {
        let (target, mut read) = (self.branches[into], Vec::new());
        let base = self.graph.base_state(&[source], &[target], &mut read);
        let bases = self.graph.bases(&[source], &[target]);
        // Three bases that conflict may merge differently in another order.
        if !self.readable(&read)? || bases.len() > 2 {
            return Ok(());
        }
        self.note(
            "merges",
            format!("merge commit {source} into {into} ({target}) from {bases:?}, {:?}", options.strategy),
        );
        if bases.len() > 1 {
            self.count("merges from several bases");
        }
        let outcome = self.world.merge(&self.reference(source), into, options);
        self.judge_merge(outcome, &base, source, into, options, (bases != [source]).then_some(source))
    }

    fn judge_merge(
        &mut self,
        outcome: Result<MergeOutcome>,
        base: &State,
        source: usize,
        into: &str,
        options: &MergeOptions,
        second_parent: Option<usize>,
    ) -> Outcome {
        let winner = if options.strategy == Strategy::SourceWins { Side::Source } else { Side::Target };
        let (state, conflicted) = merge(base, &self.graph.0[source].state, self.state(into), winner);
        if conflicted {
            self.count("merges with conflicts");
        }
        if conflicted && options.strategy == Strategy::FailOnConflict {
            let outcome = outcome?;
            same("merged, and without conflicts", (outcome.merged, outcome.conflicts.is_empty()), (false, false))?;
            return self.check_unmoved(into);
        }
        if !state.is_valid() {
            self.note("refused merges", "  -> refused".into());
            same(
                "a merge that breaks a constraint",
                outcome.err().map(|error| error.kind),
                Some(ErrorKind::Validation),
            )?;
            return self.check_unmoved(into);
        }
        let outcome = outcome?;
        same("the conflicts", (outcome.merged, outcome.conflicts.first()), (true, None))?;
        same("whether conflicts were settled", outcome.resolved > 0, conflicted)?;
        if options.dry_run {
            checks::counts(&outcome.changes, self.state(into), &state)?;
            return self.check_unmoved(into);
        }
        self.landed(into, outcome.commit, state, second_parent)
    }

    fn merge_options(&mut self) -> MergeOptions {
        let strategy = self.rng.choice([Strategy::FailOnConflict, Strategy::SourceWins, Strategy::TargetWins]).unwrap();
        MergeOptions { strategy, dry_run: self.rng.u8(..10) == 0, ..MergeOptions::default() }
    }

    fn settling_options(&mut self) -> MergeOptions {
        let strategy = self.rng.choice([Strategy::SourceWins, Strategy::TargetWins]).unwrap();
        MergeOptions { strategy, ..MergeOptions::default() }
    }

    fn readable_parent(&self, node: usize) -> Outcome<Option<usize>> {
        let Some(parent) = self.graph.0[node].parents.first().copied() else { return Ok(None) };
        Ok(self.readable(&[node, parent])?.then_some(parent))
    }

    fn any_head(&mut self) -> usize {
        *self.rng.choice(self.branches.values()).unwrap()
    }

    fn reference(&self, node: usize) -> String {
        self.graph.0[node].id.to_string()
    }

    fn branch_at(&mut self, node: usize) -> Outcome<String> {
        let name = format!("b{}", self.fresh());
        self.note("branches", format!("branch {name} at commit {node}"));
        self.world.create_branch(NewRef::new(&name, self.reference(node)))?;
        self.branches.insert(name.clone(), node);
        Ok(name)
    }

    fn delete_branch(&mut self, name: &str) -> Outcome {
        self.note("deleted branches", format!("delete {name}"));
        self.branches.remove(name);
        Ok(self.world.delete_branch(name)?)
    }
}
