//! Gathering one output's row writes and tables, each checked as it comes.

use arrow::array::{Array, ArrayBuilder, BinaryBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use onto_core::generate_key;
use onto_model::{Error, Property, Result, Value, conform_rows, key, value};

use super::{Column, Verb, Writes, fold, unwritten};
use crate::binding::BoundOutput;

/// Row writes become columns after this many, which bounds the memory held as single values.
const ROWS_PER_CHUNK: usize = 8 * 1024;

pub(crate) struct Buffer {
    chunks: Vec<Writes>,
    keys: BinaryBuilder,
    verbs: Vec<Verb>,
    /// Row after row, one for each of the output's properties.
    cells: Vec<Option<Value>>,
    /// The parts of the key among the values of the present row.
    key_parts: Vec<Value>,
}

/// Where a property goes: its place in the key, or among the output's properties.
enum Slot {
    Key(usize),
    Cell(usize),
}

impl Buffer {
    pub fn new(output: &BoundOutput) -> Self {
        Self {
            chunks: Vec::new(),
            keys: BinaryBuilder::with_capacity(0, 0),
            verbs: Vec::new(),
            cells: Vec::new(),
            key_parts: vec![Value::Null; output.entity.key.len()],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty() && self.verbs.is_empty()
    }

    /// Adds one write. Without `key`, it is taken from the values. A refused row leaves no trace.
    pub fn push_row(
        &mut self,
        output: &BoundOutput,
        verb: Verb,
        key: Option<&[Value]>,
        values: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
    ) -> Result<()> {
        let start = self.verbs.len() * output.properties.len();
        self.cells.truncate(start);
        self.cells.resize(start + output.properties.len(), None);
        self.key_parts.fill(Value::Null);
        let mut misfit = None;
        for (name, given) in values {
            match slot(output, name.as_ref())? {
                Slot::Key(part) => self.key_parts[part] = given,
                Slot::Cell(cell) => match given.coerce(&output.properties[cell].kind) {
                    Ok(fitted) => self.cells[start + cell] = Some(fitted),
                    Err(error) => misfit = misfit.or(Some((cell, error))),
                },
            }
        }
        let encoded = self.encode_key(output, key)?;
        if let Some((cell, error)) = misfit {
            return Err(error.at(place(output, &output.properties[cell], &encoded)));
        }
        self.keys.append_value(encoded);
        self.verbs.push(verb);
        if self.verbs.len() == ROWS_PER_CHUNK { self.flush(output) } else { Ok(()) }
    }

    fn encode_key(&mut self, output: &BoundOutput, key: Option<&[Value]>) -> Result<Vec<u8>> {
        let entity = &output.entity;
        let Some(key) = key else {
            for (part, property) in self.key_parts.iter_mut().zip(entity.key_properties()) {
                if property.generated && part.is_null() {
                    *part = generate_key(property);
                }
            }
            return key::encode_values(entity, &self.key_parts);
        };
        let encoded = key::encode_values(entity, key)?;
        if self.key_parts.iter().any(|part| !part.is_null()) {
            let parts = self.key_parts.iter().zip(key).map(|(part, own)| if part.is_null() { own } else { part });
            if key::encode_values(entity, &parts.cloned().collect::<Vec<_>>())? != encoded {
                let subject = key::describe(entity, &encoded);
                return Err(Error::transform(format!("an update cannot change the key of {subject}"))
                    .with_hint("delete the entity and create another"));
            }
        }
        Ok(encoded)
    }

    fn flush(&mut self, output: &BoundOutput) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let (rows, width) = (self.verbs.len(), output.properties.len());
        let column = |(number, property): (usize, &Property)| {
            let cells = || self.cells.iter().skip(number).step_by(width).take(rows);
            let values = value::to_array(cells().map(|cell| cell.as_ref().unwrap_or(&Value::Null)), &property.kind)?;
            Ok((values, cells().map(Option::is_some).collect()))
        };
        let columns = output.properties.iter().enumerate().map(column).collect::<Result<_>>()?;
        self.chunks.push(Writes::new(self.keys.finish(), self.verbs.drain(..), columns)?);
        self.cells.clear();
        Ok(())
    }

    /// Adds an upsert for each row of `table`.
    pub fn push_table(&mut self, output: &BoundOutput, table: &RecordBatch) -> Result<()> {
        check_columns(output, table)?;
        let (entity, rows) = (&output.entity, table.num_rows());
        if rows == 0 {
            return Ok(());
        }
        let key_column = |property: &Property| {
            let name = format!("{}.{}", entity.name, property.name);
            let Some(given) = table.column_by_name(&property.name) else {
                if !property.generated {
                    return Err(Error::transform(format!("the table has no column for the key {name}")));
                }
                return value::to_array(&(0..rows).map(|_| generate_key(property)).collect::<Vec<_>>(), &property.kind);
            };
            conform_rows(given, &property.kind).map_err(|bad| bad.error.at(format!("{name} in row {}", bad.row + 1)))
        };
        let keys = key::encode(&entity.key_properties().map(key_column).collect::<Result<Vec<_>>>()?)?;
        if let Some(row) = keys.nulls().and_then(|nulls| nulls.iter().position(|valid| !valid)) {
            return Err(Error::validation(format!("row {} of the table for {} has a null key", row + 1, entity.name)));
        }
        let column = |property: &Property| -> Result<Column> {
            let Some(given) = table.column_by_name(&property.name) else { return Ok(unwritten(property, rows)) };
            let values = conform_rows(given, &property.kind);
            let values = values.map_err(|bad| bad.error.at(place(output, property, keys.value(bad.row))))?;
            Ok((values, BooleanBuffer::new_set(rows)))
        };
        let columns = output.properties.iter().map(column).collect::<Result<_>>()?;
        self.flush(output)?;
        self.chunks.push(Writes::new(keys, std::iter::repeat(Verb::Upsert), columns)?);
        Ok(())
    }

    /// Adds writes that are checked already.
    pub fn push_writes(&mut self, output: &BoundOutput, writes: Writes) -> Result<()> {
        self.flush(output).map(|()| self.chunks.push(writes))
    }

    /// Everything written, with one row for each key.
    pub fn finish(mut self, output: &BoundOutput) -> Result<Writes> {
        self.flush(output)?;
        fold::by_key(output, Writes::concat(output, &self.chunks)?)
    }
}

/// Refuses a column that the output does not declare, or that comes twice.
pub(crate) fn check_columns(output: &BoundOutput, table: &RecordBatch) -> Result<()> {
    let fields = table.schema_ref().fields();
    for (number, field) in fields.iter().enumerate() {
        slot(output, field.name())?;
        if fields[..number].iter().any(|earlier| earlier.name() == field.name()) {
            return Err(Error::transform(format!("the table has two columns named '{}'", field.name())));
        }
    }
    Ok(())
}

fn slot(output: &BoundOutput, name: &str) -> Result<Slot> {
    if let Some(cell) = output.properties.iter().position(|property| property.name == name) {
        return Ok(Slot::Cell(cell));
    }
    let entity = &output.entity;
    let property = entity.property(name)?;
    entity.key.iter().position(|id| *id == property.id).map(Slot::Key).ok_or_else(|| {
        Error::transform(format!("{}.{name} is not declared in output '{}'", entity.name, output.name))
            .with_hint("add it to the output's properties")
    })
}

pub(super) fn place(output: &BoundOutput, property: &Property, key: &[u8]) -> String {
    format!("{} of {}", property.name, key::describe(&output.entity, key))
}
