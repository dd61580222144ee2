//! Reading one cell as a type, under its column's spelling.

use std::borrow::Cow;

use chrono::{NaiveTime, TimeZone};
use chrono_tz::Tz;
use onto_model::{Error, PropertyType, Result, Value};

use crate::cells::{Cell, Mark};
use crate::spelling::{self, Spelling, date, number};
use crate::{DateOrder, DecimalMark, ReadOptions, export};

/// From here on, a spreadsheet may have dropped a number's last digits.
const SHEET_EXACT: f64 = 1e15;
/// From here on, a spreadsheet saves a whole number to CSV rounded, with an exponent.
const SHEET_ROUNDS: u64 = 100_000_000_000;
const NULL_WORDS: [&str; 9] = ["null", "na", "n/a", "#n/a", "nan", "none", "nil", "-", "\\n"];

/// Whether people write it for a missing value.
pub(crate) fn looks_like_null(text: &str) -> bool {
    NULL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// The zone of timestamps that have none.
pub(super) fn zone(options: &ReadOptions) -> Result<Option<Tz>> {
    let named = |name: &str| {
        let unknown = || Error::unknown("time zone", name, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()));
        name.parse().map_err(|_| unknown().with_kind(onto_model::ErrorKind::Invalid))
    };
    options.timezone.as_deref().map(named).transpose()
}

pub(super) struct CellReader<'a> {
    pub kind: &'a PropertyType,
    pub spelling: &'a Spelling,
    pub zone: Option<Tz>,
    pub options: &'a ReadOptions,
}

