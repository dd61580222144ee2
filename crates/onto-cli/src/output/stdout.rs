//! The writers under [`super::Output`].

use std::io::{ErrorKind, Result, Write};

use super::text::escape_lines;

/// Standard output, which remembers a closed pipe.
#[derive(Default)]
pub struct Stdout {
    pub reader_left: bool,
}

impl Stdout {
    fn watch<T>(&mut self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| self.reader_left |= error.kind() == ErrorKind::BrokenPipe)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        self.watch(std::io::stdout().write(bytes))
    }

    fn flush(&mut self) -> Result<()> {
        self.watch(std::io::stdout().flush())
    }
}

/// Passes bytes on as they are, unless they go to a terminal.
pub struct Verbatim<W> {
    inner: W,
    /// On a terminal, the line so far: a write may end in the middle of a character.
    pending: Option<Vec<u8>>,
}

impl<W: Write> Verbatim<W> {
    pub fn new(inner: W, is_terminal: bool) -> Self {
        Self { inner, pending: is_terminal.then(Vec::new) }
    }

    /// Writes what is left of the last line.
    pub fn finish(&mut self) -> Result<()> {
        let Some(pending) = self.pending.as_mut().map(std::mem::take) else { return Ok(()) };
        self.inner.write_all(escape_lines(&String::from_utf8_lossy(&pending)).as_bytes())
    }
}

impl<W: Write> Write for Verbatim<W> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        let Some(pending) = &mut self.pending else { return self.inner.write(bytes) };
        let line = bytes.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        pending.extend(line);
        if line.ends_with(b"\n") {
            self.finish()?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> Result<()> {
        self.inner.flush()
    }
}
