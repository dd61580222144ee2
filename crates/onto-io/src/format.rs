//! The file formats, and telling them apart.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::options::named;

/// A file format. The text formats may be gzipped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum Format {
    /// Delimited text, by default with commas.
    Csv,
    /// Delimited text, by default with tabs.
    Tsv,
    /// An array of objects.
    Json,
    /// An object on each line.
    Jsonl,
    /// One Parquet file.
    Parquet,
    /// Arrow IPC: written as a file, and read as a file or a stream.
    Arrow,
    /// An Excel workbook.
    Xlsx,
    /// A table in a folder of its own. Only a whole type is written so, and only a pipeline reads it.
    Iceberg,
}

named!(
    Format, "format",
    "csv" => Csv, "tsv" | "tab" => Tsv, "json" => Json, "jsonl" | "ndjson" => Jsonl, "parquet" | "pq" => Parquet,
    "arrow" | "arrows" | "feather" | "ipc" => Arrow, "xlsx" | "xlsm" => Xlsx, "iceberg" => Iceberg
);

impl Format {
    /// The format that a file's name gives, looking past `.gz`.
    pub fn of_path(path: &Path) -> Option<Self> {
        without_gz(path).extension()?.to_str()?.parse().ok()
    }

    /// The binary format that starts with these bytes.
    pub(crate) fn of_magic(start: &[u8]) -> Option<Self> {
        match start {
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Some(Self::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Some(Self::Arrow),
            [b'P', b'K', 3, 4, ..] => Some(Self::Xlsx),
            _ => None,
        }
    }

    /// Whether it is text, and so fit for a terminal.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Json | Self::Jsonl)
    }
}

pub(crate) fn is_gz(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// The file's name, less any `.gz`.
pub(crate) fn without_gz(path: &Path) -> &Path {
    let name = if is_gz(path) { path.file_stem() } else { path.file_name() };
    name.map_or(path, Path::new)
}
