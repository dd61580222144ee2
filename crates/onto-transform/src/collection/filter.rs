//! Equality filters, answered by an index.

use std::borrow::Cow;

use onto_model::{Property, PropertyType, Result, Value, key, value};

use super::Collection;
use crate::key_index::ValueIndex;
use crate::positions::Positions;

/// A property's place among the readable ones, and a value of its type.
pub(super) struct Condition<'a> {
    pub index: usize,
    pub property: &'a Property,
    pub value: Cow<'a, Value>,
}

impl Collection {
    /// The entities whose properties equal these values. A null matches null.
    ///
    /// Under `per`, a look-up whose answer could lie outside the narrowed input is an error.
    pub fn filter(&self, equal: &[(&str, Value)]) -> Result<Self> {
        if let [(name, value)] = equal {
            return self.matching(&[self.condition(name, value)?]);
        }
        self.matching(&equal.iter().map(|(name, value)| self.condition(name, value)).collect::<Result<Vec<_>>>()?)
    }

    fn condition<'a>(&'a self, name: &str, value: &'a Value) -> Result<Condition<'a>> {
        let index = self.property_index(name)?;
        let property = &self.properties()[index];
        let value = match (value, &property.kind) {
            (Value::String(_), PropertyType::String) | (Value::Int(_), PropertyType::Int) => Cow::Borrowed(value),
            (_, kind) => {
                let place = |error: onto_model::Error| error.at(format!("{}.{name}", self.entity().name));
                Cow::Owned(value.clone().coerce(kind).map_err(place)?)
            }
        };
        Ok(Condition { index, property, value })
    }

    fn matching(&self, conditions: &[Condition]) -> Result<Self> {
        if self.len() == self.source.len() {
            for condition in conditions.iter().filter(|condition| condition.is_indexable()) {
                if let Some(found) = self.source.stored_lookup(condition.index, &condition.value)? {
                    let found = Self::new(found);
                    return if conditions.len() == 1 { Ok(found) } else { found.matching(conditions) };
                }
            }
        }
        let mut positions = self.within(self.indexed_matches(conditions)?);
        for condition in conditions.iter().filter(|condition| !condition.is_indexable()) {
            let column = self.source.column(condition.index)?;
            let matches = |row| match value::from_array(column, row, &condition.property.kind) {
                Ok(found) => (found == *condition.value).then_some(Ok(row)),
                Err(error) => Some(Err(error)),
            };
            positions = positions.iter().filter_map(matches).collect::<Result<_>>()?;
        }
        let complete = match self.source.scope() {
            Some(scope) if !self.complete => scope.answers(&self.source, conditions)?,
            _ => true,
        };
        Ok(Self { source: self.source.clone(), positions, complete })
    }

    /// The rows of the source that meet every condition that an index can answer.
    fn indexed_matches(&self, conditions: &[Condition]) -> Result<Positions> {
        let indexable = || conditions.iter().filter(|condition| condition.is_indexable());
        match (indexable().next(), indexable().nth(1)) {
            (None, _) => Ok(Positions::all(self.source.len())),
            (Some(only), None) => only.find(self.source.index(only.index)?),
            _ => find_all(&self.source, &indexable().collect::<Vec<_>>()),
        }
    }

    /// Those of `found` that are in this collection, at the cost of the smaller.
    fn within(&self, found: Positions) -> Positions {
        if self.len() == self.source.len() {
            return found;
        }
        let (few, many) = if found.len() < self.len() { (&found, &self.positions) } else { (&self.positions, &found) };
        few.iter().filter(|row| many.contains(*row)).collect()
    }
}

/// The rows of `source` that meet several conditions.
pub(super) fn find_all(source: &super::Source, conditions: &[&Condition]) -> Result<Positions> {
    if let [only] = conditions {
        return only.find(source.index(only.index)?);
    }
    let index = source.composite_index(conditions.iter().map(|condition| condition.index).collect())?;
    let columns = conditions.iter().map(|c| value::to_array([&*c.value], &c.property.kind));
    let wanted = key::encode(&columns.collect::<Result<Vec<_>>>()?)?;
    Ok(index.find(wanted.value(0)))
}

impl Condition<'_> {
    fn is_indexable(&self) -> bool {
        !self.value.is_null() && self.property.kind.is_scalar()
    }

    /// The rows of `index` that hold the value.
    pub fn find(&self, index: &ValueIndex) -> Result<Positions> {
        index.find(&self.value, &self.property.kind)
    }
}
