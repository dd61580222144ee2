//! The merge of one batch of the source's changes.
//!
//! | Source   | Target             | Result                                      |
//! |----------|--------------------|---------------------------------------------|
//! | added    | absent             | added                                       |
//! | added    | added              | a conflict on each cell that differs        |
//! | deleted  | absent, unchanged  | deleted                                     |
//! | deleted  | modified           | a conflict on the entity                    |
//! | modified | deleted            | a conflict on the entity                    |
//! | modified | present            | by cell: a conflict if both changed it, differently |

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::interleave;
use onto_model::merge::{Conflict, ConflictKind};
use onto_model::{EntityType, Keys, Property, PropertyId, Result, Value, conform, equality, key, value};
use onto_storage::{Cells, ChangeBatch, Edits, Op, Rows, Table, mask};

use super::referee::{Referee, Verdict};

pub(super) struct CellMerger<'a> {
    /// The merged definition.
    pub entity: &'a EntityType,
    /// Its properties outside the key that the source has.
    pub from_source: &'a [&'a Property],
    /// Those of them that the target dropped, and that are already copied from the source.
    pub revived: &'a [&'a Property],
    /// The target's table before the merge.
    pub target: &'a Table,
    pub referee: &'a mut Referee,
}

/// The same entities on the three sides.
struct Three<'a> {
    keys: Keys,
    base: &'a Rows,
    source: &'a Rows,
    target: Rows,
}

/// What the merge does to the entities of a batch.
struct Plan {
    delete: Vec<bool>,
    /// Takes every cell from the source.
    whole: Vec<bool>,
    /// Values that come from a resolution or from the base, by property and row.
    given: BTreeMap<PropertyId, Vec<(usize, Value)>>,
}

