//! Standard output and standard error. Text gets there only through [`Output`], which escapes it.

mod progress;
mod prompt;
mod stdout;
mod table;
pub mod text;

use std::cell::RefCell;
use std::io::{BufWriter, IsTerminal, Write};
use std::sync::Arc;

use anstream::{AutoStream, ColorChoice};
use onto_model::{Error, Result, Value};

pub use progress::Progress;
use stdout::{Stdout, Verbatim};
pub use table::Table;
pub use text::{Span, Tone};

/// Results go to standard output; notes, progress and errors to standard error.
pub struct Output {
    /// Whether `--json` was given.
    pub json: bool,
    /// Whether a person reads standard output as it comes.
    pub is_terminal: bool,
    colour: bool,
    stdout: RefCell<BufWriter<Stdout>>,
    progress: Arc<Progress>,
}

impl Output {
    pub fn new(json: bool, progress: Arc<Progress>) -> Self {
        let stdout = std::io::stdout();
        let colour = AutoStream::choice(&stdout) != ColorChoice::Never;
        Self {
            json,
            is_terminal: stdout.is_terminal(),
            colour,
            stdout: BufWriter::new(Stdout::default()).into(),
            progress,
        }
    }

    /// One line of spans.
    pub fn line(&self, spans: impl IntoIterator<Item = Span>) -> Result<()> {
        self.write(&text::render(spans, self.colour))
    }

    /// One plain line.
    pub fn say(&self, text: impl Into<String>) -> Result<()> {
        self.line([Span::from(text.into())])
    }

    /// A result that is a JSON document under `--json`, and otherwise whatever `text` writes.
    pub fn result(&self, json: Value, text: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.json { self.json_line(&json) } else { text() }
    }

    /// A JSON document on one line.
    pub fn json_line(&self, json: &Value) -> Result<()> {
        self.document(&format!("{}\n", json.to_json()))
    }

    /// Text in a format of its own, such as TOML.
    pub fn document(&self, text: &str) -> Result<()> {
        self.stream(|writer| Ok(writer.write_all(text.as_bytes())?))
    }

    /// Lets `write` produce a document: exact in a file or pipe, and with control characters escaped on a terminal.
    pub fn stream<T>(&self, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>) -> Result<T> {
        self.make_room();
        let mut stdout = self.stdout.borrow_mut();
        let mut writer = Verbatim::new(&mut *stdout, self.is_terminal);
        let written = write(&mut writer).and_then(|value| Ok(writer.finish().map(|()| value)?));
        // A writer of some format may have reported the closed pipe as an error of its own.
        written.map_err(|error| if stdout.get_ref().reader_left { Error::io(error.message) } else { error })
    }

    /// A table, or `if_empty` as a note when it has no rows.
    pub fn table(&self, table: Table, if_empty: &str) -> Result<()> {
        if table.is_empty() && !if_empty.is_empty() {
            self.note(if_empty);
            return Ok(());
        }
        table.render(self.colour).iter().try_for_each(|line| self.write(line))
    }

    /// Names beside their values, which are shown whole.
    pub fn fields<'a>(&self, fields: impl IntoIterator<Item = (&'a str, Span)>) -> Result<()> {
        let (mut names, mut values) = (Table::default(), Vec::new());
        for (name, value) in fields {
            names.row([Tone::Strong.of(name)]);
            values.push(value);
        }
        let mut lines = names.padded(self.colour).into_iter().zip(values);
        lines.try_for_each(|(name, value)| {
            self.write(format!("{name}{}", text::render([value], self.colour)).trim_end())
        })
    }

    /// A remark on standard error.
    pub fn note(&self, text: &str) {
        self.to_stderr(Tone::Plain.of(""), text);
    }

    /// An error and its hint, on standard error.
    pub fn error(&self, error: &Error) {
        if self.json {
            return self.note(&serde_json::json!({ "error": error }).to_string());
        }
        self.to_stderr(Tone::Bad.of("error: "), &error.message);
        if let Some(hint) = &error.hint {
            self.to_stderr(Tone::Name.of("hint: "), hint);
        }
    }

    pub fn flush(&self) -> Result<()> {
        self.progress.clear();
        Ok(self.stdout.borrow_mut().flush()?)
    }

    /// Whether the other end of a pipe has been closed.
    pub fn reader_left(&self) -> bool {
        self.stdout.borrow().get_ref().reader_left
    }

    fn write(&self, line: &str) -> Result<()> {
        self.make_room();
        Ok(writeln!(self.stdout.borrow_mut(), "{line}")?)
    }

    fn make_room(&self) {
        if self.is_terminal {
            self.progress.close();
        }
    }

    fn to_stderr(&self, label: Span, text: &str) {
        // Keeps the two streams in order. A failure here shows again in the last flush.
        let _ = self.flush();
        let label = text::render([label], AutoStream::choice(&std::io::stderr()) != ColorChoice::Never);
        let _ = writeln!(std::io::stderr(), "{label}{}", text::escape_lines(text.trim_end()));
    }
}
