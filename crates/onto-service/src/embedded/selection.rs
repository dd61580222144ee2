//! Choosing entities by what people type, and changing all of them at once. Their text never becomes SQL.

use onto_model::{EntityType, Error, Monitor, Property, PropertyType, Record, Result, Value};

use super::EmbeddedWorld;
use crate::{CommitRequest, Data, Query, SqlOutcome};

/// How a filter compares a property with its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// It has that value.
    Is,
    /// It has another value, or none.
    IsNot,
    /// Its text holds that text, in any letter case.
    Contains,
    /// It is that value or greater.
    AtLeast,
    /// It is that value or less.
    AtMost,
    /// It is null; the text is ignored.
    IsNull,
    /// It is not null; the text is ignored.
    IsNotNull,
}

/// A condition on one property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// The property's name.
    pub property: String,
    /// The comparison.
    pub test: Test,
    /// The value, as text.
    pub text: String,
}

/// The entities of a type that pass every filter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The type.
    pub type_name: String,
    /// The conditions.
    pub filters: Vec<Filter>,
}

/// What to do to a property, with the amount as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Adjustment {
    /// Give it this value, or null.
    Set(Option<String>),
    /// Add this to a number.
    Add(String),
    /// Raise a number by this many percent. An `int` or `decimal` is rounded to fit.
    Percent(String),
}

impl Selection {
    /// The `WHERE` clause, if it needs one, and its parameters.
    pub(super) fn condition(&self, entity: &EntityType) -> Result<(String, Record)> {
        let (mut tests, mut parameters) = (Vec::new(), Record::new());
        for (number, Filter { property, test, text }) in self.filters.iter().enumerate() {
            let property = entity.property(property)?;
            let (column, name) = (identifier(&property.name), format!("filter{number}"));
            tests.push(match test {
                Test::Is => format!("{column} = ${name}"),
                Test::IsNot => format!("({column} IS DISTINCT FROM ${name})"),
                Test::Contains => format!("strpos(lower(CAST({column} AS VARCHAR)), lower(${name})) > 0"),
                Test::AtLeast => format!("{column} >= ${name}"),
                Test::AtMost => format!("{column} <= ${name}"),
                Test::IsNull => format!("{column} IS NULL"),
                Test::IsNotNull => format!("{column} IS NOT NULL"),
            });
            match test {
                Test::IsNull | Test::IsNotNull => {}
                Test::Contains => parameters.push((name, text.as_str().into())),
                _ => parameters.push((name, parse(text, property)?)),
            }
        }
        Ok((if tests.is_empty() { String::new() } else { format!("WHERE {}", tests.join(" AND ")) }, parameters))
    }
}

impl Adjustment {
    /// The property's new value as SQL, and the value of its `$amount`.
    fn expression(&self, property: &Property) -> Result<(String, Value)> {
        let column = identifier(&property.name);
        let exact = |percent: &str| match Value::parse(percent, &PropertyType::Decimal { precision: 12, scale: 4 })? {
            Value::Decimal { units, .. } => Ok(Value::Decimal { units: 1_000_000 + units, scale: 6 }),
            _ => Err(Error::invalid(format!("'{percent}' is not a percentage"))),
        };
        Ok(match (self, &property.kind) {
            (Self::Set(None), _) => ("$amount".into(), Value::Null),
            (Self::Set(Some(text)), _) => ("$amount".into(), parse(text, property)?),
            (Self::Add(text), PropertyType::Int | PropertyType::Float | PropertyType::Decimal { .. }) => {
                (format!("{column} + $amount"), parse(text, property)?)
            }
            (Self::Percent(text), PropertyType::Float) => {
                (format!("{column} * (100 + $amount) / 100"), parse(text, property)?)
            }
            (Self::Percent(text), PropertyType::Int) => {
                (format!("CAST(round(CAST({column} AS DECIMAL(19, 0)) * $amount, 0) AS BIGINT)"), exact(text)?)
            }
            (Self::Percent(text), PropertyType::Decimal { scale, .. }) => {
                (format!("round({column} * $amount, {scale})"), exact(text)?)
            }
            (_, kind) => {
                return Err(Error::invalid(format!("{} is a {kind}, not a number", property.name))
                    .with_hint("set it to a value instead"));
            }
        })
    }
}

impl EmbeddedWorld {
    /// Changes one property of every selected entity, as one commit, and returns how many were selected.
    pub fn adjust(
        &self,
        branch: &str,
        selection: &Selection,
        property: &str,
        adjustment: &Adjustment,
        monitor: &Monitor,
    ) -> Result<u64> {
        let entity = self.snapshot(branch)?.schema().entity(&selection.type_name)?.clone();
        let (expression, amount) = adjustment.expression(entity.property(property)?)?;
        let (condition, mut parameters) = selection.condition(&entity)?;
        parameters.push(("amount".into(), amount));
        let sql =
            format!("UPDATE {} SET {} = {expression} {condition}", identifier(&entity.name), identifier(property));
        let subject = format!("{}.{property}", entity.name);
        let message = match adjustment {
            Adjustment::Set(text) => format!("Set {subject} to {}", Value::from(text.clone()).quoted()),
            Adjustment::Add(text) => format!("Add {text} to {subject}"),
            Adjustment::Percent(text) => format!("Change {subject} by {text}%"),
        };
        Ok(match self.sql(branch, &Query { sql, parameters }, &CommitRequest::message(message), monitor)? {
            SqlOutcome::Written { rows, .. } => rows,
            SqlOutcome::Rows(_) => 0,
        })
    }
}

/// A name as SQL reads it, whatever it holds.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn parse(text: &str, property: &Property) -> Result<Value> {
    Value::parse(text, &property.kind).map_err(|error| error.at(&property.name))
}
