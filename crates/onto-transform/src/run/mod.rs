//! Running transforms on a branch: all of them land together, or nothing does.

mod attempt;
mod execute;
mod land;
mod options;
mod ratio;
mod result;
mod step;
mod verify;

use std::sync::Arc;

use onto_core::{Prepared, Publication, Published, Snapshot, World};
use onto_model::{Error, Result};

use crate::binding::Binding;
use crate::{OnConflict, Transform, TransformSpec, lineup};
use attempt::Attempt;
pub(crate) use options::Limits;
pub use options::RunOptions;
pub use result::{Preview, TransformResult};

/// How often `retry` runs again. The last attempt lands unless the same entities changed.
const RETRIES: usize = 3;

/// Runs transforms on one branch.
///
/// A failure comes back as a failed [`TransformResult`], with the branch untouched. `Err` is for a missing
/// branch, a wrong graph, or cancellation.
pub struct Runner {
    world: World,
    branch: String,
    options: RunOptions,
}

type Steps<'a> = Vec<(&'a dyn Transform, Binding)>;

impl Runner {
    /// A runner that lands on `branch`.
    pub fn new(world: &World, branch: &str, options: RunOptions) -> Self {
        Self { world: world.clone(), branch: branch.to_owned(), options }
    }

    /// Runs one transform, as far as it is stale.
    pub fn run(&self, transform: &dyn Transform) -> Result<TransformResult> {
        let head = self.world.head(&self.branch)?;
        let results = match Binding::new(head.schema(), transform.spec()) {
            Ok(_) => self.drive(head, None, &|state| lineup::of(state, &[transform]), &|_| {})?,
            Err(error) => {
                let (limits, result) = (Limits::start(&self.options), self.begin(transform.spec()));
                Attempt::new(self, &limits, head, vec![result]).abandon((Some(0), error))?
            }
        };
        results.into_iter().next().ok_or_else(|| Error::internal("a run has no result"))
    }

    /// Runs what is stale, writers before their readers. There is a result for each transform, in that order.
    pub fn run_all(&self, transforms: &[Arc<dyn Transform>]) -> Result<Vec<TransformResult>> {
        self.drive(self.world.head(&self.branch)?, None, &|state| lineup::of(state, &borrowed(transforms)), &|_| {})
    }

    /// Like [`Self::run_all`] for some of the transforms. The others only take part in the graph.
    pub fn run_named(&self, transforms: &[Arc<dyn Transform>], names: &[String]) -> Result<Vec<TransformResult>> {
        let known = || transforms.iter().map(|transform| &transform.spec().name);
        if let Some(unknown) = names.iter().find(|name| known().all(|known| known != *name)) {
            return Err(Error::unknown("transform", unknown, known()));
        }
        let chosen = |state: &Snapshot| {
            let mut steps = lineup::of(state, &borrowed(transforms))?;
            steps.retain(|(_, binding)| names.contains(&binding.spec.name));
            Ok(steps)
        };
        self.drive(self.world.head(&self.branch)?, None, &chosen, &|_| {})
    }

    /// Like [`Self::run_all`] on top of an unpublished merge into the branch, which lands with the runs or not
    /// at all. `amend` adds whatever else belongs in the same publication.
    pub fn run_after(
        &self,
        merge: Prepared,
        transforms: &[Arc<dyn Transform>],
        amend: &dyn Fn(&mut Publication),
    ) -> Result<Vec<TransformResult>> {
        let target = merge.commit().parents.first().ok_or_else(|| Error::internal("a merge has no parent"))?;
        let start = self.world.snapshot_at(*target)?;
        self.drive(start, Some(merge), &|state| lineup::of(state, &borrowed(transforms)), amend)
    }

    fn drive<'a>(
        &self,
        mut start: Snapshot,
        mut merge: Option<Prepared>,
        steps: &dyn Fn(&Snapshot) -> Result<Steps<'a>>,
        amend: &dyn Fn(&mut Publication),
    ) -> Result<Vec<TransformResult>> {
        if self.options.workers == Some(0) {
            return Err(Error::invalid("workers must be at least 1"));
        }
        let limits = Limits::start(&self.options);
        // A merge was made for one head, so there is no running again on another.
        let mut retries = if merge.is_some() { 0 } else { RETRIES };
        let mut earlier: Vec<TransformResult> = Vec::new();
        loop {
            let steps = steps(merge.as_ref().map_or(&start, Prepared::snapshot))?;
            let results = steps.iter().map(|(_, binding)| {
                let mut result = self.begin(&binding.spec);
                if let Some(first_try) = earlier.iter().find(|earlier| earlier.transform == result.transform) {
                    result.run_id.clone_from(&first_try.run_id);
                }
                result
            });
            let mut attempt = Attempt::new(self, &limits, start, results.collect());
            if let Some(merge) = merge.take() {
                attempt.begin_with(merge);
            }
            let landed = attempt.compute(&steps).and_then(|()| match self.options.dry_run {
                true => Ok(Published::Landed),
                false => attempt.land(self.on_conflict(&steps, &attempt.results, retries > 0), amend),
            });
            match landed {
                Ok(Published::Landed) => return Ok(attempt.results),
                Ok(Published::Moved) => earlier = std::mem::take(&mut attempt.results),
                Err(failure) => return attempt.abandon(failure),
            }
            (start, retries) = (self.world.head(&self.branch)?, retries - 1);
        }
    }

    fn begin(&self, spec: &TransformSpec) -> TransformResult {
        TransformResult::begin(spec, self.world.now())
    }

    /// The run's own setting, else the strictest among the transforms that changed something.
    fn on_conflict(&self, steps: &Steps, results: &[TransformResult], may_retry: bool) -> OnConflict {
        let changed = steps.iter().zip(results).filter(|(_, result)| result.commit.is_some());
        let declared = changed.map(|((_, binding), _)| binding.spec.on_conflict).max();
        match self.options.on_conflict.or(declared).unwrap_or_default() {
            OnConflict::Retry if !may_retry => OnConflict::Reject,
            mode => mode,
        }
    }
}

pub(crate) fn borrowed(transforms: &[Arc<dyn Transform>]) -> Vec<&dyn Transform> {
    transforms.iter().map(AsRef::as_ref).collect()
}
