//! Every kind of fault at every step of each operation: what was acknowledged stays, and nothing is torn.
//!
//! The quick setting puts every fault at each step that changes the disk, one at each other step of a transaction, and
//! some at one read. From `ONTO_TEST_SCALE=2` it puts all of them everywhere, on that many different stores.
//! On a shared store the quick setting puts each fault at one step that changes what is stored.
//! Run with `--nocapture` to see the counts.

mod injector;

use std::collections::BTreeMap;

use injector::{Fault, Plan};
pub use injector::{Injector, Step};
use onto_catalog::{Access, Cell};
use onto_core::{LogOptions, NewRef, StoreOptions, World};
use onto_model::records::{DEFAULT_TENANT, NewWorld, WorldStatus};
use onto_model::{ErrorKind, Monitor, Result};

use crate::site::Site;
use crate::support::*;

const FAULTS: [Fault; 5] = [Fault::IoError, Fault::LostReply, Fault::FullDisk, Fault::Kill, Fault::PowerCut];

/// What users can see of a store: its worlds, and in the bank each ref's accounts and the length of its log.
#[derive(Clone, Debug, PartialEq)]
struct Model {
    worlds: Vec<String>,
    refs: BTreeMap<&'static str, (Accounts, usize)>,
}

impl Model {
    fn commit(&mut self, branch: &str, written: &Accounts) {
        let (accounts, commits) = self.refs.get_mut(branch).unwrap();
        accounts.extend(written);
        *commits += 1;
    }

    fn observe(&self, world: &World) -> Self {
        let worlds = world.store().worlds(None).unwrap();
        assert!(worlds.iter().all(|world| world.status == WorldStatus::Active), "{worlds:?}");
        let seen = |name| (rows(world, name), world.log(name, LogOptions::default()).unwrap().len());
        let refs = self.refs.keys().map(|name| (*name, seen(name))).collect();
        Self { worlds: worlds.into_iter().map(|world| world.name).collect(), refs }
    }
}

/// A closed store with files, layers, a release, a branch to merge, garbage and a second world.
struct Start {
    site: Site,
    model: Model,
    on_dev: Accounts,
    small: Accounts,
    bulk: Accounts,
}

impl Start {
    fn new(site: Site, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut some = |first: i64, count: i64| -> Accounts {
            (first..first + count + random.i64(0..3)).map(|id| (id, random.i64(..))).collect()
        };
        let store = site.open(tiny()).unwrap();
        let world = create_world(&store, WORLD).unwrap();
        let mut model =
            Model { worlds: vec![WORLD.into(), "other".into()], refs: [("main", (Accounts::new(), 2))].into() };
        let write = |model: &mut Model, branch: &str, accounts: &Accounts| {
            try_put(&world, branch, accounts).unwrap();
            model.commit(branch, accounts);
        };
        write(&mut model, "main", &some(0, 10));
        world.create_release(NewRef::new("v1", "main")).unwrap();
        branch(&world, "dev", "main");
        model.refs.extend(["v1", "dev"].map(|name| (name, model.refs["main"].clone())));
        let on_dev = some(6, 10);
        write(&mut model, "dev", &on_dev);
        write(&mut model, "main", &some(0, 1));
        write(&mut model, "main", &some(2, 1));
        branch(&world, "abandoned", "main");
        try_put(&world, "abandoned", &some(30, 10)).unwrap();
        world.delete_branch("abandoned").unwrap();
        try_put(&create_world(&store, "other").unwrap(), "main", &some(0, 10)).unwrap();
        Self { site, model, on_dev, small: some(4, 1), bulk: some(5, 10) }
    }
}

