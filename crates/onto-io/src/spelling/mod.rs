//! How a column spells its numbers, dates and booleans.

pub(crate) mod date;
pub(crate) mod number;

use onto_model::PropertyType;

use crate::cells::Cells;
use crate::{DateOrder, DecimalMark, ReadOptions};

/// What one value says about a choice between two spellings.
pub(crate) enum Reading<T> {
    /// It means the same under both, or nothing under either.
    Silent,
    /// It means something else under each.
    Either,
    Only(T),
}

/// What a column's values say about such a choice.
#[derive(Debug, Clone)]
pub(crate) struct Evidence<T> {
    /// By the first value that has only one reading.
    pub decided: Option<T>,
    /// The first value before that which has two, with its line.
    pub doubt: Option<(u64, String)>,
}

impl<T> Evidence<T> {
    fn new(decided: Option<T>) -> Self {
        Self { decided, doubt: None }
    }

    /// The value that cannot be read yet.
    pub fn open_doubt(&self) -> Option<&(u64, String)> {
        self.doubt.as_ref().filter(|_| self.decided.is_none())
    }

    fn weigh<'a>(&mut self, values: impl Iterator<Item = (u64, &'a str)>, reading: impl Fn(&str) -> Reading<T>) {
        for (line, text) in values {
            if self.decided.is_some() {
                return;
            }
            match reading(text) {
                Reading::Only(choice) => self.decided = Some(choice),
                Reading::Either if self.doubt.is_none() => self.doubt = Some((line, text.into())),
                _ => {}
            }
        }
    }
}

/// The spelling of one column. Once decided, it never changes.
#[derive(Debug, Clone)]
pub(crate) struct Spelling {
    pub mark: Evidence<DecimalMark>,
    pub order: Evidence<DateOrder>,
    /// The first currency sign. It is dropped, so the column may have no other.
    pub currency: Option<char>,
}

impl Spelling {
    pub fn new(options: &ReadOptions) -> Self {
        Self { mark: Evidence::new(options.decimal_mark), order: Evidence::new(options.date_order), currency: None }
    }

    /// Takes note of more cells of a column of this type.
    pub fn weigh(&mut self, cells: &Cells, lines: &[u64], kind: &PropertyType, options: &ReadOptions) {
        let typed = lines.iter().zip(cells.iter()).filter(|(_, cell)| cell.is_typed());
        let values = typed.filter_map(|(line, cell)| Some((*line, cell.value(&options.null)?)));
        let has_marks = || cells.text().contains('.') || cells.text().contains(',');
        match kind {
            PropertyType::Int | PropertyType::Float | PropertyType::Decimal { .. } => {
                self.currency = self.currency.or_else(|| number::currency(cells.text()));
                self.mark.weigh(has_marks().then_some(values).into_iter().flatten(), number::reading);
            }
            PropertyType::Date | PropertyType::Timestamp => {
                let by_pattern = |text: &str| options.date_format.as_ref().and_then(|form| date::read_as(text, form));
                self.order.weigh(values.filter(|(_, text)| by_pattern(text).is_none()), date::reading);
            }
            _ => {}
        }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.mark.open_doubt().is_some() || self.order.open_doubt().is_some()
    }
}

/// The boolean that a word or digit stands for.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    const TRUE: [&str; 11] = ["true", "1", "t", "yes", "y", "on", "1.0", "wahr", "ja", "vrai", "oui"];
    const FALSE: [&str; 11] = ["false", "0", "f", "no", "n", "off", "0.0", "falsch", "nein", "faux", "non"];
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_among(&TRUE) { Some(true) } else { is_among(&FALSE).then_some(false) }
}
