//! Garbage collection, safe beside readers and writers.
//!
//! One transaction drops commits, a second forgets the objects that no manifest names, and only then do files go.
//! Each step is durable before the next begins, so a failure leaves at worst garbage for the next `gc`.

use std::time::Duration;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use onto_catalog::{Access, WorldState};
use onto_model::records::GcReport;
use onto_model::{ObjectId, Result};

use super::retention::Retention;
use super::{Live, UpkeepLock};
use crate::World;
use crate::lease::Claim;

/// What `gc` removes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GcOptions {
    /// How far back history stays readable. If left out, all of it does, and only what nothing reaches goes.
    pub keep: Option<Duration>,
    /// Report, and remove nothing.
    pub dry_run: bool,
}

impl World {
    /// Frees what no ref, reader or writer needs.
    pub fn gc(&self, options: GcOptions) -> Result<GcReport> {
        self.collect(options, false)
    }

    /// A `gc` that nobody asked for, which keeps all history.
    ///
    /// Another engine may be reading the files made for it, so those stay unless a file goes that they could name.
    pub fn routine_gc(&self) -> Result<GcReport> {
        self.collect(GcOptions::default(), true)
    }

    fn collect(&self, options: GcOptions, spare_views: bool) -> Result<GcReport> {
        let _alone = UpkeepLock::exclusive(self.store())?;
        if !options.dry_run {
            self.store().clean_up()?;
        }
        let horizon = self.horizon()?;
        let retention = self.drop_commits(options)?;
        let mut report = GcReport {
            dry_run: options.dry_run,
            commits_removed: retention.removed.len() as u64,
            commits_pruned: retention.pruned.len() as u64,
            ..GcReport::default()
        };

        // Most of the marking is done here, while writers go on.
        let mut live = Live::new(self);
        retention.kept.iter().try_for_each(|manifest| live.mark(*manifest))?;
        let mut files = self.objects().files().list()?;
        let views = self.objects().files().views();
        let cached = views.as_ref().map_or(Ok(Vec::new()), |views| views.list())?;

        let (tx, state) = self.write(Access::Write)?;
        if options.dry_run {
            live.catch_up(&tx, |commit| !retention.drops(commit))?;
        } else {
            live.catch_up(&tx, |_| true)?;
        }
        let is_dead = |id: ObjectId, is_file: bool| !live.objects.contains(&id) && (!is_file || id.created() < horizon);
        let (dead, kept): (Vec<_>, Vec<_>) =
            tx.objects(self.number())?.into_iter().partition(|object| is_dead(object.id, object.is_file));
        files.retain(|file| is_dead(file.id, true));

        let inline = || dead.iter().filter(|object| !object.is_file);
        (report.files_removed, report.objects_removed) = (files.len() as u64, inline().count() as u64);
        report.bytes_freed = files.iter().map(|file| file.bytes).chain(inline().map(|object| object.size)).sum();
        let (views, cached) = if spare_views && files.is_empty() { (None, Vec::new()) } else { (views, cached) };
        report.files_removed += cached.len() as u64;
        report.bytes_freed += cached.iter().map(|file| file.bytes).sum::<u64>();
        if options.dry_run {
            return Ok(report);
        }
        dead.iter().try_for_each(|object| tx.delete_object(self.number(), object.id))?;
        let storage_bytes = kept.iter().map(|object| object.size).sum();
        // A writer that lost its lease may since have claimed its time again, but what went meanwhile is still gone.
        // Only a clock that was set back takes this back.
        let swept_before = horizon.max(state.swept_before.min(self.store().leases().now()?));
        self.settle(&tx, WorldState { storage_bytes, swept_before, ..state })?;
        tx.commit()?;

        self.objects().files().delete_all(&files)?;
        views.iter().try_for_each(|views| views.clear())?;
        self.store().try_to_reclaim_space();
        Ok(report)
    }

    /// The time before which a file belongs to no writer that is still at work.
    fn horizon(&self) -> Result<DateTime<Utc>> {
        // Ids tell the time to the millisecond, and a file written just before this call should count as older.
        std::thread::sleep(Duration::from_millis(1));
        let now = self.store().leases().now()?.trunc_subsecs(3);
        let writers = self.store().leases().claims()?.into_iter().filter_map(|claim| match claim {
            Claim::Writing { world, since } if world == self.digest() => Some(since),
            _ => None,
        });
        Ok(writers.fold(now, Ord::min))
    }

    fn drop_commits(&self, options: GcOptions) -> Result<Retention> {
        // A retention that goes back further than time can be counted keeps everything.
        let cutoff = options.keep.and_then(|keep| self.now().checked_sub_signed(TimeDelta::from_std(keep).ok()?));
        // The second transaction makes this one durable, before any file goes.
        let (tx, _) = self.write(Access::WriteUnsynced)?;
        let retention = Retention::decide(&tx, self.number(), self.pins()?.map(|(commit, _)| commit), cutoff)?;
        if !options.dry_run {
            retention.apply(&tx, self.number())?;
            tx.commit()?;
        }
        Ok(retention)
    }
}
