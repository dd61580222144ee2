//! A table, or a range of it, in order and in chunks.

use std::ops::Range;

use onto_model::{Result, Value, key, value};

use super::{Loc, Rows, Runs};
use crate::Table;

impl Table {
    /// Every row in order, in chunks of about a batch. It reads the layers, and none of the base.
    pub fn scan(&self) -> Result<Vec<Rows>> {
        let parts = self.parts()?;
        let chunks = match parts.chunks.get() {
            Some(chunks) => chunks,
            None => {
                let chunks = self.chunks(0..parts.base.rows())?;
                parts.chunks.get_or_init(|| chunks)
            }
        };
        Ok(chunks.iter().map(|runs| Rows::new(self, runs.clone(), None)).collect())
    }

    /// Like [`Self::scan`], leaving out most rows whose [`Self::order_property`] is outside the inclusive bounds.
    pub fn scan_range(&self, low: Option<&Value>, high: Option<&Value>) -> Result<Vec<Rows>> {
        let kind = &self.entity().require(self.order_property())?.kind;
        let rows_of = |bound: Option<&Value>| {
            // A bound of another type prunes nothing.
            let bound = bound.filter(|bound| !bound.is_null()).and_then(|bound| value::to_array([bound], kind).ok());
            bound.map(|bound| self.ordered_ranges(&key::encode(&[bound])?).map(|mut one| one.remove(0))).transpose()
        };
        let start = rows_of(low)?.map_or(0, |rows| rows.start);
        let end = rows_of(high)?.map_or(self.parts()?.base.rows(), |rows| rows.end);
        Ok(self.chunks(start..end.max(start))?.into_iter().map(|runs| Rows::new(self, runs, None)).collect())
    }

    /// Chunks end where row groups do, so that an untouched one is a single read.
    fn chunks(&self, positions: Range<u64>) -> Result<Vec<Runs>> {
        let batch_rows = self.objects().tuning().batch_rows;
        let puts = self.puts(positions.start..=positions.end)?;
        let all = self.insert_puts(self.showing(std::slice::from_ref(&positions))?, puts)?;
        let segments = self.parts()?.base.segments.iter();
        let mut cuts = segments.flat_map(|segment| (segment.start..segment.end()).step_by(batch_rows)).peekable();
        let (mut chunks, mut chunk) = (Vec::new(), Runs::default());
        for (first, rows) in all.runs() {
            if first.is_put() {
                if chunk.len() >= batch_rows + batch_rows / 2 {
                    chunks.push(std::mem::take(&mut chunk));
                }
                chunk.push(*first, 1);
                continue;
            }
            let (mut start, end) = (first.rank(), first.rank() + *rows as u64);
            while let Some(cut) = cuts.next_if(|cut| *cut < end) {
                chunk.push_base(start..cut);
                chunks.push(std::mem::take(&mut chunk));
                start = start.max(cut);
            }
            chunk.push(if first.in_layer() { *first } else { Loc::base(start) }, (end - start) as usize);
        }
        chunks.push(chunk);
        chunks.retain(|chunk| chunk.len() > 0);
        Ok(chunks)
    }
}
