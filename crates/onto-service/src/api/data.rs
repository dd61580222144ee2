//! Reading and writing entities.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use onto_model::schema::SchemaDefinition;
use onto_model::{BatchStream, Commit, Monitor, Record, Result, Schema, Value, WriteMode};

use super::{Batches, Difference};

/// One SQL statement.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Its text.
    pub sql: String,
    /// The values of its `$name` parameters.
    pub parameters: Record,
}

impl Query {
    /// A statement with no parameters.
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), parameters: Record::new() }
    }
}

/// What a SQL statement gave.
pub enum SqlOutcome {
    /// The result of a query.
    Rows(Batches),
    /// The effect of an INSERT, UPDATE or DELETE.
    Written {
        /// The rows that it matched or inserted.
        rows: u64,
        /// `None` inside a transaction, and when nothing changed.
        commit: Option<Arc<Commit>>,
    },
}

/// Rows to write to one type. Columns have exactly the names of properties.
pub struct Load {
    /// The type to write to.
    pub type_name: String,
    /// What the rows do to it.
    pub mode: WriteMode,
    /// What errors call the rows, such as the name of a file.
    pub source_name: String,
    /// The rows.
    pub batches: BatchStream,
}

/// What a caller says about a commit.
#[derive(Clone, Debug, Default)]
pub struct CommitRequest {
    /// One is made up if there is none.
    pub message: Option<String>,
    /// The connection's author if there is none.
    pub author: Option<String>,
}

impl CommitRequest {
    /// A commit with this message, by the connection's author.
    pub fn message(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), author: None }
    }
}

/// A world's data. `at` is any ref: a branch, a release, a commit id, `main~2` or `main@TIME`.
pub trait Data {
    /// Pins the state at a ref. It does not change, and `gc` leaves it alone until it is dropped.
    fn snapshot(&self, at: &str) -> Result<Arc<dyn Snapshot>>;

    /// One entity, or `None`.
    fn get(&self, at: &str, type_name: &str, key: &[Value]) -> Result<Option<Record>>;

    /// Runs a query at any ref, or commits an INSERT, UPDATE or DELETE to a branch.
    /// A write that loses a race runs again on the new head, a bounded number of times.
    fn sql(&self, at: &str, query: &Query, commit: &CommitRequest, monitor: &Monitor) -> Result<SqlOutcome>;

    /// Starts a transaction on the head of a branch.
    fn begin(&self, branch: &str, monitor: &Monitor) -> Result<Box<dyn Transaction>>;
}

/// A world at one commit, read-only.
pub trait Snapshot: Send + Sync {
    /// The commit that it shows.
    fn commit(&self) -> Arc<Commit>;

    /// The schema of that commit.
    fn schema(&self) -> Arc<Schema>;

    /// How many entities a type has.
    fn count(&self, type_name: &str) -> Result<u64>;

    /// One entity, or `None`.
    fn get(&self, type_name: &str, key: &[Value]) -> Result<Option<Record>>;

    /// For each value, whether it is the key of an entity. The type's key must be one property.
    fn contains(&self, type_name: &str, keys: &ArrayRef) -> Result<BooleanBuffer>;

    /// Every entity of a type, with all its properties, in the stored order.
    fn scan(&self, type_name: &str, monitor: &Monitor) -> Result<Batches>;

    /// Runs a query; a write is refused.
    fn sql(&self, query: &Query, monitor: &Monitor) -> Result<Batches>;

    /// Evaluates a metric. [`MetricValue::of`](super::MetricValue::of) tells a single value from a table.
    fn metric(&self, name: &str, monitor: &Monitor) -> Result<Batches>;
}

/// Changes that land as one commit. Reads see the transaction's own writes. Dropping it lands nothing.
pub trait Transaction: Send {
    /// The schema, with the transaction's own changes.
    fn schema(&self) -> Arc<Schema>;

    /// The state with the writes so far. Constraints need not hold in it yet.
    fn snapshot(&mut self) -> Result<Arc<dyn Snapshot>>;

    /// One entity, or `None`.
    fn get(&mut self, type_name: &str, key: &[Value]) -> Result<Option<Record>>;

    /// Adds an entity, or sets the given properties of one that exists.
    fn upsert(&mut self, type_name: &str, values: Record) -> Result<()>;

    /// Adds an entity; a key that exists is an error.
    fn insert(&mut self, type_name: &str, values: Record) -> Result<()>;

    /// Sets properties of an entity that must exist.
    fn update(&mut self, type_name: &str, key: &[Value], values: Record) -> Result<()>;

    /// Deletes an entity.
    fn delete(&mut self, type_name: &str, key: &[Value]) -> Result<()>;

    /// Writes a table of rows, and returns how many it had.
    fn load(&mut self, load: Load) -> Result<u64>;

    /// Runs a query or an INSERT, UPDATE or DELETE.
    fn sql(&mut self, query: &Query) -> Result<SqlOutcome>;

    /// Makes the schema equal to a definition.
    fn apply_schema(&mut self, definition: &SchemaDefinition, allow_drop: bool) -> Result<()>;

    /// Checks every constraint and shows what a commit would change, but lands nothing.
    fn preview(self: Box<Self>) -> Result<Arc<dyn Difference>>;

    /// Checks every constraint and lands the changes; `None` if there are none.
    fn commit(self: Box<Self>, request: &CommitRequest) -> Result<Option<Arc<Commit>>>;
}
