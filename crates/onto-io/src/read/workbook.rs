//! Workbooks: checking their size and choosing a sheet.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};
use onto_model::{Error, Result};

use super::grid::{self, Layout, Row};
use super::input::Input;
use super::{Expected, sheet};
use crate::table::Table;
use crate::{ReadOptions, limits, names};

pub(super) type Workbook = Xlsx<BufReader<File>>;

pub(super) fn open(input: Input, options: &ReadOptions, expected: &Expected) -> Result<Table> {
    check_size(&input)?;
    let (sheet, sample) = match &options.sheet {
        Some(wanted) => {
            let sheet = find_sheet(&input, wanted)?;
            let sample = sample(&input, &sheet, options)?;
            (sheet, sample)
        }
        None => choose_sheet(&input, options, expected)?,
    };
    let name = format!("{}, sheet {sheet}", input.name);
    let rows = grid::from_header(&sample, options, expected);
    let layout = Layout::of_cells(rows, options).map_err(|error| error.at(&name))?;
    Ok(layout.into_table(name, move |visit| sheet::read(&input, &sheet, visit)))
}

/// The visible sheets that hold anything.
pub(crate) fn sheet_names(path: &Path, options: &ReadOptions) -> Result<Vec<String>> {
    let input = Input::open(path, options)?;
    check_size(&input)?;
    Ok(filled_sheets(&input, options)?.into_iter().map(|(name, _)| name).collect())
}

pub(super) fn load(input: &Input) -> Result<Workbook> {
    Xlsx::new(BufReader::new(input.file()?)).map_err(|cause| damaged(input, cause))
}

pub(super) fn damaged(input: &Input, cause: impl Display) -> Error {
    Error::invalid(format!("{} cannot be read as an xlsx workbook: {cause}", input.name))
        .with_hint("save it again as .xlsx, or name its real format with --format")
}

fn check_size(input: &Input) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(input.file()?)).map_err(|cause| damaged(input, cause))?;
    let mut total = 0u64;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index).map_err(|cause| damaged(input, cause))?.size());
    }
    if total > limits::WORKBOOK_BYTES {
        let limit = limits::WORKBOOK_BYTES >> 30;
        return Err(Error::invalid(format!("{} unzips to more than the limit of {limit} GiB", input.name))
            .with_hint("save the sheet as CSV, which has no such limit"));
    }
    // The sizes are only what the archive claims.
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|cause| damaged(input, cause))?;
        let claimed = part.size();
        if io::copy(&mut part.take(claimed + 1), &mut io::sink()).map_err(|cause| damaged(input, cause))? > claimed {
            return Err(damaged(input, "a part is larger than it claims to be"));
        }
    }
    Ok(())
}

fn sample(input: &Input, sheet: &str, options: &ReadOptions) -> Result<Vec<Row>> {
    let first = options.header_row.unwrap_or(1);
    grid::sample(|visit| {
        sheet::read(input, sheet, &mut |row| {
            if row.line < first { Ok(std::ops::ControlFlow::Continue(())) } else { visit(row) }
        })
    })
}

fn filled_sheets(input: &Input, options: &ReadOptions) -> Result<Vec<(String, Vec<Row>)>> {
    let mut sheets = Vec::new();
    for sheet in load(input)?.sheets_metadata() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            sheets.push((sheet.name.clone(), sample(input, &sheet.name, options)?));
        }
    }
    sheets.retain(|(_, sample)| !sample.is_empty());
    Ok(sheets)
}

fn find_sheet(input: &Input, wanted: &str) -> Result<String> {
    let sheets = load(input)?.sheet_names();
    let position = names::find(wanted, sheets.iter().map(String::as_str));
    let position = position.or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1));
    let found = position.and_then(|position| sheets.get(position)).cloned();
    found.ok_or_else(|| Error::unknown("sheet", wanted, &sheets).at(&input.name))
}

/// The only sheet; else the one named like the type; else the only one that has the type's columns.
fn choose_sheet(input: &Input, options: &ReadOptions, expected: &Expected) -> Result<(String, Vec<Row>)> {
    let mut sheets = filled_sheets(input, options)?;
    let fits = |sample: &[Row]| {
        let header = grid::from_header(sample, options, expected).first();
        header.is_some_and(|header| header.matches(expected) * 2 > header.cells.filled().count())
    };
    let fitting: Vec<usize> = (0..sheets.len()).filter(|position| fits(&sheets[*position].1)).collect();
    let named = names::find(&expected.type_name, sheets.iter().map(|(name, _)| name.as_str()));
    match (sheets.len(), named, fitting.as_slice()) {
        (0, ..) => Err(Error::invalid("it is empty").at(&input.name)),
        (1, ..) => Ok(sheets.swap_remove(0)),
        (_, Some(position), _) | (_, _, &[position]) => Ok(sheets.swap_remove(position)),
        (count, ..) => {
            let names = sheets.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
            Err(Error::invalid(format!("{} has {count} sheets: {names}", input.name))
                .with_hint("choose one with --sheet"))
        }
    }
}
