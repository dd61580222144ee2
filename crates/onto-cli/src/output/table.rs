//! Aligned columns, with no borders, so that `grep` and `awk` can read them too.

use comfy_table::{Attribute, Cell, CellAlignment, Color, presets};

use super::text::{Span, Tone, escape};

/// Longer cells are cut, since one of them would push every row apart.
const WIDEST_CELL: usize = 200;

/// Rows under optional headings.
#[derive(Default)]
pub struct Table {
    headings: Vec<String>,
    right_aligned: Vec<usize>,
    rows: Vec<Vec<Span>>,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { headings: headings.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Aligns these columns, counted from 0, as numbers.
    pub fn numbers(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Self { right_aligned: columns.into_iter().collect(), ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Span>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn render(self, colour: bool) -> Vec<String> {
        self.layout(colour).lines().map(|line| line.trim_end().to_owned()).collect()
    }

    /// Lines of equal width, each ending in the gap before a next column.
    pub(super) fn padded(self, colour: bool) -> Vec<String> {
        self.layout(colour).lines().collect()
    }

    fn layout(self, colour: bool) -> comfy_table::Table {
        let mut layout = comfy_table::Table::new();
        layout.load_style(presets::NOTHING).force_no_tty().style_text_only();
        if colour {
            layout.enforce_styling();
        }
        if !self.headings.is_empty() {
            layout.set_header(self.headings.iter().map(|heading| cell(Tone::Strong.of(heading))));
        }
        layout.add_rows(self.rows.into_iter().map(|row| row.into_iter().map(cell)));
        for (index, column) in layout.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if self.right_aligned.contains(&index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        layout
    }
}

fn cell(Span { tone, mut text }: Span) -> Cell {
    if let Some((end, _)) = text.char_indices().nth(WIDEST_CELL) {
        text.replace_range(end.., "…");
    }
    let cell = Cell::new(escape(&text, &[]));
    match tone {
        Tone::Plain => cell,
        Tone::Strong => cell.add_attribute(Attribute::Bold),
        Tone::Faint => cell.add_attribute(Attribute::Dim),
        Tone::Name => cell.fg(Color::DarkCyan),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Changed => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed),
    }
}