/// The faults to inject into an operation that takes these steps.
fn plans(site: &Site, steps: &[Step], random: &mut fastrand::Rng) -> Vec<Plan> {
    let (writes, reads): (Vec<Step>, Vec<Step>) = steps.iter().partition(|step| step.writes());
    let just_after_success = Plan { fault: Fault::PowerCut, among_writes: true, number: writes.len() };
    let mut plans = vec![just_after_success];
    let lasts = |step| matches!(step, Step::SyncedCommit | Step::UnsyncedCommit | Step::PutFile | Step::DeleteFile);
    if matches!(site, Site::Shared(_)) && scale() == 1 {
        let lasting: Vec<usize> = (0..writes.len()).filter(|number| lasts(writes[*number])).collect();
        plans.extend(FAULTS.map(|fault| Plan { fault, among_writes: true, number: *random.choice(&lasting).unwrap() }));
        return plans;
    }
    for (number, step) in writes.iter().enumerate() {
        let lasting = lasts(*step);
        let faults = random.choose_multiple(FAULTS, if lasting || scale() > 1 { FAULTS.len() } else { 1 });
        plans.extend(faults.into_iter().map(|fault| Plan { fault, among_writes: true, number }));
    }
    for number in random.choose_multiple(0..reads.len(), if scale() > 1 { reads.len() } else { 1 }) {
        plans.extend([Fault::IoError, Fault::Kill, Fault::PowerCut].map(|fault| Plan {
            fault,
            among_writes: false,
            number,
        }));
    }
    plans
}

/// How often a fault struck, and how often the caller saw a failure.
#[derive(Debug, Default)]
struct Counts {
    injected: usize,
    failed: usize,
}

struct Operation {
    name: &'static str,
    run: fn(&World, &Start) -> Result<()>,
    effect: fn(&mut Model, &Start),
    /// Whether it is one commit, whose caller always learns if it landed unless the process dies.
    is_commit: bool,
}

impl Operation {
    fn survives_every_fault(&self, new_site: fn() -> Site) {
        let mut counts: BTreeMap<Fault, Counts> = BTreeMap::new();
        for seed in 0..scale() {
            let (start, mut random) = (Start::new(new_site(), seed), fastrand::Rng::with_seed(seed));
            let (steps, outcome) = self.attempt(&start.site.fresh(), &start, &Injector::counting(), None);
            outcome.unwrap();
            for plan in plans(&start.site, &steps, &mut random) {
                self.trial(&start, plan, &mut random, counts.entry(plan.fault).or_default());
            }
        }
        println!("{}: {counts:?}", self.name);
        assert!(FAULTS.iter().all(|fault| counts[fault].injected > 0), "a kind of fault never struck: {counts:?}");
        assert!(counts[&Fault::PowerCut].failed > 0);
    }

    fn attempt(&self, site: &Site, start: &Start, injector: &Injector, plan: Option<Plan>) -> (Vec<Step>, Result<()>) {
        let store = site.open(StoreOptions { hooks: Some(injector.hooks()), ..tiny() }).unwrap();
        let world = store.world(DEFAULT_TENANT, WORLD).unwrap();
        injector.start(plan);
        let outcome = (self.run)(&world, start);
        let steps = injector.stop();
        if plan.is_some_and(|plan| plan.fault < Fault::Kill) {
            // A process that lives on must not be misled by what it remembers.
            assert_eq!(start.model.observe(&world), start.model.observe(&bank_at(site)));
        }
        (steps, outcome)
    }

    fn trial(&self, start: &Start, plan: Plan, random: &mut fastrand::Rng, counts: &mut Counts) {
        let (site, fault) = (&start.site.fresh(), plan.fault);
        let injector = if fault == Fault::PowerCut { Injector::for_power_cut(site) } else { Injector::counting() };
        let (_, outcome) = self.attempt(site, start, &injector, Some(plan));
        counts.injected += usize::from(injector.struck().is_some());
        counts.failed += usize::from(outcome.is_err());
        if fault == Fault::PowerCut {
            injector.lose_unsynced_writes(random);
        }
        let place = format!("{}, {plan:?} at {:?}: {outcome:?}", self.name, injector.struck());

        let mut after = start.model.clone();
        (self.effect)(&mut after, start);
        let world = bank_at(site);
        let seen = start.model.observe(&world);
        match &outcome {
            Ok(()) => assert_eq!(seen, after, "acknowledged, then lost: {place}"),
            Err(error) => {
                assert!(error.kind == ErrorKind::Io && error.message.contains("injected"), "wrong error: {place}");
                let may_have_landed = !self.is_commit || fault >= Fault::Kill;
                assert!(seen == start.model || (may_have_landed && seen == after), "torn: {place}: {seen:?}");
            }
        }
        if outcome.is_err() && seen == start.model {
            (self.run)(&world, start).expect(&place);
            assert_eq!(start.model.observe(&world), after, "{place}");
        }
        check_nothing_leaks(site, &world, &place);
    }
}

