//! A comparison's metrics.

use std::collections::BTreeMap;

use onto_model::{Error, Result};
use onto_service::{MetricChange, MetricValue};

use crate::v1::metric_value::Shape;
use crate::{from_optional, from_table, required, to_table, v1};

/// Metrics as messages, with their tables in `format`.
pub fn to_metrics(metrics: &BTreeMap<String, MetricChange>, format: v1::TableFormat) -> Result<Vec<v1::MetricChange>> {
    let side = |value: &Option<MetricValue>| -> Result<_> {
        let shape = match value {
            None => return Ok(None),
            Some(MetricValue::Single(value)) => Shape::Single(value.into()),
            Some(MetricValue::Table(batch)) => Shape::Table(to_table(batch, format)?),
        };
        Ok(Some(v1::MetricValue { shape: Some(shape) }))
    };
    let messages = metrics.iter().map(|(name, change)| {
        Ok(v1::MetricChange { name: name.clone(), before: side(&change.before)?, after: side(&change.after)? })
    });
    messages.collect()
}

/// The metrics in messages, by name.
pub fn from_metrics(metrics: Vec<v1::MetricChange>) -> Result<BTreeMap<String, MetricChange>> {
    let entry = |v1::MetricChange { name, before, after }| {
        Ok((name, MetricChange { before: from_optional(before)?, after: from_optional(after)? }))
    };
    metrics.into_iter().map(entry).collect()
}

impl TryFrom<v1::MetricValue> for MetricValue {
    type Error = Error;

    fn try_from(value: v1::MetricValue) -> Result<Self> {
        match required(value.shape, "shape")? {
            Shape::Single(value) => value.try_into().map(Self::Single),
            Shape::Table(table) => from_table(table).map(Self::Table),
        }
    }
}
