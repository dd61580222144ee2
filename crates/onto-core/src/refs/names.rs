//! Which names worlds, branches and releases may have.

use onto_model::{Error, Result};

/// The branch that every world has.
pub const MAIN: &str = "main";

pub(super) const SCENARIO_PREFIX: &str = "whatif-";

const MAX_CHARACTERS: usize = 200;

/// From this many hex digits on, a name would be taken for a commit id.
const LIKE_AN_ID: usize = 7;

pub(crate) fn check_world_name(name: &str) -> Result<()> {
    check_plain_name("world", name)
}

/// The rule for the names of worlds, tenants and users.
pub(crate) fn check_plain_name(what: &str, name: &str) -> Result<()> {
    let spaced = (name.trim() != name).then(|| "it begins or ends with a space".to_owned());
    refuse(what, name, flaw(name, |character| character.is_control() || character == '/').or(spaced))
}

pub(super) fn check_ref_name(what: &str, name: &str) -> Result<()> {
    let reserved = if name.eq_ignore_ascii_case("HEAD") {
        Some("HEAD is reserved")
    } else if name.len() >= LIKE_AN_ID && is_hex(name) {
        Some("it looks like a commit id")
    } else {
        None
    };
    refuse(what, name, flaw(name, is_barred_from_refs).or(reserved.map(str::to_owned)))
}

/// `wt-NAME-8HEX`, whatever characters the transform's name has.
pub(crate) fn run_branch_name(transform: &str) -> String {
    let name: String = transform.chars().take(100).map(|c| if is_barred_from_refs(c) { '-' } else { c }).collect();
    // A forked process would repeat the numbers of a seeded generator.
    format!("wt-{name}-{:08x}", uuid::Uuid::new_v4().as_fields().0)
}

pub(super) fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_barred_from_refs(character: char) -> bool {
    character.is_control() || character.is_whitespace() || "~@^:".contains(character)
}

fn flaw(name: &str, barred: impl Fn(char) -> bool) -> Option<String> {
    if name.is_empty() {
        Some("it is empty".to_owned())
    } else if name.chars().nth(MAX_CHARACTERS).is_some() {
        Some(format!("it is longer than {MAX_CHARACTERS} characters"))
    } else if name.starts_with('-') {
        Some("it begins with '-', like an option".to_owned())
    } else {
        name.chars().find(|character| barred(*character)).map(|character| format!("it contains {character:?}"))
    }
}

fn refuse(what: &str, name: &str, flaw: Option<String>) -> Result<()> {
    let Some(flaw) = flaw else { return Ok(()) };
    let shown: String = name.chars().take(60).collect();
    Err(Error::invalid(format!("{shown:?} cannot name a {what}: {flaw}"))
        .with_hint("choose a name such as 'q3-plan' or 'v1.2'"))
}