impl CellMerger<'_> {
    pub fn edits(&mut self, batch: &ChangeBatch) -> Result<Edits> {
        let keys = batch.keys()?;
        let three = Three { target: self.target.get(&keys)?, keys, base: &batch.old, source: &batch.new };
        let in_target = three.target.present();
        let (deleting, lacking) = (&batch.deleted() & &in_target, !&in_target);
        let edited = self.modified_in_target(&three, &deleting)?;
        let mut plan = Plan {
            delete: (&deleting & &!&edited).iter().collect(),
            whole: (&batch.added() & &lacking).iter().collect(),
            given: BTreeMap::new(),
        };
        self.settle_entities(&three, &(&edited | &(&batch.modified() & &lacking)), &mut plan)?;

        let whole: BooleanBuffer = plan.whole.iter().copied().collect();
        let mut writes = plan.delete.iter().zip(&plan.whole).map(|(delete, whole)| *delete || *whole).collect();
        let mut cells = Vec::new();
        for property in self.entity.value_properties() {
            let mut taken = BooleanBuffer::new_unset(batch.len());
            if self.from_source.contains(&property) {
                let own_id = batch.new.table().entity().counterpart(property).map_or(property.id, |own| own.id);
                let contested = &batch.written(own_id) & &in_target;
                taken = &whole | &self.settle_cells(&three, property, &contested, &mut plan)?;
            }
            let given = plan.given.remove(&property.id).unwrap_or_default();
            if mask::any(&taken) || !given.is_empty() {
                let (values, set) = values_to_write(&batch.new, property, &taken, &given)?;
                writes = &writes | &set;
                cells.push((property.id, values, set));
            }
        }
        if self.referee.has_open_conflicts() {
            writes = BooleanBuffer::new_unset(batch.len());
        }
        let narrow = |(property, values, set): (_, ArrayRef, _)| {
            Ok(Cells { property, values: mask::filter(&values, &writes)?, set: Some(mask::narrow(&set, &writes)) })
        };
        Ok(Edits {
            keys: mask::filter(&three.keys, &writes)?.as_binary().clone(),
            ops: writes.set_indices().map(|row| if plan.delete[row] { Op::Delete } else { Op::Upsert }).collect(),
            cells: cells.into_iter().map(narrow).collect::<Result<_>>()?,
            lines: None,
        })
    }

    /// Which of `rows` the target changed, in a property that the merge keeps.
    fn modified_in_target(&self, three: &Three, rows: &BooleanBuffer) -> Result<BooleanBuffer> {
        let (base, target) = (three.base.filter(rows), three.target.filter(rows));
        let mut modified = BooleanBuffer::new_unset(base.len());
        let kept =
            self.entity.value_properties().filter(|property| self.target.entity().counterpart(property).is_some());
        for property in kept.filter(|_| !base.is_empty()) {
            modified = &modified | &equality::differs(&fitted(&base, property)?, &fitted(&target, property)?)?;
        }
        Ok(mask::widen(&modified, rows))
    }

    /// Settles the entities that one side deleted and the other changed.
    fn settle_entities(&mut self, three: &Three, contested: &BooleanBuffer, plan: &mut Plan) -> Result<()> {
        if !mask::any(contested) {
            return Ok(());
        }
        let [base, source, target] =
            [three.base, three.source, &three.target].map(|rows| entities(&rows.filter(contested)));
        for (((row, base), source), target) in contested.set_indices().zip(base?).zip(source?).zip(target?) {
            let source_deleted = source.is_null();
            let conflict =
                self.conflict(ConflictKind::DeleteModify, three, row, None, [base.clone(), source, target])?;
            match self.referee.decide(self.entity, three.keys.value(row), None, conflict)? {
                Verdict::Source if source_deleted => plan.delete[row] = true,
                Verdict::Source => plan.whole[row] = true,
                Verdict::Target => {}
                Verdict::Base | Verdict::Value(_) => {
                    plan.whole[row] = !source_deleted;
                    let (Value::Map(cells), defined) = (base, three.base.table().entity()) else { continue };
                    for (before, (_, value)) in defined.properties.iter().zip(cells) {
                        if let Some(now) =
                            self.entity.counterpart(before).filter(|now| !self.entity.key.contains(&now.id))
                        {
                            plan.given.entry(now.id).or_default().push((row, value));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Of the cells that the source wrote in entities that the target has, those that take the source's value.
    fn settle_cells(
        &mut self,
        three: &Three,
        property: &Property,
        written: &BooleanBuffer,
        plan: &mut Plan,
    ) -> Result<BooleanBuffer> {
        let target_has_it = self.target.entity().counterpart(property).is_some();
        if !mask::any(written) || !target_has_it || self.revived.contains(&property) {
            return Ok(written.clone());
        }
        let in_base = three.base.filter(written).present();
        let [base, source, target] =
            [three.base, three.source, &three.target].map(|rows| fitted(&rows.filter(written), property));
        let (base, source, target) = (base?, source?, target?);
        let untouched = &in_base & &!&equality::differs(&base, &target)?;
        let clashing = &equality::differs(&source, &target)? & &!&untouched;
        let mut taken: Vec<bool> = untouched.iter().collect();
        for (at, row) in written.set_indices().enumerate().filter(|(at, _)| clashing.value(*at)) {
            let cell = |values: &ArrayRef| value::from_array(values, at, &property.kind);
            let (kind, before) = match in_base.value(at) {
                true => (ConflictKind::Cell, cell(&base)?),
                false => (ConflictKind::AddAdd, Value::Null),
            };
            let conflict =
                self.conflict(kind, three, row, Some(property), [before.clone(), cell(&source)?, cell(&target)?])?;
            match self.referee.decide(self.entity, three.keys.value(row), Some(property), conflict)? {
                Verdict::Source => taken[at] = true,
                Verdict::Target => {}
                Verdict::Base => plan.given.entry(property.id).or_default().push((row, before)),
                Verdict::Value(value) => plan.given.entry(property.id).or_default().push((row, value)),
            }
        }
        Ok(mask::widen(&taken.into_iter().collect(), written))
    }

    fn conflict(
        &self,
        kind: ConflictKind,
        three: &Three,
        row: usize,
        property: Option<&Property>,
        [base, source, target]: [Value; 3],
    ) -> Result<Conflict> {
        let (type_name, key) = (self.entity.name.clone(), key::decode(self.entity, three.keys.value(row))?);
        Ok(Conflict {
            kind,
            type_name,
            key,
            property: property.map(|property| property.name.clone()),
            base,
            source,
            target,
        })
    }
}

/// A column in the merged type of its property.
fn fitted(rows: &Rows, property: &Property) -> Result<ArrayRef> {
    let values = rows.column_like(property)?;
    if *values.data_type() == property.kind.arrow() {
        return Ok(values);
    }
    conform(&values, &property.kind)
        .map_err(|error| error.at(format!("{}.{}", rows.table().entity().name, property.name)))
}

/// Each row as a map in the order of its properties, or null where it is absent.
pub(super) fn entities(rows: &Rows) -> Result<Vec<Value>> {
    let mut maps = vec![Vec::new(); rows.len()];
    for property in &rows.table().entity().properties {
        let values = value::to_values(&rows.column(property.id)?, Some(&property.kind))?;
        maps.iter_mut().zip(values).for_each(|(map, value)| map.push((property.name.clone(), value)));
    }
    Ok(maps
        .into_iter()
        .zip(&rows.present())
        .map(|(map, present)| if present { Value::Map(map) } else { Value::Null })
        .collect())
}

/// One value for each row of `source`: its own where `taken`, unless another is `given`. Also which rows have one.
fn values_to_write(
    source: &Rows,
    property: &Property,
    taken: &BooleanBuffer,
    given: &[(usize, Value)],
) -> Result<(ArrayRef, BooleanBuffer)> {
    let mut picks = vec![(0, 0); source.len()];
    taken.set_indices().enumerate().for_each(|(at, row)| picks[row] = (1, at));
    given.iter().enumerate().for_each(|(at, (row, _))| picks[*row] = (2, at));
    let null = new_null_array(&property.kind.arrow(), 1);
    let own = fitted(&source.filter(taken), property)?;
    let others = value::to_array(given.iter().map(|(_, value)| value), &property.kind)?;
    Ok((interleave(&[&null as &dyn Array, &own, &others], &picks)?, picks.iter().map(|pick| pick.0 != 0).collect()))
}
