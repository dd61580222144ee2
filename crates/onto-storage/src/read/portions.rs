//! A table as other engines can take it: whole segments, the rows to leave out of them, and rows to add.

use onto_model::{Hasher, Result};

use super::{Kind, Loc, Rows, Runs};
use crate::layer::Entry;
use crate::parquet_file::ParquetFile;
use crate::state::Segment;
use crate::{FileKind, Table, field_ids, parquet_field};

/// The rows of one segment as they were before the layers.
pub struct Portion {
    table: Table,
    segment: Segment,
    /// The rows, counted from the segment's start, that a layer deletes or changes. They ascend.
    pub hidden: Vec<u64>,
    /// Those of them that only have some cells changed, as they are now.
    pub patched: Rows,
}

impl Table {
    /// The base. Its rows that are not hidden, its patched rows and [`Self::put_rows`] are the whole table.
    pub fn portions(&self) -> Result<Vec<Portion>> {
        let portion = |segment: &Segment| {
            let touched = self.touched(std::slice::from_ref(&(segment.start..segment.end())))?;
            let hidden = touched.iter().map(|loc| loc.rank() - segment.start).collect();
            let patched = touched.into_iter().filter(|loc| loc.kind == Kind::Layer(Entry::Patch)).collect();
            Ok(Portion {
                table: self.clone(),
                segment: segment.clone(),
                hidden,
                patched: Rows::new(self, patched, None),
            })
        };
        self.parts()?.base.segments.iter().map(portion).collect()
    }

    /// The rows that the layers hold whole.
    pub fn put_rows(&self) -> Result<Rows> {
        Ok(Rows::new(self, self.puts(0..=self.parts()?.base.rows())?.into_iter().collect(), None))
    }
}

impl Portion {
    /// All its rows, the hidden ones too.
    pub fn rows(&self) -> Rows {
        Rows::new(&self.table, Runs::of(Loc::base(self.segment.start), self.segment.rows), None)
    }

    /// Adds what decides [`Self::rows`], given the type's definition.
    pub fn hash_into(&self, hasher: &mut Hasher) {
        for property in &self.table.entity().properties {
            match self.segment.column(property.id) {
                Some((file, column)) => hasher.bytes(file.object.id.0).number(column as u64),
                None => hasher.bytes([]),
            };
        }
    }

    /// The address and length of a Parquet file that gives [`Self::rows`] to a reader that goes by field id, and takes
    /// a missing column as null.
    pub fn file(&self) -> Result<Option<(String, u64)>> {
        let (objects, main) = (self.table.objects(), &self.segment.main.file);
        if !self.segment.column_files.is_empty() {
            return Ok(None);
        }
        let footer = ParquetFile::open(objects, main)?;
        let stored: Vec<_> = footer.fields().iter().map(|field| field_ids(field)).collect();
        let reads_right =
            self.table.entity().properties.iter().all(|property| match self.segment.column(property.id) {
                Some((_, column)) => {
                    stored.get(column) == Some(&field_ids(&parquet_field("", property.id, &property.kind, true)))
                }
                None => property.fill.is_null() && stored.iter().all(|ids| ids.first() != Some(&property.id.0)),
            });
        Ok(reads_right.then(|| (objects.files().locate(main.object.id, FileKind::Parquet), main.object.bytes)))
    }

    /// Whether a required property is null in some row, which a layer then hides.
    pub fn lacks_required_values(&self) -> Result<bool> {
        for property in self.table.entity().properties.iter().filter(|property| property.required) {
            let has_nulls = match self.segment.column(property.id) {
                Some((file, column)) => {
                    let footer = ParquetFile::open(self.table.objects(), file)?;
                    footer.fields().get(column).is_none_or(|field| field.is_nullable())
                }
                None => property.fill.is_null(),
            };
            if has_nulls {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
