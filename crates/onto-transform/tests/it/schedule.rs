//! The scheduler on an injected clock, launching real runs in this process.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use onto_core::{MAIN, Store, StoreOptions, Transaction, World};
use onto_model::records::NewWorld;
use onto_model::schema::SchemaDefinition;
use onto_model::{CommitInfo, Error, Monitor, Result, Value};
use onto_transform::schedule::{Cause, Launcher, ScheduleEvent, ScheduleOptions, Scheduler, Timetable};
use onto_transform::{Context, Input, Output, RunOptions, Runner, Transform, TransformSpec};
use parking_lot::Mutex;
use tempfile::TempDir;

const NEW_YORK: &str = "America/New_York";

/// Sets one property of the only cell to another plus one or, with no input, to the number of its runs.
struct Step {
    spec: TransformSpec,
    runs: AtomicU32,
}

impl Transform for Step {
    fn spec(&self) -> &TransformSpec {
        &self.spec
    }

    fn fingerprint(&self) -> Option<String> {
        Some("step".into())
    }

    fn compute(&self, context: &mut Context) -> Result<()> {
        let mut value = Value::Int(self.runs.fetch_add(1, Ordering::Relaxed).into());
        if !self.spec.inputs.is_empty() {
            value = context.read("in")?.first()?.unwrap().pop().unwrap().1;
        }
        let next = if let Value::Int(number) = value { number + 1 } else { 0 };
        context.update("out", &[1.into()], [(&self.spec.name, Value::Int(next))])
    }
}

/// A transform that is named for the property that it writes.
fn step(name: &str, reads: Option<&str>) -> TransformSpec {
    let spec = TransformSpec { max_change_ratio: Some(1.0), ..TransformSpec::new(name) };
    let spec = reads.into_iter().fold(spec, |spec, read| spec.input(Input::new("in", "Cell").properties(&[read])));
    spec.output(Output::new("out", "Cell").properties(&[name]))
}

fn on(cron: &str, zone: &str, spec: TransformSpec) -> TransformSpec {
    TransformSpec { schedule: Some(cron.into()), timezone: Some(zone.into()), ..spec }
}

fn time(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

struct Rig {
    world: World,
    now: Arc<Mutex<DateTime<Utc>>>,
    transforms: Vec<Arc<dyn Transform>>,
    launches: Mutex<Vec<(String, DateTime<Utc>)>>,
    /// How many of the next launches fail.
    failures: AtomicU32,
    _folder: TempDir,
}

impl Launcher for Rig {
    fn launch(&self, transform: &str, _monitor: &Monitor) -> Result<()> {
        self.launches.lock().push((transform.into(), self.world.now()));
        if self.failures.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok() {
            return Err(Error::transform("the process died"));
        }
        let results =
            Runner::new(&self.world, MAIN, RunOptions::default()).run_named(&self.transforms, &[transform.into()])?;
        results.into_iter().try_for_each(|result| result.into_result().map(drop))
    }
}

impl Rig {
    fn new(start: &str, specs: impl IntoIterator<Item = TransformSpec>) -> Self {
        let (folder, now) = (TempDir::new().unwrap(), Arc::new(Mutex::new(time(start))));
        let clock = now.clone();
        let options = StoreOptions { clock: Some(Arc::new(move || *clock.lock())), ..StoreOptions::default() };
        let world = Store::open(folder.path(), options).unwrap().create_world(NewWorld::named("w")).unwrap();
        let schema =
            "[entity.Cell.properties]\nid = 'int'\nraw = 'int'\nother = 'int'\na = 'int'\nb = 'int'\nc = 'int'";
        let mut transaction = Transaction::begin(&world, MAIN).unwrap();
        transaction.apply_schema(&SchemaDefinition::from_toml(schema).unwrap(), false).unwrap();
        transaction.commit(CommitInfo::default()).unwrap();
        let transforms = specs.into_iter().map(|spec| Arc::new(Step { spec, runs: 0.into() }) as _).collect();
        let rig = Self { world, now, transforms, launches: Mutex::default(), failures: 0.into(), _folder: folder };
        rig.set("raw", 10);
        rig
    }

    fn set(&self, property: &str, number: i64) {
        let mut transaction = Transaction::begin(&self.world, MAIN).unwrap();
        transaction.upsert("Cell", vec![("id".into(), 1.into()), (property.into(), number.into())]).unwrap();
        transaction.commit(CommitInfo::default()).unwrap();
    }

    fn get(&self, property: &str) -> Value {
        let cell = self.world.head(MAIN).unwrap().get("Cell", &[1.into()]).unwrap().unwrap();
        cell.into_iter().find(|(name, _)| name == property).unwrap().1
    }

    /// A scheduler that has made its first pass.
    fn start(&self, options: ScheduleOptions) -> Scheduler<'_> {
        let mut scheduler = Scheduler::new(&self.world, MAIN, &self.transforms, self, options).unwrap();
        pass(&mut scheduler);
        scheduler
    }

    /// Moves the clock on by so many minutes, again and again, with a pass each time.
    fn tick(&self, scheduler: &mut Scheduler, minutes: i64, times: usize) -> Vec<ScheduleEvent> {
        let one = |_| {
            *self.now.lock() += TimeDelta::minutes(minutes);
            pass(scheduler)
        };
        (0..times).flat_map(one).collect()
    }

    fn launch_times(&self) -> Vec<DateTime<Utc>> {
        self.launches.lock().drain(..).map(|(_, time)| time).collect()
    }

    fn launch_names(&self) -> Vec<String> {
        self.launches.lock().drain(..).map(|(name, _)| name).collect()
    }
}

