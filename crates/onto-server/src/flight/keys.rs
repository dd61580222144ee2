//! Keys and references, as Flight SQL's tables of primary and foreign keys.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, StringArray, UInt8Array};
use arrow_flight::sql::UpdateDeleteRules;
use onto_model::schema::{OnDelete, Reference};
use onto_model::{EntityType, Property, Result};

use super::listings::Tables;

/// The key of the type that is `wanted`, a row for each property.
pub(super) fn primary(tables: &Tables, wanted: impl Fn(&EntityType) -> bool) -> Result<RecordBatch> {
    let entities = tables.schema.visible().filter(|entity| wanted(entity));
    let rows: Vec<_> =
        entities.flat_map(|entity| entity.key_properties().zip(1..).map(move |(key, at)| (entity, key, at))).collect();
    Ok(RecordBatch::try_from_iter_with_nullable([
        ("catalog_name", texts(&rows, |_| tables.catalog.clone()), true),
        ("db_schema_name", texts(&rows, |_| tables.db_schema.clone()), true),
        ("table_name", texts(&rows, |(entity, ..)| entity.name.clone()), false),
        ("column_name", texts(&rows, |(_, key, _)| key.name.clone()), false),
        ("key_name", texts(&rows, |(entity, ..)| key_name(entity)), true),
        ("key_sequence", Arc::new(Int32Array::from_iter_values(rows.iter().map(|(.., at)| *at))), false),
    ])?)
}

struct ForeignKey<'a> {
    to: &'a EntityType,
    key: &'a Property,
    from: &'a EntityType,
    property: &'a Property,
    reference: Reference,
}

/// The references that are `wanted`, given the type referred to and the type that refers.
pub(super) fn foreign(tables: &Tables, wanted: impl Fn(&EntityType, &EntityType) -> bool) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    for from in tables.schema.visible() {
        for (property, reference) in from.references() {
            // Only a type whose key is one property can be referred to.
            if let Some(to) = tables.schema.by_id(reference.target).filter(|to| wanted(to, from))
                && let Some(key) = to.key_properties().next()
            {
                rows.push(ForeignKey { to, key, from, property, reference });
            }
        }
    }
    rows.sort_by_key(|row| (&row.to.name, &row.from.name));
    let rules = |rule: fn(Reference) -> UpdateDeleteRules| -> ArrayRef {
        Arc::new(UInt8Array::from_iter_values(rows.iter().map(|row| rule(row.reference) as u8)))
    };
    let (catalog, db_schema) = (texts(&rows, |_| tables.catalog.clone()), texts(&rows, |_| tables.db_schema.clone()));
    Ok(RecordBatch::try_from_iter_with_nullable([
        ("pk_catalog_name", catalog.clone(), true),
        ("pk_db_schema_name", db_schema.clone(), true),
        ("pk_table_name", texts(&rows, |row| row.to.name.clone()), false),
        ("pk_column_name", texts(&rows, |row| row.key.name.clone()), false),
        ("fk_catalog_name", catalog, true),
        ("fk_db_schema_name", db_schema, true),
        ("fk_table_name", texts(&rows, |row| row.from.name.clone()), false),
        ("fk_column_name", texts(&rows, |row| row.property.name.clone()), false),
        ("key_sequence", Arc::new(Int32Array::from_value(1, rows.len())), false),
        ("fk_key_name", texts(&rows, |row| format!("{}_{}_fkey", row.from.name, row.property.name)), true),
        ("pk_key_name", texts(&rows, |row| key_name(row.to)), true),
        ("update_rule", rules(|_| UpdateDeleteRules::NoAction), false),
        ("delete_rule", rules(delete_rule), false),
    ])?)
}

fn delete_rule(reference: Reference) -> UpdateDeleteRules {
    match reference.on_delete {
        OnDelete::Restrict if reference.enforce => UpdateDeleteRules::Restrict,
        OnDelete::Restrict => UpdateDeleteRules::NoAction,
        OnDelete::Cascade => UpdateDeleteRules::Cascade,
        OnDelete::SetNull => UpdateDeleteRules::SetNull,
    }
}

fn key_name(entity: &EntityType) -> String {
    format!("{}_pkey", entity.name)
}

fn texts<T>(rows: &[T], text: impl Fn(&T) -> String) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(rows.iter().map(text)))
}
