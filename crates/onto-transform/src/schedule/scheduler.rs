//! The scheduler's loop: take the ticks that are due, launch in graph order, retry what fails.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use onto_core::{Snapshot, World};
use onto_model::{CommitId, Error, ErrorKind, Result};

use super::{Cause, Launcher, ScheduleEvent, ScheduleOptions, Timetable, trigger};
use crate::{Graph, Transform};

/// How soon a sleeping scheduler notices that it is cancelled.
const NAP: Duration = Duration::from_millis(50);

/// A run that is owed.
struct Pending {
    cause: Cause,
    attempt: u32,
    not_before: DateTime<Utc>,
}

type Report<'r> = &'r mut dyn FnMut(&ScheduleEvent);

/// Schedules transforms on one branch, by the world's clock.
pub struct Scheduler<'a> {
    world: &'a World,
    branch: &'a str,
    transforms: &'a [Arc<dyn Transform>],
    launcher: &'a dyn Launcher,
    options: ScheduleOptions,
    timetables: Vec<(&'a str, Timetable)>,
    pending: HashMap<String, Pending>,
    /// The head up to which changes are noticed; `None` before the first pass.
    seen: Option<CommitId>,
    /// For each transform, the head at which its last successful run was launched.
    launched_at: HashMap<String, CommitId>,
    /// With `once`, the transforms that failed every attempt.
    given_up: Vec<String>,
}

impl<'a> Scheduler<'a> {
    /// Checks the branch, the graph and the schedules. Nothing is launched yet.
    pub fn new(
        world: &'a World,
        branch: &'a str,
        transforms: &'a [Arc<dyn Transform>],
        launcher: &'a dyn Launcher,
        options: ScheduleOptions,
    ) -> Result<Self> {
        let mut timetables = Vec::new();
        for spec in transforms.iter().map(|transform| transform.spec()) {
            timetables.extend(Timetable::of(spec)?.map(|timetable| (spec.name.as_str(), timetable)));
        }
        if timetables.is_empty() && !options.watch {
            return Err(Error::invalid("none of these transforms has a schedule")
                .with_hint("give one a schedule such as \"0 2 * * *\", or use --watch to run when inputs change"));
        }
        let (pending, seen, launched_at, given_up) = Default::default();
        let scheduler =
            Self { world, branch, transforms, launcher, options, timetables, pending, seen, launched_at, given_up };
        scheduler.graph(&world.head(branch)?)?;
        Ok(scheduler)
    }

    /// Makes passes until the monitor cancels or, with `once`, until nothing is owed.
    pub fn run(mut self, report: Report) -> Result<()> {
        self.announce(report)?;
        let outcome = if self.options.once { self.run_once(report) } else { self.run_forever(report) };
        match outcome {
            Err(error) if error.kind == ErrorKind::Cancelled && !self.options.once => Ok(()),
            other => other,
        }
    }

    /// Launches everything that is due now, and whatever that makes stale.
    pub fn pass(&mut self, report: Report) -> Result<()> {
        self.take_ticks()?;
        if self.options.watch {
            self.notice_changes()?;
        }
        self.launch_pending(report)
    }

    fn announce(&self, report: Report) -> Result<()> {
        for (name, timetable) in &self.timetables {
            let taken = self.world.last_tick(self.branch, name)?.unwrap_or_else(|| self.world.now());
            let next = timetable.next_after(taken).ok_or_else(|| {
                Error::invalid(format!("the schedule of '{name}' never falls due")).with_hint("check its day and month")
            })?;
            report(&ScheduleEvent::Planned { transform: (*name).to_owned(), next });
        }
        Ok(())
    }

    fn run_once(&mut self, report: Report) -> Result<()> {
        self.pass(report)?;
        while !self.pending.is_empty() {
            self.sleep()?;
            self.launch_pending(report)?;
        }
        if self.given_up.is_empty() {
            return Ok(());
        }
        Err(Error::transform(format!("every attempt failed for {}", self.given_up.join(", ")))
            .with_hint("`onto runs` shows the errors"))
    }

    fn run_forever(&mut self, report: Report) -> Result<()> {
        let mut trouble = None;
        loop {
            match self.pass(report) {
                Ok(()) => trouble = None,
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                // A full disk or a schema in flux may pass, and nobody may be there to start the scheduler again.
                Err(error) if trouble.as_ref() != Some(&error) => {
                    report(&ScheduleEvent::Trouble { time: self.world.now(), error: error.to_string() });
                    trouble = Some(error);
                }
                Err(_) => {}
            }
            if (self.pending.is_empty() || trouble.is_some()) && self.launcher.is_outdated() {
                return Ok(());
            }
            self.sleep()?;
        }
    }

    fn sleep(&self) -> Result<()> {
        let began = Instant::now();
        loop {
            self.options.monitor.check()?;
            match self.options.poll_interval.checked_sub(began.elapsed()) {
                Some(left) => std::thread::sleep(left.min(NAP)),
                None => return Ok(()),
            }
        }
    }

