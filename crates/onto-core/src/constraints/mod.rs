//! Constraints, checked on what changed and so in time proportional to it.

mod checker;
mod findings;

pub(crate) use checker::Checker;
pub(crate) use findings::Findings;
use onto_model::{Monitor, Result};
use onto_storage::parallel;

use crate::Snapshot;

/// Checks every constraint on every row.
pub fn check_all(snapshot: &Snapshot) -> Result<()> {
    let mut findings = Findings::default();
    for table in snapshot.tables() {
        findings.merge(check_every_row(Checker::new(snapshot, &table)?, &Monitor::default())?);
    }
    findings.into_result()
}

/// Checks all the rows of the checker's table, as if they were new.
pub(crate) fn check_every_row(checker: Checker, monitor: &Monitor) -> Result<Findings> {
    let mut findings = Findings::default();
    if !checker.is_idle() {
        for found in parallel::map(checker.every_row()?, move |batch| checker.check(&batch)) {
            findings.merge(monitor.check().and(found)?);
        }
    }
    Ok(findings)
}
