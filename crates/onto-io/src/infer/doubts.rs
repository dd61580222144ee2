//! What inference may have got wrong. With no schema to check it against, a wrong header would load without a fault.

use onto_model::{Error, Result, Value};

use super::shape::Shape;
use crate::spelling::{date, number};
use crate::{DateOrder, DecimalMark};

const SHORT_YEARS: [&str; 4] = ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y"];

/// A header that was chosen by its shape alone.
pub(super) struct FoundHeader<'a> {
    pub source: &'a str,
    pub unit: &'static str,
    pub line: u64,
}

impl FoundHeader<'_> {
    /// Refuses a header that starts with a value. Later ones may be a pivot table's years, and get a note.
    pub fn check_names<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Option<String>> {
        let Self { source, unit, line } = self;
        let is_date = |name| [DateOrder::Dmy, DateOrder::Mdy].iter().any(|order| date::read(name, *order).is_some());
        match names.enumerate().find(|(_, name)| is_number(name) || is_date(*name)) {
            Some((0, name)) => Err(Error::validation(format!(
                "{source}, {unit} {line}: expected a header, found the value {}",
                Value::from(name).quoted()
            ))
            .with_hint(format!("add a row of column names, or name its place: --header-row {line} takes this one"))),
            found => Ok(found.map(|(_, name)| {
                let name = Value::from(name).quoted();
                format!(
                    "{source}, {unit} {line} is taken as the header, though it holds {name}. If it is data, add one"
                )
            })),
        }
    }

    /// Refuses rows of words between the header and the first numbers or dates: units, or the real header.
    pub fn check_rows_below<'a>(&self, shapes: impl Iterator<Item = &'a Shape>) -> Result<()> {
        let Self { source, unit, line } = self;
        let typed: Vec<&Shape> = shapes.filter(|shape| shape.usual_kind().is_some()).collect();
        let first_data = typed.iter().map(|shape| shape.values.first_line).min().unwrap_or(0);
        let is_heading = |shape: &&Shape| {
            shape.values.count > 1
                && (1..first_data).contains(&shape.texts.last_line)
                && !shape.texts.first.contains(|c: char| c.is_ascii_digit())
        };
        let Some(last) = typed.into_iter().filter(is_heading).map(|shape| shape.texts.last_line).max() else {
            return Ok(());
        };
        Err(Error::validation(format!(
            "{source}, {unit} {last}: the row has only words where the rest have numbers or dates, like a header or units"
        ))
        .with_hint(format!(
            "if it is the header, give --header-row {last}; if it is data, --header-row {line}; else delete it"
        )))
    }
}

/// Why a column is text although a person might expect numbers or dates, to follow "is a string,".
pub(super) fn why_text(shape: &Shape, unit: &str) -> Option<String> {
    if let Some((word, kind)) = shape.spoiler() {
        return Some(format!("but would be {kind} with --null '{word}'"));
    }
    if shape.has_unfit_numbers() {
        return Some("since its numbers are too long, or do not share one decimal mark".into());
    }
    let (text, line) = (shape.texts.first.as_str(), shape.texts.first_line);
    let quoted = Value::from(text).quoted();
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        // No text at all, or a code with leading zeros.
        None
    } else if is_number(text) && (number::currency(text).is_some() || text.ends_with([')', '-'])) {
        Some(format!("which keeps {quoted} as written. Make it a decimal to load the amounts"))
    } else if SHORT_YEARS.iter().any(|pattern| date::read_as(text, pattern).is_some()) {
        Some(format!("since {quoted} has no century. If it is a date, give --date-format, such as %d/%m/%y"))
    } else {
        shape.usual_kind().map(|kind| format!("though most of it is {kind}: {unit} {line} has {quoted}"))
    }
}

fn is_number(text: &str) -> bool {
    [DecimalMark::Point, DecimalMark::Comma].iter().any(|mark| number::normalize(text, *mark).is_some())
}
