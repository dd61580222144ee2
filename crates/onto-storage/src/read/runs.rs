//! Where rows are, as runs: a range of untouched base rows takes one entry however long it is.

use std::ops::Range;

use arrow::array::{Array, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;

use crate::layer::{Entry, Layer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Neither the base nor a layer has the key.
    Absent,
    /// A base row that no layer touches.
    Base,
    /// The newest entry for the key, in a layer.
    Layer(Entry),
}

/// Where one key is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Loc {
    position: u64,
    pub row: u32,
    pub layer: u16,
    pub kind: Kind,
}

impl Loc {
    const NOWHERE: u64 = u64::MAX;
    pub(crate) const ABSENT: Self = Self { position: Self::NOWHERE, row: 0, layer: 0, kind: Kind::Absent };

    pub(crate) fn base(position: u64) -> Self {
        Self { position, kind: Kind::Base, ..Self::ABSENT }
    }

    pub(crate) fn entry(layers: &[std::sync::Arc<Layer>], layer: usize, row: usize) -> Self {
        let entries = &layers[layer].entries;
        let position = if entries.positions().is_valid(row) { entries.positions().value(row) } else { Self::NOWHERE };
        Self { position, row: row as u32, layer: layer as u16, kind: Kind::Layer(entries.entries()(row)) }
    }

    /// The position of the key in the base, whether or not that row still shows.
    pub(crate) fn position(self) -> Option<u64> {
        (self.position != Self::NOWHERE).then_some(self.position)
    }

    pub(crate) fn is_present(self) -> bool {
        !matches!(self.kind, Kind::Absent | Kind::Layer(Entry::Delete))
    }

    pub(crate) fn is_put(self) -> bool {
        self.kind == Kind::Layer(Entry::Put)
    }

    pub(crate) fn in_layer(self) -> bool {
        matches!(self.kind, Kind::Layer(_))
    }

    /// The position, or for a row that has none a number past them all.
    pub(crate) fn rank(self) -> u64 {
        self.position
    }

    /// A number from which [`Self::unpack`] makes it again.
    pub(crate) fn pack(self) -> u64 {
        if self.in_layer() { 1 << 63 | u64::from(self.layer) << 32 | u64::from(self.row) } else { self.position }
    }

    pub(crate) fn unpack(packed: u64, layers: &[std::sync::Arc<Layer>]) -> Self {
        match packed {
            Self::NOWHERE => Self::ABSENT,
            _ if packed >> 63 == 0 => Self::base(packed),
            _ => Self::entry(layers, (packed >> 32) as u16 as usize, packed as u32 as usize),
        }
    }

    fn advanced(self, rows: usize) -> Self {
        if self.kind == Kind::Base { Self::base(self.position + rows as u64) } else { self }
    }
}

/// A sequence of [`Loc`]s. Only base and absent rows make runs longer than one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Runs {
    runs: Vec<(Loc, usize)>,
    len: usize,
}

impl Runs {
    pub(crate) fn of(first: Loc, rows: usize) -> Self {
        let mut runs = Self::default();
        runs.push(first, rows);
        runs
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn runs(&self) -> &[(Loc, usize)] {
        &self.runs
    }

    #[inline]
    pub(crate) fn push(&mut self, first: Loc, rows: usize) {
        self.len += rows;
        match self.runs.last_mut() {
            Some((last, length)) if !first.in_layer() && last.advanced(*length) == first => *length += rows,
            _ if rows == 0 => {}
            _ => self.runs.push((first, rows)),
        }
    }

    pub(crate) fn push_base(&mut self, positions: Range<u64>) {
        self.push(Loc::base(positions.start), positions.end.saturating_sub(positions.start) as usize);
    }

    pub(crate) fn locs(&self) -> impl Iterator<Item = Loc> {
        self.runs.iter().flat_map(|(first, rows)| (0..*rows).map(|offset| first.advanced(offset)))
    }

    /// The rows whose run passes `test`, which must not depend on a base row's position.
    pub(crate) fn marking(&self, test: impl Fn(Loc) -> bool) -> BooleanBuffer {
        let mut bits = BooleanBufferBuilder::new(self.len);
        for (first, rows) in &self.runs {
            bits.append_n(*rows, test(*first));
        }
        bits.finish()
    }

    /// The rows in ascending, disjoint `ranges`.
    pub(crate) fn select(&self, ranges: impl Iterator<Item = (usize, usize)>) -> Self {
        let (mut kept, mut run, mut run_start) = (Self::default(), 0, 0);
        for (mut start, end) in ranges {
            while start < end
                && let Some((first, rows)) = self.runs.get(run)
            {
                if start < run_start + rows {
                    let stop = end.min(run_start + rows);
                    kept.push(first.advanced(start - run_start), stop - start);
                    start = stop;
                } else {
                    (run, run_start) = (run + 1, run_start + rows);
                }
            }
        }
        kept
    }
}

impl FromIterator<Loc> for Runs {
    fn from_iter<I: IntoIterator<Item = Loc>>(locs: I) -> Self {
        let mut runs = Self::default();
        locs.into_iter().for_each(|loc| runs.push(loc, 1));
        runs
    }
}
