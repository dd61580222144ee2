//! One thing as the base, the source and the target have it.

use crate::merge::{Conflict, ConflictKind, Side};
use crate::{Result, Value};

#[derive(Debug, Clone, Copy)]
pub(super) struct Three<T> {
    pub base: T,
    pub source: T,
    pub target: T,
}

impl<T> Three<T> {
    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Three<U> {
        Three { base: f(self.base), source: f(self.source), target: f(self.target) }
    }

    pub fn as_ref(&self) -> Three<&T> {
        Three { base: &self.base, source: &self.source, target: &self.target }
    }

    pub fn zip<U>(self, other: Three<U>) -> Three<(T, U)> {
        Three {
            base: (self.base, other.base),
            source: (self.source, other.source),
            target: (self.target, other.target),
        }
    }

    pub fn take(self, side: Side) -> T {
        match side {
            Side::Base => self.base,
            Side::Source => self.source,
            Side::Target => self.target,
        }
    }
}

impl<T> Three<Option<T>> {
    /// The target's, else the source's, else the base's.
    pub fn foremost(self) -> Option<T> {
        self.target.or(self.source).or(self.base)
    }
}

/// Asks the caller about the conflicts of one type, property, rule or metric.
pub(super) struct Referee<'a> {
    pub settle: &'a mut dyn FnMut(Conflict) -> Result<Side>,
    pub type_name: String,
    pub property: Option<String>,
    /// Users cannot answer for an internal type, so its target wins.
    pub internal: bool,
}

impl Referee<'_> {
    pub fn about(&mut self, type_name: &str, property: Option<&str>, internal: bool) -> Referee<'_> {
        Referee { settle: self.settle, type_name: type_name.into(), property: property.map(Into::into), internal }
    }

    pub fn about_property(&mut self, name: &str) -> Referee<'_> {
        let (type_name, internal) = (self.type_name.clone(), self.internal);
        self.about(&type_name, Some(name), internal)
    }

    /// The side that wins, given what each says; `None` where it lacks the thing.
    pub fn decide(&mut self, says: Three<Option<String>>) -> Result<Side> {
        if self.internal {
            return Ok(Side::Target);
        }
        let Three { base, source, target } = says.map(Value::from);
        let (type_name, property) = (self.type_name.clone(), self.property.clone());
        (self.settle)(Conflict {
            kind: ConflictKind::Schema,
            type_name,
            key: Vec::new(),
            property,
            base,
            source,
            target,
        })
    }

    /// The value of the side that changed it. If both did, differently, the caller decides.
    pub fn pick<T: PartialEq>(&mut self, values: Three<T>, say: impl Fn(&T) -> Option<String>) -> Result<T> {
        let side = if values.source == values.target || values.source == values.base {
            Side::Target
        } else if values.target == values.base {
            Side::Source
        } else {
            self.decide(values.as_ref().map(say))?
        };
        Ok(values.take(side))
    }

    /// Like [`Self::pick`], for a field that is shown as `field = value`.
    pub fn field<T: PartialEq>(&mut self, field: &str, values: Three<T>, show: impl Fn(&T) -> String) -> Result<T> {
        self.pick(values, |value| Some(format!("{field} = {}", show(value))))
    }
}
