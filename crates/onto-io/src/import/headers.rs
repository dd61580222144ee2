//! Matching a source's columns to a type's properties.

use onto_model::{EntityType, Error, ErrorKind, Property, Result};

use super::rejects;
use crate::table::Table;
use crate::{ReadOptions, names};

/// Whether a column is another program's bookkeeping, or a rejects file's.
pub(crate) fn is_bookkeeping(name: &str) -> bool {
    name.starts_with("__index_level_") || [rejects::LINE, rejects::REASON].contains(&name)
}

pub(super) struct Columns<'a> {
    /// Each column that is a property, by position.
    pub matched: Vec<(usize, &'a Property)>,
    /// The names of the columns that are left out though nobody asked for that.
    pub skipped: Vec<String>,
}

/// People keep columns of their own in a file. Those are skipped if every property has its column,
/// since then none can be a mistyped header.
pub(super) fn match_columns<'a>(
    table: &Table,
    entity: &'a EntityType,
    options: &ReadOptions,
    is_file: bool,
) -> Result<Columns<'a>> {
    let names = || entity.properties.iter().map(|property| property.name.as_str());
    let mut matched: Vec<(usize, &Property)> = Vec::new();
    let mut unknown = Vec::new();
    for (column, header) in table.headers.iter().enumerate() {
        let name = if options.escape_formulas { crate::export::unescape_formula(&header.name) } else { &header.name };
        let Some(property) = names::find(name, names()).map(|position| &entity.properties[position]) else {
            unknown.extend((!is_bookkeeping(name)).then_some(name.trim()));
            continue;
        };
        if let Some((first, _)) = matched.iter().find(|(_, earlier)| earlier.id == property.id) {
            let (first, second) = (first + 1, column + 1);
            let message = format!("{}: columns {first} and {second} are both '{}'", table.name, property.name);
            return Err(Error::validation(message).with_hint("rename or delete one of them"));
        }
        matched.push((column, property));
    }
    let may_skip = options.ignore_unknown || (is_file && matched.len() == entity.properties.len());
    if !unknown.is_empty() && (!may_skip || matched.is_empty()) {
        return Err(unknown_columns(&unknown, entity, matched.is_empty()).at(&table.name));
    }
    let skipped = unknown.into_iter().filter(|_| !options.ignore_unknown).map(String::from).collect();
    Ok(Columns { matched, skipped })
}

fn unknown_columns(unknown: &[&str], entity: &EntityType, none_matched: bool) -> Error {
    const LISTED: usize = 5;
    let quoted: Vec<String> = unknown.iter().take(LISTED).map(|name| onto_model::Value::from(*name).quoted()).collect();
    let subject = match unknown.len() {
        1 => format!("the column {} is not a property", quoted.join("")),
        2..=LISTED => format!("the columns {} are not properties", quoted.join(", ")),
        count => format!("the columns {} and {} more are not properties", quoted.join(", "), count - LISTED),
    };
    let suggestion = entity.property(unknown[0]).err().and_then(|error| error.hint).unwrap_or_default();
    let otherwise = match none_matched {
        true => "If the header was not found, give --header-row or --delimiter",
        false => "To skip such columns, give --ignore-unknown",
    };
    let stop = if suggestion.ends_with('?') { "" } else { "." };
    Error::new(ErrorKind::Validation, format!("{subject} of {}", entity.name))
        .with_hint(format!("{suggestion}{stop} {otherwise}"))
}

/// Refuses a source that lacks a part of the key which is not generated.
pub(super) fn check_key(given: &[&Property], entity: &EntityType, table: &Table) -> Result<()> {
    match entity.key_properties().find(|key| !key.generated && !given.iter().any(|property| property.id == key.id)) {
        Some(key) => {
            Err(Error::validation(format!("{}: no column for '{}', the key of {}", table.name, key.name, entity.name))
                .with_hint("add the column, or declare the key with generated = true"))
        }
        None => Ok(()),
    }
}
