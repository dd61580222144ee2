//! The writes that the schema adds to a transaction's own: cascading deletions, and targets of new links.

use arrow::array::{Array, new_null_array};
use onto_model::schema::{OnDelete, TARGET_ID};
use onto_model::{Keys, Property, Result, equality, key};
use onto_storage::{Cells, Edits, Op, Rows, Table, WriteOptions, distinct_keys};

use super::Transaction;

impl Transaction {
    /// Follows deletions along references, round after round, until nothing more goes.
    pub(super) fn cascade_deletions(&mut self) -> Result<()> {
        let schema = self.schema().clone();
        let shrunk = self.shrunk.iter().filter_map(|id| schema.by_id(*id));
        let since_base =
            |entity| (self.base.counterpart_or_empty(entity), self.state.open(entity), self.written.of(entity));
        let mut waiting: Vec<(Table, Table, Option<Keys>)> = shrunk.map(since_base).collect();
        while let Some((before, after, candidates)) = waiting.pop() {
            let followed = schema.references_to(after.entity()).filter(|(_, _, to)| to.on_delete != OnDelete::Restrict);
            for (referrer, property, reference) in followed {
                let (table, original) = (self.state.open(referrer), self.base.counterpart_or_empty(referrer));
                let edits = after.changes_since(&before, candidates.clone(), Some(&[]))?.map(|batch| {
                    let batch = batch?;
                    let deleted = batch.old.filter(&batch.deleted()).column(before.entity().key[0])?;
                    let keys = pointed_there_before(&table.find(property.id, &deleted)?, &original, property)?;
                    Ok(if reference.on_delete == OnDelete::Cascade {
                        Edits::uniform(Op::Delete, keys, Vec::new())
                    } else {
                        let values = new_null_array(&property.kind.arrow(), keys.len());
                        Edits::uniform(Op::Update, keys, vec![Cells { property: property.id, values, set: None }])
                    })
                });
                let nulled = (reference.on_delete == OnDelete::SetNull).then_some(property.id);
                let keys = self.write_edits(referrer.id, nulled.as_slice(), edits, WriteOptions::default())?;
                let now = self.state.open(referrer);
                if now.len() < table.len() {
                    waiting.push((table, now, keys));
                }
            }
        }
        Ok(())
    }

    /// Adds the missing targets of new links whose type asks for that.
    pub(super) fn create_targets(&mut self) -> Result<()> {
        let schema = self.schema().clone();
        for link in schema.types.iter().filter(|entity| entity.link.is_some_and(|link| link.create_target)) {
            let end = link.property(TARGET_ID)?;
            let Some(reference) = end.reference.filter(|_| self.written.touches(link)) else { continue };
            let (before, target) = (self.base.counterpart_or_empty(link), self.state.table_by_id(reference.target)?);
            let mut missing = Vec::new();
            for batch in self.state.open(link).changes_since(&before, self.written.of(link), Some(&[]))? {
                let batch = batch?;
                let wanted = key::encode(&[batch.new.filter(&batch.added()).column(end.id)?])?;
                let found = target.get(&distinct_keys(&[wanted])?)?;
                missing.push(found.filter(&!&found.present()).keys()?);
            }
            let edits = Edits::uniform(Op::Insert, distinct_keys(&missing)?, Vec::new());
            self.write_edits(reference.target, &[], std::iter::once(Ok(edits)), WriteOptions::default())?;
        }
        Ok(())
    }
}

/// The keys of the rows whose reference is as it was in `original`. A reference that this transaction itself
/// pointed at a deleted entity is a mistake to report, and no reason to lose the row.
fn pointed_there_before(rows: &Rows, original: &Table, property: &Property) -> Result<Keys> {
    let before = original.get(&rows.keys()?)?;
    let unchanged = !&equality::differs(&before.column_like(property)?, &rows.column(property.id)?)?;
    before.filter(&(&unchanged & &before.present())).keys()
}
