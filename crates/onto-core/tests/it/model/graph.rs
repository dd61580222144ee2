//! The model's history: every commit with its whole state.

use std::collections::BTreeSet;

use onto_model::CommitId;
use onto_model::merge::Side;

use super::merge::merge;
use super::state::State;

pub struct Node {
    pub id: CommitId,
    /// Positions in the graph, which lists parents first.
    pub parents: Vec<usize>,
    pub state: State,
    /// Whether the test may branch from it, restore it, and so on.
    pub usable: bool,
}

#[derive(Default)]
pub struct Graph(pub Vec<Node>);

impl Graph {
    /// The given commits and all that they descend from.
    pub fn ancestors(&self, tips: &[usize]) -> BTreeSet<usize> {
        let mut found: BTreeSet<usize> = tips.iter().copied().collect();
        for (position, node) in self.0.iter().enumerate().rev() {
            if found.contains(&position) {
                found.extend(&node.parents);
            }
        }
        found
    }

    /// The common ancestors that are not behind another one.
    pub fn bases(&self, left: &[usize], right: &[usize]) -> Vec<usize> {
        let common = &self.ancestors(left) & &self.ancestors(right);
        let behind: BTreeSet<usize> = common.iter().flat_map(|node| self.0[*node].parents.clone()).collect();
        common.difference(&behind).copied().collect()
    }

    /// The state that a merge starts from, made of several if need be. `read` gains the commits that it took.
    pub fn base_state(&self, left: &[usize], right: &[usize], read: &mut Vec<usize>) -> State {
        let bases = self.bases(left, right);
        read.extend(&bases);
        let mut state = self.0[bases[0]].state.clone();
        for next in 1..bases.len() {
            let base = self.base_state(&bases[..next], &[bases[next]], read);
            state = merge(&base, &self.0[bases[next]].state, &state, Side::Base).0;
        }
        state
    }
}
