//! A schema and its tables, which can be read with no catalog at hand.

use std::collections::BTreeMap;
use std::sync::Arc;

use onto_model::{EntityType, Error, Result, Schema, TypeId};
use onto_storage::{Objects, Table, TableState};
use parking_lot::Mutex;

/// The data of a [`Snapshot`](crate::Snapshot). On its own it keeps nothing from `gc`.
#[derive(Clone)]
pub struct State(Arc<Parts>);

struct Parts {
    objects: Objects,
    schema: Arc<Schema>,
    states: BTreeMap<TypeId, TableState>,
    opened: Mutex<BTreeMap<TypeId, Table>>,
}

impl State {
    /// Tables that are read from `objects`. A type with no entry in `states` is empty.
    pub fn new(objects: Objects, schema: Arc<Schema>, states: BTreeMap<TypeId, TableState>) -> Self {
        Self(Arc::new(Parts { objects, schema, states, opened: Mutex::default() }))
    }

    /// Where its tables are read from.
    pub fn objects(&self) -> &Objects {
        &self.0.objects
    }

    /// Its schema.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.0.schema
    }

    /// The stored form of each table that has rows.
    pub fn states(&self) -> &BTreeMap<TypeId, TableState> {
        &self.0.states
    }

    /// The table of a visible type.
    pub fn table(&self, name: &str) -> Result<Table> {
        Ok(self.open(self.schema().entity(name)?))
    }

    /// The table of any type, by id or alias.
    pub fn table_by_id(&self, id: TypeId) -> Result<Table> {
        let entity = self.schema().by_id(id).ok_or_else(|| Error::internal(format!("no type has the id {id}")))?;
        Ok(self.open(entity))
    }

    /// The table here of a type from another commit's schema.
    pub fn counterpart(&self, entity: &EntityType) -> Option<Table> {
        self.schema().counterpart(entity).map(|own| self.open(own))
    }

    /// How many entities and links users see.
    pub fn entities(&self) -> u64 {
        count_entities(self.schema(), self.states())
    }

    pub(crate) fn open(&self, entity: &Arc<EntityType>) -> Table {
        let state = || self.states().get(&entity.id).cloned().unwrap_or_default();
        let open = || Table::open(self.objects().clone(), entity.clone(), state());
        self.0.opened.lock().entry(entity.id).or_insert_with(open).clone()
    }

    /// The counterpart of `entity`, or an empty table of it.
    pub(crate) fn counterpart_or_empty(&self, entity: &Arc<EntityType>) -> Table {
        self.counterpart(entity).unwrap_or_else(|| self.empty(entity))
    }

    pub(crate) fn empty(&self, entity: &Arc<EntityType>) -> Table {
        Table::open(self.objects().clone(), entity.clone(), TableState::default())
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = Table> {
        self.schema().types.iter().map(|entity| self.open(entity))
    }

    /// A state of these tables, one for each type of `schema`.
    pub(crate) fn of_tables(&self, schema: Arc<Schema>, tables: impl IntoIterator<Item = Table>) -> Self {
        let opened: BTreeMap<_, _> = tables.into_iter().map(|table| (table.entity().id, table)).collect();
        let stored = opened.iter().filter(|(_, table)| *table.state() != TableState::default());
        let states = stored.map(|(id, table)| (*id, table.state().clone())).collect();
        Self(Arc::new(Parts { objects: self.objects().clone(), schema, states, opened: opened.into() }))
    }

    /// The same state with one table replaced.
    pub(crate) fn replacing(&self, table: Table) -> Self {
        let (mut states, mut opened) = (self.states().clone(), self.0.opened.lock().clone());
        states.insert(table.entity().id, table.state().clone());
        opened.insert(table.entity().id, table);
        let (objects, schema) = (self.objects().clone(), self.schema().clone());
        Self(Arc::new(Parts { objects, schema, states, opened: opened.into() }))
    }
}

/// The entities and links that users see, which are those that a quota counts.
pub(crate) fn count_entities(schema: &Schema, states: &BTreeMap<TypeId, TableState>) -> u64 {
    schema.visible().filter_map(|entity| states.get(&entity.id)).map(|state| state.rows).sum()
}
