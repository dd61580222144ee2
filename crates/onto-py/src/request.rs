//! Python arguments as the service's requests.

use std::path::PathBuf;

use arrow::array::RecordBatchReader;
use onto_model::schema::SchemaDefinition;
use onto_model::{Error, Monitor, Result, Schema, WriteMode};
use onto_service::{CommitRequest, Import, Query, ReadOptions, Transaction, World, WriteOptions, Written};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::DeserializeOwned;

use crate::error::OrRaise;
use crate::value;

/// How a write that commits by itself ends: its message, its author, and whether it is a dry run.
#[derive(FromPyObject)]
pub struct Landing(Option<String>, Option<String>, bool);

impl Landing {
    /// The same for the service.
    pub fn options(self, monitor: &Monitor) -> WriteOptions {
        let Self(message, author, dry_run) = self;
        WriteOptions { commit: CommitRequest { message, author }, dry_run, monitor: monitor.clone() }
    }
}

/// A statement with its parameters.
pub fn query(sql: String, parameters: &Bound<'_, PyAny>) -> PyResult<Query> {
    Ok(Query { sql, parameters: value::named_values(parameters)? })
}

/// A schema from a path, or from a mapping of the same shape.
pub fn schema(source: &Bound<'_, PyAny>) -> PyResult<SchemaDefinition> {
    match source.extract::<PathBuf>() {
        Ok(path) => onto_service::read_schema(&path).or_raise(),
        Err(_) => SchemaDefinition::from_json(&to_json(source)?).or_raise(),
    }
}

/// A mode of loading, by its name.
pub fn write_mode(name: &str) -> PyResult<WriteMode> {
    decode(name.into()).map_err(|error| error.at("mode")).or_raise()
}

/// Keyword arguments as the record that has those fields. One that is `None` counts as left out.
pub fn options<T: DeserializeOwned>(keywords: &Bound<'_, PyDict>) -> PyResult<T> {
    let mut fields = serde_json::Map::new();
    if !keywords.is_empty() {
        fields =
            serde_json::from_str(&to_json(keywords)?).map_err(|cause| Error::invalid(cause.to_string())).or_raise()?;
    }
    fields.retain(|_, field| !field.is_null());
    if let Some(sheet) = fields.get_mut("sheet").filter(|sheet| sheet.is_number()) {
        *sheet = sheet.to_string().into();
    }
    // Serde does not say which field it refused, so each is tried alone.
    for (name, field) in &fields {
        decode::<T>(serde_json::json!({ name: field })).map_err(|error| error.at(name)).or_raise()?;
    }
    decode(fields.into()).or_raise()
}

fn decode<T: DeserializeOwned>(json: serde_json::Value) -> Result<T> {
    serde_json::from_value(json).map_err(|cause| Error::invalid(cause.to_string()))
}

fn to_json(settings: &Bound<'_, PyAny>) -> PyResult<String> {
    settings.py().import("ontoworld._convert")?.call_method1("to_json", (settings,))?.extract()
}

/// Rows to load into one type.
pub enum Load {
    File(Import),
    Table { type_name: String, mode: WriteMode, rows: Box<dyn RecordBatchReader + Send>, read: ReadOptions },
}

impl Load {
    /// `source` is a path, or anything that Arrow can read.
    pub fn new(
        schema: &Schema,
        type_name: String,
        source: &Bound<'_, PyAny>,
        mode: &str,
        read: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let (mode, read) = (write_mode(mode)?, options(read)?);
        Ok(match source.extract() {
            Ok(path) => Self::File(Import { type_name, path, mode, read }),
            Err(_) => {
                let rows = crate::arrow::import_reader(source, schema.entity(&type_name).or_raise()?)?;
                Self::Table { type_name, mode, rows, read }
            }
        })
    }

    /// Loads the rows as a commit of their own.
    pub fn commit(self, world: &dyn World, branch: &str, options: &WriteOptions) -> Result<Written> {
        match self {
            Self::File(file) => onto_service::import(world, branch, &file, options),
            Self::Table { type_name, mode, rows, read } => {
                onto_service::load_table(world, branch, &type_name, mode, rows, &read, options)
            }
        }
    }

    /// Loads the rows as part of a transaction.
    pub fn within(self, transaction: &mut dyn Transaction, monitor: &Monitor) -> Result<Written> {
        match self {
            Self::File(file) => onto_service::import_into(transaction, &file, monitor),
            Self::Table { type_name, mode, rows, read } => {
                onto_service::load_table_into(transaction, &type_name, mode, rows, &read)
            }
        }
    }
}
