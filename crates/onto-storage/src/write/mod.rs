//! Applying edits to a table.
//!
//! Edits are sorted by key, matched with the rows that exist, and reduced to entries for what really changes.
//! A few entries become a layer. Many are folded into the base, along with the layers that it had.

mod absent;
mod compare;
mod edits;
mod first_load;
mod fold;
mod index;
mod matching;
mod rewrite;
mod segment;
mod tiers;

use arrow::array::{RecordBatch, UInt64Array};
use onto_model::{Keys, Monitor, PropertyId, Result};

use crate::layer::{Entries, Entry, Layer};
use crate::order::cluster_of;
use crate::read::{Cursor, Loc, Rows};
use crate::sort::{ascending_rows, sort_batches};
use crate::state::Segment;
use crate::{Table, TableState, ipc, parallel};
use absent::Seen;
use compare::{Compared, Comparer};
use edits::EditBatch;
pub use edits::{Cells, Edits, Op};
use first_load::FirstLoad;
use fold::Fold;
pub(crate) use index::{build_indexes, listed_rows};
use matching::{Batches, match_rows};
pub(crate) use rewrite::rebuild;

/// How to apply edits.
#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    /// Also delete every row that no edit names.
    pub delete_absent: bool,
    /// The file or other source that the edits' lines are of, for messages.
    pub source: Option<String>,
    /// The edits' lines are numbers of rows, in a source that has no lines.
    pub counts_rows: bool,
    pub monitor: Monitor,
}

/// The result of a write.
#[derive(Debug, Clone)]
pub struct Written {
    pub table: Table,
    /// The keys that changed, sorted; `None` if there were too many to keep.
    pub keys: Option<Keys>,
}

impl Table {
    /// The table after `edits`, whose cells are among `properties`. They may come in any order, and
    /// a key may come only once. What they do not change costs no storage.
    pub fn write(
        &self,
        properties: &[PropertyId],
        edits: impl Iterator<Item = Result<Edits>>,
        options: &WriteOptions,
    ) -> Result<Written> {
        let edits = edits.map(|edits| EditBatch::new(self.entity(), properties, edits?));
        let mut first = FirstLoad::applies_to(self).then(|| FirstLoad::new(self, options));
        let (matched, total): (Batches, _) = match &mut first {
            Some(first) => (Box::new(edits.map(|edits| first.pass(edits?))), None),
            None => match_rows(self, edits, options).map(|(matched, total)| (matched, Some(total)))?,
        };
        let comparer = Comparer::new(self, properties)?;
        let mut sink = Sink::new(self, comparer.columns().to_vec());
        let mut seen = options.delete_absent.then(|| Seen::new(self)).transpose()?;
        let (stage, mut done) = (format!("Loading {}", self.entity().name), 0);
        let worker = comparer.clone();
        for result in parallel::map(matched, move |matched| Ok((matched.rows.clone(), worker.compare(matched)?))) {
            let (rows, compared) = result?;
            options.monitor.check()?;
            done += rows.len() as u64;
            options.monitor.progress(&stage, done, total);
            if let Some(seen) = &mut seen {
                seen.mark(&rows);
            }
            sink.add(compared)?;
        }
        if let Some(seen) = seen {
            for chunk in self.scan()? {
                options.monitor.check()?;
                sink.add(comparer.deletions(&seen.unmarked(&chunk))?)?;
            }
        }
        sink.finish(first, &options.monitor)
    }

    /// The same rows with no layers, and with no dropped or replaced columns left in its files.
    pub fn compact(&self) -> Result<Table> {
        if self.state().layers.is_empty() && !self.parts()?.base.segments.iter().any(Segment::has_dead_columns) {
            return Ok(self.clone());
        }
        let rewrite = Fold::new(self, &tiers::layer_properties(self)).into_rewrite(&[])?;
        rewrite.freeing_dead_columns().run(self.len(), None, &Monitor::default())
    }
}

/// Holds entries until it is clear whether they make a layer or a fold.
struct Sink<'a> {
    table: &'a Table,
    columns: Vec<PropertyId>,
    held: Vec<RecordBatch>,
    /// How many more rows and bytes of entries a layer may take.
    room: Option<(usize, usize)>,
    fold: Option<Fold>,
    replaced: Vec<Loc>,
    rows: u64,
}

