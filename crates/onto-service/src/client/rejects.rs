//! Finding the rows that refer to nothing, so that they can be set aside instead of failing the commit.

use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_io::RowCheck;
use onto_model::schema::TARGET_ID;
use onto_model::{EntityType, Result, equality, value};

use crate::Snapshot;

/// Flags each row with an enforced reference to an entity that `snapshot` lacks.
/// A reference within the type is left to the commit, since its target may come later in the file.
pub(super) fn dangling_references(snapshot: Arc<dyn Snapshot>, entity: Arc<EntityType>) -> RowCheck {
    Box::new(move |batch| dangling(snapshot.as_ref(), &entity, batch))
}

fn dangling(snapshot: &dyn Snapshot, entity: &EntityType, batch: &RecordBatch) -> Result<Vec<(usize, String)>> {
    let schema = snapshot.schema();
    let creates_target = entity.link.is_some_and(|link| link.create_target);
    let mut flagged = Vec::new();
    for (property, reference) in entity.references() {
        if !reference.enforce || entity.answers_to(reference.target) || (creates_target && property.name == TARGET_ID) {
            continue;
        }
        let (Some(values), Some(target)) = (batch.column_by_name(&property.name), schema.by_id(reference.target))
        else {
            continue;
        };
        let missing = &equality::not_null(values) & &!&snapshot.contains(&target.name, values)?;
        for row in missing.set_indices() {
            let key = value::from_array(values, row, &property.kind)?;
            flagged.push((row, format!("{} is {}, but there is no such {}", property.name, key.quoted(), target.name)));
        }
    }
    flagged.sort_by_key(|(row, _)| *row);
    flagged.dedup_by_key(|(row, _)| *row);
    Ok(flagged)
}
