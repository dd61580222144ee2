//! Writes of single entities. They wait in a buffer, and reach the table together.

use std::collections::BTreeMap;

use arrow::buffer::BooleanBuffer;
use onto_model::{EntityType, Error, Keys, PropertyId, Record, Result, TypeId, Value, key, value};
use onto_storage::{Cells, Edits, Op, Table, WriteOptions};

use super::{Read, Transaction, key_part};

/// By encoded key: the cells to set, or `None` to delete.
pub(super) type RowBuffer = BTreeMap<Vec<u8>, Option<RowCells>>;
type RowCells = BTreeMap<PropertyId, Value>;

impl Transaction {
    /// One entity, if it exists.
    pub fn get(&mut self, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        let table = self.state.table(type_name)?;
        let (entity, encoded) = (table.entity(), key::encode_values(table.entity(), key)?);
        let stored = self.state.recording(Some(self.footprints.clone())).get(type_name, key)?;
        let cells = match self.buffers.get(&entity.id).and_then(|buffer| buffer.get(&encoded)) {
            None => return Ok(stored),
            Some(None) => return Ok(None),
            Some(Some(cells)) => cells,
        };
        let key: RowCells = entity.key.iter().copied().zip(key::decode(entity, &encoded)?).collect();
        let values = entity.properties.iter().enumerate().map(|(place, property)| {
            let before = stored.as_ref().map_or(&property.default, |record| &record[place].1);
            (property.name.clone(), cells.get(&property.id).or(key.get(&property.id)).unwrap_or(before).clone())
        });
        Ok(Some(values.collect()))
    }

    /// Sets the given properties of an entity, adding it if need be.
    pub fn upsert(&mut self, type_name: &str, values: Record) -> Result<()> {
        self.add(type_name, values, false)
    }

    /// Adds an entity that must not exist.
    pub fn insert(&mut self, type_name: &str, values: Record) -> Result<()> {
        self.add(type_name, values, true)
    }

    /// Sets the given properties of an entity that must exist.
    pub fn update(&mut self, type_name: &str, key: &[Value], values: Record) -> Result<()> {
        let table = self.state.table(type_name)?;
        let (entity, encoded) = (table.entity(), key::encode_values(table.entity(), key)?);
        let described = || key::describe(entity, &encoded);
        let mut cells = fitted(entity, values).map_err(|error| error.at(described()))?;
        for (place, id) in entity.key.iter().enumerate() {
            if let Some(given) = cells.remove(id)
                && given != key::decode(entity, &encoded)?[place]
            {
                return Err(Error::invalid(format!("{}: an update cannot change the key", described()))
                    .with_hint("delete the entity and add it under its new key"));
            }
        }
        if !self.exists(&table, &encoded)? {
            self.footprints.note_read(entity.id, Read::Keys(Keys::from_iter_values([&encoded])));
            return Err(Error::not_found(format!("{} does not exist", described()))
                .with_hint("check the key, or use upsert to create the entity"));
        }
        self.buffer(&table, encoded, Some(cells))
    }

    /// Deletes an entity, if it exists.
    pub fn delete(&mut self, type_name: &str, key: &[Value]) -> Result<()> {
        let table = self.state.table(type_name)?;
        self.buffer(&table, key::encode_values(table.entity(), key)?, None)
    }

    fn add(&mut self, type_name: &str, values: Record, mut must_be_new: bool) -> Result<()> {
        let table = self.state.table(type_name)?;
        let entity = table.entity();
        let mut cells = fitted(entity, values).map_err(|error| error.at(&entity.name))?;
        let key = entity.key_properties().map(|property| {
            let given = cells.remove(&property.id).unwrap_or_default();
            must_be_new |= property.generated && given.is_null();
            key_part(property, given)
        });
        let encoded = key::encode_values(entity, &key.collect::<Vec<_>>())?;
        if must_be_new && self.exists(&table, &encoded)? {
            self.footprints.note_read(entity.id, Read::Keys(Keys::from_iter_values([&encoded])));
            return Err(Error::already_exists(format!("{} already exists", key::describe(entity, &encoded)))
                .with_hint("update or upsert it instead"));
        }
        self.buffer(&table, encoded, Some(cells))
    }

    fn exists(&self, table: &Table, key: &[u8]) -> Result<bool> {
        match self.buffers.get(&table.entity().id).and_then(|buffer| buffer.get(key)) {
            Some(pending) => Ok(pending.is_some()),
            None => Ok(table.get(&Keys::from_iter_values([key]))?.present().value(0)),
        }
    }

    fn buffer(&mut self, table: &Table, key: Vec<u8>, cells: Option<RowCells>) -> Result<()> {
        let entity = table.entity();
        if self.buffers.get(&entity.id).is_some_and(|buffer| buffer.len() >= table.objects().tuning().batch_rows) {
            self.flush()?;
        }
        let pending = self.buffers.entry(entity.id).or_default().entry(key).or_insert_with(|| Some(RowCells::new()));
        // An entity that is deleted and added again keeps nothing of its old values.
        let defaults = || entity.value_properties().map(|property| (property.id, property.default.clone())).collect();
        match cells {
            Some(cells) => pending.get_or_insert_with(defaults).extend(cells),
            None => *pending = None,
        }
        Ok(())
    }

    /// Writes the buffers to their tables.
    pub(super) fn flush(&mut self) -> Result<()> {
        while let Some((id, buffer)) = self.buffers.first_key_value() {
            let id = *id;
            let edits = edits_of(self.state.table_by_id(id)?.entity(), buffer)?;
            self.write_rows(id, edits)?;
            self.buffers.remove(&id);
        }
        Ok(())
    }

    /// What the buffers would write.
    pub(super) fn buffered_edits(&self) -> Result<Vec<(TypeId, Edits)>> {
        let edits = |(id, buffer): (&TypeId, _)| Ok((*id, edits_of(self.state.table_by_id(*id)?.entity(), buffer)?));
        self.buffers.iter().map(edits).collect()
    }

    pub(super) fn write_rows(&mut self, table: TypeId, edits: Edits) -> Result<()> {
        let properties: Vec<_> = edits.cells.iter().map(|cells| cells.property).collect();
        self.write_edits(table, &properties, std::iter::once(Ok(edits)), WriteOptions::default()).map(drop)
    }
}

fn fitted(entity: &EntityType, values: Record) -> Result<RowCells> {
    let fit = |(name, value): (String, Value)| {
        let property = entity.property(&name)?;
        Ok((property.id, value.coerce(&property.kind).map_err(|error| error.at(name))?))
    };
    values.into_iter().map(fit).collect()
}

fn edits_of(entity: &EntityType, buffer: &RowBuffer) -> Result<Edits> {
    let mut cells = Vec::new();
    for property in entity.value_properties() {
        let given = || buffer.values().map(|row| row.as_ref().and_then(|cells| cells.get(&property.id)));
        let set: BooleanBuffer = given().map(|value| value.is_some()).collect();
        if onto_storage::mask::any(&set) {
            let values = value::to_array(given().map(|value| value.unwrap_or(&Value::Null)), &property.kind)?;
            cells.push(Cells { property: property.id, values, set: Some(set) });
        }
    }
    let ops = buffer.values().map(|row| if row.is_some() { Op::Upsert } else { Op::Delete }).collect();
    Ok(Edits { keys: Keys::from_iter_values(buffer.keys()), ops, cells, lines: None })
}
