//! Settling each column's spelling before any of its values is read.

use onto_model::{Error, PropertyType, Result};

use crate::spelling::Spelling;
use crate::table::{Column, RawBatch, Scan, Table};
use crate::{DecimalMark, ReadOptions};

/// A column of the source that is read as a type.
#[derive(Clone)]
pub(super) struct Reading {
    pub column: usize,
    pub name: String,
    pub kind: PropertyType,
    pub spelling: Spelling,
}

/// Looks further into a source when its first rows leave a spelling open.
pub(super) struct Survey {
    name: String,
    unit: &'static str,
    has_semicolons: bool,
    /// Taken when it is used: one more pass answers for every column.
    scan: Option<Scan>,
}

impl Survey {
    pub fn new(table: &Table) -> Self {
        Self { name: table.name.clone(), unit: table.unit, has_semicolons: table.has_semicolons, scan: table.scan() }
    }

    /// Decides every spelling that `batch` needs, or fails naming the option that would.
    pub fn settle(&mut self, readings: &mut [Reading], batch: &RawBatch, options: &ReadOptions) -> Result<()> {
        weigh(readings, batch, options);
        if !readings.iter().any(|reading| reading.spelling.is_in_doubt()) {
            return Ok(());
        }
        if let Some(scan) = self.scan.take() {
            scan(&mut |batch| {
                weigh(readings, &batch, options);
                Ok(())
            })?;
        }
        let uses = |mark| readings.iter().any(|reading| reading.spelling.mark.decided == Some(mark));
        let usual = match (uses(DecimalMark::Point), uses(DecimalMark::Comma)) {
            (false, true) => Some(DecimalMark::Comma),
            (true, false) => Some(DecimalMark::Point),
            (false, false) if !self.has_semicolons => Some(DecimalMark::Point),
            _ => None,
        };
        for reading in readings {
            let place = |line| format!("{}, {} {line}, column {}", self.name, self.unit, reading.name);
            if let Some((line, text)) = reading.spelling.order.open_doubt() {
                return Err(ambiguous(text, "the day or the month may come first")
                    .with_hint("give --date-order dmy or --date-order mdy")
                    .at(place(line)));
            }
            if let Some((line, text)) = reading.spelling.mark.open_doubt() {
                // An int's mark should separate thousands, and a float's decimals. That stands if the file agrees.
                let is_point = text.contains(',') == (reading.kind == PropertyType::Int);
                let by_type = if is_point { DecimalMark::Point } else { DecimalMark::Comma };
                if usual != Some(by_type) {
                    return Err(ambiguous(text, "the mark may separate thousands or decimals")
                        .with_hint("give --decimal-mark point or --decimal-mark comma")
                        .at(place(line)));
                }
                reading.spelling.mark.decided = usual;
            }
        }
        Ok(())
    }
}

fn weigh(readings: &mut [Reading], batch: &RawBatch, options: &ReadOptions) {
    for reading in readings {
        if let Some(Column::Cells(cells)) = batch.columns.get(reading.column) {
            reading.spelling.weigh(cells, &batch.lines, &reading.kind, options);
        }
    }
}

fn ambiguous(text: &str, why: &str) -> Error {
    Error::validation(format!("'{text}' is ambiguous: {why}, and no other value in the column shows which"))
}
