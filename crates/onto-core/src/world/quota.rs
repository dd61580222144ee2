//! Quotas, and the suspension that follows from them.
//!
//! Use is counted in the transaction that changes it, so it is exact however many processes write.

use onto_catalog::{Access, Tx, WorldState};
use onto_model::records::{Quota, QuotaLimits, Resource, Suspension, WorldStatus};
use onto_model::{Error, Result};

use crate::World;

impl World {
    /// Each resource's limit and current use.
    pub fn quota(&self) -> Result<Quota> {
        let tx = self.read()?;
        self.measure(&tx, &self.state(&tx)?)
    }

    /// Changes the limits, and suspends or resumes the world to match.
    pub fn update_quota(&self, change: impl FnOnce(&mut QuotaLimits)) -> Result<Quota> {
        let (tx, mut state) = self.write(Access::Write)?;
        change(&mut state.limits);
        self.settle(&tx, state)?;
        let quota = self.measure(&tx, &self.state(&tx)?)?;
        tx.commit().map(|()| quota)
    }

    /// Stops all writes but those that free resources, until [`World::resume`].
    pub fn suspend(&self) -> Result<()> {
        self.set_suspension(Some(Suspension::Manual))
    }

    /// Lifts [`World::suspend`]. A world that is over a quota stays suspended for that reason.
    pub fn resume(&self) -> Result<()> {
        self.set_suspension(None)
    }

    fn set_suspension(&self, suspension: Option<Suspension>) -> Result<()> {
        let (tx, state) = self.write(Access::Write)?;
        self.settle(&tx, WorldState { suspension, ..state })?;
        tx.commit()
    }

    /// Refuses a write that adds these amounts, if the world is suspended or one of them is more than a whole quota.
    pub(crate) fn admit(&self, tx: &Tx<'_>, state: &WorldState, added: &[(Resource, u64)]) -> Result<()> {
        if state.suspension.is_some() {
            return Err(self.suspended(tx, state)?);
        }
        self.check_size(state, added)
    }

    /// Refuses a write that adds more than a whole quota.
    pub(crate) fn check_size(&self, state: &WorldState, added: &[(Resource, u64)]) -> Result<()> {
        for (resource, amount) in added {
            if let Some(limit) = state.limits.get(*resource).filter(|limit| amount > limit) {
                let name = self.name();
                return Err(Error::quota(format!(
                    "this write adds {amount} to the {resource} of world '{name}', whose whole quota is {limit}"
                ))
                .with_hint("raise the limit with `onto quota set`"));
            }
        }
        Ok(())
    }

    /// Stores `state`, with the status that the use of resources now calls for.
    pub(crate) fn settle(&self, tx: &Tx<'_>, state: WorldState) -> Result<()> {
        let over = state.limits != QuotaLimits::default() && self.measure(tx, &state)?.exceeded().is_some();
        let suspension = match state.suspension {
            Some(Suspension::Manual) => state.suspension,
            _ => over.then_some(Suspension::Quota),
        };
        let status = if suspension.is_some() { WorldStatus::Suspended } else { WorldStatus::Active };
        tx.set_world_state(self.number(), &WorldState { status, suspension, ..state })
    }

    /// As [`World::settle`], after a commit that left its branch with `entities`. It seldom has to count the refs.
    pub(crate) fn settle_commit(&self, tx: &Tx<'_>, state: WorldState, entities: u64) -> Result<()> {
        if stays_active(&state, entities) { tx.set_world_state(self.number(), &state) } else { self.settle(tx, state) }
    }

    fn measure(&self, tx: &Tx<'_>, state: &WorldState) -> Result<Quota> {
        let (current_branches, current_releases, current_entities) = tx.ref_usage(self.number())?;
        Ok(Quota {
            max_branches: state.limits.branches,
            current_branches,
            max_releases: state.limits.releases,
            current_releases,
            max_entities: state.limits.entities,
            current_entities,
            max_storage_bytes: state.limits.storage_bytes,
            current_storage_bytes: state.storage_bytes,
        })
    }

    fn suspended(&self, tx: &Tx<'_>, state: &WorldState) -> Result<Error> {
        let (name, quota) = (self.name(), self.measure(tx, state)?);
        let cause = quota.exceeded().filter(|_| state.suspension == Some(Suspension::Quota));
        let Some((resource, (Some(limit), used))) = cause.map(|resource| (resource, quota.of(resource))) else {
            return Ok(Error::quota(format!("world '{name}' was suspended by hand"))
                .with_hint("resume it with `onto world resume`"));
        };
        let remedy = match resource {
            Resource::Branches => "delete a branch",
            Resource::Releases => "delete a release",
            Resource::Entities => "delete entities from the largest branch",
            Resource::StorageBytes => "delete data and run `onto gc` with a retention",
        };
        Ok(Error::quota(format!("world '{name}' is suspended: its quota of {resource} is {limit}, and it has {used}"))
            .with_hint(format!("{remedy}, or raise the limit with `onto quota set`")))
    }
}

/// Whether a world is active, and still within its quota after a commit that left its branch with `entities`.
pub(crate) fn stays_active(state: &WorldState, entities: u64) -> bool {
    let within = |resource, used| state.limits.get(resource).is_none_or(|limit| used <= limit);
    state.suspension.is_none()
        && within(Resource::Entities, entities)
        && within(Resource::StorageBytes, state.storage_bytes)
}
