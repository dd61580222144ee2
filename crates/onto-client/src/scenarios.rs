//! Scenarios, which the protocol calls counterfactual branches.

use std::sync::Arc;

use onto_model::merge::MergeOptions;
use onto_model::records::Scenario;
use onto_model::{Monitor, Result};
use onto_proto::v1::world_manager_service_client::WorldManagerServiceClient as Manager;
use onto_proto::{from_metrics, required, v1};
use onto_service::{Applied, Baseline, Comparison, RunOptions, Scenarios, Transform};

use crate::data::ARROW;
use crate::difference::RemoteDifference;
use crate::paging::all_pages;
use crate::transport::{idempotency_key, rpc};
use crate::world::RemoteWorld;

impl Scenarios for RemoteWorld {
    fn create_scenario(&self, name: &str, source: &str, description: &str) -> Result<Scenario> {
        let request = v1::CreateCounterfactualBranchRequest {
            world: self.id.clone(),
            name: name.into(),
            source: source.into(),
            description: description.into(),
            idempotency_key: idempotency_key(),
        };
        self.call(request, rpc!(Manager::create_counterfactual_branch))?.try_into()
    }

    fn scenario(&self, name: &str) -> Result<Scenario> {
        let request = v1::GetCounterfactualBranchRequest { world: self.id.clone(), name: name.into() };
        self.call(request, rpc!(Manager::get_counterfactual_branch))?.try_into()
    }

    fn scenarios(&self, include_closed: bool) -> Result<Vec<Scenario>> {
        all_pages(None, |page_size, page_token| {
            let request =
                v1::ListCounterfactualBranchesRequest { world: self.id.clone(), include_closed, page_size, page_token };
            let page = self.call(request, rpc!(Manager::list_counterfactual_branches))?;
            Ok((page.branches, page.next_page_token))
        })
    }

    fn compare_scenarios(&self, names: &[String], baseline: Baseline, monitor: &Monitor) -> Result<Vec<Comparison>> {
        let request = v1::CompareCounterfactualBranchesRequest {
            world: self.id.clone(),
            names: names.to_vec(),
            baseline: v1::Baseline::from(baseline).into(),
            format: ARROW,
        };
        let reply = self.connection.call(monitor, request, rpc!(Manager::compare_counterfactual_branches))?;
        let comparisons = reply.comparisons.into_iter().map(|comparison| {
            Ok(Comparison {
                scenario: required(comparison.branch, "branch")?.try_into()?,
                diff: RemoteDifference::between_commits(self, required(comparison.diff, "diff")?)?,
                metrics: from_metrics(comparison.metrics)?,
            })
        });
        comparisons.collect()
    }

    fn apply_scenario(
        &self,
        name: &str,
        options: &MergeOptions,
        transforms: &[Arc<dyn Transform>],
        run: &RunOptions,
    ) -> Result<Applied> {
        if !transforms.is_empty() {
            return self.apply_scenario_recomputing(name, options, transforms, run);
        }
        let request = v1::ApplyCounterfactualBranchRequest {
            world: self.id.clone(),
            name: name.into(),
            options: Some(options.into()),
            recompute: false,
            idempotency_key: idempotency_key(),
        };
        let reply = self.connection.call(&options.monitor, request, rpc!(Manager::apply_counterfactual_branch))?;
        Ok(Applied { merge: required(reply.merge, "merge")?.try_into()?, runs: Vec::new() })
    }

    fn discard_scenario(&self, name: &str) -> Result<()> {
        let request = v1::DiscardCounterfactualBranchRequest {
            world: self.id.clone(),
            name: name.into(),
            idempotency_key: idempotency_key(),
        };
        self.call(request, rpc!(Manager::discard_counterfactual_branch))
    }
}
