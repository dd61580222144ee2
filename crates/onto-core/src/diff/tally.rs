//! Counting the changes to one type.

use onto_model::{EntityType, TypeChange};
use onto_storage::ChangeBatch;

pub(crate) struct Tally(TypeChange);

impl Tally {
    pub fn new(entity: &EntityType) -> Self {
        let properties = entity.value_properties().map(|property| (property.id, property.name.clone(), 0)).collect();
        Self(TypeChange {
            type_id: entity.id,
            name: entity.name.clone(),
            added: 0,
            modified: 0,
            deleted: 0,
            properties,
        })
    }

    pub fn add(&mut self, batch: &ChangeBatch) {
        self.0.added += batch.added().count_set_bits() as u64;
        self.0.modified += batch.modified().count_set_bits() as u64;
        self.0.deleted += batch.deleted().count_set_bits() as u64;
        for (id, _, count) in &mut self.0.properties {
            let cells = batch.changed.iter().find(|(changed, _)| changed == id);
            *count += cells.map_or(0, |(_, cells)| cells.count_set_bits() as u64);
        }
    }

    /// `None` if nothing changed.
    pub fn finish(mut self) -> Option<TypeChange> {
        self.0.properties.retain(|(_, _, count)| *count > 0);
        (self.0.added + self.0.modified + self.0.deleted > 0).then_some(self.0)
    }
}
