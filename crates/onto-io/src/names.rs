//! Matching names as people write them.

/// A name in lower case with no spaces or punctuation, so that `Customer ID` meets `customer_id`.
pub(crate) fn fold(name: &str) -> String {
    let kept = name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-' | '.' | ':' | '\u{feff}'));
    kept.flat_map(char::to_lowercase).collect()
}

/// The position of `name` among `names`: the same text, else the only one that differs in case and spacing alone.
pub(crate) fn find<'a>(name: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    let only = |same: &dyn Fn(&str) -> bool| {
        let mut found = names.clone().enumerate().filter(|(_, other)| same(other)).map(|(position, _)| position);
        found.next().filter(|_| found.next().is_none())
    };
    let folded = fold(name);
    only(&|other| other == name)
        .or_else(|| only(&|other| other.trim() == name.trim()))
        .or_else(|| only(&|other| !folded.is_empty() && fold(other) == folded))
}
