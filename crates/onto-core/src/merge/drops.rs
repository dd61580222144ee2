//! A type or property that one side dropped, while the other changed its data.

use std::sync::Arc;

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use onto_model::merge::{Conflict, ConflictKind, Side};
use onto_model::{EntityType, Property, Result, Schema, Value, equality, key, value};
use onto_storage::{ChangeBatch, Rows, mask};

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
                    let own = Arc::make_mut(own);
                    own.properties.insert(place.min(own.properties.len()), dropped.clone());
                    own.cluster = own.cluster.or(dropped.reference.map(|_| dropped.id));
                }
            }
        }
        self.bring_back_referenced_types(&mut schema);
        Ok(schema)
    }

    /// What comes back needs the types that it refers to, if those were dropped with it.
    fn bring_back_referenced_types(&self, schema: &mut Schema) {
        let mut checked = 0;
        while let Some(entity) = schema.types.get(checked).cloned() {
            for needed in entity.references().filter_map(|(_, to)| self.base.schema().by_id(to.target)) {
                if schema.counterpart(needed).is_none() {
                    schema.types.push(needed.clone());
                }
            }
            checked += 1;
        }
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
        let edits = property.map_or_else(|| Ok(batch.new.present()), |property| edits_of(&batch, property))?;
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

/// The entities in which `property` was changed, and the new ones that were given a value other than its default.
fn edits_of(batch: &ChangeBatch, property: &Property) -> Result<BooleanBuffer> {
    let added = batch.added();
    let values = batch.new.filter(&added).column(property.id)?;
    let defaults = value::to_array(std::iter::repeat_n(&property.default, values.len()), &property.kind)?;
    let given = &equality::not_null(&values) & &equality::differs(&defaults, &values)?;
    Ok(&batch.changed_in(property.id) | &mask::widen(&given, &added))
}
