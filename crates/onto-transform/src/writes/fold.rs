//! Folding several writes to one key into one.

use arrow::array::{Array, AsArray, UInt32Array};
use arrow::compute::take;
use onto_model::{Error, Keys, Property, Result, key, value};

use super::{Column, Verb, Writes};
use crate::binding::BoundOutput;
use crate::key_index::KeyIndex;

/// Later writes win, except that two creations of one key must agree: that is more often a fault than an edit.
pub(super) fn by_key(output: &BoundOutput, writes: Writes) -> Result<Writes> {
    let keys = writes.keys();
    if is_ascending(keys) {
        return Ok(writes);
    }
    let index = KeyIndex::new(keys.clone());
    if index.groups() == writes.len() {
        return Ok(writes);
    }
    let fold = Fold { output, verbs: writes.verbs().collect(), index };
    let verbs = (0..fold.index.groups()).map(|group| fold.verb(group)).collect::<Result<Vec<_>>>()?;
    let columns = writes.columns().zip(&output.properties).map(|(column, property)| fold.column(&column, property));
    let firsts = (0..fold.index.groups()).filter_map(|group| Some(fold.index.rows(group).get(0)? as u32));
    let keys = take(keys, &UInt32Array::from_iter_values(firsts), None)?;
    Writes::new(keys.as_binary().clone(), verbs, columns.collect::<Result<_>>()?)
}

fn is_ascending(keys: &Keys) -> bool {
    (1..keys.len()).all(|row| keys.value(row - 1) < keys.value(row))
}

struct Fold<'a> {
    output: &'a BoundOutput,
    verbs: Vec<Verb>,
    index: KeyIndex,
}

impl Fold<'_> {
    fn verb(&self, group: usize) -> Result<Verb> {
        self.index.rows(group).iter().try_fold(Verb::Update, |so_far, row| match (so_far, self.verbs[row]) {
            (Verb::Delete, Verb::Update) => {
                Err(Error::transform(format!("{} is updated after it was deleted", self.describe(row))))
            }
            (kept, Verb::Update) | (_, kept) => Ok(kept),
        })
    }

    fn column(&self, column: &Column, property: &Property) -> Result<Column> {
        let winners = (0..self.index.groups()).map(|group| self.winner(group, column, property));
        let winners = winners.collect::<Result<Vec<_>>>()?;
        let rows: UInt32Array = winners.iter().map(|row| row.map(|row| row as u32)).collect();
        Ok((take(&column.0, &rows, None)?, winners.iter().map(Option::is_some).collect()))
    }

    /// The row whose value stands. That of a deletion is null, which is right if the key is created again.
    fn winner(&self, group: usize, (values, set): &Column, property: &Property) -> Result<Option<usize>> {
        let mut winner: Option<usize> = None;
        for row in self.index.rows(group).iter().filter(|row| set.value(*row) || self.verbs[*row] == Verb::Delete) {
            if let Some(earlier) = winner.filter(|earlier| [*earlier, row].map(|r| self.verbs[r]) == [Verb::Upsert; 2])
            {
                let read = |row| value::from_array(values, row, &property.kind);
                let (first, second) = (read(earlier)?, read(row)?);
                if first != second {
                    let (subject, name) = (self.describe(row), &property.name);
                    let (first, second) = (first.quoted(), second.quoted());
                    return Err(Error::transform(format!(
                        "{subject} is written twice, with {name} {first} and {second}"
                    ))
                    .with_hint("give each entity its own key"));
                }
            }
            winner = Some(row);
        }
        Ok(winner)
    }

    fn describe(&self, row: usize) -> String {
        key::describe(&self.output.entity, self.index.keys().value(row))
    }
}
