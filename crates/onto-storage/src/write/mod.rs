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
mod rebuild;
mod rewrite;
mod segment;
mod sink;
mod tiers;

use onto_model::{Keys, Monitor, PropertyId, Result};

use crate::state::Segment;
use crate::{Table, parallel};
use absent::Seen;
use compare::Comparer;
use edits::EditBatch;
pub use edits::{Cells, Edits, Op};
use first_load::FirstLoad;
use fold::Fold;
pub(crate) use index::{build_indexes, listed_rows};
use matching::{Batches, match_rows};
pub(crate) use rebuild::rebuild;
use sink::Sink;

/// How to apply edits.
#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    /// Also delete every row that no edit names.
    pub delete_absent: bool,
    /// The file or other source that the edits' lines are of, for messages.
    pub source: Option<String>,
    /// The edits' lines are numbers of rows, in a source that has no lines.
    pub counts_rows: bool,
    /// Hears of progress, and can stop the write.
    pub monitor: Monitor,
}

/// The result of a write.
#[derive(Debug, Clone)]
pub struct Written {
    /// The new state. The old one is unchanged.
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
