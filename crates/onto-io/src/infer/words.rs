//! What the names of tables and columns suggest about keys and references.

const IDENTIFIERS: [&str; 14] =
    ["id", "key", "code", "no", "nr", "num", "number", "uuid", "guid", "sk", "sku", "isbn", "symbol", "ticker"];
const PREPOSITIONS: [&str; 3] = ["by", "to", "via"];
/// Roles that a row of the same table usually has.
const SUPERIORS: [&str; 5] = ["parent", "manager", "supervisor", "boss", "reports"];

/// The words of `customerID`, `customer_id` or `Customer Id`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((previous.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(String::from).collect()
}

/// What an identifier identifies: `order` for `orderID` and `orderid`, and nothing for `id`.
fn subject(column: &str) -> Option<String> {
    match words(column).split_last()? {
        (last, rest) if IDENTIFIERS.contains(&last.as_str()) => Some(rest.concat()),
        (only, []) => only.strip_suffix("id").filter(|rest| rest.len() > 3).map(String::from),
        _ => None,
    }
}

/// A table's name and what its singular may be.
fn singulars(table: &str) -> Vec<String> {
    let name = words(table).concat();
    let stems = [("ies", "y"), ("es", ""), ("s", ""), ("people", "person"), ("", "")];
    let stems = stems.iter().filter_map(|(plural, singular)| Some(format!("{}{singular}", name.strip_suffix(plural)?)));
    stems.filter(|stem| !stem.is_empty()).collect()
}

pub(super) fn is_identifier(column: &str) -> bool {
    subject(column).is_some()
}

/// Whether it could be a key or a reference, wherever it stands in its table.
pub(super) fn may_link(column: &str) -> bool {
    let words = words(column);
    is_identifier(column)
        || words.iter().any(|word| PREPOSITIONS.contains(&word.as_str()) || SUPERIORS.contains(&word.as_str()))
}

/// Whether a column is named for its own table's identifier: `id`, or `order_id` in `orders`.
pub(super) fn identifies(column: &str, table: &str) -> bool {
    subject(column).is_some_and(|subject| subject.is_empty() || singulars(table).contains(&subject))
}

/// Whether a column is named for a table: `customer`, `customer_id` or `billing_customer_id` for `customers`.
pub(super) fn names_table(column: &str, table: &str) -> bool {
    let singulars = singulars(table);
    let mut words = words(column);
    if words.last().is_some_and(|last| IDENTIFIERS.contains(&last.as_str())) {
        words.pop();
    }
    let endings = (0..words.len()).map(|start| words[start..].concat());
    endings.chain(subject(column)).any(|ending| singulars.contains(&ending))
}

/// Whether a column only hints at a table: `shipVia` at `shippers`, or `reportsTo` at its own.
pub(super) fn hints_at(column: &str, table: &str, is_own: bool) -> bool {
    const STEM_CHARS: usize = 4;
    let name = words(table).concat();
    let is_hint = |word: &String| match is_own {
        true => SUPERIORS.contains(&word.as_str()),
        false => word.len() >= STEM_CHARS && !IDENTIFIERS.contains(&word.as_str()) && name.starts_with(word),
    };
    may_link(column) && words(column).first().is_some_and(is_hint)
}
