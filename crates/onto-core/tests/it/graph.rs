//! The commit graph of random histories, against sets of ancestors worked out in full.

use std::collections::{BTreeMap, BTreeSet};

use onto_core::{LogOptions, World};
use onto_model::CommitId;

use crate::support::*;

const BRANCHES: [&str; 3] = ["main", "b", "c"];

type Ancestors = BTreeMap<CommitId, BTreeSet<CommitId>>;

/// Edits, and merges of heads and of their parents, which cross. Returns each branch's accounts.
fn random_history(world: &World, seed: u64) -> [Accounts; 3] {
    let mut random = fastrand::Rng::with_seed(seed);
    BRANCHES[1..].iter().for_each(|name| branch(world, name, "main"));
    for id in 0..24 {
        let [source, target] = [(); 2].map(|()| BRANCHES[random.usize(..3)]);
        if source == target || id < 5 {
            put(world, target, id..id + 1, id);
        } else {
            try_merge(world, &format!("{source}~{}", random.u8(..2)), target).unwrap();
        }
    }
    BRANCHES.map(|name| rows(world, name))
}

/// Every commit, with itself and its ancestors.
fn ancestors(world: &World) -> Ancestors {
    fn visit(world: &World, id: CommitId, known: &mut Ancestors) -> BTreeSet<CommitId> {
        if !known.contains_key(&id) {
            let parents = world.commit(id).unwrap().parents.clone();
            let all = parents.into_iter().flat_map(|parent| visit(world, parent, known)).chain([id]).collect();
            known.insert(id, all);
        }
        known[&id].clone()
    }
    let mut known = Ancestors::new();
    for name in BRANCHES {
        visit(world, world.resolve(name).unwrap(), &mut known);
    }
    known
}

#[test]
fn walks_agree_with_the_sets_of_ancestors() {
    let mut several_bases = 0;
    for seed in 0..4 * scale() {
        let bank = Bank::new();
        let world = &bank.world;
        random_history(world, seed);
        let ancestors = ancestors(world);
        for (left, of_left) in &ancestors {
            for (right, of_right) in &ancestors {
                let common = of_left & of_right;
                let is_best =
                    |id: &&CommitId| !common.iter().any(|other| other != *id && ancestors[other].contains(id));
                let best: BTreeSet<_> = common.iter().filter(is_best).copied().collect();
                assert_eq!(BTreeSet::from_iter(world.merge_bases(&[*left], &[*right]).unwrap()), best, "seed {seed}");
                several_bases += usize::from(best.len() > 1);

                assert_eq!(world.is_ancestor(*left, *right).unwrap(), of_right.contains(left));
                let between = world.commits_between(&[*left], *right).unwrap();
                assert_eq!(between.iter().map(|commit| commit.id).collect::<BTreeSet<_>>(), of_right - of_left);
            }
        }
        let all = world.log("main", LogOptions { limit: None, all_parents: true }).unwrap();
        assert_eq!(all.len(), ancestors[&all[0].id].len());
        assert!(all.is_sorted_by(|newer, older| newer.time >= older.time));
        let own = world.log("main", LogOptions { limit: Some(3), all_parents: false }).unwrap();
        assert!(own.len() == 3 && own.is_sorted_by(|newer, older| newer.parents[0] == older.id));
    }
    assert!(several_bases > 0, "no history crossed");
}

#[test]
fn any_two_branches_still_merge_after_all_history_is_pruned() {
    let mut pruned = 0;
    for seed in 0..4 * scale() {
        let bank = Bank::new();
        let world = &bank.world;
        let contents = random_history(world, seed);
        pruned += gc_everything(world).commits_pruned;
        let world = &bank.reopen();
        for (source, target) in [(0, 1), (1, 2), (2, 0)] {
            branch(world, "trial", BRANCHES[target]);
            try_merge(world, BRANCHES[source], "trial").unwrap();
            let both: Accounts = contents[source].clone().into_iter().chain(contents[target].clone()).collect();
            assert_eq!(rows(world, "trial"), both, "seed {seed}");
            world.delete_branch("trial").unwrap();
        }
    }
    assert!(pruned > 0);
}
