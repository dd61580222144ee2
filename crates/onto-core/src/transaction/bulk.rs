//! Writing a stream of Arrow batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use arrow::array::{Array, ArrayRef, UInt64Array, new_null_array};
use arrow::datatypes::Schema;
use onto_model::{
    BatchStream, EntityType, Error, Property, PropertyId, PropertyType, Result, SourceBatch, Value, WriteMode,
    conform_rows, equality, key, value,
};
use onto_storage::{Cells, Edits, Op, WriteOptions, parallel};

use super::Transaction;

impl Transaction {
    /// Writes rows whose columns are named exactly like properties, and returns how many there were.
    /// `source` names where they come from, in errors.
    pub fn write(&mut self, type_name: &str, mode: WriteMode, source: &str, batches: BatchStream) -> Result<u64> {
        self.flush()?;
        let entity = self.schema().entity(type_name)?.clone();
        let mut batches = batches.peekable();
        let first = batches.peek().map(|first| first.as_ref().map_err(Error::clone)).transpose()?;
        let counts_rows = first.is_none_or(|first| first.lines.is_none());
        let columns = first.map_or_else(|| Ok(Vec::new()), |first| columns_of(&entity, first.batch.schema_ref(), mode));
        let columns = columns.map_err(|error| error.at(source))?;
        let sets = |id: &PropertyId| mode != WriteMode::Delete && !entity.key.contains(id);
        let properties: Vec<_> = columns.iter().copied().filter(sets).collect();

        let converter = Converter { entity: entity.clone(), columns, mode, source: source.into(), counts_rows };
        let pieces = numbered_pieces(batches, self.base.world().objects().tuning().batch_rows);
        let mut rows = 0;
        let edits = parallel::prefetch(pieces.map(move |piece| converter.edits(piece?)));
        let edits = edits.inspect(|edits| rows += edits.as_ref().map_or(0, |edits| edits.ops.len() as u64));
        let delete_absent = mode == WriteMode::Replace;
        let options = WriteOptions { delete_absent, source: Some(source.into()), counts_rows, ..Default::default() };
        self.write_edits(entity.id, &properties, edits, options)?;
        Ok(rows)
    }
}

/// A key for a row that has none. Keys ascend with time, and do not repeat across branches or processes:
/// text is a UUID, and an integer is the time in microseconds with ten random bits after it.
pub fn generate_key(property: &Property) -> Value {
    static LAST: AtomicI64 = AtomicI64::new(0);
    if property.kind != PropertyType::Int {
        return Value::String(uuid::Uuid::now_v7().to_string());
    }
    let now = chrono::Utc::now().timestamp_micros() << 10 | fastrand::i64(0..1 << 10);
    LAST.fetch_max(now, Ordering::Relaxed);
    Value::Int(LAST.fetch_add(1, Ordering::Relaxed))
}

/// One part of a new entity's key: as given, or in the place of null a generated one or the default.
pub fn key_part(property: &Property, given: Value) -> Value {
    match given {
        Value::Null if property.generated => generate_key(property),
        Value::Null => property.default.clone(),
        given => given,
    }
}

/// The property of each column.
fn columns_of(entity: &EntityType, schema: &Schema, mode: WriteMode) -> Result<Vec<PropertyId>> {
    let mut columns = Vec::new();
    for field in schema.fields() {
        let id = entity.property(field.name())?.id;
        if columns.contains(&id) {
            return Err(Error::invalid(format!("there are two columns named '{}'", field.name())));
        }
        columns.push(id);
    }
    let adds = !matches!(mode, WriteMode::Update | WriteMode::Delete);
    let optional = |property: &Property| adds && (property.generated || !property.default.is_null());
    match entity.key_properties().find(|property| !columns.contains(&property.id) && !optional(property)) {
        Some(missing) => {
            Err(Error::invalid(format!("there is no column '{}', the key of {}", missing.name, entity.name))
                .with_hint("add the column, or make the key generated = true in the schema"))
        }
        None => Ok(columns),
    }
}

