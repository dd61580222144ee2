//! Laying the layers over ranges of the base, by position.

use std::ops::Range;

use onto_model::Result;

use super::{Loc, Rows, Runs};
use crate::Table;
use crate::layer::Entry;
use crate::sort::{gallop, holds_key, sorted_order};

impl Table {
    /// The newest entry for each position in `ranges` that has one, by position. The ranges must ascend.
    pub(crate) fn touched(&self, ranges: &[Range<u64>]) -> Result<Vec<Loc>> {
        let layers = &self.parts()?.layers;
        let mut touched = Vec::new();
        for (number, layer) in layers.iter().enumerate().rev() {
            let (entries, mut at) = (layer.by_position(), 0);
            for range in ranges {
                at = gallop(at..entries.len(), |at| entries[at].0 < range.start);
                let inside = entries[at..].iter().take_while(|entry| entry.0 < range.end);
                touched.extend(inside.map(|entry| Loc::entry(layers, number, entry.1 as usize)));
            }
        }
        touched.sort_by_key(|loc| loc.rank());
        touched.dedup_by_key(|loc| loc.rank());
        Ok(touched)
    }

    /// Every position in `ranges`, with the entry that touches it where there is one.
    pub(crate) fn overlaid(&self, ranges: &[Range<u64>]) -> Result<Runs> {
        let mut touched = self.touched(ranges)?.into_iter().peekable();
        let mut runs = Runs::default();
        for Range { mut start, end } in ranges.iter().cloned() {
            while let Some(loc) = touched.next_if(|loc| loc.rank() < end) {
                runs.push_base(start..loc.rank());
                runs.push(loc, 1);
                start = loc.rank() + 1;
            }
            runs.push_base(start..end);
        }
        Ok(runs)
    }

    /// The base rows in `ranges` that still show in their place.
    pub(crate) fn showing(&self, ranges: &[Range<u64>]) -> Result<Runs> {
        let all = self.overlaid(ranges)?;
        Ok(all.select(all.marking(|loc| loc.is_present() && !loc.is_put()).set_slices()))
    }

    /// Whether no newer layer has the key of this entry.
    pub(crate) fn is_newest(&self, layer: usize, row: usize) -> Result<bool> {
        let layers = &self.parts()?.layers;
        let key = layers[layer].entries.keys().value(row);
        Ok(layers[layer + 1..].iter().all(|newer| !holds_key(newer.entries.keys(), key)))
    }

    /// The whole rows that live in layers and are anchored within `anchors`.
    pub(crate) fn puts(&self, anchors: std::ops::RangeInclusive<u64>) -> Result<Vec<Loc>> {
        let layers = &self.parts()?.layers;
        let mut puts = Vec::new();
        for (number, layer) in layers.iter().enumerate() {
            for row in layer.entries.marking(Entry::Put).set_indices() {
                if anchors.contains(&layer.entries.anchors().value(row)) && self.is_newest(number, row)? {
                    puts.push(Loc::entry(layers, number, row));
                }
            }
        }
        Ok(puts)
    }

    /// Puts whole rows from layers in their places among base rows, which must ascend.
    pub(crate) fn insert_puts(&self, in_base: Runs, mut puts: Vec<Loc>) -> Result<Runs> {
        if puts.is_empty() {
            return Ok(in_base);
        }
        puts.sort_unstable_by_key(|loc| loc.pack());
        puts.dedup();
        if let Some(order) = sorted_order(&Rows::new(self, puts.iter().copied().collect(), None).sort_keys()?) {
            puts = order.into_iter().map(|row| puts[row as usize]).collect();
        }
        let layers = &self.parts()?.layers;
        let anchor = |loc: &Loc| layers[loc.layer as usize].entries.anchors().value(loc.row as usize);
        let mut puts = puts.into_iter().peekable();
        let mut runs = Runs::default();
        for (first, rows) in in_base.runs() {
            let (mut start, end) = (first.rank(), first.rank() + *rows as u64);
            while let Some(put) = puts.next_if(|put| anchor(put) < end) {
                runs.push_base(start..anchor(&put));
                runs.push(put, 1);
                start = start.max(anchor(&put));
            }
            if first.in_layer() { runs.push(*first, 1) } else { runs.push_base(start..end) }
        }
        puts.for_each(|put| runs.push(put, 1));
        Ok(runs)
    }
}
