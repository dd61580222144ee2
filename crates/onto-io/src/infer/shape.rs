//! The narrowest type that holds every value of a column without changing any.

use onto_model::PropertyType;

use crate::cells::{Cell, Mark};
use crate::import::looks_like_null;
use crate::spelling::{self, date, number};
use crate::table::Column;
use crate::{DateOrder, DecimalMark, ReadOptions};

const DECIMAL_DIGITS: usize = 38;
/// A column is text for good once it has this many texts, and they outnumber its other values.
const CONVINCING_TEXTS: u64 = 30;

/// What has been seen in a column.
#[derive(Debug, Default)]
pub(super) struct Shape {
    /// The cells that can only be text.
    pub texts: Tally,
    /// The numbers, dates and booleans.
    pub values: Tally,
    json: bool,
    bytes: bool,
    dates: bool,
    times: bool,
    /// `true` or `false` themselves, or else which of yes and no: `NO` alone may be Norway.
    booleans: bool,
    yes_and_no: [bool; 2],
    bare_numbers: bool,
    /// Numbers that the source marked as text.
    quoted_numbers: bool,
    float_words: bool,
    /// The column as read with a decimal point, and with a decimal comma.
    readings: [Numbers; 2],
    null_word: Option<String>,
}

/// Some of a column's cells: how many, and where.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub first: String,
    pub first_line: u64,
    pub last_line: u64,
}

impl Tally {
    fn add(&mut self, text: &str, line: u64) {
        if self.count == 0 {
            (self.first, self.first_line) = (text.into(), line);
        }
        self.count += 1;
        self.last_line = line;
    }
}

#[derive(Debug, Default)]
struct Numbers {
    impossible: bool,
    fractions: bool,
    past_int: bool,
    past_float: bool,
    whole_digits: usize,
    scale: usize,
}

impl Shape {
    pub fn observe(&mut self, column: &Column, lines: &[u64], options: &ReadOptions) {
        let Column::Cells(cells) = column else { return };
        for (cell, line) in cells.iter().zip(lines) {
            if self.texts.count > self.values.count.max(CONVINCING_TEXTS) {
                return;
            }
            if let Some(text) = cell.value(&options.null) {
                self.observe_cell(Cell { text, ..cell }, *line, options);
            }
        }
    }

    fn observe_cell(&mut self, cell: Cell<'_>, line: u64, options: &ReadOptions) {
        let text = cell.text;
        let is_word = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        // Any whole number could be a Unix time, so that pattern shows nothing.
        let pattern = options.date_format.as_ref().filter(|pattern| !pattern.contains("%s"));
        let by_pattern = pattern.and_then(|pattern| date::read_as(text, pattern));
        match cell.mark {
            Mark::Json => self.json = true,
            Mark::Bytes => self.bytes = true,
            Mark::Broken => {}
            _ if number::is_word(text) => self.float_words = true,
            _ if looks_like_null(text) => {
                self.null_word = Some(text.into());
                return;
            }
            _ if is_word(["true", "false"]) => self.booleans = true,
            _ if is_word(["yes", "no"]) || is_word(["y", "n"]) => {
                self.yes_and_no[usize::from(spelling::boolean(text) == Some(true))] = true;
            }
            _ if by_pattern.is_none() && self.observe_number(cell, options) => {}
            // Eight digits with a leading zero are a code, though they could be a date.
            _ if by_pattern.is_none() && text.bytes().all(|byte| byte.is_ascii_digit()) => {
                return self.texts.add(text, line);
            }
            _ => match by_pattern
                .or_else(|| date::read(text, DateOrder::Dmy))
                .or_else(|| date::read(text, DateOrder::Mdy))
            {
                Some(written) if written.time.is_some() => self.times = true,
                Some(_) => self.dates = true,
                None => return self.texts.add(text, line),
            },
        }
        self.values.add(text, line);
    }

    fn observe_number(&mut self, cell: Cell<'_>, options: &ReadOptions) -> bool {
        if cell.mark == Mark::Time || (cell.is_typed() && looks_like_code(cell.text)) {
            return false;
        }
        let readings = [DecimalMark::Point, DecimalMark::Comma].map(|mark| match options.decimal_mark {
            _ if !cell.is_typed() => Some(cell.text.into()),
            Some(given) if given != mark => None,
            _ => number::normalize(cell.text, mark),
        });
        if readings.iter().all(Option::is_none) {
            return false;
        }
        match cell.mark {
            Mark::JsonString => self.quoted_numbers = true,
            Mark::Quoted if !cell.text.contains(',') => self.quoted_numbers = true,
            _ => self.bare_numbers = true,
        }
        self.readings.iter_mut().zip(readings).for_each(|(numbers, reading)| numbers.observe(reading.as_deref()));
        true
    }

