//! How the core has SQL rules evaluated without linking a SQL engine.

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use onto_model::schema::Rule;
use onto_model::{EntityType, PropertyId, Result};

/// Evaluates a schema's rules.
pub trait RuleEvaluator: Send + Sync {
    /// Compiles the rule, and gives the properties that it reads.
    fn check(&self, entity: &EntityType, rule: &Rule) -> Result<Vec<PropertyId>>;

    /// The rows that make the rule false. `rows` has the properties that [`Self::check`] gave, in that order.
    fn violations(&self, entity: &EntityType, rule: &Rule, rows: &RecordBatch) -> Result<BooleanBuffer>;
}
