//! Keeping the target that a transform made for a link, for as long as the link stays.
//!
//! One side's run may delete a link with its target while the other's keeps or adds a link to it. The deletion
//! of the target meets no conflict of its own, so it is undone here. A target that a person made is in no
//! internal type, and its deletion is still refused.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use onto_model::schema::TARGET_ID;
use onto_model::{EntityType, Keys, Property, Result, conform, key};
use onto_storage::{Cells, ChangeBatch, Edits, Op, Rows, WriteOptions, distinct_keys, mask};

use crate::Snapshot;
use crate::prepared::Draft;

impl Draft {
    /// Brings back, from either side, each missing target that an internal type of that side lists, with its entries.
    pub(super) fn keep_made_targets(&mut self, source: &Snapshot) -> Result<()> {
        let (schema, sides) = (self.state.schema().clone(), [self.parent.clone(), source.clone()]);
        for link in schema.types.iter().filter(|entity| entity.link.is_some_and(|link| link.create_target)) {
            let end = link.property(TARGET_ID)?;
            let Some(target) = end.reference.and_then(|reference| schema.by_id(reference.target)) else { continue };
            let ledgers = schema.types.iter().filter(|entity| entity.serves.is_some_and(|id| target.answers_to(id)));
            if ledgers.clone().next().is_none() {
                continue;
            }
            let missing: ArrayRef = Arc::new(self.missing_targets(link, end, target)?);
            let entries = key::encode(std::slice::from_ref(&missing))?;
            for (side, ledger) in sides.iter().flat_map(|side| ledgers.clone().map(move |ledger| (side, ledger))) {
                let (Some(listing), Some(made)) = (side.counterpart(ledger), side.counterpart(target)) else {
                    continue;
                };
                let listed = listing.get(&entries)?;
                self.restore(target, &made.get(mask::filter(&missing, &listed.present())?.as_binary())?)?;
                self.restore(ledger, &listed)?;
            }
        }
        Ok(())
    }

    /// The keys that links point to and the merged state lacks.
    fn missing_targets(&self, link: &Arc<EntityType>, end: &Property, target: &Arc<EntityType>) -> Result<Keys> {
        let (links, mut suspects) = (self.state.open(link), Vec::new());
        for batch in self.added_or_deleted(link)? {
            suspects.push(batch.new.filter(&batch.added()));
        }
        for batch in self.added_or_deleted(target)? {
            for values in key::decode_columns(batch.old.table().entity(), &batch.old.filter(&batch.deleted()).keys()?)?
            {
                suspects.push(links.find(end.id, &values)?);
            }
        }
        let wanted = distinct_keys(&[key::encode(&[Rows::concat(&links, &suspects).column(end.id)?])?])?;
        let found = self.state.open(target).get(&wanted)?;
        found.filter(&!&found.present()).keys()
    }

    fn added_or_deleted(&self, entity: &Arc<EntityType>) -> Result<Vec<ChangeBatch>> {
        let before = self.parent.counterpart_or_empty(entity);
        self.state.open(entity).changes_since(&before, self.candidates.of(entity), Some(&[]))?.collect()
    }

    /// Adds those of another state's rows that exist there and not here.
    fn restore(&mut self, entity: &Arc<EntityType>, rows: &Rows) -> Result<()> {
        let table = self.state.open(entity);
        let rows = rows.filter(&(&rows.present() & &!&table.get(&rows.keys()?)?.present()));
        let keys = rows.keys()?;
        if keys.is_empty() {
            return Ok(());
        }
        let copy =
            |p: &Property| Ok(Cells { property: p.id, values: conform(&rows.column_like(p)?, &p.kind)?, set: None });
        let cells = entity.value_properties().map(copy).collect::<Result<Vec<_>>>()?;
        let properties: Vec<_> = cells.iter().map(|cells| cells.property).collect();
        let edits = std::iter::once(Ok(Edits::uniform(Op::Insert, keys, cells)));
        let written = table.write(&properties, edits, &WriteOptions::default())?;
        self.candidates.add(entity.id, written.keys, table.objects().tuning().listed_keys)?;
        self.state = self.state.with_table(written.table);
        Ok(())
    }
}
