//! Numbers as people write them.

use std::borrow::Cow;

use super::Reading;
use crate::DecimalMark;

const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// The number as programs write it, if `text` is one under this decimal mark.
pub(crate) fn normalize(text: &str, mark: DecimalMark) -> Option<Cow<'_, str>> {
    let (point, other) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let bytes = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_digit() || (*byte == b'.' && point == '.');
    if bytes.iter().all(is_plain) && bytes.iter().filter(|byte| **byte == b'.').count() < bytes.len().min(2) {
        return Some(text.into());
    }
    let (sign, unsigned) = split_sign(text);
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let is_grouped = !is_digits(whole);
    let whole = ungroup(whole, other)?;
    let is_valid = is_digits(fraction)
        && (!is_grouped || exponent.is_empty())
        && whole.len() + fraction.len() > 0
        && exponent.get(1..).is_none_or(|power| power.parse::<i32>().is_ok());
    let point = if fraction.is_empty() { "" } else { "." };
    is_valid.then(|| format!("{sign}{whole}{point}{fraction}{exponent}").into())
}

/// What a number says about its column's decimal mark.
pub(crate) fn reading(text: &str) -> Reading<DecimalMark> {
    if !text.contains(['.', ',']) {
        return Reading::Silent;
    }
    match (normalize(text, DecimalMark::Point), normalize(text, DecimalMark::Comma)) {
        (Some(_), Some(_)) => Reading::Either,
        (Some(_), None) => Reading::Only(DecimalMark::Point),
        (None, Some(_)) => Reading::Only(DecimalMark::Comma),
        (None, None) => Reading::Silent,
    }
}

/// Whether it is a float's word: `NaN`, `inf`, `-Infinity`.
pub(crate) fn is_word(text: &str) -> bool {
    ["nan", "inf", "infinity"].iter().any(|word| text.trim_start_matches(['+', '-']).eq_ignore_ascii_case(word))
}

/// The first currency sign in the text.
pub(crate) fn currency(text: &str) -> Option<char> {
    if text.is_ascii() { text.contains('$').then_some('$') } else { text.chars().find(|c| CURRENCIES.contains(c)) }
}

fn split_sign(text: &str) -> (&str, &str) {
    fn bare(text: &str) -> &str {
        text.trim_matches(CURRENCIES).trim()
    }
    let text = bare(text);
    let negative = text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-'));
    match negative.or_else(|| text.strip_prefix('(')?.strip_suffix(')')) {
        Some(rest) => ("-", bare(rest)),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    }
}

/// The digits of `1,234,567`, or of `12,34,567` as it is written in India.
fn ungroup(whole: &str, thousands: char) -> Option<String> {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else { return Some(whole.into()) };
    let groups: Vec<&str> = whole.split(separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return None };
    let all_have = |digits: usize| first.len() <= digits && middle.iter().all(|group| group.len() == digits);
    let is_valid = (separator == thousands || SPACERS.contains(&separator))
        && groups.iter().all(|group| is_digits(group))
        && first.starts_with(|c| c != '0')
        && last.len() == 3
        && (all_have(3) || (separator == ',' && all_have(2)));
    is_valid.then(|| groups.concat())
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