fn pass(scheduler: &mut Scheduler) -> Vec<ScheduleEvent> {
    let mut events = Vec::new();
    scheduler.pass(&mut |event| events.push(event.clone())).unwrap();
    events
}

fn watching() -> ScheduleOptions {
    ScheduleOptions { watch: true, ..ScheduleOptions::default() }
}

#[test]
fn a_time_that_the_clocks_skip_runs_once_as_the_gap_ends() {
    let rig = Rig::new("2026-03-08T00:00:00-05:00", [on("0 2 * * *", NEW_YORK, step("a", None))]);
    rig.tick(&mut rig.start(ScheduleOptions::default()), 15, 4 * 30);
    assert_eq!(rig.launch_times(), [time("2026-03-08T03:00:00-04:00"), time("2026-03-09T02:00:00-04:00")]);
}

#[test]
fn a_time_that_comes_twice_runs_once() {
    let rig = Rig::new("2026-11-01T00:00:00-04:00", [on("0 1 * * *", NEW_YORK, step("a", None))]);
    rig.tick(&mut rig.start(ScheduleOptions::default()), 15, 4 * 30);
    assert_eq!(rig.launch_times(), [time("2026-11-01T01:00:00-04:00"), time("2026-11-02T01:00:00-05:00")]);
}

#[test]
fn an_interval_ticks_through_the_hour_that_comes_twice() {
    let rig = Rig::new("2026-11-01T00:30:00-04:00", [on("0 * * * *", NEW_YORK, step("a", None))]);
    rig.tick(&mut rig.start(ScheduleOptions::default()), 30, 4);
    assert_eq!(rig.launch_times(), [time("2026-11-01T01:00:00-04:00"), time("2026-11-01T01:00:00-05:00")]);
}

#[test]
fn three_missed_ticks_make_one_catch_up_run() {
    let rig = Rig::new("2026-05-01T00:00:00Z", [on("0 2 * * *", "UTC", step("a", None))]);
    drop(rig.start(ScheduleOptions::default()));
    *rig.now.lock() = time("2026-05-03T12:00:00Z");

    let mut restarted = Scheduler::new(&rig.world, MAIN, &rig.transforms, &rig, ScheduleOptions::default()).unwrap();
    let events = rig.tick(&mut restarted, 60, 15);

    assert_eq!(rig.launch_times(), [time("2026-05-03T13:00:00Z"), time("2026-05-04T02:00:00Z")]);
    let since = time("2026-05-01T02:00:00Z");
    assert!(matches!(&events[0], ScheduleEvent::Started { cause, .. } if *cause == Cause::CatchUp { since }));
}

#[test]
fn two_schedulers_never_both_run_a_tick() {
    let rig = Rig::new("2026-05-01T00:00:00Z", [on("* * * * *", "UTC", step("a", None))]);
    let barrier = Barrier::new(2);
    let race = || {
        let mut scheduler = rig.start(ScheduleOptions::default());
        for _ in 0..20 {
            if barrier.wait().is_leader() {
                *rig.now.lock() += TimeDelta::minutes(1);
            }
            barrier.wait();
            // A panic here would leave the other thread at the barrier; a failed pass shows as a missing launch.
            scheduler.pass(&mut |_| {}).ok();
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(race);
        race();
    });
    let minutes: Vec<_> = (1..=20).map(|minute| time("2026-05-01T00:00:00Z") + TimeDelta::minutes(minute)).collect();
    assert_eq!(rig.launch_times(), minutes);
    assert_eq!(rig.get("a"), Value::Int(20), "a transform with no inputs computes at every tick");
}

