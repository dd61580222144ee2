//! Sizes and thresholds. None changes what a reader sees, so processes that share a store may differ in them.

/// How tables are laid out and how much memory work may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tuning {
    /// The budget from which the cache takes a quarter, and each sort an eighth before it spills.
    pub memory_bytes: usize,
    /// Rows in a Parquet page: what one scattered row costs to read.
    pub page_rows: usize,
    /// Rows in a row group, in a chunk of a scan and in a batch of bulk work. A multiple of `page_rows`.
    pub batch_rows: usize,
    /// Rows in a segment or an index file.
    pub segment_rows: usize,
    /// The largest object kept inside the catalog.
    pub inline_bytes: usize,
    /// Layers up to this many rows are of the lowest tier.
    pub tier_rows: usize,
    /// Layers are folded into the base when they outgrow an eighth of it, but never below this many rows…
    pub min_fold_rows: usize,
    /// …and always above this many.
    pub max_layer_rows: usize,
    /// A commit lists the keys that it changed in a type, up to this many.
    pub listed_keys: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            memory_bytes: 1 << 30,
            page_rows: 1024,
            batch_rows: 1 << 16,
            segment_rows: 1 << 18,
            inline_bytes: 256 << 10,
            tier_rows: 64,
            min_fold_rows: 1 << 14,
            max_layer_rows: 1 << 20,
            listed_keys: 1 << 14,
        }
    }
}

impl Tuning {
    /// Thresholds so low that a few dozen rows take every storage path.
    pub fn tiny() -> Self {
        Self {
            memory_bytes: 16 << 10,
            page_rows: 2,
            batch_rows: 4,
            segment_rows: 8,
            inline_bytes: 700,
            tier_rows: 1,
            min_fold_rows: 9,
            max_layer_rows: 32,
            listed_keys: 4,
        }
    }

    /// The share of the budget for the cache, and at least what a few footers take.
    pub fn cache_bytes(&self) -> usize {
        (self.memory_bytes / 4).max(96 << 10)
    }

    /// The most that one sort, or the layers that one write makes, may hold.
    pub(crate) fn sort_bytes(&self) -> usize {
        self.memory_bytes / 8
    }

    /// Where wide rows end a segment or a sorted run before its row count does.
    pub(crate) fn piece_bytes(&self) -> usize {
        (self.memory_bytes / 32).min(256 << 20)
    }

    pub(crate) fn fold_rows(&self, base_rows: u64) -> usize {
        ((base_rows / 8) as usize).min(self.max_layer_rows).max(self.min_fold_rows)
    }
}
