//! What a server does by itself: the scheduler, clean-up after dead processes, compaction and `gc`.
//!
//! A failure is logged and counted, and the task is tried again in its next round.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use onto_gateway::Gateway;
use onto_model::records::{Quota, Role, WorldInfo, WorldStatus};
use onto_model::{CommitId, Error, Monitor, Observer, Result};
use onto_service::{EmbeddedWorld, MAIN, Operations, Service, Versions};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::ServerOptions;
use crate::traffic::Traffic;

/// Clean-up costs two reads when there is nothing to do, so it need not wait for a round of `gc`.
const CLEAN_UP_EVERY: Duration = Duration::from_secs(60);

/// Starts the background tasks, which end when the gateway begins to stop.
pub(crate) fn start(gateway: &Gateway, options: &ServerOptions, traffic: &Traffic) -> JoinSet<()> {
    let mut tasks = JoinSet::new();
    let keeper = || Keeper { gateway: gateway.clone(), traffic: traffic.clone(), collected: HashMap::new() };
    let clean_up_interval = options.upkeep_interval.map_or(CLEAN_UP_EVERY, |interval| interval.min(CLEAN_UP_EVERY));
    tasks.spawn(keeper().repeat(clean_up_interval, Keeper::clean_up));
    if let Some(interval) = options.upkeep_interval {
        tasks.spawn(keeper().repeat(interval, Keeper::tend_worlds));
    }
    let (gateway, monitor) = (gateway.clone(), Monitor::new(Arc::new(UntilStopping(gateway.stopping().clone()))));
    tasks.spawn_blocking(move || gateway.hosted().schedule(gateway.store(), &monitor));
    tasks
}

struct UntilStopping(CancellationToken);

impl Observer for UntilStopping {
    fn check(&self) -> Result<()> {
        if self.0.is_cancelled() { Err(Error::cancelled("the server is stopping")) } else { Ok(()) }
    }
}

struct Keeper {
    gateway: Gateway,
    traffic: Traffic,
    /// By world id, how it stood at its last `gc`. Marking reads all of history, so a quiet world is skipped.
    collected: HashMap<String, Marks>,
}

impl Keeper {
    async fn repeat(mut self, interval: Duration, round: fn(&mut Self)) {
        let stopping = self.gateway.stopping().clone();
        while stopping.run_until_cancelled(tokio::time::sleep(interval)).await.is_some() {
            let done = tokio::task::spawn_blocking(move || {
                round(&mut self);
                self
            });
            let Ok(keeper) = done.await else { return };
            self = keeper;
        }
    }

    fn clean_up(&mut self) {
        self.attempt("clean_up", None, || {
            let store = self.gateway.store().core()?;
            store.clean_up()?;
            store.expire_receipts()
        });
    }

    fn tend_worlds(&mut self) {
        let worlds = self.attempt("round", None, || self.gateway.store().worlds()).unwrap_or_default();
        let mut collected = HashMap::new();
        for info in worlds.iter().filter(|info| matches!(info.status, WorldStatus::Active | WorldStatus::Suspended)) {
            if self.gateway.stopping().is_cancelled() {
                return;
            }
            collected.extend(self.tend(info).map(|marks| (info.id.clone(), marks)));
        }
        self.collected = collected;
    }

    /// Compacts and collects a world that has changed. Returns how it stood, if all went well.
    fn tend(&self, info: &WorldInfo) -> Option<Marks> {
        let (world, marks) = self.attempt("inspect", Some(info), || {
            let world = self.gateway.store().open_world(&info.id)?;
            marks_of(&world).map(|marks| (world, marks))
        })?;
        if self.collected.get(&info.id) == Some(&marks) {
            return Some(marks);
        }
        let (tenant, name) = (info.tenant.as_str(), info.name.as_str());
        // Other branches share main's files, and would each need a copy of their own.
        let compacted = self.attempt("compact", Some(info), || world.core(Role::Admin)?.compact_if_worthwhile(MAIN));
        if compacted == Some(true) {
            tracing::info!(tenant, world = name, "compacted");
        }
        let report = self.attempt("gc", Some(info), || world.core(Role::Admin)?.routine_gc())?;
        if report.bytes_freed > 0 {
            tracing::info!(tenant, world = name, files = report.files_removed, bytes = report.bytes_freed, "collected");
        }
        compacted.map(|_| marks)
    }

    fn attempt<T>(&self, task: &str, world: Option<&WorldInfo>, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::internal("it panicked")));
        self.traffic.count_upkeep(task, outcome.is_ok());
        let (tenant, world) = world.map(|info| (info.tenant.as_str(), info.name.as_str())).unzip();
        outcome.inspect_err(|error| tracing::error!(task, tenant, world, error = error.message, "upkeep failed")).ok()
    }
}

/// Where a world's refs point and what it uses. Making garbage changes one or the other.
type Marks = (Vec<CommitId>, Quota);

fn marks_of(world: &EmbeddedWorld) -> Result<Marks> {
    let heads = world.branches()?.into_iter().map(|branch| branch.head);
    Ok((heads.chain(world.releases()?.into_iter().map(|release| release.commit)).collect(), world.quota()?))
}