#[test]
fn a_tick_is_followed_by_what_it_made_stale_and_nothing_else() {
    let hourly = on("0 * * * *", "UTC", step("a", Some("raw")));
    let rig = Rig::new(
        "2026-05-01T00:00:00Z",
        [step("c", Some("b")), step("other", Some("raw")), step("b", Some("a")), hourly],
    );
    let mut scheduler = rig.start(ScheduleOptions::default());

    rig.tick(&mut scheduler, 60, 1);
    assert_eq!(rig.launch_names(), ["a", "b", "c"]);
    assert_eq!(rig.get("c"), Value::Int(13));

    rig.tick(&mut scheduler, 60, 1);
    assert_eq!(rig.launch_names(), ["a"]);
}

#[test]
fn a_transform_with_no_inputs_computes_at_every_tick() {
    let rig = Rig::new("2026-05-01T00:00:00Z", [on("0 * * * *", "UTC", step("a", None)), step("b", Some("a"))]);
    let mut scheduler = rig.start(ScheduleOptions::default());
    for runs in 1..=3 {
        rig.tick(&mut scheduler, 60, 1);
        assert_eq!([rig.get("a"), rig.get("b")], [Value::Int(runs), Value::Int(runs + 1)]);
    }
}

#[test]
fn what_an_earlier_tick_left_stale_runs_after_the_next() {
    let rig = Rig::new("2026-05-01T00:00:00Z", [on("0 * * * *", "UTC", step("a", Some("raw"))), step("b", Some("a"))]);
    rig.launch("a", &Monitor::default()).unwrap();
    rig.launch_names();

    rig.tick(&mut rig.start(ScheduleOptions::default()), 60, 2);

    assert_eq!(rig.launch_names(), ["a", "b", "a"]);
}

#[test]
fn retries_back_off_and_are_bounded() {
    let rig = Rig::new("2026-05-01T00:59:00Z", [on("0 * * * *", "UTC", step("a", None)), step("b", Some("a"))]);
    let mut scheduler = rig.start(ScheduleOptions { retry_delay: Duration::from_secs(120), ..Default::default() });

    rig.failures.store(4, Ordering::Relaxed);
    let events = rig.tick(&mut scheduler, 1, 60);
    assert_eq!(rig.launch_times(), ["00", "02", "06"].map(|minute| time(&format!("2026-05-01T01:{minute}:00Z"))));
    assert!(matches!(events.last(), Some(ScheduleEvent::Failed { retry_at: None, .. })));

    rig.tick(&mut scheduler, 1, 5);
    assert_eq!(rig.launch_names(), ["a", "a", "b"]);
}

#[test]
fn watching_runs_what_is_stale_and_then_follows_changes_to_inputs() {
    let rig = Rig::new("2026-05-01T00:00:00Z", [step("a", Some("raw")), step("b", Some("a"))]);
    let mut scheduler = rig.start(watching());
    assert_eq!(rig.launch_names(), ["a", "b"]);

    rig.set("other", 1);
    rig.tick(&mut scheduler, 1, 2);
    assert_eq!(rig.launch_names(), [""; 0]);

    rig.set("raw", 20);
    rig.tick(&mut scheduler, 1, 3);
    assert_eq!(rig.launch_names(), ["a", "b"]);
    assert_eq!(rig.get("b"), Value::Int(22));
}

#[test]
fn a_watched_volatile_transform_runs_once_for_each_change() {
    let volatile = |spec| TransformSpec { volatile: true, ..spec };
    let rig = Rig::new("2026-05-01T00:00:00Z", [volatile(step("a", Some("raw"))), volatile(step("b", Some("a")))]);
    let mut scheduler = rig.start(watching());
    rig.launch_names();

    rig.set("raw", 20);
    rig.tick(&mut scheduler, 1, 4);

    assert_eq!(rig.launch_names(), ["a", "b"]);
}

#[test]
fn a_mistyped_time_zone_gets_a_suggestion() {
    let error = Timetable::parse("0 2 * * *", Some("America/NewYork")).unwrap_err();
    assert_eq!(error.hint.as_deref(), Some("did you mean 'America/New_York'?"));
}