fn bank_at(site: &Site) -> World {
    site.open(tiny()).unwrap().world(DEFAULT_TENANT, WORLD).unwrap()
}

/// The quota counts exactly what is stored, and `gc` leaves exactly the files that sound worlds need.
fn check_nothing_leaks(site: &Site, bank: &World, place: &str) {
    let store = bank.store();
    let catalog = site.catalog();
    let miscounted = "SELECT name FROM worlds w
        WHERE storage_bytes <> (SELECT coalesce(sum(size), 0) FROM objects WHERE world = w.number)";
    let mut report = |row: &dyn onto_catalog::Row| -> Result<()> {
        let name: Cell<'_> = row.cell(0)?;
        panic!("the storage of {name:?} is miscounted: {place}")
    };
    catalog.begin(Access::Read).unwrap().query(miscounted, &[], &mut report).unwrap();

    bank.gc(Default::default()).expect(place);
    let worlds = store.worlds(None).unwrap();
    let needed: u64 = worlds
        .iter()
        .map(|info| store.world_by_id(&info.id).unwrap().verify(&Monitor::default()).expect(place).files)
        .sum();
    assert_eq!(site.file_count() as u64, needed, "{place}");
    if let Site::Folder(folder) = site {
        assert_eq!(std::fs::read_dir(folder.path().join("worlds")).unwrap().count(), worlds.len(), "{place}");
    }
}

macro_rules! on_both_kinds {
    ($name:ident, $operation:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn in_a_folder() {
                $operation.survives_every_fault(Site::folder);
            }

            #[test]
            fn on_a_shared_store() {
                if Site::can_share() {
                    $operation.survives_every_fault(Site::shared);
                }
            }
        }
    };
}

on_both_kinds!(
    small_commit,
    Operation {
        name: "small commit",
        run: |world, start| try_put(world, "main", &start.small).map(drop),
        effect: |model, start| model.commit("main", &start.small),
        is_commit: true,
    }
);

on_both_kinds!(
    bulk_commit,
    Operation {
        name: "bulk commit",
        run: |world, start| try_put(world, "main", &start.bulk).map(drop),
        effect: |model, start| model.commit("main", &start.bulk),
        is_commit: true,
    }
);

on_both_kinds!(
    merge,
    Operation {
        name: "merge",
        run: |world, _| try_merge(world, "dev", "main").map(drop),
        effect: |model, start| model.commit("main", &start.on_dev),
        is_commit: true,
    }
);

on_both_kinds!(
    compaction,
    Operation {
        name: "compaction",
        run: |world, _| world.compact("main").map(drop),
        effect: |_, _| (),
        is_commit: false,
    }
);

on_both_kinds!(
    gc,
    Operation { name: "gc", run: |world, _| world.gc(KEEP_NO_HISTORY).map(drop), effect: |_, _| (), is_commit: false }
);

on_both_kinds!(
    creating_a_world,
    Operation {
        name: "creating a world",
        run: |world, _| world.store().create_world(NewWorld::named("third")).map(drop),
        effect: |model, _| model.worlds.push("third".into()),
        is_commit: false,
    }
);

on_both_kinds!(
    deleting_a_world,
    Operation {
        name: "deleting a world",
        run: |world, _| world.store().delete_world(DEFAULT_TENANT, "other"),
        effect: |model, _| model.worlds.retain(|name| name != "other"),
        is_commit: false,
    }
);
