//! Whether a narrowed input holds the whole answer to a look-up.

use std::sync::OnceLock;

use onto_model::{Error, PropertyId, Result, Value, key};
use onto_storage::Rows;

use super::filter::{Condition, find_all};
use super::{Source, get_or_make};
use crate::binding::Hop;
use crate::key_index::ValueIndex;

/// How an input was narrowed.
pub(crate) struct Scope {
    pub per: String,
    pub gates: Vec<Gate>,
}

/// The last hop of a route: the input holds every row whose property is among the values that came through it.
pub(crate) struct Gate {
    property: PropertyId,
    parents: Rows,
    parent_property: PropertyId,
    values: OnceLock<ValueIndex>,
}

impl Gate {
    pub fn new(hop: &Hop, parents: Rows) -> Self {
        Self { property: hop.to_property, parents, parent_property: hop.from_property, values: OnceLock::new() }
    }

    fn admits(&self, condition: &Condition) -> Result<bool> {
        let values = get_or_make(&self.values, || ValueIndex::new(&self.parents.column(self.parent_property)?))?;
        Ok(condition.find(values)?.len() > 0)
    }
}

impl Scope {
    /// True if every match in the world is in `source`; false for a plain filter, which only thins out what
    /// the shard sees. A look-up by key or reference that may have matches elsewhere is an error.
    pub(super) fn answers(&self, source: &Source, conditions: &[Condition]) -> Result<bool> {
        let entity = source.entity();
        let is_null = |condition: &Condition| condition.value.is_null();
        if conditions.iter().any(|condition| is_null(condition) && condition.property.required) {
            return Ok(true);
        }
        for condition in conditions.iter().filter(|condition| !is_null(condition)) {
            for gate in self.gates.iter().filter(|gate| gate.property == condition.property.id) {
                // With one gate, any row that has the value came through it.
                let seen = self.gates.len() == 1 && find_all(source, &[condition])?.len() > 0;
                if seen || gate.admits(condition)? {
                    return Ok(true);
                }
            }
            if condition.property.unique && find_all(source, &[condition])?.len() > 0 {
                return Ok(true);
            }
        }
        let on = |id: &PropertyId| conditions.iter().find(|condition| condition.property.id == *id);
        let by_key: Option<Vec<_>> = entity.key.iter().map(on).collect();
        if let Some(parts) = &by_key
            && find_all(source, parts)?.len() > 0
        {
            return Ok(true);
        }
        let identifies = |condition: &Condition| match is_null(condition) {
            true => self.gates.iter().any(|gate| gate.property == condition.property.id),
            false => condition.property.unique || condition.property.reference.is_some(),
        };
        if by_key.is_some() || conditions.iter().any(identifies) {
            return Err(self.incomplete(source, conditions));
        }
        Ok(false)
    }

    fn incomplete(&self, source: &Source, conditions: &[Condition]) -> Error {
        let names: Vec<&str> = conditions.iter().map(|condition| condition.property.name.as_str()).collect();
        let values: Vec<Value> = conditions.iter().map(|condition| condition.value.clone().into_owned()).collect();
        let (input, per) = (&source.input().name, &self.per);
        Error::transform(format!(
            "input '{input}' holds only what is related to the {per} entities being computed, \
             so it cannot answer {} = {} completely",
            names.join(", "),
            key::display(&values),
        ))
        .with_hint("narrow the input along that reference with `via`, or read all of it with `whole=True`")
    }
}
