//! Which existing type or property each declared one continues.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::{Error, Result};

/// For each declared name (with its `renamed_from`), the existing item that it continues.
///
/// A rename happens only while its new name is free, so a file can keep its `renamed_from` and be applied again.
pub(super) fn follow<T: Copy>(
    existing: &HashMap<&str, T>,
    declared: &IndexMap<&str, Option<&str>>,
) -> Result<Vec<Option<T>>> {
    let mut new_names: IndexMap<&str, &str> = IndexMap::new();
    for (new, old) in declared.iter().filter_map(|(new, old)| Some((*new, old.filter(|old| old != new)?))) {
        if let Some(other) = new_names.insert(old, new) {
            return Err(Error::validation(format!("both '{other}' and '{new}' are renamed from '{old}'")));
        }
    }

    let mut by_name = existing.clone();
    // Each chain starts at its far end: with a → b and b → c, b moves away before a takes its place.
    for end in new_names.values().filter(|new| !new_names.contains_key(*new)).copied().collect::<Vec<_>>() {
        let mut new = end;
        while let Some(old) = declared.get(new).copied().flatten().filter(|old| *old != new) {
            new_names.swap_remove(old);
            if !by_name.contains_key(new) {
                if let Some(item) = by_name.remove(old) {
                    by_name.insert(new, item);
                }
            } else if by_name.contains_key(old) && !declared.contains_key(old) {
                return Err(Error::validation(format!("'{old}' cannot be renamed to '{new}', which exists"))
                    .with_hint(format!("drop or rename '{new}' first")));
            }
            new = old;
        }
    }
    if let Some((old, new)) = new_names.first() {
        return Err(Error::validation(format!("the rename of '{old}' to '{new}' is part of a circle"))
            .with_hint("swap names in two steps, through a third name"));
    }
    Ok(declared.keys().map(|name| by_name.get(name).copied()).collect())
}
