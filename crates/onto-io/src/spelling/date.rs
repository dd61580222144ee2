//! Dates and times as people write them.

use chrono::format::{Fixed, Item, Parsed, StrftimeItems, parse};
use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use onto_model::{Error, Result};

use super::Reading;
use crate::DateOrder;

const YEAR_FIRST: [&str; 4] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"];
const NAMED: [&str; 9] = [
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%d. %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%B. %d, %Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
];
const TIMES: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// A date, with a time and an offset if it was written with them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Written {
    pub date: NaiveDate,
    pub time: Option<NaiveTime>,
    pub offset: Option<FixedOffset>,
}

impl Written {
    pub fn local(self) -> NaiveDateTime {
        self.date.and_time(self.time.unwrap_or(NaiveTime::MIN))
    }
}

/// Whether it starts like `2026-03-04`.
pub(crate) fn is_iso(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', _, _, b'0'..=b'9', b'-', _, _, b'-', _, _, ..])
}

/// Reads any of the usual spellings. A year needs four digits, since two leave the century open.
pub(crate) fn read(text: &str, order: DateOrder) -> Option<Written> {
    let by_order = if order == DateOrder::Dmy { &DAY_FIRST } else { &MONTH_FIRST };
    let is_compact = text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
    let patterns = YEAR_FIRST.iter().chain(by_order).chain(&NAMED).chain(is_compact.then_some(&"%Y%m%d"));
    let mut dates = patterns.filter_map(|pattern| NaiveDate::parse_and_remainder(text, pattern).ok());
    let (date, rest) = dates.find(|(date, _)| date.year() >= 1000 || is_iso(text))?;
    if rest.is_empty() {
        return Some(Written { date, time: None, offset: None });
    }
    let rest = rest.strip_prefix(['T', 't', ',', ' '])?.trim_start();
    let (time, zone) = TIMES.iter().find_map(|pattern| NaiveTime::parse_and_remainder(rest, pattern).ok())?;
    let offset = match zone.trim().trim_start_matches("UTC").trim_start_matches("GMT") {
        "" if zone.is_empty() => None,
        "" | "Z" | "z" => FixedOffset::east_opt(0),
        offset => Some(fields(offset, "%#z")?.to_fixed_offset().ok()?),
    };
    (time.nanosecond() % 1000 == 0).then_some(Written { date, time: Some(time), offset })
}

/// Reads a date by the user's `strftime` pattern.
pub(crate) fn read_as(text: &str, pattern: &str) -> Option<Written> {
    let fields = fields(text, pattern)?;
    if fields.nanosecond().is_some_and(|nanos| nanos % 1000 != 0) {
        return None;
    }
    if fields.timestamp().is_some() {
        let at = fields.to_naive_datetime_with_offset(0).ok().filter(|at| at.year() <= 9999)?;
        return Some(Written { date: at.date(), time: Some(at.time()), offset: FixedOffset::east_opt(0) });
    }
    let time = if fields.hour_mod_12().is_some() { Some(fields.to_naive_time().ok()?) } else { None };
    // `%Y` would take `26` for the year 26.
    let date = fields.to_naive_date().ok().filter(|date| date.year() >= 1000 || is_iso(text))?;
    Some(Written { date, time, offset: fields.to_fixed_offset().ok() })
}

/// Refuses a pattern that can match nothing, or that would skip a zone's name and so read its times as UTC.
pub(crate) fn check_pattern(pattern: &str) -> Result<()> {
    let invalid = |why: &str| Error::invalid(format!("--date-format '{pattern}' {why}"));
    StrftimeItems::new(pattern).try_for_each(|item| match item {
        Item::Error => Err(invalid("is not a strftime pattern").with_hint("write it like %d/%m/%y %H:%M")),
        Item::Fixed(Fixed::TimezoneName) => Err(invalid("has %Z, but a zone's abbreviation does not fix its offset")
            .with_hint("write the abbreviation itself in the pattern, and give --timezone")),
        _ => Ok(()),
    })
}

fn fields(text: &str, pattern: &str) -> Option<Parsed> {
    let mut fields = Parsed::new();
    parse(&mut fields, text, StrftimeItems::new(pattern)).ok().map(|()| fields)
}

/// What a date says about its column's order of day and month.
pub(crate) fn reading(text: &str) -> Reading<DateOrder> {
    if is_iso(text) {
        return Reading::Silent;
    }
    match (read(text, DateOrder::Dmy), read(text, DateOrder::Mdy)) {
        (day_first, month_first) if day_first == month_first => Reading::Silent,
        (Some(_), Some(_)) => Reading::Either,
        (Some(_), None) => Reading::Only(DateOrder::Dmy),
        (None, _) => Reading::Only(DateOrder::Mdy),
    }
}