    pub fn kind(&self) -> PropertyType {
        let has_text = self.null_word.is_some() || self.texts.count > 0;
        if has_text && !self.json { PropertyType::String } else { self.kind_of_values() }
    }

    /// The word that alone keeps the column from having a narrower type, with that type.
    pub fn spoiler(&self) -> Option<(&str, PropertyType)> {
        let kind = self.kind_of_values();
        self.null_word.as_deref().filter(|_| self.texts.count == 0 && kind != self.kind()).map(|word| (word, kind))
    }

    /// The type of most of the column, if that is narrower than text.
    pub fn usual_kind(&self) -> Option<PropertyType> {
        let kind = self.kind_of_values();
        (self.values.count >= self.texts.count && !matches!(kind, PropertyType::String | PropertyType::Json))
            .then_some(kind)
    }

    /// Whether it has only numbers, which no one type and decimal mark can hold.
    pub fn has_unfit_numbers(&self) -> bool {
        self.texts.count == 0 && self.bare_numbers && self.number_kind().is_none()
    }

    fn kind_of_values(&self) -> PropertyType {
        let numbers = self.bare_numbers || self.quoted_numbers || self.float_words;
        let booleans = self.booleans || self.yes_and_no.contains(&true);
        let families = [self.bytes, self.dates || self.times, booleans, numbers];
        match families.iter().filter(|seen| **seen).count() {
            _ if self.json => PropertyType::Json,
            1 if self.bytes => PropertyType::Bytes,
            1 if self.times => PropertyType::Timestamp,
            1 if self.dates => PropertyType::Date,
            1 if self.booleans || self.yes_and_no == [true, true] => PropertyType::Bool,
            1 if self.bare_numbers => self.number_kind().unwrap_or(PropertyType::String),
            _ => PropertyType::String,
        }
    }

    /// Where both readings are possible, the type holds either, and the import asks which is meant.
    fn number_kind(&self) -> Option<PropertyType> {
        let possible = self.readings.iter().filter(|numbers| !numbers.impossible);
        let numbers = possible.max_by_key(|numbers| numbers.fractions)?;
        match numbers {
            Numbers { fractions: false, past_int: true, .. } => None,
            Numbers { fractions: false, .. } if !self.float_words => Some(PropertyType::Int),
            Numbers { past_float: false, .. } => Some(PropertyType::Float),
            _ if self.float_words || numbers.whole_digits + numbers.scale > DECIMAL_DIGITS => None,
            _ => Some(PropertyType::Decimal { precision: DECIMAL_DIGITS as u8, scale: numbers.scale as i8 }),
        }
    }
}

impl Numbers {
    fn observe(&mut self, number: Option<&str>) {
        let Some(number) = number else {
            self.impossible = true;
            return;
        };
        if number.contains(['e', 'E']) {
            self.fractions = true;
            return;
        }
        let unsigned = number.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        self.fractions |= !fraction.is_empty();
        self.whole_digits = self.whole_digits.max(whole.len());
        self.scale = self.scale.max(fraction.len());
        if whole.len() + fraction.len() > f64::DIGITS as usize {
            let significant = |text: &str| text.replace('.', "").trim_matches('0').to_owned();
            self.past_int |= fraction.is_empty() && number.parse::<i64>().is_err();
            self.past_float |=
                !unsigned.parse::<f64>().is_ok_and(|x| significant(&x.to_string()) == significant(unsigned));
        }
    }
}

/// Digits whose spelling matters: postal codes, phone numbers, IP addresses, prices with their currency, and `12E3`.
fn looks_like_code(text: &str) -> bool {
    let has_mark = text.contains(['.', ',']);
    // `(20.25)` and `20.25-` are an accountant's negatives, while `(030)` may be an area code.
    let owed = text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let text = owed.filter(|_| has_mark).unwrap_or(text);
    let unsigned = text.trim_start_matches(['-', '−']);
    matches!(unsigned.as_bytes(), [b'0', b'0'..=b'9', ..])
        || !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        || !text.ends_with(|c: char| c.is_ascii_digit())
        || text.parse::<std::net::Ipv4Addr>().is_ok()
        || (!has_mark && text.contains(' '))
        || (!has_mark && text.contains(['e', 'E']) && !unsigned.contains(['+', '-']))
}
