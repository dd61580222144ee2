//! Parquet files with small pages, whose every read is checked.
//!
//! The footer lists a checksum for each block of data and the first sort key of each page.
//! The reference to the file holds the hash of the footer.

mod checked;
mod reader;
mod writer;

use onto_model::Digest;
use serde::{Deserialize, Serialize};

use crate::ObjectRef;
pub(crate) use reader::ParquetFile;
pub(crate) use writer::write;

const BLOCK_BYTES: usize = 4096;
const CHECKSUMS: &str = "onto.checksums";
const FENCES: &str = "onto.fences";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ParquetRef {
    #[serde(flatten)]
    pub object: ObjectRef,
    /// Where the row groups end, and the page index and footer begin.
    pub tail: u64,
    pub tail_hash: Digest,
}
