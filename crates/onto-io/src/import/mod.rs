//! Turning a source into typed batches for one entity type.

mod cell;
mod column;
mod faults;
mod headers;
mod rejects;
mod stream;
mod survey;

use std::path::Path;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchReader};
use onto_model::{BatchStream, EntityType, Error, Property, PropertyType, Result, Value, WriteMode};

use crate::read::{self, Expected};
use crate::table::Table;
use crate::{Format, ReadOptions, Source};
pub(crate) use cell::looks_like_null;
pub(crate) use headers::is_bookkeeping;
pub use rejects::Rejected;
use stream::Stream;

/// Finds more bad rows in a typed batch, such as dangling references: each row's position, and the reason.
pub type RowCheck = Box<dyn FnMut(&RecordBatch) -> Result<Vec<(usize, String)>> + Send>;

/// Computes one column from a batch of source columns.
pub type Evaluate = Box<dyn FnMut(&RecordBatch) -> Result<ArrayRef> + Send>;

/// Where a property's values come from.
pub(crate) enum Feed {
    Column(usize),
    Expression(Evaluate),
}

/// What to make of a table's columns.
pub(crate) struct Plan {
    pub outputs: Vec<(Property, Feed)>,
    /// The columns that expressions are given, and as which types.
    pub operands: Vec<(usize, PropertyType)>,
}

/// A source whose columns have been matched to a type's properties. Its rows are read as the stream is.
///
/// Bad rows end the stream with one error that lists the first few and counts them all, unless
/// [`ReadOptions::rejects`] says where to save them.
pub struct Import {
    stream: Stream,
    skipped: Vec<String>,
}

impl Import {
    /// Opens a file or a database.
    pub fn open(source: &Source, entity: &EntityType, mode: WriteMode) -> Result<Self> {
        let expected = Expected::new(&entity.name, entity.properties.iter().map(|property| property.name.as_str()));
        let is_file = matches!(source, Source::File { .. });
        Self::by_name(open_source(source, &expected, mode)?, entity, mode, source.options(), is_file)
    }

    /// Opens a file, or standard input if the path is `-`.
    pub fn file(path: &Path, entity: &EntityType, mode: WriteMode, options: &ReadOptions) -> Result<Self> {
        Self::open(&Source::File { path: path.into(), options: options.clone() }, entity, mode)
    }

    /// Takes an Arrow stream, which messages call `name`.
    pub fn arrow(
        reader: Box<dyn RecordBatchReader + Send>,
        name: &str,
        entity: &EntityType,
        mode: WriteMode,
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::by_name(read::of_stream(reader, name)?, entity, mode, options, false)
    }

    fn by_name(
        table: Table,
        entity: &EntityType,
        mode: WriteMode,
        options: &ReadOptions,
        is_file: bool,
    ) -> Result<Self> {
        let headers::Columns { matched, skipped } = headers::match_columns(&table, entity, options, is_file)?;
        let outputs = matched.into_iter().map(|(column, property)| (property.clone(), Feed::Column(column))).collect();
        Ok(Self { skipped, ..Self::planned(table, Plan { outputs, operands: Vec::new() }, entity, mode, options)? })
    }

    pub(crate) fn planned(
        table: Table,
        mut plan: Plan,
        entity: &EntityType,
        mode: WriteMode,
        options: &ReadOptions,
    ) -> Result<Self> {
        if options.rejects.is_some() && mode == WriteMode::Replace {
            return Err(Error::invalid(
                "--rejects cannot be used in replace mode, which would delete the rejected keys",
            )
            .with_hint("load with upsert and --rejects to find the bad rows, correct them, then replace"));
        }
        if table.headers.is_empty() {
            // JSON with no rows has no names either.
            plan.outputs = entity.key_properties().map(|key| (key.clone(), Feed::Column(0))).collect();
        }
        headers::check_key(&plan.outputs.iter().map(|(property, _)| property).collect::<Vec<_>>(), entity, &table)?;
        Ok(Self { stream: Stream::new(table, plan, options)?, skipped: Vec::new() })
    }

    /// Also treats the rows that `check` finds as bad.
    #[must_use]
    pub fn with_check(mut self, check: RowCheck) -> Self {
        self.stream.check = Some(check);
        self
    }

    /// What messages call the source.
    pub fn name(&self) -> &str {
        &self.stream.name
    }

    /// The properties that the stream has a column for.
    pub fn properties(&self) -> Vec<String> {
        self.stream.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// What to tell the user about the columns of a file that are not loaded, if there are any.
    pub fn warning(&self) -> Option<String> {
        let names: Vec<_> = self.skipped.iter().map(|name| Value::from(name.as_str()).quoted()).collect();
        (!names.is_empty()).then(|| format!("{}: no property for {}, so not loaded", self.name(), names.join(", ")))
    }

    /// The count of the rows that go to the rejects file.
    pub fn rejected(&self) -> Rejected {
        self.stream.rejected.clone()
    }

    /// The rows, under their properties' names and types, in at least one batch.
    pub fn into_stream(self) -> BatchStream {
        Box::new(self.stream)
    }
}

/// Opens a source, unless loading it would destroy something by accident.
pub(crate) fn open_source(source: &Source, expected: &Expected, mode: WriteMode) -> Result<Table> {
    let table = source.open(expected)?;
    if let Source::File { path, options } = source {
        let real = |path: &Path| path.canonicalize().ok();
        if options.rejects.as_deref().and_then(real).is_some_and(|rejects| Some(rejects) == real(path)) {
            return Err(Error::invalid(format!("--rejects would overwrite {source}, which is being imported"))
                .with_hint("name another file"));
        }
        let is_lines = options.format.or(Format::of_path(path)) == Some(Format::Jsonl);
        if is_lines && table.headers.is_empty() && mode == WriteMode::Replace {
            return Err(Error::invalid(format!("{source} is empty, as a failed export would be"))
                .with_hint("to delete every entity, use SQL's DELETE"));
        }
    }
    Ok(table)
}