impl<'a> Sink<'a> {
    fn new(table: &'a Table, columns: Vec<PropertyId>) -> Self {
        let (tuning, layers) = (table.objects().tuning(), &table.state().layers);
        let rows = tuning.fold_rows(table.len()).saturating_sub(layers.iter().map(|layer| layer.rows).sum());
        // Stored layers are compressed; a third of their decoded size is usual.
        let bytes =
            tuning.sort_bytes().saturating_sub(layers.iter().map(|layer| 3 * layer.object.bytes as usize).sum());
        let room = Some((rows, bytes.max(tuning.piece_bytes())));
        Self { table, columns, held: Vec::new(), room, fold: None, replaced: Vec::new(), rows: table.len() }
    }

    fn add(&mut self, compared: Option<Compared>) -> Result<()> {
        let Some(Compared { entries, replaced, added, deleted }) = compared else { return Ok(()) };
        self.rows = self.rows + added - deleted;
        self.replaced.extend(replaced);
        self.room = self.room.and_then(|(rows, bytes)| {
            Some((rows.checked_sub(entries.len())?, bytes.checked_sub(ipc::size_of(&entries.0))?))
        });
        self.held.push(entries.0);
        if self.room.is_none() {
            let fold = self.fold.get_or_insert_with(|| Fold::new(self.table, &self.columns));
            self.held.drain(..).try_for_each(|batch| fold.add(&Entries(batch)))?;
        }
        Ok(())
    }

    fn finish(self, first: Option<FirstLoad>, monitor: &Monitor) -> Result<Written> {
        let table = self.table;
        if let Some(fold) = self.fold {
            return Ok(Written {
                table: fold.into_rewrite(&self.replaced)?.run(self.rows, first, monitor)?,
                keys: None,
            });
        }
        first.map_or(Ok(()), FirstLoad::check)?;
        if self.held.is_empty() {
            return Ok(Written { table: table.clone(), keys: Some(Keys::new_null(0)) });
        }
        let entries = anchored(table, &Entries(sort_batches(&self.held)?), &self.columns)?;
        let keys = Some(entries.keys().clone());
        let (kept, entries) = tiers::absorb(table, entries, &self.columns)?;
        let mut layers = table.state().layers[..kept].to_vec();
        if entries.len() > 0 {
            layers.push(Layer::store(table.objects(), table.entity(), &entries, &self.columns)?);
        }
        Ok(Written {
            table: table.with_state(TableState { rows: self.rows, base: table.state().base.clone(), layers }),
            keys,
        })
    }
}

/// Records where each whole row falls among the base rows.
fn anchored(table: &Table, entries: &Entries, columns: &[PropertyId]) -> Result<Entries> {
    let puts = entries.marking(Entry::Put);
    let rows: Vec<usize> = puts.set_indices().collect();
    let mut anchors = vec![0; entries.len()];
    if !rows.is_empty() {
        let sort_keys = fold::sort_keys_of(table, &entries.filter(&puts)?, columns)?;
        let mut cursor = Cursor::by_sort_key(table)?;
        for put in ascending_rows(&sort_keys) {
            anchors[rows[put as usize]] = cursor.seek(|key| key < sort_keys.value(put as usize))?;
        }
    }
    entries.with_anchors(UInt64Array::from(anchors))
}

/// Whether reading `rows` rows of `table` in key order would jump about in its segments.
pub(crate) fn is_scattered(table: &Table, rows: u64) -> bool {
    cluster_of(table.entity()).is_some()
        && table.state().base.is_some()
        && rows > table.objects().tuning().batch_rows as u64
}

/// The locations of `rows`, as a column that can go through a sort.
pub(crate) fn packed(rows: &Rows) -> arrow::array::ArrayRef {
    std::sync::Arc::new(UInt64Array::from_iter_values(rows.runs().locs().map(Loc::pack)))
}

/// Undoes [`packed`].
pub(crate) fn unpacked(table: &Table, packed: &arrow::array::ArrayRef, keys: &Keys) -> Result<Rows> {
    let layers = &table.parts()?.layers;
    let packed = arrow::array::AsArray::as_primitive::<arrow::datatypes::UInt64Type>(packed).values();
    Ok(Rows::new(table, packed.iter().map(|loc| Loc::unpack(*loc, layers)).collect(), Some(keys.clone())))
}
