//! JSON and JSON Lines: an array of objects, or objects one after another.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use indexmap::IndexSet;
use onto_model::{Error, Result, Value};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Expected;
use super::input::{Input, not_utf8};
use crate::cells::{Cells, Mark};
use crate::table::{Batcher, Header, Sink, Table};
use crate::{Format, limits};

type Visit<'a> = &'a mut dyn FnMut(u64, Members) -> Result<()>;

/// The JSON format that a file with no telling name starts like.
pub(super) fn format_of(input: &Input) -> Result<Option<Format>> {
    let mut text = Text::new(input.text()?, 1);
    let (first, second) = (text.next_mark()?, text.next_mark()?);
    Ok(matches!((first, second), (Some(b'['), Some(b'{' | b']')) | (Some(b'{'), Some(b'"'))).then_some(Format::Json))
}

/// Reads the file once for the names, since any object may bring a new one.
pub(super) fn open(input: Input, format: Format, expected: &Expected) -> Result<Table> {
    let wrapped = if format == Format::Json { unwrap_rows(&input, expected)? } else { None };
    let name = input.name.clone();
    let left_out =
        wrapped.as_ref().filter(|wrapped| !wrapped.others.is_empty()).map(|wrapped| wrapped.others.join(", "));
    let read = move |visit: Visit<'_>| match &wrapped {
        Some(Wrapped { line, rows, .. }) => Text::new(rows.as_bytes(), *line).objects(&input, format, visit),
        None => Text::new(input.text()?, 1).objects(&input, format, visit),
    };
    let mut names = IndexSet::<String>::new();
    read(&mut |_, members| {
        names.extend(members.0.into_iter().map(|(name, _)| name));
        limits::check_columns(names.len()).map_err(|error| error.at(&name))
    })?;
    let headers = names.iter().map(Header::untyped).collect();
    let scan = move |sink: Sink<'_>| {
        let (mut batcher, mut cells) = (Batcher::new(names.len(), sink), Cells::default());
        read(&mut |line, members| {
            let (mut values, mut repeated) = (vec![None; names.len()], None);
            for (name, value) in &members.0 {
                if names.get_index_of(name).is_some_and(|at| values[at].replace(value.get()).is_some()) {
                    repeated = Some(name);
                }
            }
            cells.clear();
            values.into_iter().for_each(|value| push(&mut cells, value.unwrap_or("null")));
            batcher.push(line, cells.iter())?;
            if let Some(name) = repeated {
                batcher.flaw(Error::validation(format!("the object has '{name}' twice")));
            }
            Ok(())
        })?;
        batcher.flush()
    };
    Ok(Table { unit: "line", left_out, ..Table::new(name, headers, Arc::new(scan)) })
}

fn push(cells: &mut Cells, json: &str) {
    match json.as_bytes().first() {
        Some(b'"') => match serde_json::from_str::<String>(json) {
            Ok(text) => cells.push(&text, Mark::JsonString),
            Err(_) => cells.push(&format!("{}, which is not valid Unicode", Value::from(json).quoted()), Mark::Broken),
        },
        Some(b'n') => cells.push("", Mark::Null),
        Some(b't' | b'f') => cells.push(json, Mark::Bool),
        Some(b'[' | b'{') => cells.push(json, Mark::Json),
        _ => cells.push(json, Mark::Number),
    }
}

/// The rows in a document such as `{"count": 2, "data": [{…}, {…}]}`.
struct Wrapped {
    line: u64,
    rows: String,
    /// The names of the document's other members.
    others: Vec<String>,
}

