//! Scenarios: what-if branches that remember where they began.

use onto_catalog::{Access, RefRow, RefType, Tx};
use onto_model::records::{BranchKind, Resource, Scenario, ScenarioStatus};
use onto_model::{Error, Result};

use super::names::{SCENARIO_PREFIX, check_ref_name};
use crate::{NewRef, World};

impl World {
    /// Makes a scenario at the head of a branch. It replaces the record of an ended scenario of the same name.
    pub fn create_scenario(&self, new: NewRef) -> Result<Scenario> {
        let (name, branch) = names(&new.name);
        check_ref_name("scenario", if name.is_empty() { name } else { &branch })?;
        let source = self.pin_head(&new.source)?;
        let row = RefRow { name: branch, ..self.describe_ref(&new, RefType::Branch(BranchKind::Scenario), &source) };
        let scenario = Scenario {
            name: name.to_owned(),
            branch: row.name.clone(),
            source: new.source,
            source_commit: row.head,
            description: new.description,
            creator: new.creator,
            status: ScenarioStatus::Active,
            created_at: row.created_at,
        };
        let tx = self.add_ref(&row, Resource::Branches)?;
        tx.put_scenario(self.number(), &scenario)?;
        tx.commit().map(|()| scenario)
    }

    /// The scenario of this name, given with or without `whatif-`.
    pub fn scenario(&self, name: &str) -> Result<Scenario> {
        self.find_scenario(&self.read()?, name)
    }

    /// Like [`Self::scenario`], but one that was applied or discarded is an error.
    pub fn active_scenario(&self, name: &str) -> Result<Scenario> {
        let tx = self.read()?;
        self.scenario_branch(&tx, name)?;
        self.find_scenario(&tx, name)
    }

    /// Every scenario in order of name, applied and discarded ones included.
    pub fn scenarios(&self) -> Result<Vec<Scenario>> {
        let tx = self.read()?;
        self.state(&tx)?;
        tx.scenarios(self.number())
    }

    /// Ends a scenario and deletes its branch, leaving its source as it is.
    pub fn discard_scenario(&self, name: &str) -> Result<()> {
        let (tx, state) = self.write(Access::Write)?;
        self.remove_branch(&tx, &self.scenario_branch(&tx, name)?, ScenarioStatus::Discarded)?;
        self.settle(&tx, state)?;
        tx.commit()
    }

    /// The branch of a scenario that has not ended.
    pub(crate) fn scenario_branch(&self, tx: &Tx<'_>, name: &str) -> Result<RefRow> {
        let Scenario { name, branch, status, .. } = self.find_scenario(tx, name)?;
        if status != ScenarioStatus::Active {
            return Err(Error::invalid(format!("scenario '{name}' was already {}", status.as_str().to_lowercase()))
                .with_hint("create it again to start anew"));
        }
        self.branch_row(tx, &branch)
    }

    fn find_scenario(&self, tx: &Tx<'_>, name: &str) -> Result<Scenario> {
        let (name, branch) = names(name);
        if let Some(scenario) = tx.scenario(self.number(), &branch)? {
            return Ok(scenario);
        }
        self.state(tx)?;
        Err(Error::unknown("scenario", name, tx.scenarios(self.number())?.into_iter().map(|scenario| scenario.name)))
    }
}

/// A scenario's name and its branch's, given either.
fn names(given: &str) -> (&str, String) {
    let name = given.strip_prefix(SCENARIO_PREFIX).unwrap_or(given);
    (name, format!("{SCENARIO_PREFIX}{name}"))
}
