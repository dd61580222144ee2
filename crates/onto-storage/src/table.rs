//! One type's rows at one commit.

use std::sync::{Arc, OnceLock};

use onto_model::{EntityType, PropertyId, Result};

use crate::layer::Layer;
use crate::order::{cluster_of, indexed_properties};
use crate::read::Runs;
use crate::state::Base;
use crate::{Objects, TableState};

/// An immutable table. Opening and cloning read nothing.
#[derive(Clone)]
pub struct Table(Arc<Inner>);

struct Inner {
    objects: Objects,
    entity: Arc<EntityType>,
    state: TableState,
    parts: OnceLock<Parts>,
}

/// The decoded base list and layers.
pub(crate) struct Parts {
    pub base: Arc<Base>,
    pub layers: Vec<Arc<Layer>>,
    /// The chunks of a whole scan.
    pub chunks: OnceLock<Vec<Runs>>,
}

impl Table {
    /// The table that `state` describes. It must have been written for this definition: see [`Table::evolve`].
    pub fn open(objects: Objects, entity: Arc<EntityType>, state: TableState) -> Self {
        Self(Arc::new(Inner { objects, entity, state, parts: OnceLock::new() }))
    }

    /// Its definition.
    pub fn entity(&self) -> &Arc<EntityType> {
        &self.0.entity
    }

    /// Its stored form.
    pub fn state(&self) -> &TableState {
        &self.0.state
    }

    /// Where it is stored.
    pub fn objects(&self) -> &Objects {
        &self.0.objects
    }

    /// How many entities it has.
    pub fn len(&self) -> u64 {
        self.state().rows
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The property that its rows are sorted by first; nulls come first.
    pub fn order_property(&self) -> PropertyId {
        cluster_of(self.entity()).or(self.entity().key.first().copied()).unwrap_or(PropertyId(0))
    }

    /// Whether [`Table::find`] on this property costs what it returns.
    pub fn is_indexed(&self, property: PropertyId) -> bool {
        self.entity().key == [property] || indexed_properties(self.entity()).any(|indexed| indexed == property)
    }

    pub(crate) fn with_state(&self, state: TableState) -> Self {
        Self::open(self.objects().clone(), self.entity().clone(), state)
    }

    /// A table over a base that is not stored, for reading segments that are just written.
    pub(crate) fn with_unstored_base(&self, base: Base) -> Self {
        let table = self.with_state(TableState { rows: base.rows(), ..Default::default() });
        table.0.parts.get_or_init(|| Parts { base: Arc::new(base), layers: Vec::new(), chunks: OnceLock::new() });
        table
    }

    pub(crate) fn parts(&self) -> Result<&Parts> {
        if let Some(parts) = self.0.parts.get() {
            return Ok(parts);
        }
        let layers = self.state().layers.iter().map(|layer| Layer::load(self.objects(), self.entity(), layer));
        let base = self.state().load_base(self.objects())?;
        let parts = Parts { layers: layers.collect::<Result<_>>()?, base, chunks: OnceLock::new() };
        Ok(self.0.parts.get_or_init(|| parts))
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Table({}, {} rows)", self.entity().name, self.len())
    }
}
