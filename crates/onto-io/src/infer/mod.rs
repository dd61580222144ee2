//! Proposing a schema from files and databases.

mod doubts;
mod keys;
mod profile;
mod shape;
mod sources;
mod words;

use std::sync::Arc;

use foldhash::HashSet;
use onto_model::schema::{EntityDefinition, PropertyDefinition, SchemaDefinition};
use onto_model::{Error, PropertyType, Result};
use tempfile::TempPath;

use crate::table::Table;
use crate::{ReadOptions, Source};
use profile::TableProfile;

/// A proposed schema, and the tables that it is for.
#[derive(Debug, Clone, Default)]
pub struct Inferred {
    /// A type for each table, with the keys and references found.
    pub definition: SchemaDefinition,
    /// Where to load each type from.
    pub tables: Vec<InferredTable>,
    /// What a person should check.
    pub notes: Vec<String>,
    /// Lets a pipe be read again, to import it.
    pipes: Vec<Arc<TempPath>>,
}

/// The source of one proposed type.
#[derive(Debug, Clone)]
pub struct InferredTable {
    /// The type's name.
    pub name: String,
    /// What to import.
    pub source: Source,
    /// How many rows it had.
    pub rows: u64,
}

/// Reads every row of the given files, folders, SQLite files and database URLs, and proposes a type for each table.
pub fn infer(places: &[String], options: &ReadOptions) -> Result<Inferred> {
    let mut inferred = Inferred::default();
    let mut found = Vec::new();
    for place in places {
        sources::find(place, options, &mut found, &mut inferred)?;
    }
    if found.is_empty() {
        return Err(Error::not_found("there are no tables to infer a schema from")
            .with_hint("give CSV, TSV, xlsx, JSON, Parquet or Arrow files, a folder of them, or a database"));
    }
    if options.rejects.is_some() && found.len() > 1 {
        return Err(Error::invalid("one --rejects file cannot hold the rows of several tables")
            .with_hint("apply the inferred schema, then import each table with its own --rejects"));
    }
    let mut tables = Vec::new();
    let mut names = HashSet::default();
    for sources::Found { name, source, declared } in found {
        if !names.insert(name.to_lowercase()) {
            return Err(Error::invalid(format!("{source} and another table would both be the type '{name}'"))
                .with_hint("rename one, or name the files to read one by one"));
        }
        let profile = TableProfile::read(&name, &source, declared, &mut inferred.notes)?;
        inferred.tables.push(InferredTable { name, source, rows: profile.rows });
        tables.push(profile);
    }
    keys::choose(&mut tables, &mut inferred.notes);
    inferred.definition.entity = tables.iter().map(|table| (table.name.clone(), define(table))).collect();
    Ok(inferred)
}

/// The types of some columns of a table: as declared, or else as their values show.
pub(crate) fn kinds(table: &Table, columns: &[usize], options: &ReadOptions) -> Result<Vec<PropertyType>> {
    let mut shapes: Vec<_> = columns.iter().map(|at| (*at, shape::Shape::default())).collect();
    if let Some(scan) = table.scan().filter(|_| columns.iter().any(|at| table.headers[*at].kind.is_none())) {
        scan(&mut |batch| {
            shapes.iter_mut().for_each(|(at, shape)| shape.observe(&batch.columns[*at], &batch.lines, options));
            Ok(())
        })?;
    }
    Ok(shapes.iter().map(|(at, shape)| table.headers[*at].kind.clone().unwrap_or_else(|| shape.kind())).collect())
}

fn define(table: &TableProfile) -> EntityDefinition {
    let mut key: Vec<String> = table.key.iter().map(|at| table.columns[*at].name.clone()).collect();
    let mut properties = indexmap::IndexMap::new();
    if key.is_empty() {
        let is_free = |name: &String| table.position(name).is_none();
        let candidates = ["id".into(), "row_id".into()].into_iter().chain((2..).map(|n| format!("row_id_{n}")));
        key.extend(candidates.filter(is_free).take(1));
        let generated = PropertyDefinition { generated: true, ..PropertyDefinition::new(PropertyType::String) };
        properties.extend(key.iter().map(|name| (name.clone(), generated.clone())));
    }
    properties.extend(table.columns.iter().map(|column| {
        let property = PropertyDefinition {
            references: column.references.clone(),
            enforce: column.dangles.then_some(false),
            ..PropertyDefinition::new(column.kind.clone())
        };
        (column.name.clone(), property)
    }));
    EntityDefinition { key, properties, ..Default::default() }
}
