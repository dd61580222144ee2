//! Branches: movable names for commits.

use onto_catalog::{Access, RefRow, RefType, Tx};
use onto_model::records::{BranchInfo, BranchKind, RefLogEntry, Resource, ScenarioStatus};
use onto_model::{CommitId, Error, Result};

use super::is_plain_name;
use super::names::{MAIN, check_ref_name};
use crate::merge::check_head;
use crate::{NewRef, World};

impl World {
    /// Makes a branch at any ref. It copies nothing.
    pub fn create_branch(&self, new: NewRef) -> Result<BranchInfo> {
        check_ref_name("branch", &new.name)?;
        let source = self.pin(&new.source)?;
        let row = self.describe_ref(&new, RefType::Branch(BranchKind::Branch), &source);
        self.add_ref(&row, Resource::Branches)?.commit()?;
        self.expect_version(&new.name, source.version());
        Ok(describe(row))
    }

    /// The branch of this name.
    pub fn branch(&self, name: &str) -> Result<BranchInfo> {
        self.branch_row(&self.read()?, name).map(describe)
    }

    /// Every branch in order of name, with those of scenarios and of runs in progress.
    pub fn branches(&self) -> Result<Vec<BranchInfo>> {
        self.store().try_to_clean_up();
        Ok(self.list_refs(&self.read()?, is_branch)?.into_iter().map(describe).collect())
    }

    /// Deletes a branch; `gc` later frees what it alone held. Deleting a scenario's branch discards the scenario.
    pub fn delete_branch(&self, name: &str) -> Result<()> {
        self.delete_branch_at(name, None)
    }

    /// Like [`Self::delete_branch`], but refuses a branch that is not at `expected`, if that is given.
    pub fn delete_branch_at(&self, name: &str, expected: Option<CommitId>) -> Result<()> {
        let (tx, state) = self.write(Access::Write)?;
        let row = self.branch_row(&tx, name)?;
        check_head(name, row.head, expected)?;
        self.remove_branch(&tx, &row, ScenarioStatus::Discarded)?;
        self.settle(&tx, state)?;
        tx.commit()
    }

    /// Where a branch has pointed since it was made, newest first.
    pub fn ref_log(&self, branch: &str) -> Result<Vec<RefLogEntry>> {
        let tx = self.read()?;
        let row = self.branch_row(&tx, branch)?;
        let mut log = tx.ref_log(row.number)?;
        log.push(RefLogEntry { time: row.created_at, commit: row.origin });
        Ok(log)
    }

    /// Removes a branch, and gives its scenario, if it has one, this status.
    pub(crate) fn remove_branch(&self, tx: &Tx<'_>, row: &RefRow, outcome: ScenarioStatus) -> Result<()> {
        if row.name == MAIN {
            return Err(Error::invalid("the branch 'main' cannot be deleted").with_hint(
                "to go back to an earlier state use `onto restore`; to remove everything, `onto world delete`",
            ));
        }
        if row.kind == RefType::Branch(BranchKind::Scenario)
            && let Some(mut scenario) = tx.scenario(self.number(), &row.name)?
        {
            scenario.status = outcome;
            tx.put_scenario(self.number(), &scenario)?;
        }
        tx.delete_ref(row.number)
    }

    pub(crate) fn find_branch(&self, tx: &Tx<'_>, name: &str) -> Result<Option<RefRow>> {
        Ok(self.find_ref(tx, name)?.filter(|row| is_branch(row.kind)))
    }

    pub(crate) fn branch_row(&self, tx: &Tx<'_>, name: &str) -> Result<RefRow> {
        self.find_branch(tx, name)?.map_or_else(|| self.no_branch(tx, name), Ok)
    }

    pub(crate) fn no_branch<T>(&self, tx: &Tx<'_>, name: &str) -> Result<T> {
        let what = match self.find_ref(tx, name)? {
            Some(row) if row.kind == RefType::Release => "is a release, which never moves",
            _ if !is_plain_name(name) => "names a commit",
            _ => return self.no_ref(tx, "branch", name, is_branch),
        };
        Err(Error::invalid(format!("'{name}' {what}; a branch is needed here"))
            .with_hint("create a branch with it as the source"))
    }
}

fn is_branch(kind: RefType) -> bool {
    matches!(kind, RefType::Branch(_))
}

fn describe(row: RefRow) -> BranchInfo {
    let RefRow { name, kind, head, source, description, creator, entities, created_at, updated_at, .. } = row;
    let kind = if let RefType::Branch(kind) = kind { kind } else { BranchKind::Branch };
    BranchInfo { name, kind, head, source, description, creator, entities, created_at, updated_at }
}