/// The same rows in batches of at most `most`, each with its lines or row numbers.
fn numbered_pieces(
    batches: impl Iterator<Item = Result<SourceBatch>> + Send,
    most: usize,
) -> impl Iterator<Item = Result<(arrow::array::RecordBatch, UInt64Array)>> + Send {
    let mut seen = 0;
    batches.flat_map(move |source| {
        let (rows, first) = (source.as_ref().map_or(1, |source| source.batch.num_rows()), seen + 1);
        seen += rows;
        (0..rows).step_by(most).map(move |start| {
            let (SourceBatch { batch, lines }, length) = (source.clone()?, most.min(rows - start));
            let numbers =
                || UInt64Array::from_iter_values((first + start..first + start + length).map(|row| row as u64));
            Ok((batch.slice(start, length), lines.map_or_else(numbers, |lines| lines.slice(start, length))))
        })
    })
}

struct Converter {
    entity: Arc<EntityType>,
    columns: Vec<PropertyId>,
    mode: WriteMode,
    source: String,
    counts_rows: bool,
}

impl Converter {
    fn edits(&self, (batch, lines): (arrow::array::RecordBatch, UInt64Array)) -> Result<Edits> {
        if columns_of(&self.entity, batch.schema_ref(), self.mode)? != self.columns {
            return Err(Error::invalid("its batches do not all have the same columns").at(&self.source));
        }
        let op = match self.mode {
            WriteMode::Upsert | WriteMode::Replace => Op::Upsert,
            WriteMode::Insert => Op::Insert,
            WriteMode::Update => Op::Update,
            WriteMode::Delete => Op::Delete,
        };
        let mut ops = vec![op; batch.num_rows()];
        let fitted = |property: &Property| {
            let column = self.columns.iter().position(|id| *id == property.id).map(|column| batch.column(column));
            let fitted = column.map(|values| conform_rows(values, &property.kind)).transpose();
            fitted.map_err(|misfit| self.placed(misfit.error, lines.value(misfit.row), property))
        };
        let mut key_columns = Vec::new();
        for property in self.entity.key_properties() {
            let given = fitted(property)?.unwrap_or_else(|| new_null_array(&property.kind.arrow(), ops.len()));
            key_columns.push(if given.null_count() == 0 {
                given
            } else {
                self.completed(property, &given, &lines, &mut ops)?
            });
        }
        let mut cells = Vec::new();
        for property in self.entity.value_properties().filter(|_| op != Op::Delete) {
            cells.extend(fitted(property)?.map(|values| Cells { property: property.id, values, set: None }));
        }
        Ok(Edits { keys: key::encode(&key_columns)?, ops, cells, lines: Some(lines) })
    }

    /// A key column with its nulls filled in, where the schema says how.
    fn completed(
        &self,
        property: &Property,
        given: &ArrayRef,
        lines: &UInt64Array,
        ops: &mut [Op],
    ) -> Result<ArrayRef> {
        let mut values = value::to_values(given, None)?;
        for row in (!&equality::not_null(given)).set_indices() {
            let adds = matches!(ops[row], Op::Upsert | Op::Insert);
            if adds && property.generated {
                (values[row], ops[row]) = (generate_key(property), Op::Insert);
            } else if adds && !property.default.is_null() {
                values[row] = property.default.clone();
            } else {
                let error = Error::validation("a key cannot be null").with_hint("give every row a key");
                return Err(self.placed(error, lines.value(row), property));
            }
        }
        value::to_array(&values, &property.kind)
    }

    fn placed(&self, error: Error, line: u64, property: &Property) -> Error {
        let unit = if self.counts_rows { "row" } else { "line" };
        error.at(format!("{}, {unit} {line}, {}.{}", self.source, self.entity.name, property.name))
    }
}
