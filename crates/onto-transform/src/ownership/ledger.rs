//! Internal types in which a transform notes what the rows of an output cannot say themselves.
//! They are versioned with the rows, so branches, merges and reverts keep the two in step.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use onto_core::{State, Transaction};
use onto_model::{EntityType, Keys, Property, PropertyId, PropertyType, Result, Schema, TypeId};
use onto_storage::{Cells, Edits, Op, Rows, Table};

use crate::binding::{Binding, BoundOutput};
use crate::key_index::encode;

/// Names one transform's list of rows of one type. An entry is a row's encoded key, and perhaps its owner's.
pub(crate) struct Ledger<'a> {
    purpose: &'static str,
    transform: &'a str,
    served: &'a EntityType,
}

/// A ledger that exists in a snapshot.
pub(crate) struct OpenLedger {
    pub table: Table,
    pub row: PropertyId,
    pub owner: PropertyId,
}

const OWNERS: &str = "owners";

impl<'a> Ledger<'a> {
    /// For which `per` entity each row was written.
    pub fn owners(binding: &'a Binding, output: &'a BoundOutput) -> Self {
        Self { purpose: OWNERS, transform: &binding.spec.name, served: &output.entity }
    }

    /// The rows that the transform created, in a type that it shares.
    pub fn created(binding: &'a Binding, output: &'a BoundOutput) -> Self {
        Self { purpose: "created", transform: &binding.spec.name, served: &output.entity }
    }

    /// The entities that were created as targets of the transform's links.
    pub fn targets(binding: &'a Binding, target: &'a EntityType) -> Self {
        Self { purpose: "targets", transform: &binding.spec.name, served: target }
    }

    fn name(&self, served: TypeId) -> String {
        format!("{} {served} {}", self.purpose, self.transform)
    }

    pub fn find<'s>(&self, schema: &'s Schema) -> Option<&'s Arc<EntityType>> {
        let mut internal = schema.types.iter().filter(|entity| entity.is_internal());
        internal.find(|entity| self.served.ids().any(|id| entity.name == self.name(id)))
    }

    pub fn open(&self, snapshot: &State) -> Result<Option<OpenLedger>> {
        let Some(entity) = self.find(snapshot.schema()) else { return Ok(None) };
        let (row, owner) = (entity.property("row")?.id, entity.property("owner")?.id);
        Ok(Some(OpenLedger { table: snapshot.table_by_id(entity.id)?, row, owner }))
    }

    /// The keys of the entries for these rows.
    pub fn entry_keys(rows: &Keys) -> Result<Keys> {
        encode(&(Arc::new(rows.clone()) as ArrayRef))
    }

    /// Lists rows, adding the ledger to the schema on first use.
    pub fn record(&self, transaction: &mut Transaction, rows: &Keys, owners: Option<&Keys>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let entity = match self.find(transaction.schema()) {
            Some(entity) => entity.clone(),
            None => {
                let entity = Arc::new(self.define(transaction.base().world().allot_ids(3)?));
                let mut schema = Schema::clone(transaction.schema());
                schema.types.push(entity.clone());
                transaction.set_schema(schema)?;
                entity
            }
        };
        let property = entity.property("owner")?.id;
        let cells = owners.map(|owners| Cells { property, values: Arc::new(owners.clone()), set: None });
        edit(transaction, &entity, Self::entry_keys(rows)?, Op::Upsert, cells)
    }

    /// Takes rows off the list.
    pub fn forget(&self, transaction: &mut Transaction, rows: &Keys) -> Result<()> {
        match self.find(transaction.schema()).cloned() {
            Some(entity) => edit(transaction, &entity, Self::entry_keys(rows)?, Op::Delete, None),
            None => Ok(()),
        }
    }

    /// Which of these rows are listed.
    pub fn lists(&self, snapshot: &State, rows: &Keys) -> Result<BooleanBuffer> {
        match self.open(snapshot)? {
            Some(ledger) => Ok(ledger.table.get(&Self::entry_keys(rows)?)?.present()),
            None => Ok(BooleanBuffer::new_unset(rows.len())),
        }
    }

    fn define(&self, first_id: u32) -> EntityType {
        let (row, owner) = (PropertyId(first_id + 1), PropertyId(first_id + 2));
        EntityType {
            id: TypeId(first_id),
            aliases: Vec::new(),
            name: self.name(self.served.id),
            properties: vec![
                Property { required: true, ..Property::new(row, "row", PropertyType::Bytes) },
                Property::new(owner, "owner", PropertyType::Bytes),
            ],
            key: vec![row],
            cluster: (self.purpose == OWNERS).then_some(owner),
            link: None,
            serves: Some(self.served.id),
        }
    }
}

impl OpenLedger {
    /// The keys of the rows that these entries list.
    pub fn rows_of(&self, entries: &Rows) -> Result<Keys> {
        Ok(entries.column(self.row)?.as_binary().clone())
    }

    /// The keys of the rows listed for these owners.
    pub fn owned_by(&self, owners: Keys) -> Result<Keys> {
        self.rows_of(&self.table.find(self.owner, &(Arc::new(owners) as ArrayRef))?)
    }
}

/// Does one thing to each of some distinct keys.
pub(super) fn edit(
    transaction: &mut Transaction,
    entity: &EntityType,
    keys: Keys,
    op: Op,
    cells: Option<Cells>,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let properties: Vec<PropertyId> = cells.iter().map(|cells| cells.property).collect();
    let edits = Edits::uniform(op, keys, Vec::from_iter(cells));
    transaction.apply(entity.id, &properties, std::iter::once(Ok(edits)))
}