impl CellReader<'_> {
    pub fn string<'c>(&self, cell: Cell<'c>) -> Result<Option<Cow<'c, str>>> {
        let cell = if self.options.trim { Cell { text: cell.text.trim(), ..cell } } else { cell };
        Ok(Some(match cell.mark {
            _ if cell.is_null(&self.options.null) => return Ok(None),
            Mark::Plain | Mark::Quoted if self.options.escape_formulas => export::unescape_formula(cell.text).into(),
            Mark::Broken => return Err(self.misfit(cell)),
            Mark::SheetNumber => exact_in_sheet(cell.text)?.into(),
            Mark::Bytes => {
                let bytes = Value::parse(cell.text, &PropertyType::Bytes)?;
                bytes.coerce(&PropertyType::String)?.to_string().into()
            }
            _ => cell.text.into(),
        }))
    }

    pub fn int(&self, cell: Cell<'_>) -> Result<Option<i64>> {
        let Some(text) = cell.value(&self.options.null) else { return Ok(None) };
        if cell.mark == Mark::SheetNumber {
            exact_in_sheet(text)?;
        }
        if let Ok(plain) = text.parse() {
            return Ok(Some(plain));
        }
        let number = self.number(cell, text)?;
        let whole = Value::parse(&number, &PropertyType::Decimal { precision: 38, scale: 0 });
        match whole.map_err(|_| self.misfit(cell))?.coerce(self.kind) {
            Ok(Value::Int(int)) if int.unsigned_abs() < SHEET_ROUNDS || !number.contains(['e', 'E']) => Ok(Some(int)),
            Ok(_) => Err(self.misfit(cell).with_hint("the exponent may hide lost digits: export the number in full")),
            Err(_) => Err(Error::validation(format!("expected int, found '{text}', which is past the 64-bit limit"))
                .with_hint("make the property a decimal(38,0) or a string")),
        }
    }

    pub fn float(&self, cell: Cell<'_>) -> Result<Option<f64>> {
        let Some(text) = cell.value(&self.options.null) else { return Ok(None) };
        let number = self.number(cell, text).or_else(|error| number::is_word(text).then_some(text.into()).ok_or(error));
        let number = number?;
        match Value::parse(&number, self.kind) {
            Ok(Value::Float(float)) if rounds_whole_number(float, &number) => Err(self
                .misfit(cell)
                .with_hint("a float would change its last digits: make the property an int or a decimal")),
            Ok(Value::Float(float)) => Ok(Some(float)),
            _ => Err(self.misfit(cell)),
        }
    }

    /// A cell of any type but `string`.
    pub fn value(&self, cell: Cell<'_>) -> Result<Value> {
        let is_json = *self.kind == PropertyType::Json;
        let text = match cell.value(&self.options.null) {
            _ if is_json && cell.mark == Mark::JsonString && !cell.is_null(&self.options.null) => {
                return Value::from(cell.text).coerce(self.kind);
            }
            _ if is_json && cell.mark == Mark::Quoted && !cell.is_blank() => cell.text,
            Some(text) => text,
            None => return Ok(Value::Null),
        };
        match self.kind {
            _ if cell.mark == Mark::Broken => Err(self.misfit(cell)),
            PropertyType::Bool => spelling::boolean(text).map(Value::Bool).ok_or_else(|| self.misfit(cell)),
            PropertyType::Decimal { .. } => self.decimal(cell, text),
            PropertyType::Date | PropertyType::Timestamp => self.time(cell, text),
            PropertyType::Bytes => Value::parse(text.strip_prefix("\\x").unwrap_or(text), self.kind)
                .map_err(|_| self.misfit(cell).with_hint("write bytes as hexadecimal digits, such as 0x1f8b")),
            _ => Value::parse(text, self.kind),
        }
    }

    fn number<'c>(&self, cell: Cell<'_>, text: &'c str) -> Result<Cow<'c, str>> {
        if let Some(sign) = self.spelling.currency
            && number::currency(text).is_some_and(|own| own != sign)
        {
            return Err(Error::validation(format!(
                "expected an amount in {sign} like the column's first, found '{text}'"
            ))
            .with_hint("keep the currency in a column of its own"));
        }
        let mark = self.spelling.mark.decided.filter(|_| cell.is_typed()).unwrap_or(DecimalMark::Point);
        number::normalize(text, mark).ok_or_else(|| match number::reading(text) {
            spelling::Reading::Only(_) => {
                Error::validation(format!("expected {} with a decimal {mark}, found '{text}'", self.kind))
                    .with_hint("a column has one decimal mark: correct the value, or name the mark with --decimal-mark")
            }
            _ => self.misfit(cell),
        })
    }

    fn decimal(&self, cell: Cell<'_>, text: &str) -> Result<Value> {
        let number = match cell.mark {
            // The sum 0.1 + 0.2 is saved as 0.30000000000000004.
            Mark::SheetNumber => format!("{:.14e}", exact_in_sheet(text)?.parse().unwrap_or(f64::NAN)).into(),
            _ => self.number(cell, text)?,
        };
        let too_fine = |_| self.misfit(cell).with_hint("round the value, or give the property more digits");
        Value::parse(&number, self.kind).map_err(too_fine)
    }

    fn time(&self, cell: Cell<'_>, text: &str) -> Result<Value> {
        let zone = self.zone.filter(|_| *self.kind == PropertyType::Timestamp);
        let by_pattern = self.options.date_format.as_ref().and_then(|pattern| date::read_as(text, pattern));
        // A zone's abbreviation is not to be trusted: `CET` would be read as summer time in July.
        let has_zone_name = text.trim_end_matches('Z').ends_with(char::is_alphabetic);
        if by_pattern.is_none()
            && !has_zone_name
            && zone.is_none()
            && date::is_iso(text)
            && (*self.kind == PropertyType::Timestamp || !text.contains(':'))
            && let Ok(value) = Value::parse(text, self.kind)
        {
            return Ok(value);
        }
        let order = self.spelling.order.decided.unwrap_or(DateOrder::Dmy);
        let written = by_pattern.or_else(|| date::read(text, order)).ok_or_else(|| self.not_a_date(cell, order))?;
        let instant = match (written.offset, zone) {
            _ if *self.kind == PropertyType::Date => {
                if written.local().time() != NaiveTime::MIN {
                    return Err(self.misfit(cell).with_hint("it has a time of day: make the property a timestamp"));
                }
                Some(written.local().and_utc())
            }
            (Some(offset), _) => offset.from_local_datetime(&written.local()).single().map(|time| time.to_utc()),
            (None, Some(zone)) => zone.from_local_datetime(&written.local()).single().map(|time| time.to_utc()),
            (None, None) => Some(written.local().and_utc()),
        };
        let instant = instant.ok_or_else(|| {
            Error::validation(format!("'{text}' is skipped or comes twice when the clocks change"))
                .with_hint("write it with its offset, such as -05:00")
        })?;
        Value::Timestamp(instant.timestamp_micros()).coerce(self.kind)
    }

    fn not_a_date(&self, cell: Cell<'_>, order: DateOrder) -> Error {
        let misfit = self.misfit(cell);
        match date::reading(cell.text.trim()) {
            spelling::Reading::Only(_) => {
                Error::validation(format!("expected {} in the order {order}, found '{}'", self.kind, cell.text))
                    .with_hint("a column has one date order: correct the value, or name the order with --date-order")
            }
            _ if misfit.hint.is_some() => misfit,
            _ if cell.text.trim().parse::<f64>().is_ok() => misfit.with_hint(
                "if it is a spreadsheet's serial number, format the column as dates; if a Unix time, give --date-format %s",
            ),
            _ => misfit.with_hint("write it like 2026-03-31 14:30:00, or give its pattern: --date-format %d/%m/%y"),
        }
    }

    fn misfit(&self, cell: Cell<'_>) -> Error {
        let text = cell.text.trim();
        let found = if cell.mark == Mark::Broken { text.into() } else { Value::from(text).quoted() };
        let error = Error::validation(format!("expected {}, found {found}", self.kind));
        match cell.mark {
            _ if looks_like_null(text) => error.with_hint(format!("if it means no value, give --null '{text}'")),
            Mark::Broken => error.with_hint("correct the cell at its source, and save the file again"),
            _ => error,
        }
    }
}

/// Whether `text` is a whole number, and neither the float's exact value nor its shortest spelling.
fn rounds_whole_number(float: f64, text: &str) -> bool {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    if float.abs() < EXACT {
        return false;
    }
    let digits = text.trim_start_matches(['-', '0']);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && digits != float.abs().to_string()
        && digits != format!("{:.0}", float.abs())
}

fn exact_in_sheet(text: &str) -> Result<&str> {
    if text.parse::<f64>().is_ok_and(|number| number.abs() >= SHEET_EXACT) {
        return Err(Error::validation(format!(
            "the number {text} has more digits than the 15 that a spreadsheet keeps"
        ))
        .with_hint("format the column as text and enter the value again"));
    }
    Ok(text)
}
