//! Comparing and applying scenarios.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use onto_core::{Merged, Publication, Published, Snapshot, check_expected};
use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::records::{Role, Scenario, ScenarioStatus};
use onto_model::{CommitId, Monitor, Result};

use super::EmbeddedWorld;
use super::difference::EmbeddedDifference;
use super::snapshot::EmbeddedSnapshot;
use crate::{
    Applied, Baseline, Comparison, MetricChange, MetricValue, RunOptions, Scenarios, Snapshot as _, Transform,
    TransformResult,
};

/// Metrics by commit, so that a baseline that scenarios share is evaluated once.
type Evaluated = HashMap<CommitId, Vec<(String, MetricValue)>>;

impl Scenarios for EmbeddedWorld {
    fn create_scenario(&self, name: &str, source: &str, description: &str) -> Result<Scenario> {
        self.core(Role::Writer)?.create_scenario(self.author.new_ref(name, source, description))
    }

    fn scenario(&self, name: &str) -> Result<Scenario> {
        self.core.scenario(name)
    }

    fn scenarios(&self, include_closed: bool) -> Result<Vec<Scenario>> {
        let mut scenarios = self.core.scenarios()?;
        scenarios.retain(|scenario| include_closed || scenario.status == ScenarioStatus::Active);
        Ok(scenarios)
    }

    fn compare_scenarios(&self, names: &[String], baseline: Baseline, monitor: &Monitor) -> Result<Vec<Comparison>> {
        let mut evaluated = Evaluated::new();
        names.iter().map(|name| self.compare(name, baseline, &mut evaluated, monitor)).collect()
    }

    fn apply_scenario(
        &self,
        name: &str,
        options: &MergeOptions,
        transforms: &[Arc<dyn Transform>],
        run: &RunOptions,
    ) -> Result<Applied> {
        self.author.require(Role::Writer)?;
        self.core.until_landed(&self.core.active_scenario(name)?.source, || {
            run.monitor.check()?;
            self.try_to_apply(&self.core.active_scenario(name)?, options, transforms, run)
        })
    }

    fn discard_scenario(&self, name: &str) -> Result<()> {
        self.core(Role::Writer)?.discard_scenario(name)
    }
}

impl EmbeddedWorld {
    fn compare(
        &self,
        name: &str,
        baseline: Baseline,
        evaluated: &mut Evaluated,
        monitor: &Monitor,
    ) -> Result<Comparison> {
        monitor.check()?;
        let scenario = self.core.active_scenario(name)?;
        let after = self.core.head(&scenario.branch)?;
        let before = match baseline {
            Baseline::Origin => self.core.snapshot_at(scenario.source_commit)?,
            Baseline::Head => self.core.head(&scenario.source)?,
        };
        let mut metrics: BTreeMap<String, MetricChange> = BTreeMap::new();
        for (name, value) in evaluate(&before, evaluated, monitor).map_err(|error| error.at("at the baseline"))? {
            metrics.entry(name).or_default().before = Some(value);
        }
        for (name, value) in evaluate(&after, evaluated, monitor).map_err(|error| error.at(&scenario.branch))? {
            metrics.entry(name).or_default().after = Some(value);
        }
        Ok(Comparison { diff: EmbeddedDifference::between(&before, &after)?, scenario, metrics })
    }

    /// `None` if the source branch moved first. Never so with transforms, whose runs land by themselves.
    fn try_to_apply(
        &self,
        scenario: &Scenario,
        options: &MergeOptions,
        transforms: &[Arc<dyn Transform>],
        run: &RunOptions,
    ) -> Result<Option<Applied>> {
        let (plan, target) = (self.core.head(&scenario.branch)?, self.core.head(&scenario.source)?);
        check_expected(&scenario.branch, &plan, options.expected_source)?;
        check_expected(&scenario.source, &target, options.expected_target)?;
        let mut options = self.author.merge(options);
        options.message.get_or_insert_with(|| message(scenario));
        let Merged { prepared, outcome } = self.core.prepare_merge(&plan, &target, &options)?;
        if !outcome.merged {
            return Ok(Some(Applied { merge: outcome, runs: Vec::new() }));
        }

        let close = |publication: &mut Publication| {
            publication.applied_scenario = Some((scenario.name.clone(), plan.commit().id));
        };
        let publish = |mut publication: Publication| {
            close(&mut publication);
            if options.dry_run { Ok(Published::Landed) } else { self.core.publish(publication) }
        };
        let runner = self.runner(&scenario.source, &RunOptions { dry_run: options.dry_run, ..run.clone() })?;
        let commit = prepared.as_ref().filter(|_| !options.dry_run).map(|prepared| prepared.commit().clone());
        let (runs, published) = match prepared {
            Some(merge) if transforms.is_empty() => (Vec::new(), publish(merge.publication(&scenario.source))?),
            Some(merge) => (succeeded(runner.run_after(merge, transforms, &close)?)?, Published::Landed),
            // The source has all of the scenario already, so the runs have no merge to land with.
            None => {
                let runs = if transforms.is_empty() { Vec::new() } else { succeeded(runner.run_all(transforms)?)? };
                (runs, publish(Publication::new(&scenario.source, target.commit().id, Vec::new()))?)
            }
        };
        Ok((published == Published::Landed).then(|| Applied { merge: MergeOutcome { commit, ..outcome }, runs }))
    }
}

fn message(scenario: &Scenario) -> String {
    match scenario.description.as_str() {
        "" => format!("Apply scenario {}", scenario.name),
        description => format!("Apply scenario {}: {description}", scenario.name),
    }
}

/// The runs, or the error of the one that failed first.
fn succeeded(runs: Vec<TransformResult>) -> Result<Vec<TransformResult>> {
    runs.into_iter().map(TransformResult::into_result).collect()
}

fn evaluate(snapshot: &Snapshot, evaluated: &mut Evaluated, monitor: &Monitor) -> Result<Vec<(String, MetricValue)>> {
    let unknown = match evaluated.entry(snapshot.commit().id) {
        Entry::Occupied(known) => return Ok(known.get().clone()),
        Entry::Vacant(unknown) => unknown,
    };
    let reader = EmbeddedSnapshot(snapshot.clone());
    let values = snapshot
        .schema()
        .metrics
        .keys()
        .map(|name| Ok((name.clone(), MetricValue::of(reader.metric(name, monitor)?)?)));
    Ok(unknown.insert(values.collect::<Result<_>>()?).clone())
}
