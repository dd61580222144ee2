//! The schema's rules, which the core has evaluated here so that it need not link DataFusion.

use std::collections::HashMap;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, SchemaRef};
use onto_core::RuleEvaluator;
use onto_model::schema::Rule;
use onto_model::{EntityType, Error, PropertyId, Result};
use parking_lot::Mutex;

use crate::Expression;

const MOST_CACHED: usize = 1024;

/// Evaluates rules as SQL conditions. As with a CHECK constraint, a row passes unless the condition is false.
#[derive(Debug, Default)]
pub struct SqlRules {
    /// By condition, type name and columns.
    compiled: Mutex<HashMap<(String, String, SchemaRef), Expression>>,
}

impl SqlRules {
    fn compile(&self, entity: &EntityType, rule: &Rule) -> Result<Expression> {
        let columns = entity.arrow_schema(&entity.property_ids())?;
        let key = (rule.check.clone(), entity.name.clone(), columns.clone());
        if let Some(known) = self.compiled.lock().get(&key) {
            return Ok(known.clone());
        }
        let condition = Expression::over_table(&rule.check, &entity.name, &columns)?;
        if let Some(function) = &condition.changing_function {
            return Err(Error::invalid(format!("a rule cannot call {function}(), whose answer changes"))
                .with_hint("a row that passed once must always pass: compare with a constant or another property"));
        }
        if *condition.data_type() != DataType::Boolean {
            return Err(Error::invalid(format!("'{}' is not a condition", rule.check))
                .with_hint("write something that is true or false, such as amount > 0"));
        }
        let mut compiled = self.compiled.lock();
        if compiled.len() >= MOST_CACHED {
            compiled.clear();
        }
        compiled.insert(key, condition.clone());
        Ok(condition)
    }
}

impl RuleEvaluator for SqlRules {
    fn check(&self, entity: &EntityType, rule: &Rule) -> Result<Vec<PropertyId>> {
        self.compile(entity, rule)?.columns().iter().map(|name| Ok(entity.property(name)?.id)).collect()
    }

    fn violations(&self, entity: &EntityType, rule: &Rule, rows: &RecordBatch) -> Result<BooleanBuffer> {
        let verdicts = self.compile(entity, rule)?.evaluate(rows)?;
        let verdicts = verdicts.as_boolean_opt().ok_or_else(|| Error::internal("a rule gave no true or false"))?;
        let failed = !verdicts.values();
        Ok(verdicts.nulls().map_or(failed.clone(), |known| &failed & known.inner()))
    }
}
