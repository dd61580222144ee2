//! Moving files and Arrow tables into and out of a world.

use std::path::{Path, PathBuf};

use arrow::array::RecordBatchReader;
use onto_io::{Caveat, Format, Inferred, ReadOptions, Source};
use onto_model::schema::SchemaDefinition;
use onto_model::{EntityType, Error, Monitor, Result, WriteMode};

use super::rejects::dangling_references;
use super::writes::{Write, WriteOptions, Written};
use crate::{ExportOptions, Load, Snapshot, Transaction, World};

/// One file to load into one type.
#[derive(Clone, Debug, Default)]
pub struct Import {
    /// The type.
    pub type_name: String,
    /// The file; `-` is standard input.
    pub path: PathBuf,
    /// What its rows do to the type.
    pub mode: WriteMode,
    /// How to read it.
    pub read: ReadOptions,
}

/// Reads a schema file: TOML, or JSON if its name ends in `.json`.
pub fn read_schema(path: &Path) -> Result<SchemaDefinition> {
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let parse = if is_json { SchemaDefinition::from_json } else { SchemaDefinition::from_toml };
    let text = std::fs::read_to_string(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => Error::not_found("there is no such file"),
        std::io::ErrorKind::InvalidData => Error::invalid("it is not UTF-8").with_hint("save it as UTF-8"),
        _ => cause.into(),
    });
    text.and_then(|text| parse(&text)).map_err(|error| error.at(path.display()))
}

/// Loads a file as one commit.
pub fn import(world: &dyn World, branch: &str, file: &Import, options: &WriteOptions) -> Result<Written> {
    let name = match file.path.file_name() {
        Some(name) if name != "-" => name.to_string_lossy(),
        _ => "standard input".into(),
    };
    let write = Write { world, branch, options, message: format!("Load {} from {name}", file.type_name) };
    let work = |transaction: &mut dyn Transaction| import_into(transaction, file, &options.monitor);
    if is_rereadable(&file.path) { write.repeatable(work) } else { write.once(work) }
}

/// Loads a file inside a transaction.
pub fn import_into(transaction: &mut dyn Transaction, file: &Import, monitor: &Monitor) -> Result<Written> {
    monitor.check()?;
    let open = |entity: &EntityType| onto_io::Import::file(&file.path, entity, file.mode, &file.read);
    load(transaction, &file.type_name, file.mode, &file.read, open)
}

/// Loads an Arrow table as one commit.
pub fn load_table(
    world: &dyn World,
    branch: &str,
    type_name: &str,
    mode: WriteMode,
    table: Box<dyn RecordBatchReader + Send>,
    read: &ReadOptions,
    options: &WriteOptions,
) -> Result<Written> {
    let write = Write { world, branch, options, message: format!("Load {type_name}") };
    write.once(|transaction| load_table_into(transaction, type_name, mode, table, read))
}

/// Loads an Arrow table inside a transaction.
pub fn load_table_into(
    transaction: &mut dyn Transaction,
    type_name: &str,
    mode: WriteMode,
    table: Box<dyn RecordBatchReader + Send>,
    read: &ReadOptions,
) -> Result<Written> {
    load(transaction, type_name, mode, read, |entity| onto_io::Import::arrow(table, "the table", entity, mode, read))
}

/// Adds the inferred types that the branch lacks and loads every table, as one commit.
/// A type that the branch has already keeps its definition.
pub fn import_inferred(
    world: &dyn World,
    branch: &str,
    inferred: &Inferred,
    mode: WriteMode,
    options: &WriteOptions,
) -> Result<Written> {
    let names: Vec<&str> = inferred.tables.iter().map(|table| table.name.as_str()).collect();
    let write = Write { world, branch, options, message: format!("Load {}", names.join(", ")) };
    write.once(|transaction| {
        let definition = with_new_types(&transaction.schema(), &inferred.definition);
        transaction.apply_schema(&definition, false)?;
        let mut total = Written::default();
        for table in &inferred.tables {
            let read = match &table.source {
                Source::File { options, .. } => options.clone(),
                Source::Database { .. } => ReadOptions::default(),
            };
            let open = |entity: &EntityType| onto_io::Import::open(&table.source, entity, mode);
            let written = load(transaction, &table.name, mode, &read, open)?;
            total.rows += written.rows;
            total.rejected += written.rejected;
            total.warnings.extend(written.warnings);
        }
        Ok(total)
    })
}

/// What an export wrote.
#[derive(Clone, Debug)]
pub struct Exported {
    /// How many rows.
    pub rows: u64,
    /// What the format could not carry safely, for the user to be told.
    pub caveat: Option<String>,
}

/// Writes every entity of a type to a file (`-` is standard output) or an Iceberg table.
pub fn export(
    snapshot: &dyn Snapshot,
    type_name: &str,
    path: &Path,
    options: &ExportOptions,
    monitor: &Monitor,
) -> Result<Exported> {
    let (rows, caveat) = (snapshot.scan(type_name, monitor)?, Caveat::default());
    let written = match options.format {
        Some(Format::Iceberg) => {
            onto_iceberg::export(path, snapshot.schema().entity(type_name)?, &snapshot.commit(), rows)
        }
        _ => onto_io::write_file(path, caveat.watch(rows.into_reader(), path, options), options),
    };
    Ok(Exported { rows: written?, caveat: caveat.text().map(Into::into) })
}

fn with_new_types(schema: &onto_model::Schema, inferred: &SchemaDefinition) -> SchemaDefinition {
    let mut definition = schema.definition();
    let is_new = |name: &String| schema.entity(name).is_err();
    definition.entity.extend(inferred.entity.clone().into_iter().filter(|(name, _)| is_new(name)));
    definition.link.extend(inferred.link.clone().into_iter().filter(|(name, _)| is_new(name)));
    definition
}

/// A pipe gives its rows only once.
fn is_rereadable(path: &Path) -> bool {
    path != Path::new("-") && path.is_file()
}

fn load(
    transaction: &mut dyn Transaction,
    type_name: &str,
    mode: WriteMode,
    read: &ReadOptions,
    open: impl FnOnce(&EntityType) -> Result<onto_io::Import>,
) -> Result<Written> {
    let entity = transaction.schema().entity(type_name)?.clone();
    let mut source = open(&entity)?;
    if read.rejects.is_some() {
        source = source.with_check(dangling_references(transaction.snapshot()?, entity));
    }
    let (rejected, warnings) = (source.rejected(), source.warning().into_iter().collect());
    let source_name = source.name().to_owned();
    let rows =
        transaction.load(Load { type_name: type_name.into(), mode, source_name, batches: source.into_stream() })?;
    Ok(Written { rows, rejected: rejected.count(), warnings, ..Written::default() })
}
