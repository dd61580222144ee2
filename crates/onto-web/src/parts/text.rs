//! Numbers, times and values as people read them.

use chrono::{DateTime, SecondsFormat, Utc};
use maud::{Markup, html};
use onto_model::{Commit, Value};

/// `1,234`.
pub fn number(number: u64) -> String {
    figure(&number.to_string())
}

/// Plain digits, with a sign and a fraction perhaps, grouped by thousands. Any other text stays as it is.
pub fn figure(text: &str) -> String {
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    if !whole.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.to_owned();
    }
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{sign}{}{fraction}", groups.join(","))
}

/// `1 row`, `1,234 rows`, `2 entities`.
pub fn count(how_many: impl TryInto<u64>, one: &str, many: &str) -> String {
    let how_many = how_many.try_into().unwrap_or_default();
    format!("{} {}", number(how_many), if how_many == 1 { one } else { many })
}

/// `1.5 MB`.
pub fn bytes(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(size, _)| bytes as f64 >= *size);
    unit.map_or_else(|| format!("{bytes} B"), |(size, name)| format!("{:.1} {name}", bytes as f64 / size))
}

/// `+12.5%`, if both are numbers that differ and the first is not zero.
pub fn percent_change(before: &str, after: &str) -> Option<String> {
    let (before, after) = (before.parse::<f64>().ok()?, after.parse::<f64>().ok()?);
    let percent =
        Some((after - before) / before.abs() * 100.0).filter(|percent| percent.is_finite() && *percent != 0.0)?;
    let sign = if percent < 0.0 { '−' } else { '+' };
    Some(if percent.abs() < 0.05 {
        format!("{sign}<0.1%")
    } else {
        format!("{sign}{}%", figure(&format!("{:.1}", percent.abs())))
    })
}

/// A time in UTC, to the minute, with the exact one for whoever points at it.
pub fn time(time: DateTime<Utc>) -> Markup {
    let exact = time.to_rfc3339_opts(SecondsFormat::Micros, true);
    html! { time datetime=(exact) title=(exact) { (time.format("%-d %b %Y, %H:%M UTC")) } }
}

/// The first line of a commit's message.
pub fn subject(commit: &Commit) -> String {
    shorten(commit.message.lines().find(|line| !line.trim().is_empty()).unwrap_or("No message"), 200)
}

/// At most this many characters, with a mark where some are left out.
pub fn shorten(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// An error's message or hint, which begins in lower case, as a sentence. What is between backticks is code.
pub fn sentence(text: &str) -> Markup {
    let first_word = text.split(' ').next().unwrap_or_default();
    let mut text = text.to_owned();
    // A first word with any other character in it is somebody's name for something.
    if first_word.bytes().all(|byte| byte.is_ascii_lowercase())
        && let Some(initial) = text.get_mut(..1)
    {
        initial.make_ascii_uppercase();
    }
    let paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if paired {
            @for (index, piece) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        } @else { (text) }
    }
}

/// A value, cut to `most` characters. Null and empty text look unlike any text.
pub fn value(value: &Value, most: usize) -> Markup {
    html! {
        @match value {
            Value::Null => { span.absent { "null" } }
            Value::String(text) if text.is_empty() => { span.absent { "empty" } }
            other => { span.value { (shorten(&other.to_string(), most)) } }
        }
    }
}

/// An entity's key, with a dot between its parts.
pub fn key(key: &[Value]) -> String {
    key.iter().map(|part| shorten(&part.to_string(), 120)).collect::<Vec<_>>().join(" · ")
}

/// Whether it is a number of any type.
pub fn is_number(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Float(_) | Value::Decimal { .. })
}
