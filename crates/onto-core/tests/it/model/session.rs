//! One store and its model, driven step by step.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use onto_core::{MAIN, Snapshot, StoreOptions, Transaction, World};
use onto_model::records::NewWorld;
use onto_model::{Commit, CommitInfo, Monitor};
use onto_storage::Tuning;

use super::graph::{Graph, Node};
use super::state::{ColumnId, FIRST_ADDED, State};
use super::{Counts, Outcome, checks, evolve, same};
use crate::site::Site;

type Action = fn(&mut Session) -> Outcome;

/// Each action with its weight.
const ACTIONS: [(usize, Action); 17] = [
    (18, Session::edit),
    (18, Session::load),
    (8, Session::change_schema),
    (4, Session::race),
    (5, Session::branch),
    (1, Session::release),
    (12, Session::merge_any),
    (4, Session::criss_cross),
    (2, Session::add_on_both_sides),
    (4, Session::revert),
    (2, Session::cherry_pick),
    (2, Session::restore),
    (4, Session::compact),
    (3, Session::collect),
    (3, Session::reopen),
    (7, Session::look_back),
    (5, Session::read_history),
];

pub struct Session {
    pub world: World,
    pub site: Site,
    pub rng: Rng,
    pub graph: Graph,
    pub branches: BTreeMap<String, usize>,
    pub releases: Vec<usize>,
    /// Whether `gc` has been given a retention, so that old commits may be unreadable.
    pub pruned: bool,
    /// Only every other sequence gives it one, since pruned history leaves less to check.
    pub may_prune: bool,
    pub counts: Counts,
    last_id: ColumnId,
    trail: Vec<String>,
}

pub fn info() -> CommitInfo {
    CommitInfo::new("the model", "A random step")
}

pub fn options(tuning: Tuning) -> StoreOptions {
    StoreOptions { tuning, ..StoreOptions::default() }
}

impl Session {
    /// A world with the initial schema and some rows in every table.
    pub fn start(site: Site, seed: u64) -> Outcome<Self> {
        let world = site.open(options(Tuning::tiny()))?.create_world(NewWorld::named("model"))?;
        let state = State::initial();
        let mut transaction = Transaction::begin(&world, MAIN)?;
        transaction.apply_schema(&evolve::definition(&state, &state), false)?;
        let id = transaction.commit(info())?.ok_or("the schema made no commit")?.id;
        let mut session = Self {
            world,
            site,
            rng: Rng::with_seed(seed),
            graph: Graph(vec![Node { id, parents: Vec::new(), state, usable: true }]),
            branches: BTreeMap::from([(MAIN.to_owned(), 0)]),
            releases: Vec::new(),
            pruned: false,
            may_prune: seed % 2 == 1,
            counts: Counts::new(),
            last_id: FIRST_ADDED,
            trail: Vec::new(),
        };
        while let Some(empty) = session.state(MAIN).0.iter().position(|table| table.rows.is_empty()) {
            session.load_into(MAIN, empty)?;
        }
        Ok(session)
    }

    pub fn step(&mut self, seed: u64) -> Outcome {
        self.rng.seed(seed);
        self.count("steps");
        let weighted: Vec<Action> = ACTIONS.iter().flat_map(|(weight, action)| vec![*action; *weight]).collect();
        self.rng.choice(weighted).unwrap()(self)
    }

    /// Everything still reads right from a cold start, after `gc`.
    pub fn finish(&mut self) -> Outcome {
        self.collect()?;
        self.reopen()?;
        self.note("verifications", "verify".into());
        self.world.verify(&Monitor::default())?;
        self.branches.clone().keys().try_for_each(|branch| self.check_head(branch))
    }

    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    /// Counts something that is about to be done, and keeps its description for the report of a failure.
    pub fn note(&mut self, what: &'static str, description: String) {
        self.count(what);
        self.trail.push(description);
    }

    pub fn describe(&self, failure: &dyn std::error::Error) -> String {
        format!("{}\nFAILED: {failure}", self.trail.join("\n"))
    }

    /// A number that was not given before, for a column or a name.
    pub fn fresh(&mut self) -> ColumnId {
        self.last_id += 1;
        self.last_id
    }

    pub fn any_branch(&mut self) -> String {
        self.rng.choice(self.branches.keys()).unwrap().clone()
    }

    pub fn state(&self, branch: &str) -> &State {
        &self.graph.0[self.branches[branch]].state
    }

    /// Whether the commits still have their data. Only a retention may take it from one that a ref reaches.
    pub fn readable(&self, nodes: &[usize]) -> Outcome<bool> {
        for node in nodes.iter().filter(|_| self.pruned) {
            if !self.world.is_readable(self.graph.0[*node].id)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A readable commit that a ref reaches.
    pub fn any_commit(&mut self) -> Outcome<usize> {
        let tips: Vec<usize> = self.branches.values().chain(&self.releases).copied().collect();
        let reached = self.graph.ancestors(&tips);
        loop {
            let node = *self.rng.choice(&reached).unwrap();
            if self.graph.0[node].usable && (tips.contains(&node) || self.readable(&[node])?) {
                return Ok(node);
            }
        }
    }

    pub fn snapshot(&self, node: usize) -> Outcome<Snapshot> {
        Ok(self.world.snapshot_at(self.graph.0[node].id)?)
    }

    /// Checks a new commit against the state that the model expects of it, and records it.
    pub fn landed(
        &mut self,
        branch: &str,
        commit: Option<Arc<Commit>>,
        state: State,
        merged: Option<usize>,
    ) -> Outcome {
        let head = self.branches[branch];
        same("whether there is a commit", commit.is_some(), merged.is_some() || state != *self.state(branch))?;
        let Some(commit) = commit else { return self.check_unmoved(branch) };
        let parents: Vec<usize> = [head].into_iter().chain(merged).collect();
        same("the parents", &commit.parents, &parents.iter().map(|parent| self.graph.0[*parent].id).collect())?;
        let node = self.graph.0.len();
        self.note("commits", format!("  -> commit {node}"));
        self.branches.insert(branch.to_owned(), node);
        self.graph.0.push(Node { id: commit.id, parents, state, usable: true });
        self.check_unmoved(branch)?;
        let (old, new) = (&self.graph.0[head].state, &self.graph.0[node].state);
        // The counts vouch for the other tables, and other steps read them whole.
        let changed = new.0.iter().filter(|table| merged.is_some() || !old.0.contains(table));
        checks::tables(&mut self.rng, &self.world.head(branch)?, new, changed)?;
        checks::counts(&commit.changes, old, new)
    }

    pub fn check_unmoved(&self, branch: &str) -> Outcome {
        same(&format!("the head of {branch}"), self.world.resolve(branch)?, self.graph.0[self.branches[branch]].id)
    }

    pub fn check_head(&mut self, branch: &str) -> Outcome {
        self.check_unmoved(branch)?;
        checks::contents(&mut self.rng, &self.world.head(branch)?, &self.graph.0[self.branches[branch]].state)
    }
}
