//! How Nessie writes references: `name`, `name@hash`, `@hash` and `-`, each with any `~N`, `^N` and `*TIME` after it.

use chrono::{DateTime, Utc};
use onto_model::{Error, Result};

const STEP_MARKS: [char; 3] = ['~', '^', '*'];
const HASH_DIGITS: std::ops::RangeInclusive<usize> = 8..=64;

/// What a reference starts from.
#[derive(Clone)]
pub(super) enum Name {
    /// `-`: `main` of the tenant's only world.
    Default,
    /// A branch or release of a world.
    Given { world: String, name: String },
    /// No name, only a hash.
    Detached,
}

/// A move from a commit to an earlier one.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Back(u64),
    /// Counted from 0.
    Parent(usize),
    At(DateTime<Utc>),
}

/// A commit, told by a hash, by steps from the head, or by both. With neither it is the head.
#[derive(Default)]
pub(super) struct Position {
    pub hash: Option<String>,
    pub steps: Vec<Step>,
}

/// A reference as a client wrote it.
pub(super) struct Spelled {
    pub name: Name,
    pub position: Position,
}

impl Spelled {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, rest) =
            text.split_at(text.find(|mark| mark == '@' || STEP_MARKS.contains(&mark)).unwrap_or(text.len()));
        Self::of(name, rest.strip_prefix('@').unwrap_or(rest))
    }

    /// A reference whose two parts come apart, as in a request's body.
    pub fn of(name: &str, position: &str) -> Result<Self> {
        let (name, position) = (Name::parse(name)?, Position::parse(position)?);
        if matches!(name, Name::Detached) && position.hash.is_none() {
            return Err(Error::invalid("a reference needs a name or a hash").with_hint("write WORLD/BRANCH, or @HASH"));
        }
        Ok(Self { name, position })
    }
}

impl Name {
    pub fn parse(text: &str) -> Result<Self> {
        match text {
            "" | "DETACHED" => Ok(Self::Detached),
            "-" => Ok(Self::Default),
            _ if !is_valid_name(text) => Err(Error::invalid(format!("'{text}' is not a valid reference name"))
                .with_hint("Nessie's names start with a letter, and have only letters, digits and ./_- after it")),
            _ => match text.split_once('/') {
                Some((world, name)) => Ok(Self::Given { world: world.to_owned(), name: name.to_owned() }),
                None => Err(Error::not_found(format!("no reference named '{text}'"))
                    .with_hint("references are named WORLD/BRANCH")),
            },
        }
    }
}

impl Position {
    pub fn parse(text: &str) -> Result<Self> {
        let malformed = || {
            Error::invalid(format!("'{text}' is not a hash or a relative commit"))
                .with_hint("write 8 to 64 hex digits, then any of ~N, ^1, ^2 and *TIME")
        };
        let mut pieces = text.split(STEP_MARKS);
        let hash = pieces.next().filter(|hash| !hash.is_empty());
        if hash.is_some_and(|hash| !HASH_DIGITS.contains(&hash.len()) || !hash.bytes().all(|b| b.is_ascii_hexdigit())) {
            return Err(malformed());
        }
        let steps = text.matches(STEP_MARKS).zip(pieces).map(|(mark, text)| step(mark, text).ok_or_else(malformed));
        Ok(Self { hash: hash.map(str::to_ascii_lowercase), steps: steps.collect::<Result<_>>()? })
    }

    pub fn is_head(&self) -> bool {
        self.hash.is_none() && self.steps.is_empty()
    }

    /// Refuses, for a write, a commit that depends on where a head happens to be.
    pub fn require_hash(&self, what: &str) -> Result<()> {
        let missing =
            || Error::invalid(format!("{what} needs a hash")).with_hint("get the reference, and pass its hash");
        self.hash.as_ref().map(drop).ok_or_else(missing)
    }
}

fn step(mark: &str, text: &str) -> Option<Step> {
    match (mark, text) {
        ("~", _) => text.parse().ok().map(Step::Back),
        ("^", "1") => Some(Step::Parent(0)),
        ("^", "2") => Some(Step::Parent(1)),
        ("*", _) => match text.parse() {
            Ok(milliseconds) => DateTime::from_timestamp_millis(milliseconds).map(Step::At),
            Err(_) => DateTime::parse_from_rfc3339(text).ok().map(|time| Step::At(time.to_utc())),
        },
        _ => None,
    }
}

/// Nessie allows fewer names than OntoWorld does, and its clients reject a whole reply that has any other.
pub(super) fn is_valid_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "./_-".contains(character))
        && !name.ends_with(['.', '/'])
        && !name.contains("..")
}
