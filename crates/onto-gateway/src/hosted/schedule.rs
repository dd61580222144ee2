//! Keeping a scheduler going for each world that has hosted transforms.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onto_model::records::Role;
use onto_model::{Error, ErrorKind, Monitor, Result, Schema};
use onto_service::schedule::{Launcher, ScheduleEvent, ScheduleOptions};
use onto_service::{EmbeddedStore, EmbeddedWorld, MAIN, RunOptions, Service, Transforms};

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
            let term = Term { hosted: self, entry, store, basis: Basis::of(entry, store) };
            let trouble = match term.schedule(monitor) {
                // What it made way for may have been undone since, or have been a failed look at the store.
                Ok(Ended::MadeWay) => {
                    reported = None;
                    continue;
                }
                Ok(Ended::NothingToSchedule) => None,
                Err(error) => Some(error).filter(|error| error.kind != ErrorKind::Cancelled),
            };
            if let Some(error) = trouble.as_ref().filter(|_| trouble != reported) {
                let world = entry.world.to_string();
                tracing::warn!(world, hint = error.hint, "transforms are not scheduled for now: {error}");
            }
            let began = Instant::now();
            while pause(monitor).is_ok() && !term.is_outdated() {
                if trouble.is_some() && began.elapsed() >= REST_AFTER_TROUBLE {
                    break;
                }
            }
            reported = trouble;
        }
    }
}

fn pause(monitor: &Monitor) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < LOOK_EVERY {
        monitor.check()?;
        std::thread::sleep(NAP);
    }
    Ok(())
}

/// One scheduler's time, which lasts as long as what it was started from stays the same.
struct Term<'a> {
    hosted: &'a Hosted,
    entry: &'a Entry,
    store: &'a EmbeddedStore,
    basis: Basis,
}

enum Ended {
    NothingToSchedule,
    /// The scheduler found itself outdated, or was cancelled.
    MadeWay,
}

impl Term<'_> {
    /// The world whose ticks this scheduler takes, and not one that has since been given its name.
    fn world(&self) -> Result<Arc<EmbeddedWorld>> {
        self.store.open_world(&self.basis.world.as_ref().map_err(Error::clone)?.0)
    }

    fn schedule(&self, monitor: &Monitor) -> Result<Ended> {
        let world = self.world()?;
        let transforms = self.hosted.declared(&world, MAIN, monitor)?;
        if transforms.iter().all(|transform| transform.spec().schedule.is_none()) {
            return Ok(Ended::NothingToSchedule);
        }
        let options = ScheduleOptions { monitor: monitor.clone(), poll_interval: LOOK_EVERY, ..Default::default() };
        let name = self.entry.world.to_string();
        world.schedule(MAIN, &transforms, options, self, &mut |event| match event {
            ScheduleEvent::Failed { .. } | ScheduleEvent::Trouble { .. } => tracing::warn!(world = name, "{event}"),
            _ => tracing::info!(world = name, "{event}"),
        })?;
        // Code that is edited without pause should not have a process started as fast as can be.
        pause(monitor).map(|()| Ended::MadeWay)
    }
}

impl Launcher for Term<'_> {
    fn launch(&self, transform: &str, monitor: &Monitor) -> Result<()> {
        let options = RunOptions { author: AUTHOR.into(), monitor: monitor.clone(), ..RunOptions::default() };
        let results = self.hosted.run(&*self.world()?, MAIN, &[transform.to_owned()], &options)?;
        results.into_iter().try_for_each(|result| result.into_result().map(drop))
    }

    fn is_outdated(&self) -> bool {
        Basis::of(self.entry, self.store) != self.basis
    }
}

/// What decides which transforms there are.
#[derive(PartialEq)]
struct Basis {
    code: Stamp,
    /// The world's id and the schema of its `main`.
    world: Result<(String, Arc<Schema>)>,
}

impl Basis {
    fn of(entry: &Entry, store: &EmbeddedStore) -> Self {
        let world = || {
            let world = store.worlds()?.into_iter().find(|world| entry.world.is(world)).ok_or_else(|| {
                Error::not_found(format!("there is no world {}", entry.world))
                    .with_hint("create it; a world of any tenant but the default one is named TENANT/NAME")
            })?;
            let schema = store.open_world(&world.id)?.core(Role::Reader)?.head(MAIN)?.schema().clone();
            Ok((world.id, schema))
        };
        Self { code: entry.stamp(), world: world() }
    }
}
