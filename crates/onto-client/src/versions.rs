//! Branches, releases, history and merges.

use std::sync::Arc;

use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::records::{BranchInfo, RefLogEntry, Release};
use onto_model::{Commit, HistoryEntry, Result, Value};
use onto_proto::v1::data_service_client::DataServiceClient as Entities;
use onto_proto::v1::world_manager_service_client::WorldManagerServiceClient as Manager;
use onto_proto::{to_all, v1};
use onto_service::{CommitRequest, Difference, LogRequest, Versions};

use crate::data::commit_of;
use crate::difference::RemoteDifference;
use crate::paging::all_pages;
use crate::transport::{idempotency_key, rpc};
use crate::world::RemoteWorld;

impl Versions for RemoteWorld {
    fn resolve(&self, at: &str) -> Result<Arc<Commit>> {
        let request = v1::GetCommitRequest { world: self.id.clone(), at: at.into() };
        self.call(request, rpc!(Manager::get_commit))?.try_into().map(Arc::new)
    }

    fn log(&self, at: &str, LogRequest { limit, all_parents }: LogRequest) -> Result<Vec<Arc<Commit>>> {
        let commits: Vec<Commit> = all_pages(limit, |page_size, page_token| {
            let request =
                v1::GetCommitLogRequest { world: self.id.clone(), at: at.into(), all_parents, page_size, page_token };
            let page = self.call(request, rpc!(Manager::get_commit_log))?;
            Ok((page.commits, page.next_page_token))
        })?;
        Ok(commits.into_iter().map(Arc::new).collect())
    }

    fn ref_log(&self, branch: &str) -> Result<Vec<RefLogEntry>> {
        all_pages(None, |page_size, page_token| {
            let request = v1::GetRefLogRequest { world: self.id.clone(), branch: branch.into(), page_size, page_token };
            let page = self.call(request, rpc!(Manager::get_ref_log))?;
            Ok((page.entries, page.next_page_token))
        })
    }

    fn history(&self, at: &str, type_name: &str, key: &[Value], limit: Option<usize>) -> Result<Vec<HistoryEntry>> {
        all_pages(limit, |page_size, page_token| {
            let request = v1::GetEntityHistoryRequest {
                world: self.id.clone(),
                at: at.into(),
                type_name: type_name.into(),
                key: to_all(key),
                page_size,
                page_token,
            };
            let page = self.call(request, rpc!(Entities::get_entity_history))?;
            Ok((page.entries, page.next_page_token))
        })
    }

    fn diff(&self, from: &str, to: &str) -> Result<Arc<dyn Difference>> {
        let request = v1::DiffBranchesRequest { world: self.id.clone(), from_ref: from.into(), to_ref: to.into() };
        RemoteDifference::between_commits(self, self.call(request, rpc!(Manager::diff_branches))?)
    }

    fn branch(&self, name: &str) -> Result<BranchInfo> {
        let request = v1::GetBranchRequest { world: self.id.clone(), name: name.into() };
        self.call(request, rpc!(Manager::get_branch))?.try_into()
    }

    fn branches(&self) -> Result<Vec<BranchInfo>> {
        all_pages(None, |page_size, page_token| {
            let request = v1::ListBranchesRequest { world: self.id.clone(), page_size, page_token };
            let page = self.call(request, rpc!(Manager::list_branches))?;
            Ok((page.branches, page.next_page_token))
        })
    }

    fn create_branch(&self, name: &str, source: &str, description: &str) -> Result<BranchInfo> {
        let request = v1::CreateBranchRequest {
            world: self.id.clone(),
            name: name.into(),
            source: source.into(),
            description: description.into(),
            idempotency_key: idempotency_key(),
        };
        self.call(request, rpc!(Manager::create_branch))?.try_into()
    }

    fn delete_branch(&self, name: &str) -> Result<()> {
        let request =
            v1::DeleteBranchRequest { world: self.id.clone(), name: name.into(), idempotency_key: idempotency_key() };
        self.call(request, rpc!(Manager::delete_branch))
    }

    fn releases(&self) -> Result<Vec<Release>> {
        all_pages(None, |page_size, page_token| {
            let request = v1::ListReleasesRequest { world: self.id.clone(), page_size, page_token };
            let page = self.call(request, rpc!(Manager::list_releases))?;
            Ok((page.releases, page.next_page_token))
        })
    }

    fn create_release(&self, name: &str, source: &str, description: &str) -> Result<Release> {
        let request = v1::CreateReleaseRequest {
            world: self.id.clone(),
            name: name.into(),
            source: source.into(),
            description: description.into(),
            idempotency_key: idempotency_key(),
        };
        self.call(request, rpc!(Manager::create_release))?.try_into()
    }

    fn delete_release(&self, name: &str) -> Result<()> {
        let request =
            v1::DeleteReleaseRequest { world: self.id.clone(), name: name.into(), idempotency_key: idempotency_key() };
        self.call(request, rpc!(Manager::delete_release))
    }

    fn merge(&self, source: &str, into: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        let request = v1::MergeBranchRequest {
            world: self.id.clone(),
            source: source.into(),
            target: into.into(),
            options: Some(options.into()),
            idempotency_key: idempotency_key(),
        };
        self.connection.call(&options.monitor, request, rpc!(Manager::merge_branch))?.try_into()
    }

    fn revert(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        let request = v1::RevertCommitRequest {
            world: self.id.clone(),
            branch: branch.into(),
            commit: commit.into(),
            options: Some(options.into()),
            idempotency_key: idempotency_key(),
        };
        self.connection.call(&options.monitor, request, rpc!(Manager::revert_commit))?.try_into()
    }

    fn cherry_pick(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        let request = v1::CherryPickCommitRequest {
            world: self.id.clone(),
            branch: branch.into(),
            commit: commit.into(),
            options: Some(options.into()),
            idempotency_key: idempotency_key(),
        };
        self.connection.call(&options.monitor, request, rpc!(Manager::cherry_pick_commit))?.try_into()
    }

    fn restore(&self, branch: &str, to: &str, commit: &CommitRequest) -> Result<Option<Arc<Commit>>> {
        let request = v1::RestoreBranchRequest {
            world: self.id.clone(),
            branch: branch.into(),
            to_ref: to.into(),
            message: commit.message.clone(),
            idempotency_key: idempotency_key(),
        };
        commit_of(self.call(request, rpc!(Manager::restore_branch))?)
    }
}
