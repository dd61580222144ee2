//! Finishing what dead processes left.

use onto_catalog::Access;
use onto_model::Result;
use onto_model::records::{RunRecord, RunStatus};

use crate::Store;

impl Store {
    /// Removes worlds left half made or half deleted, and the branches, leases and scratch folders of dead runs.
    ///
    /// It writes nothing when there are none. Opening a store, listing and `gc` all call it.
    pub fn clean_up(&self) -> Result<()> {
        let reader = self.begin(Access::Read)?;
        let (worlds, run_holders) = (reader.held_worlds()?, reader.run_holders()?);
        drop(reader);
        for world in worlds {
            if let Some(holder) = &world.holder
                && !self.leases().is_alive(holder)?
            {
                self.finish_world(&world.info.id, holder)?;
            }
        }
        for holder in run_holders {
            if !self.leases().is_alive(&holder)? {
                self.end_runs(&holder)?;
            }
        }
        self.leases().remove_dead()
    }

    /// A full disk must not stop a reader; what cannot be cleaned now is tried again, and `gc` reports the cause.
    pub(crate) fn try_to_clean_up(&self) {
        let _ = self.clean_up();
    }

    /// The catalog reuses its free pages anyway, and shrinking it needs room that a full disk lacks.
    pub(crate) fn try_to_reclaim_space(&self) {
        let _ = self.catalog().reclaim_space();
    }

    fn finish_world(&self, id: &str, dead: &str) -> Result<()> {
        let holder = self.leases().new_holder()?;
        let tx = self.begin(Access::Write)?;
        // The holder may have finished, and not died, since the world was read.
        match tx.world_by_id(id)? {
            Some(row) if row.holder.as_deref() == Some(dead) => self.remove_world(tx, &row, holder.name()),
            _ => Ok(()),
        }
    }

    fn end_runs(&self, dead: &str) -> Result<()> {
        let tx = self.begin(Access::WriteUnsynced)?;
        tx.delete_refs_held_by(dead)?;
        for (world, run) in tx.runs_held_by(dead)? {
            let error = Some("its process ended before the run did".to_owned());
            tx.put_run(world, &RunRecord { status: RunStatus::Failed, error, ..run }, None)?;
        }
        tx.commit()
    }
}
