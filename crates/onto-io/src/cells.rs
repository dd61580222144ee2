//! Cells as a source wrote them, before they have a type.

/// What the source says about a cell, beside its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Null,
    /// Bare text in a delimited file: null if it is empty or a spelling of null.
    Plain,
    /// Quoted text in a delimited file: never null.
    Quoted,
    /// Text in a source that has other types too.
    Text,
    /// The contents of a JSON string, which for a `json` property is a string and not a document.
    JsonString,
    /// A JSON array or object.
    Json,
    /// A number as programs write it: no thousands marks, and a point.
    Number,
    /// A spreadsheet's number, of which 15 digits count.
    SheetNumber,
    Bool,
    /// A date or timestamp in ISO 8601.
    Time,
    /// Hexadecimal digits after `0x`.
    Bytes,
    /// Something that is no value, such as `#DIV/0!`.
    Broken,
}

/// One cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    pub mark: Mark,
}

impl<'a> Cell<'a> {
    pub const NULL: Self = Self { text: "", mark: Mark::Null };

    /// Whether a person may have typed it, so that its spelling needs deciding.
    pub fn is_typed(self) -> bool {
        matches!(self.mark, Mark::Plain | Mark::Quoted | Mark::Text | Mark::JsonString)
    }

    pub fn is_blank(self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether it is null for a property that takes any text, given the user's spellings of null.
    pub fn is_null(self, spellings: &[String]) -> bool {
        match self.mark {
            Mark::Null => true,
            Mark::Quoted => false,
            Mark::Plain if self.text.is_empty() => true,
            _ => spellings.iter().any(|spelling| spelling == self.text),
        }
    }

    /// Its text without surrounding spaces, or `None` if it is null for a property that takes no text.
    pub fn value(self, spellings: &[String]) -> Option<&'a str> {
        let text = self.text.trim();
        (!text.is_empty() && !spellings.iter().any(|spelling| spelling == text)).then_some(text)
    }
}

/// A row or a column of cells, in one buffer.
#[derive(Debug, Clone, Default)]
pub(crate) struct Cells {
    text: String,
    ends: Vec<usize>,
    marks: Vec<Mark>,
}

impl Cells {
    pub fn push(&mut self, text: &str, mark: Mark) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.marks.push(mark);
    }

    /// Adds text that its source promises, but does not ensure, is UTF-8.
    pub fn push_utf8(&mut self, text: &[u8], mark: Mark) {
        match str::from_utf8(text) {
            Ok(text) => self.push(text, mark),
            Err(_) => self.push("text that is not UTF-8", Mark::Broken),
        }
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.push(&format!("0x{}", hex::encode(bytes)), Mark::Bytes);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.marks.clear();
    }

    pub fn len(&self) -> usize {
        self.marks.len()
    }

    /// The text of all the cells, run together.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The cell at `index`; null past the end.
    pub fn get(&self, index: usize) -> Cell<'_> {
        let (Some(&end), Some(&mark)) = (self.ends.get(index), self.marks.get(index)) else { return Cell::NULL };
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        Cell { text: &self.text[start..end], mark }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The cells that hold more than spaces.
    pub fn filled(&self) -> impl Iterator<Item = Cell<'_>> {
        self.iter().filter(|cell| !cell.is_blank())
    }
}
