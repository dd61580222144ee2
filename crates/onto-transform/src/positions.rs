//! A selection of rows that shares its storage with the index that found it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute;
use onto_model::Result;

/// Ascending row numbers: a span of `order`, or without one the span itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Positions {
    order: Option<Arc<[u32]>>,
    span: Range<usize>,
}

impl Positions {
    pub fn new(order: Option<Arc<[u32]>>, span: Range<usize>) -> Self {
        Self { order, span }
    }

    pub fn all(len: usize) -> Self {
        Self { order: None, span: 0..len }
    }

    pub fn len(&self) -> usize {
        self.span.len()
    }

    pub fn get(&self, number: usize) -> Option<usize> {
        self.span.clone().nth(number).map(|at| self.at(at))
    }

    fn at(&self, at: usize) -> usize {
        self.order.as_ref().map_or(at, |order| order[at] as usize)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.span.clone().map(|at| self.at(at))
    }

    pub fn contains(&self, row: usize) -> bool {
        match &self.order {
            Some(order) => order[self.span.clone()].binary_search(&(row as u32)).is_ok(),
            None => self.span.contains(&row),
        }
    }

    pub fn select(&self, column: &ArrayRef) -> Result<ArrayRef> {
        Ok(match &self.order {
            Some(order) => {
                let rows = UInt32Array::from(order[self.span.clone()].to_vec());
                compute::take(column, &rows, None)?
            }
            None => column.slice(self.span.start, self.len()),
        })
    }
}

impl FromIterator<usize> for Positions {
    fn from_iter<I: IntoIterator<Item = usize>>(rows: I) -> Self {
        let order: Arc<[u32]> = rows.into_iter().map(|row| row as u32).collect();
        Self { span: 0..order.len(), order: Some(order) }
    }
}
