//! Reads and writes at a ref.

use std::sync::Arc;

use onto_model::{Monitor, Record, Result, Value};

use super::EmbeddedWorld;
use super::snapshot::EmbeddedSnapshot;
use super::transaction::EmbeddedTransaction;
use crate::{CommitRequest, Data, Query, Snapshot, SqlOutcome, Transaction, transact};

/// How much of a statement goes into a made-up commit message.
const MESSAGE_CHARS: usize = 200;

impl Data for EmbeddedWorld {
    fn snapshot(&self, at: &str) -> Result<Arc<dyn Snapshot>> {
        Ok(Arc::new(EmbeddedSnapshot(self.core.snapshot(at)?)))
    }

    fn get(&self, at: &str, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        self.core.snapshot(at)?.get(type_name, key)
    }

    fn sql(&self, at: &str, query: &Query, commit: &CommitRequest, monitor: &Monitor) -> Result<SqlOutcome> {
        if !onto_sql::is_write(&query.sql)? {
            return Ok(SqlOutcome::Rows(EmbeddedSnapshot(self.core.snapshot(at)?).sql(query, monitor)?));
        }
        let mut request = commit.clone();
        request.message.get_or_insert_with(|| one_line(&query.sql));
        Ok(match transact(self, at, &request, monitor, |transaction| transaction.sql(query))? {
            (SqlOutcome::Written { rows, .. }, commit) => SqlOutcome::Written { rows, commit },
            (rows, _) => rows,
        })
    }

    fn begin(&self, branch: &str, monitor: &Monitor) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(EmbeddedTransaction::begin(self, branch, monitor)?))
    }
}

pub(super) fn one_line(sql: &str) -> String {
    let mut characters = sql.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(MESSAGE_CHARS).collect();
    line.extend(characters.next().map(|_| '…'));
    line
}
