//! Runs, checkpoints and schedule ticks.

use chrono::{DateTime, Utc};
use onto_model::records::{Checkpoint, RunRecord};
use onto_model::{CommitId, Result};

use crate::cell::{cells, to_json};
use crate::{Tx, WorldNumber};

impl Tx<'_> {
    /// Adds a run, or replaces the one with its id. A run that has not ended has a holder.
    pub fn put_run(&self, world: WorldNumber, run: &RunRecord, holder: Option<&str>) -> Result<()> {
        self.execute(
            "INSERT INTO runs (world, id, transform, holder, record) VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (world, id) DO UPDATE SET transform = ?3, holder = ?4, record = ?5",
            cells![world, run.id, run.transform, holder, to_json(run)?],
        )
    }

    /// The run with this id, or the only one whose id begins so.
    pub fn run(&self, world: WorldNumber, id: &str) -> Result<Option<RunRecord>> {
        let starting: Vec<RunRecord> = self.all(
            "SELECT record FROM runs WHERE world = ?1 AND id >= ?2 AND id < ?2 || '~' ORDER BY id LIMIT 2",
            cells![world, id],
            |row| row.json(0),
        )?;
        let is_unique = starting.len() == 1;
        Ok(starting.into_iter().next().filter(|run| is_unique || run.id == id))
    }

    /// The latest runs of one transform or of all, newest first.
    pub fn runs(&self, world: WorldNumber, transform: Option<&str>, limit: u64) -> Result<Vec<RunRecord>> {
        self.all(
            "SELECT record FROM runs WHERE world = ?1 AND (?2 IS NULL OR transform = ?2) ORDER BY number DESC LIMIT ?3",
            cells![world, transform, limit],
            |row| row.json(0),
        )
    }

    /// The leases of all processes that have a run's branch or an unfinished run.
    pub fn run_holders(&self) -> Result<Vec<String>> {
        let sql =
            "SELECT holder FROM refs WHERE holder IS NOT NULL UNION SELECT holder FROM runs WHERE holder IS NOT NULL";
        self.all(sql, &[], |row| row.get(0))
    }

    /// One process's unfinished runs, in every world.
    pub fn runs_held_by(&self, holder: &str) -> Result<Vec<(WorldNumber, RunRecord)>> {
        let sql = "SELECT world, record FROM runs WHERE holder = ?1";
        self.all(sql, cells![holder], |row| Ok((row.get(0)?, row.json(1)?)))
    }

    /// Adds a checkpoint. Returns false, and adds nothing, if its commit is not in the catalog.
    pub fn put_checkpoint(&self, world: WorldNumber, checkpoint: &Checkpoint) -> Result<bool> {
        let Checkpoint { transform, fingerprint, commit, created_at, .. } = checkpoint;
        let record = to_json(checkpoint)?;
        let added = self.changes(
            "INSERT INTO checkpoints SELECT world, ?3, generation, id, ?4, ?5, ?6 FROM commits WHERE world = ?1 AND id = ?2
            ON CONFLICT (world, transform, generation, commit_id, fingerprint) DO UPDATE SET created_at = ?5, record = ?6",
            cells![world, commit, transform, fingerprint, created_at, record],
        )?;
        if added {
            let sql = "INSERT INTO transforms VALUES (?1, ?2, ?3) ON CONFLICT (world, name) DO UPDATE SET record = ?3";
            self.execute(sql, cells![world, transform, record])?;
        }
        Ok(added)
    }

    /// The checkpoint that each transform recorded last, whether or not its commit is still kept.
    pub fn latest_checkpoints(&self, world: WorldNumber) -> Result<Vec<Checkpoint>> {
        self.all("SELECT record FROM transforms WHERE world = ?1 ORDER BY name", cells![world], |row| row.json(0))
    }

    /// A transform's checkpoints of the highest generation that is under `below`, newest first, with that generation.
    pub fn checkpoints_below(
        &self,
        world: WorldNumber,
        transform: &str,
        fingerprint: Option<&str>,
        below: u64,
    ) -> Result<Vec<(u64, Checkpoint)>> {
        let sql = "SELECT generation, record FROM checkpoints
            WHERE world = ?1 AND transform = ?2 AND (?3 IS NULL OR fingerprint = ?3) AND generation = (
                SELECT generation FROM checkpoints
                WHERE world = ?1 AND transform = ?2 AND (?3 IS NULL OR fingerprint = ?3) AND generation < ?4
                ORDER BY generation DESC LIMIT 1
            ) ORDER BY created_at DESC";
        self.all(sql, cells![world, transform, fingerprint, below], |row| Ok((row.get(0)?, row.json(1)?)))
    }

    /// The commit and the transform of every checkpoint of a world.
    pub fn checkpoints(&self, world: WorldNumber) -> Result<Vec<(CommitId, String)>> {
        let sql = "SELECT commit_id, transform FROM checkpoints WHERE world = ?1";
        self.all(sql, cells![world], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Removes the checkpoints whose commits are gone or pruned.
    pub fn delete_unreadable_checkpoints(&self, world: WorldNumber) -> Result<()> {
        self.execute(
            "DELETE FROM checkpoints WHERE world = ?1 AND NOT EXISTS (
                SELECT 1 FROM commits c WHERE c.world = ?1 AND c.id = commit_id AND c.manifest IS NOT NULL
            )",
            cells![world],
        )
    }

    /// The latest tick of a schedule that was claimed.
    pub fn last_tick(&self, world: WorldNumber, branch: &str, transform: &str) -> Result<Option<DateTime<Utc>>> {
        let sql = "SELECT max(tick) FROM ticks WHERE world = ?1 AND branch = ?2 AND transform = ?3";
        self.value(sql, cells![world, branch, transform])
    }

    /// Replaces what [`Tx::last_tick`] gives.
    pub fn set_last_tick(&self, world: WorldNumber, branch: &str, transform: &str, tick: DateTime<Utc>) -> Result<()> {
        let sql =
            "INSERT INTO ticks VALUES (?1, ?2, ?3, ?4) ON CONFLICT (world, branch, transform) DO UPDATE SET tick = ?4";
        self.execute(sql, cells![world, branch, transform, tick])
    }
}
