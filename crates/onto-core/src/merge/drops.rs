//! A type or property that one side dropped, while the other changed its data.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use onto_model::merge::{Conflict, ConflictKind, Side};
use onto_model::{EntityType, Property, Result, Schema, Value, key, value};
use onto_storage::{ChangeBatch, Rows};

use super::cells::entities;
use super::{Referee, Sides};
use crate::{Diff, Snapshot};

impl Sides<'_> {
    /// The schemas of the source and the target, with each drop undone that lost such a conflict.
    pub(super) fn schemas_after_drops(&self, referee: &mut Referee) -> Result<(Schema, Schema)> {
        Ok((
            self.undo_lost_drops(self.source, self.target, Side::Target, referee)?,
            self.undo_lost_drops(self.target, self.source, Side::Source, referee)?,
        ))
    }

    fn undo_lost_drops(
        &self,
        dropper: &Snapshot,
        editor: &Snapshot,
        editing: Side,
        referee: &mut Referee,
    ) -> Result<Schema> {
        let mut schema = Schema::clone(dropper.schema());
        let diff = Diff::between(self.base, editor)?;
        for before in self.base.schema().visible() {
            let Some(edited) = editor.schema().counterpart(before) else { continue };
            let Some(own) = schema.types.iter_mut().find(|own| before.ids().any(|id| own.answers_to(id))) else {
                if edits_win(&diff, edited, None, editing, referee)? {
                    schema.types.push(before.clone());
                }
                continue;
            };
            for (place, dropped) in before.properties.iter().enumerate() {
                if own.counterpart(dropped).is_none()
                    && let Some(property) = edited.counterpart(dropped)
                    && edits_win(&diff, edited, Some(property), editing, referee)?
                {
                    let properties = &mut Arc::make_mut(own).properties;
                    properties.insert(place.min(properties.len()), dropped.clone());
                }
            }
        }
        Ok(schema)
    }
}

/// Puts each edit of a dropped property, or of a dropped type, to the referee. One that wins keeps it all.
fn edits_win(
    diff: &Diff,
    entity: &EntityType,
    property: Option<&Property>,
    editing: Side,
    referee: &mut Referee,
) -> Result<bool> {
    let only = property.map(|property| [property.id]);
    let mut wins = false;
    for batch in diff.changes(entity.id, only.as_ref().map(|only| &only[..]))? {
        let batch: ChangeBatch = batch?;
        let edits: BooleanBuffer =
            property.map_or_else(|| batch.new.present(), |property| batch.changed_in(property.id));
        let values = |rows: &Rows| match property {
            Some(property) => {
                let kind = &rows.table().entity().counterpart(property).unwrap_or(property).kind;
                value::to_values(&rows.filter(&edits).column_like(property)?, Some(kind))
            }
            None => entities(&rows.filter(&edits)),
        };
        let keys = batch.keys()?;
        for ((row, base), edited) in edits.set_indices().zip(values(&batch.old)?).zip(values(&batch.new)?) {
            let (source, target) = if editing == Side::Source { (edited, Value::Null) } else { (Value::Null, edited) };
            let conflict = Conflict {
                kind: ConflictKind::DropModify,
                type_name: entity.name.clone(),
                key: key::decode(entity, keys.value(row))?,
                property: property.map(|property| property.name.clone()),
                base,
                source,
                target,
            };
            wins |= referee.pick_side(conflict)? == editing;
        }
    }
    Ok(wins)
}
