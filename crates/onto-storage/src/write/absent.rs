//! Which rows a write has named, so that it can delete the rest.

use arrow::array::BooleanBufferBuilder;
use onto_model::Result;

use crate::read::{Kind, Loc};
use crate::{Rows, Table, mask};

/// One bit for each base row and each layer entry.
pub(super) struct Seen {
    bits: BooleanBufferBuilder,
    layer_starts: Vec<usize>,
}

impl Seen {
    pub(super) fn new(table: &Table) -> Result<Self> {
        let mut rows = table.parts()?.base.rows() as usize;
        let layer_starts = table.state().layers.iter().map(|layer| {
            rows += layer.rows;
            rows - layer.rows
        });
        Ok(Self { layer_starts: layer_starts.collect(), bits: mask::unset(rows) })
    }

    fn bit(&self, loc: Loc) -> usize {
        match loc.kind {
            Kind::Layer(_) => self.layer_starts[loc.layer as usize] + loc.row as usize,
            _ => loc.rank() as usize,
        }
    }

    pub(super) fn mark(&mut self, rows: &Rows) {
        for loc in rows.runs().locs().filter(|loc| loc.is_present()) {
            self.bits.set_bit(self.bit(loc), true);
        }
    }

    pub(super) fn unmarked(&self, chunk: &Rows) -> Rows {
        chunk.filter(&chunk.runs().locs().map(|loc| !self.bits.get_bit(self.bit(loc))).collect())
    }
}