fn unwrap_rows(input: &Input, expected: &Expected) -> Result<Option<Wrapped>> {
    let mut text = Text::new(input.text()?, 1);
    if text.peek()? != Some(b'{') {
        return Ok(None);
    }
    let line = text.line;
    let document: Box<RawValue> = text.value().map_err(|error| input.at(text.line, error))?;
    let members: indexmap::IndexMap<String, &RawValue> = serde_json::from_str(document.get()).unwrap_or_default();
    let is_rows = |json: &str| json.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
    // One row may hold a list of objects too, such as an order with its items.
    let known = members.keys().filter(|name| expected.has_column(name)).count();
    let is_row = known > 1 && known * 2 > members.len();
    let mut lists = members.iter().filter(|(_, value)| is_rows(value.get()));
    Ok(match (lists.next(), lists.next(), text.peek()?) {
        (Some((name, rows)), None, None) if !is_row && !expected.has_column(name) => {
            let before = document.get().split(rows.get()).next().unwrap_or_default();
            let others = members.keys().filter(|other| *other != name).cloned().collect();
            Some(Wrapped { line: line + before.matches('\n').count() as u64, rows: rows.get().into(), others })
        }
        _ => None,
    })
}

/// An object's members in order, repeats included.
struct Members(Vec<(String, Box<RawValue>)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object for each row")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// JSON text that knows its line, and bounds the length of a value.
struct Text<R> {
    bytes: BufReader<R>,
    line: u64,
    allowance: usize,
}

impl<R: Read> Text<R> {
    fn new(bytes: R, line: u64) -> Self {
        Self { bytes: BufReader::with_capacity(64 << 10, bytes), line, allowance: 0 }
    }

    fn objects(mut self, input: &Input, format: Format, visit: Visit<'_>) -> Result<()> {
        let is_array = match self.peek()? {
            None if format == Format::Json => return Err(Error::invalid("it is empty").at(&input.name)),
            first => first == Some(b'[') && self.next_mark()?.is_some(),
        };
        while self.peek()?.is_some_and(|byte| !is_array || byte != b']') {
            let line = self.line;
            let members: Members = self.value().map_err(|error| input.at(self.line, error))?;
            let decoded = members.0.iter().try_for_each(|(_, value)| input.check_decoded(value.get()));
            decoded.map_err(|error| input.at(line, error))?;
            visit(line, members)?;
            match self.peek()? {
                Some(b',') => self.bytes.consume(1),
                _ if is_array => break,
                _ => {}
            }
        }
        match (is_array && self.next_mark()? != Some(b']'), self.peek()?) {
            (true, _) => Err(input.at(self.line, not_json("expected `,` or `]`"))),
            (false, Some(_)) => Err(input.at(self.line, not_json("there is more text after the array"))),
            (false, None) => Ok(()),
        }
    }

    fn value<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        self.allowance = limits::ROW_BYTES;
        let value = T::deserialize(&mut serde_json::Deserializer::from_reader(&mut *self));
        value.map_err(|cause| {
            // The parser counts lines from the start of the value.
            let message = cause.to_string();
            match message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what) {
                _ if self.allowance == 0 => limits::row_too_long(),
                what if cause.is_io() => Error::io(what),
                what if cause.is_data() => Error::invalid(what),
                "invalid unicode code point" => not_utf8(),
                what => not_json(what),
            }
        })
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.bytes.fill_buf()?.first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.line += u64::from(byte == b'\n'),
                other => return Ok(other),
            }
            self.bytes.consume(1);
        }
    }

    fn next_mark(&mut self) -> io::Result<Option<u8>> {
        Ok(self.peek()?.inspect(|_| self.bytes.consume(1)))
    }
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some(&byte), 1..) = (buffer.first_mut(), self.bytes.fill_buf()?.first(), self.allowance)
        else {
            return Ok(0);
        };
        *slot = byte;
        self.bytes.consume(1);
        self.allowance -= 1;
        self.line += u64::from(byte == b'\n');
        Ok(1)
    }
}

fn not_json(cause: &str) -> Error {
    Error::invalid(format!("this is not JSON: {cause}"))
        .with_hint("JSON has double quotes, and no comments, trailing commas or bare NaN")
}
