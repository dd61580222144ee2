//! JSON built from [`Value`], whose numbers keep every digit.

use onto_model::{Commit, Error, Result, TypeChange, Value, value};
use onto_service::{DiffSummary, MetricValue};
use serde::Serialize;

pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Map(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

pub fn list<T>(items: impl IntoIterator<Item = T>, each: impl FnMut(T) -> Value) -> Value {
    Value::List(items.into_iter().map(each).collect())
}

pub fn texts(items: &[String]) -> Value {
    list(items, |text| text.as_str().into())
}

pub fn number(number: u64) -> Value {
    Value::Decimal { units: number.into(), scale: 0 }
}

/// A plain record, as it serialises itself.
pub fn of(record: &impl Serialize) -> Result<Value> {
    serde_json::to_string(record).map(Value::Json).map_err(|cause| Error::internal(cause.to_string()))
}

pub fn commit(commit: Option<&Commit>) -> Value {
    let Some(commit) = commit else { return Value::Null };
    let run = commit.run.as_ref().map(|run| {
        object(
            [("id", &run.id), ("transform", &run.transform), ("version", &run.version)]
                .map(|(n, v)| (n, v.as_str().into())),
        )
    });
    object([
        ("id", commit.id.to_string().into()),
        ("parents", list(&commit.parents, |id| id.to_string().into())),
        ("author", commit.author.as_str().into()),
        ("time", Value::Timestamp(commit.time.timestamp_micros())),
        ("message", commit.message.as_str().into()),
        ("changes", changes(&commit.changes)),
        ("schema_changes", texts(&commit.schema_changes)),
        ("run", run.into()),
    ])
}

pub fn changes(changes: &[TypeChange]) -> Value {
    list(changes, |change| {
        object([
            ("type", change.name.as_str().into()),
            ("added", number(change.added)),
            ("modified", number(change.modified)),
            ("deleted", number(change.deleted)),
            ("properties", object(change.properties.iter().map(|(_, name, count)| (name.as_str(), number(*count))))),
        ])
    })
}

pub fn summary(summary: &DiffSummary) -> Vec<(&'static str, Value)> {
    vec![
        ("from", summary.from.to_string().into()),
        ("to", summary.to.to_string().into()),
        ("added", number(summary.added)),
        ("modified", number(summary.modified)),
        ("deleted", number(summary.deleted)),
        ("changes", changes(&summary.changes)),
        ("schema_changes", texts(&summary.schema_changes)),
    ]
}

/// A single value as it is; a table as an object for each row.
pub fn metric(metric: &MetricValue) -> Result<Value> {
    let batch = match metric {
        MetricValue::Single(value) => return Ok(value.clone()),
        MetricValue::Table(batch) => batch,
    };
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        for (row, cell) in rows.iter_mut().zip(value::to_values(column, None)?) {
            row.push((field.name().clone(), cell));
        }
    }
    Ok(list(rows, Value::Map))
}
