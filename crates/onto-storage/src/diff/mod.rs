//! The rows that differ between two states of one type.

mod pairs;

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use onto_model::{Keys, Property, PropertyId, Result, equality};

use crate::read::Loc;
use crate::{Rows, Table, mask, parallel};
use pairs::Pair;

/// Entities that differ, as they were and as they are.
#[derive(Debug, Clone)]
pub struct ChangeBatch {
    /// Absent where the entity was added.
    pub old: Rows,
    /// Absent where it was deleted.
    pub new: Rows,
    /// The cells that differ in modified entities, for each property of the new table that has any.
    pub changed: Vec<(PropertyId, BooleanBuffer)>,
    /// The modified entities that lost a value, and did not only have nulls filled in.
    pub overwritten: BooleanBuffer,
}

/// A stream of changes, none of them empty. Each entity comes once.
pub type Changes = Box<dyn Iterator<Item = Result<ChangeBatch>> + Send>;

impl ChangeBatch {
    /// How many entities differ.
    pub fn len(&self) -> usize {
        self.new.len()
    }

    /// Whether none does.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// At most `len` of them, from `offset` on.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        let (old, new) = (self.old.slice(offset, len), self.new.slice(offset, len));
        let cut = |cells: &BooleanBuffer| cells.slice(offset.min(self.len()), new.len());
        let changed = self.changed.iter().map(|(id, cells)| (*id, cut(cells))).collect();
        Self { overwritten: cut(&self.overwritten), changed, old, new }
    }

    /// The key of each.
    pub fn keys(&self) -> Result<Keys> {
        // Rows that mix present and absent ones were looked up by key, and remember them all.
        if mask::any(&self.new.present()) { self.new.keys() } else { self.old.keys() }
    }

    /// The entities that only the new state has.
    pub fn added(&self) -> BooleanBuffer {
        !&self.old.present()
    }

    /// The entities that only the old state has.
    pub fn deleted(&self) -> BooleanBuffer {
        !&self.new.present()
    }

    /// The entities that both have.
    pub fn modified(&self) -> BooleanBuffer {
        &self.old.present() & &self.new.present()
    }

    /// The modified entities in which `property` differs.
    pub fn changed_in(&self, property: PropertyId) -> BooleanBuffer {
        let found = self.changed.iter().find(|(id, _)| *id == property);
        found.map_or_else(|| BooleanBuffer::new_unset(self.len()), |(_, cells)| cells.clone())
    }

    /// The entities that have a new value of `property`: the added, and those modified in it.
    pub fn written(&self, property: PropertyId) -> BooleanBuffer {
        &self.added() | &self.changed_in(property)
    }
}

impl Table {
    /// What differs from `old`, over this table's properties or `only` some. A property that `old` lacks
    /// had its fill there. `candidates`, sorted and distinct, must hold every key that differs; without
    /// them the two states are compared, skipping what they share.
    pub fn changes_since(&self, old: &Table, candidates: Option<Keys>, only: Option<&[PropertyId]>) -> Result<Changes> {
        let compared = self.entity().value_properties().filter(|p| only.is_none_or(|only| only.contains(&p.id)));
        let properties: Arc<[Property]> = compared.cloned().collect();
        let pairs = pairs::pairs(old, self, candidates, &properties, self.objects().tuning().batch_rows)?;
        let batches = parallel::map(pairs, move |pair| compare(pair, &properties));
        Ok(Box::new(batches.filter_map(Result::transpose)))
    }

    /// Like [`Self::changes_since`], for a reader who may stop early: it reads a page at a time, and nothing ahead.
    pub fn first_changes_since(&self, old: &Table, candidates: Option<Keys>) -> Result<Changes> {
        let properties: Vec<Property> = self.entity().value_properties().cloned().collect();
        let pairs = pairs::pairs(old, self, candidates, &properties, self.objects().tuning().page_rows)?;
        Ok(Box::new(pairs.filter_map(move |pair| pair.and_then(|pair| compare(pair, &properties)).transpose())))
    }

    /// About how many rows [`Self::changes_since`] would look at without candidates.
    pub fn comparison_cost(&self, old: &Table) -> Result<u64> {
        pairs::cost(old, self)
    }
}

fn compare(Pair { old, new, shared }: Pair, properties: &[Property]) -> Result<Option<ChangeBatch>> {
    let both = &old.present() & &new.present();
    let mut differing = &old.present() ^ &new.present();
    let (mut changed, mut overwritten) = (Vec::new(), BooleanBuffer::new_unset(new.len()));
    if mask::any(&both) {
        let same_row = same_base_rows(&old, &new);
        for property in properties.iter().filter(|property| !shared.contains(&property.id)) {
            let mut suspect = both.clone();
            if let Some(same_row) = &same_row {
                let in_layers = &old.set_in_layer(property.id)? | &new.set_in_layer(property.id)?;
                let comparable =
                    old.table().entity().counterpart(property).is_none_or(|before| before.id == property.id);
                suspect = if comparable { &both & &(&!same_row | &in_layers) } else { suspect };
            }
            if mask::any(&suspect) {
                let (before, after) =
                    (old.filter(&suspect).column_like(property)?, new.filter(&suspect).column(property.id)?);
                let cells = equality::differs(&before, &after)?;
                overwritten = &overwritten | &mask::widen(&(&cells & &equality::not_null(&before)), &suspect);
                let cells = mask::widen(&cells, &suspect);
                differing = &differing | &cells;
                changed.extend(mask::any(&cells).then_some((property.id, cells)));
            }
        }
    }
    Ok(mask::any(&differing).then(|| ChangeBatch {
        old: old.filter(&differing),
        new: new.filter(&differing),
        overwritten: mask::narrow(&overwritten, &differing),
        changed: changed.into_iter().map(|(id, cells)| (id, mask::narrow(&cells, &differing))).collect(),
    }))
}

/// Where both sides show one row of one base, only the cells that a layer sets can differ.
fn same_base_rows(old: &Rows, new: &Rows) -> Option<BooleanBuffer> {
    let shares_base = old.table().state().base == new.table().state().base;
    shares_base.then(|| !&(&old.runs().marking(Loc::is_put) | &new.runs().marking(Loc::is_put)))
}
