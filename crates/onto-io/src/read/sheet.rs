//! The rows of one sheet, as its reader sees them: merged cells filled down, and padding zeros kept.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use calamine::{DataRef, ExcelDateTime, Style};
use chrono::NaiveTime;
use foldhash::HashMap;
use onto_model::Result;

use super::grid::{Row, Visit};
use super::input::Input;
use super::workbook::{damaged, load};
use crate::cells::Mark;
use crate::limits;

pub(super) fn read(input: &Input, sheet: &str, visit: Visit<'_>) -> Result<()> {
    let damaged = |cause| damaged(input, cause);
    // One reader gives a cell's style, and the other its formula.
    let (mut workbook, mut twin) = (load(input)?, load(input)?);
    let merged = workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)?;
    let mut rows = RowBuilder {
        merges: merged.iter().filter(|area| area.end.0 > area.start.0).map(|area| (area.start, area.end.0)).collect(),
        ..Default::default()
    };
    let mut values = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut formulas = twin.worksheet_cells_reader(sheet).map_err(damaged)?;
    let paddings: Vec<usize> = values.styles().iter().map(padding).collect();
    let mut formulas_behind = 0;
    while let Some((cell, style)) = values.next_cell_with_style_id().map_err(damaged)? {
        formulas_behind += 1;
        let (text, mark) = match cell.get_value() {
            DataRef::Empty => {
                let mut formula = None;
                for _ in 0..std::mem::take(&mut formulas_behind) {
                    formula = formulas.next_cell_with_formula().map_err(damaged)?.and_then(|cell| cell.formula);
                }
                let Some(formula) = formula else { continue };
                (format!("the formula ={formula}, which has no saved result"), Mark::Broken)
            }
            value => spell(value, paddings.get(style).copied().unwrap_or(0)),
        };
        let position = cell.get_position();
        limits::check_columns(position.1 as usize + 1).map_err(|error| error.at(&input.name))?;
        if position.0 != rows.current && rows.finish(visit)?.is_break() {
            return Ok(());
        }
        rows.add(position, text, mark);
    }
    rows.finish(visit).map(drop)
}

/// The width to which a format such as `00000` or `000-00-0000` pads whole numbers.
fn padding(style: &Style) -> usize {
    let code = style.number_format.as_ref().map_or("", |format| format.format_code.as_str());
    if code.bytes().all(|byte| b"0-\\\" ".contains(&byte)) { code.matches('0').count() } else { 0 }
}

fn spell(value: &DataRef<'_>, padding: usize) -> (String, Mark) {
    match value {
        DataRef::Empty => (String::new(), Mark::Null),
        DataRef::Int(number) => (number.to_string(), Mark::Number),
        DataRef::Float(number) if number.fract() == 0.0 => (format!("{number:0padding$}"), Mark::SheetNumber),
        DataRef::Float(number) => (number.to_string(), Mark::SheetNumber),
        DataRef::String(text) | DataRef::DurationIso(text) => (text.clone(), Mark::Text),
        DataRef::SharedString(text) => ((*text).into(), Mark::Text),
        DataRef::Bool(flag) => (flag.to_string(), Mark::Bool),
        DataRef::DateTime(time) => spell_time(time),
        DataRef::DateTimeIso(text) => (text.clone(), Mark::Time),
        DataRef::Error(error) => (error.to_string(), Mark::Broken),
    }
}

fn spell_time(time: &ExcelDateTime) -> (String, Mark) {
    const SECONDS_PER_DAY: f64 = 86_400.0;
    const DAYS_TO_YEAR_10000: f64 = 2_958_466.0;
    let days = time.as_f64();
    let is_in_range = (0.0..DAYS_TO_YEAR_10000).contains(&days);
    if is_in_range && (time.is_duration() || days < 1.0) {
        let seconds = (days * SECONDS_PER_DAY).round() as u64;
        return (format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60), Mark::Text);
    }
    match is_in_range.then(|| time.as_datetime()).flatten() {
        Some(time) if time.time() == NaiveTime::MIN => (time.date().to_string(), Mark::Time),
        Some(time) => (time.to_string(), Mark::Time),
        None => (format!("{days}, which is formatted as a date but is none"), Mark::Broken),
    }
}

#[derive(Default)]
struct RowBuilder {
    /// The last row of each merged area that is taller than one, by its first cell.
    merges: HashMap<(u32, u32), u32>,
    current: u32,
    /// By column: a value, and the last row that it is in.
    cells: BTreeMap<u32, (String, Mark, u32)>,
    row: Row,
}

impl RowBuilder {
    fn add(&mut self, position: (u32, u32), text: String, mark: Mark) {
        self.current = position.0;
        self.cells.insert(position.1, (text, mark, self.merges.get(&position).copied().unwrap_or(position.0)));
    }

    fn finish(&mut self, visit: Visit<'_>) -> Result<ControlFlow<()>> {
        self.row.line = u64::from(self.current) + 1;
        self.row.cells.clear();
        for (column, (text, mark, _)) in self.cells.iter().filter(|(_, (.., last))| *last >= self.current) {
            (self.row.cells.len()..*column as usize).for_each(|_| self.row.cells.push("", Mark::Null));
            self.row.cells.push(text, *mark);
        }
        self.cells.retain(|_, (.., last)| *last > self.current);
        visit(&self.row)
    }
}
