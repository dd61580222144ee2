//! Tips for those who type what git would take.

use clap::error::{ContextKind, ContextValue};

/// A word that is no command here, and what to do instead.
const INSTEAD: [(&[&str], &str); 6] = [
    (&["init"], "start with `onto import --infer FOLDER`, or with `onto world create NAME`"),
    (&["checkout", "switch"], "nothing is checked out: give --branch NAME, or set ONTO_BRANCH"),
    (&["add", "commit"], "each `onto import` and each write by `onto sql` is a commit; -m gives its message"),
    (&["tag"], "`onto release create NAME` names a commit for good"),
    (&["reset"], "`onto restore REF` goes back to an earlier state"),
    (&["blame"], "`onto history TYPE KEY --blame` shows who last set each property"),
];

/// Puts the tip for a mistaken command in the place of clap's guess by spelling.
pub fn with_tip(mut error: clap::Error, arguments: &[String]) -> clap::Error {
    let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand) else { return error };
    // After another command, as in `onto branch add`, the word means something else.
    let is_first = arguments.first() == Some(word);
    if let Some((_, tip)) = INSTEAD.iter().find(|(words, _)| is_first && words.contains(&word.as_str())) {
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![(*tip).into()]));
    }
    error
}
