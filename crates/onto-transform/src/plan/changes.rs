//! What differs between a checkpoint and the present, in the properties that a transform touches.

use std::collections::{BTreeMap, BTreeSet};

use arrow::buffer::BooleanBuffer;
use onto_core::{Diff, Snapshot};
use onto_model::{EntityType, PropertyId, Result, TypeId};
use onto_storage::{ChangeBatch, Rows};

use crate::binding::{Binding, BoundInput, BoundOutput, Ownership};
use crate::ownership::Ledger;
use crate::walk;

pub(crate) struct Changes {
    then: Snapshot,
    now: Snapshot,
    by_type: BTreeMap<TypeId, Vec<ChangeBatch>>,
}

impl Changes {
    /// With `first_only`, stops at the first batch that differs: enough to know that a run is due.
    pub fn between(then: Snapshot, now: &Snapshot, binding: &Binding, first_only: bool) -> Result<Self> {
        let diff = Diff::between(&then, now)?;
        let mut by_type = BTreeMap::new();
        for (entity, properties) in watched(binding, now) {
            let properties = Vec::from_iter(properties);
            let batches = diff.changes(entity, Some(&properties))?.take(if first_only { 1 } else { usize::MAX });
            let batches = batches.collect::<Result<Vec<_>>>()?;
            if !batches.is_empty() {
                by_type.insert(entity, batches);
                if first_only {
                    break;
                }
            }
        }
        Ok(Self { then, now: now.clone(), by_type })
    }

    pub fn is_empty(&self) -> bool {
        self.by_type.is_empty()
    }

    pub fn then(&self) -> &Snapshot {
        &self.then
    }

    pub fn of(&self, entity: &EntityType) -> &[ChangeBatch] {
        self.by_type.get(&entity.id).map_or(&[], Vec::as_slice)
    }

    /// Whether a row was added or deleted, or one of these properties modified.
    pub fn touches(&self, entity: &EntityType, properties: &[PropertyId]) -> bool {
        self.of(entity).iter().any(|batch| touched(batch, properties).count_set_bits() > 0)
    }

    /// The changed rows of an input as they are now, or with `removed` as they were.
    pub fn rows(&self, input: &BoundInput, removed: bool) -> Result<Rows> {
        let properties = input.property_ids();
        let side = |batch: &ChangeBatch| match removed {
            true => batch.old.filter(&(&batch.deleted() | &modified_in(batch, &properties))),
            false => batch.new.filter(&(&batch.added() | &modified_in(batch, &properties))),
        };
        let table = if removed { &self.then } else { &self.now }.table_by_id(input.entity.id)?;
        walk::union(&table, &self.of(&input.entity).iter().map(side).collect::<Vec<_>>())
    }

    /// `Customer.credit_rating and Transaction changed`.
    pub fn describe(&self) -> String {
        let mut subjects = Vec::new();
        for entity in self.now.schema().visible() {
            let batches = self.of(entity);
            if batches.iter().any(|batch| touched(batch, &[]).count_set_bits() > 0) {
                subjects.push(entity.name.clone());
            } else if !batches.is_empty() {
                let changed = entity.properties.iter().filter(|property| self.touches(entity, &[property.id]));
                subjects.extend(changed.map(|property| format!("{}.{}", entity.name, property.name)));
            }
        }
        match subjects.split_last() {
            None => "what it owns changed".to_owned(),
            Some((only, [])) => format!("{only} changed"),
            Some((last, others)) => format!("{} and {last} changed", others.join(", ")),
        }
    }
}

/// The rows in which one of these properties was modified.
pub(super) fn modified_in(batch: &ChangeBatch, properties: &[PropertyId]) -> BooleanBuffer {
    let masks = batch.changed.iter().filter(|(property, _)| properties.contains(property));
    masks.fold(BooleanBuffer::new_unset(batch.new.len()), |any, (_, mask)| &any | mask)
}

/// The rows that were added, deleted, or modified in one of these properties.
pub(super) fn touched(batch: &ChangeBatch, properties: &[PropertyId]) -> BooleanBuffer {
    &(&batch.added() | &batch.deleted()) | &modified_in(batch, properties)
}

/// The properties of `entity` that a route joins on, declared or not.
pub(super) fn joins(binding: &Binding, entity: &EntityType) -> Vec<PropertyId> {
    let owner_routes = binding.outputs.iter().filter_map(|output| match &output.ownership {
        Ownership::Route(route) => Some(route),
        _ => None,
    });
    let ends = binding.hops().chain(owner_routes.flatten()).flat_map(|hop| [hop.from_property, hop.to_property]);
    ends.filter(|id| entity.by_id(*id).is_some()).collect()
}

/// The properties whose change means that somebody edited an output.
pub(super) fn guarded(binding: &Binding, output: &BoundOutput) -> Vec<PropertyId> {
    let read = binding.reads(true);
    output.property_ids().filter(|id| output.listed || !read.contains(id)).collect()
}

fn watched(binding: &Binding, now: &Snapshot) -> BTreeMap<TypeId, BTreeSet<PropertyId>> {
    let mut watched: BTreeMap<TypeId, BTreeSet<PropertyId>> = BTreeMap::new();
    let mut watch = |entity: &EntityType, properties: Vec<PropertyId>| {
        let values = properties.into_iter().chain(joins(binding, entity)).filter(|id| !entity.key.contains(id));
        watched.entry(entity.id).or_default().extend(values);
    };
    if let Some(per) = &binding.per {
        watch(per, Vec::new());
    }
    for input in &binding.inputs {
        watch(&input.entity, input.property_ids());
    }
    for output in &binding.outputs {
        watch(&output.entity, guarded(binding, output));
        let targets = output.made_target.as_deref().map(|target| Ledger::targets(binding, target));
        let ledgers = [Ledger::owners(binding, output), Ledger::created(binding, output)].into_iter().chain(targets);
        for ledger in ledgers.filter_map(|ledger| ledger.find(now.schema())) {
            watch(ledger, ledger.property_ids());
        }
    }
    watched
}