    fn take_ticks(&mut self) -> Result<()> {
        let now = self.world.now();
        for (name, timetable) in &self.timetables {
            let Some(taken) = self.world.last_tick(self.branch, name)? else {
                // Ticks from before a transform was first scheduled are not owed.
                self.world.claim_tick(self.branch, name, None, now)?;
                continue;
            };
            let Some(due) = timetable.next_after(taken).filter(|due| *due <= now) else { continue };
            if self.world.claim_tick(self.branch, name, Some(taken), now)? {
                let missed_more = timetable.next_after(due).is_some_and(|second| second <= now);
                let cause = if missed_more { Cause::CatchUp { since: due } } else { Cause::Tick { due } };
                self.pending.insert((*name).to_owned(), Pending { cause, attempt: 1, not_before: now });
            }
        }
        Ok(())
    }

    fn notice_changes(&mut self) -> Result<()> {
        let head = self.world.head(self.branch)?;
        let head_id = head.commit().id;
        let names = match self.seen {
            Some(seen) if seen == head_id => return Ok(()),
            Some(seen) => trigger::reached(self.world, &self.graph(&head)?, seen, head_id)?,
            None => trigger::having_work(self.transforms, &self.graph(&head)?, &head, Some(head_id))?,
        };
        self.owe(names, &Cause::Watch);
        self.seen = Some(head_id);
        Ok(())
    }

    /// A run that is owed already, or waits for a retry, serves the new cause as well.
    fn owe(&mut self, names: impl IntoIterator<Item = String>, cause: &Cause) {
        let not_before = self.world.now();
        for name in names {
            self.pending.entry(name).or_insert_with(|| Pending { cause: cause.clone(), attempt: 1, not_before });
        }
    }

    fn launch_pending(&mut self, report: Report) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let graph = self.graph(&self.world.head(self.branch)?)?;
        for name in graph.order() {
            self.options.monitor.check()?;
            let Some(pending) = self.pending.get(name).filter(|pending| pending.not_before <= self.world.now()) else {
                continue;
            };
            let before = self.world.head(self.branch)?;
            let needed = self.is_needed(name, &pending.cause, &graph, &before)?;
            let Some(pending) = self.pending.remove(name).filter(|_| needed) else { continue };
            if self.attempt(name, pending, report)? {
                self.launched_at.insert(name.to_owned(), before.commit().id);
                let stale = self.stale_downstream(name, &graph, before.commit().id)?;
                self.owe(stale, &Cause::Upstream { after: name.to_owned() });
            }
        }
        Ok(())
    }

    /// What is downstream of a run that was launched at `before`, and has work to do now.
    fn stale_downstream(&self, name: &str, graph: &Graph, before: CommitId) -> Result<Vec<String>> {
        let downstream = graph.downstream(name);
        if downstream.is_empty() {
            return Ok(Vec::new());
        }
        let head = self.world.head(self.branch)?;
        let mut stale = trigger::having_work(self.transforms, graph, &head, Some(before))?;
        stale.retain(|other| downstream.contains(&other.as_str()));
        Ok(stale)
    }

    /// A tick always launches. For any other cause, someone may have run the transform since.
    fn is_needed(&self, name: &str, cause: &Cause, graph: &Graph, head: &Snapshot) -> Result<bool> {
        if matches!(cause, Cause::Tick { .. } | Cause::CatchUp { .. }) {
            return Ok(true);
        }
        let since = self.launched_at.get(name).copied();
        Ok(trigger::having_work(self.transforms, graph, head, since)?.iter().any(|other| other == name))
    }

    /// Launches one run, and tells whether it succeeded.
    fn attempt(&mut self, name: &str, pending: Pending, report: Report) -> Result<bool> {
        let Pending { cause, attempt, .. } = pending;
        let transform = name.to_owned();
        let time = self.world.now();
        report(&ScheduleEvent::Started { transform: transform.clone(), time, attempt, cause: cause.clone() });
        let outcome = self.launcher.launch(name, &self.options.monitor);
        let time = self.world.now();
        let Err(error) = outcome else {
            report(&ScheduleEvent::Succeeded { transform, time });
            return Ok(true);
        };
        self.options.monitor.check()?;
        let retry_at = self.options.retry_time(attempt, time);
        match retry_at {
            Some(not_before) => {
                self.pending.insert(transform.clone(), Pending { cause, attempt: attempt + 1, not_before });
            }
            None if self.options.once => self.given_up.push(transform.clone()),
            None => {}
        }
        report(&ScheduleEvent::Failed { transform, time, error: error.to_string(), retry_at });
        Ok(false)
    }

    fn graph(&self, head: &Snapshot) -> Result<Graph> {
        let specs: Vec<_> = self.transforms.iter().map(|transform| transform.spec()).collect();
        Graph::new(head.schema(), &specs)
    }
}
