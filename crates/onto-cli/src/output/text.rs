//! Pieces of text for people: coloured by meaning, and safe to show whatever they hold.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use chrono::{DateTime, SecondsFormat, Utc};
use onto_model::Value;

/// What a piece of text means, which decides its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    /// Something to type elsewhere, such as a commit id.
    Name,
    Good,
    Changed,
    Bad,
}

/// Text in one tone. It is escaped when shown.
#[derive(Clone)]
pub struct Span {
    pub tone: Tone,
    pub text: String,
}

impl Tone {
    pub fn of(self, text: impl ToString) -> Span {
        Span { tone: self, text: text.to_string() }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Name => AnsiColor::Cyan.on_default(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Changed => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

impl<T: Into<String>> From<T> for Span {
    fn from(text: T) -> Self {
        Self { tone: Tone::Plain, text: text.into() }
    }
}

pub(super) fn render(spans: impl IntoIterator<Item = Span>, colour: bool) -> String {
    let styled = spans.into_iter().map(|Span { tone, text }| {
        let style = if colour { tone.style() } else { Style::new() };
        format!("{style}{}{style:#}", escape(&text, &[]))
    });
    styled.collect()
}

/// Like one line's escaping, but line ends and tabs stay.
pub(super) fn escape_lines(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// Spells out the characters that would move the cursor, set a colour or reverse the text around them.
pub(super) fn escape(text: &str, keep: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let acts = character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if acts && !keep.contains(&character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// A cell's text. It is quoted where it could be taken for null, or has spaces that would not show.
pub fn cell(text: Option<&str>, tone: Tone) -> Span {
    match text {
        None => Tone::Faint.of("null"),
        Some(text) if text.is_empty() || text == "null" || text.trim() != text => tone.of(format!("\"{text}\"")),
        Some(text) => tone.of(text),
    }
}

pub fn value(value: &Value) -> Span {
    cell((!value.is_null()).then(|| value.to_string()).as_deref(), Tone::Plain)
}

/// `1,234`.
pub fn number(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 row`, `1,234 rows`, `2 entities`.
pub fn count(how_many: u64, noun: &str) -> String {
    let noun = match (how_many, noun.strip_suffix('y')) {
        (1, _) => noun.into(),
        (_, Some(stem)) => format!("{stem}ies"),
        (_, None) => format!("{noun}s"),
    };
    format!("{} {noun}", number(how_many))
}

pub fn bytes(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

pub fn time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// A commit's time, whole, so that `branch@time` finds that commit.
pub fn exact_time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        1..120 => format!("{:.1} s", duration.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}
