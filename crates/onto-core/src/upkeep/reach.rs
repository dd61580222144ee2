//! One pass over the commit graph that finds what the refs still need: merge bases and current checkpoints.

use foldhash::{HashMap, HashSet};
use onto_catalog::CommitNode;
use onto_model::CommitId;

/// A set of tips, each named by a number.
#[derive(Clone, Default)]
struct Tips(Vec<u64>);

impl Tips {
    fn insert(&mut self, tip: usize) {
        self.0.resize(self.0.len().max(tip / 64 + 1), 0);
        self.0[tip / 64] |= 1 << (tip % 64);
    }

    fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn count_among(&self, others: &Self) -> u32 {
        self.0.iter().zip(&others.0).map(|(own, other)| (own & other).count_ones()).sum()
    }
}

/// The tips that a commit's children pass down to it.
#[derive(Default)]
struct Inherited {
    all: Tips,
    most_from_one_child: u32,
}

/// The commits that a merge of any two tips, or the next run of a transform on any branch, could start from.
///
/// The tips are the heads of `branches` and the `fixed` commits. `graph` has children before parents.
///
/// A commit where more tips meet than came through any one child is a merge base.
/// It then counts as a tip itself, because several bases are merged in turn, from their own bases.
pub(super) fn needed_by(
    graph: &[CommitNode],
    branches: &[CommitId],
    fixed: &[CommitId],
    checkpoints: &[(CommitId, String)],
) -> HashSet<CommitId> {
    let mut own_tips: HashMap<CommitId, Tips> = HashMap::default();
    for (tip, commit) in branches.iter().chain(fixed).enumerate() {
        own_tips.entry(*commit).or_default().insert(tip);
    }
    let mut tip_count = branches.len() + fixed.len();
    let mut all_branches = Tips::default();
    (0..branches.len()).for_each(|tip| all_branches.insert(tip));
    let mut transforms_at: HashMap<CommitId, Vec<&str>> = HashMap::default();
    for (commit, transform) in checkpoints {
        transforms_at.entry(*commit).or_default().push(transform);
    }

    let mut inherited: HashMap<CommitId, Inherited> = HashMap::default();
    // For each transform, the tips that have a nearer checkpoint than any still to come.
    let mut served: HashMap<&str, Tips> = HashMap::default();
    let mut needed = HashSet::default();
    for node in graph {
        let Inherited { all: mut tips, most_from_one_child } = inherited.remove(&node.id).unwrap_or_default();
        if tips.count() > most_from_one_child {
            needed.insert(node.id);
            tips.insert(tip_count);
            tip_count += 1;
        }
        tips.add(&own_tips.remove(&node.id).unwrap_or_default());
        for transform in transforms_at.remove(&node.id).unwrap_or_default() {
            let served = served.entry(transform).or_default();
            let before = served.count_among(&all_branches);
            served.add(&tips);
            if served.count_among(&all_branches) > before {
                needed.insert(node.id);
            }
        }
        for parent in &node.parents {
            let parent = inherited.entry(*parent).or_default();
            parent.all.add(&tips);
            parent.most_from_one_child = parent.most_from_one_child.max(tips.count());
        }
    }
    needed
}
