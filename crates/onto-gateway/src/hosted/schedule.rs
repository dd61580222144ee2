//! Keeping a scheduler going for each world that has hosted transforms.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onto_model::{Error, ErrorKind, Monitor, Observer, Result};
use onto_service::schedule::{Launcher, ScheduleEvent, ScheduleOptions};
use onto_service::{EmbeddedStore, EmbeddedWorld, MAIN, RunOptions, Service, Transforms};
use parking_lot::Mutex;

use super::Hosted;
use super::entry::{Entry, Stamp};

/// The author of the commits of scheduled runs.
const AUTHOR: &str = "scheduler";
/// How soon a new world, or an edit of the code, is noticed.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// How long code that cannot be scheduled is left alone, unless it or the schema changes.
const REST_AFTER_TROUBLE: Duration = Duration::from_secs(60);
const NAP: Duration = Duration::from_millis(50);

impl Hosted {
    /// Runs transforms on `main` as they fall due, until `monitor` is cancelled. Trouble is logged and outlived.
    pub fn schedule(&self, store: &EmbeddedStore, monitor: &Monitor) {
        std::thread::scope(|scope| {
            for entry in self.entries.iter() {
                scope.spawn(move || self.keep_scheduling(entry, store, monitor));
            }
        });
    }

    fn keep_scheduling(&self, entry: &Entry, store: &EmbeddedStore, monitor: &Monitor) {
        let mut reported = None;
        while monitor.check().is_ok() {
            let until = UntilChanged::new(self, entry, store, monitor);
            let trouble = self.schedule_entry(entry, store, &until, monitor).err();
            let trouble = trouble.filter(|error| error.kind != ErrorKind::Cancelled);
            if let Some(error) = trouble.as_ref().filter(|_| trouble != reported) {
                tracing::warn!(world = %entry.world, hint = error.hint, "transforms are not scheduled for now: {error}");
            }
            let began = Instant::now();
            while until.check().is_ok() && (trouble.is_none() || began.elapsed() < REST_AFTER_TROUBLE) {
                std::thread::sleep(NAP);
            }
            reported = trouble;
        }
    }

    fn schedule_entry(&self, entry: &Entry, store: &EmbeddedStore, until: &Monitor, shutdown: &Monitor) -> Result<()> {
        let world = find(entry, store)?;
        let transforms = self.declared(&world, MAIN, shutdown)?;
        if transforms.iter().all(|transform| transform.spec().schedule.is_none()) {
            return Ok(());
        }
        let options = ScheduleOptions { monitor: until.clone(), ..ScheduleOptions::default() };
        let launcher = InChild { hosted: self, world: &world, shutdown };
        world.schedule(MAIN, &transforms, options, &launcher, &mut |event| match event {
            ScheduleEvent::Failed { .. } | ScheduleEvent::Trouble { .. } => {
                tracing::warn!(world = %entry.world, "{event}")
            }
            _ => tracing::info!(world = %entry.world, "{event}"),
        })
    }
}

fn find(entry: &Entry, store: &EmbeddedStore) -> Result<Arc<EmbeddedWorld>> {
    let world = store.worlds()?.into_iter().find(|world| entry.world.is(world)).ok_or_else(|| {
        Error::not_found(format!("there is no world {}", entry.world))
            .with_hint("create it; a world of any tenant but the default one is named TENANT/NAME")
    })?;
    store.open_world(&world.id)
}

struct InChild<'a> {
    hosted: &'a Hosted,
    world: &'a EmbeddedWorld,
    /// An edit of the code lets the run in progress finish.
    shutdown: &'a Monitor,
}

impl Launcher for InChild<'_> {
    fn launch(&self, transform: &str, _: &Monitor) -> Result<()> {
        let options = RunOptions { author: AUTHOR.into(), monitor: self.shutdown.clone(), ..RunOptions::default() };
        let results = self.hosted.run(self.world, MAIN, &[transform.to_owned()], &options)?;
        results.into_iter().try_for_each(|result| result.into_result().map(drop))
    }
}

/// Ends a scheduler once what it was started from is out of date.
struct UntilChanged {
    shutdown: Monitor,
    changed: Box<dyn Fn() -> bool + Send + Sync>,
    /// `None` once it has changed.
    looked: Mutex<Option<Instant>>,
}

impl UntilChanged {
    #[expect(clippy::new_ret_no_self, reason = "it is only of use as a monitor")]
    fn new(hosted: &Hosted, entry: &Entry, store: &EmbeddedStore, shutdown: &Monitor) -> Monitor {
        let (entries, store) = (hosted.entries.clone(), store.clone());
        let number = entries.iter().position(|other| other.world == entry.world);
        let look = move || number.and_then(|number| entries.get(number)).map(|entry| Basis::of(entry, &store));
        let first = look();
        let changed = Box::new(move || look() != first);
        Monitor::new(Arc::new(Self { shutdown: shutdown.clone(), changed, looked: Some(Instant::now()).into() }))
    }
}

impl Observer for UntilChanged {
    fn check(&self) -> Result<()> {
        self.shutdown.check()?;
        let mut looked = self.looked.lock();
        if looked.is_some_and(|looked| looked.elapsed() >= LOOK_EVERY) {
            *looked = (!(self.changed)()).then(Instant::now);
        }
        looked.map(drop).ok_or_else(|| Error::cancelled("the code, the world or its schema has changed"))
    }
}

/// What decides which transforms there are.
#[derive(PartialEq)]
struct Basis {
    code: Stamp,
    world: Option<(String, Arc<onto_model::Schema>)>,
}

impl Basis {
    fn of(entry: &Entry, store: &EmbeddedStore) -> Self {
        let world = find(entry, store).and_then(|world| {
            let core = world.core(onto_model::records::Role::Reader)?;
            Ok((core.id().to_owned(), core.head(MAIN)?.schema().clone()))
        });
        Self { code: entry.stamp(), world: world.ok() }
    }
}
