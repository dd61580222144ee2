//! From the text of a ref to a commit: `main`, `v1`, a commit id or its prefix, `main~2`, `main@2026-03-01T12:00:00Z`.

use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};
use onto_model::{Commit, CommitId, Error, PropertyType, Result, Value};

use super::names::is_hex;
use crate::World;

const STEP_MARKS: [char; 2] = ['~', '@'];
const SHORTEST_PREFIX: usize = 4;
const ID_DIGITS: usize = 64;

/// A move from one commit to an earlier one.
enum Step {
    /// `~N`: this many first parents back.
    Back(u64),
    /// `@time`: the state at that time.
    At(DateTime<Utc>),
}

/// Whether the text could be the name of a branch or a release.
pub(crate) fn is_plain_name(reference: &str) -> bool {
    !reference.contains(STEP_MARKS) && !is_whole_id(reference)
}

impl World {
    /// The commit that a ref stands for now.
    pub fn resolve(&self, reference: &str) -> Result<CommitId> {
        let (name, steps) = parse(reference)?;
        let mut commit = self.commit(self.resolve_name(name)?)?;
        for step in steps {
            commit = match step {
                Step::Back(count) => self.back(reference, commit, count)?,
                Step::At(time) => self.at_time(name, commit, time)?,
            };
        }
        Ok(commit.id)
    }

    fn resolve_name(&self, name: &str) -> Result<CommitId> {
        let tx = self.read()?;
        if !is_whole_id(name)
            && let Some((_, version)) = tx.ref_version(self.number(), name)?
        {
            return Ok(version.commit);
        }
        if !(is_hex(name) && (SHORTEST_PREFIX..=ID_DIGITS).contains(&name.len())) {
            return self.no_ref(&tx, "branch or release", name, |_| true);
        }
        let (low, high) = (format!("{name:0<ID_DIGITS$}").parse()?, format!("{name:f<ID_DIGITS$}").parse()?);
        match tx.commits_in_range(self.number(), low, high, 2)?[..] {
            [] => self.no_ref(&tx, "branch, release or commit", name, |_| true),
            [only] => Ok(only),
            [first, second, ..] => {
                Err(Error::invalid(format!("several commits begin with '{name}', such as {first} and {second}"))
                    .with_hint("give more of the id"))
            }
        }
    }

    fn back(&self, reference: &str, mut commit: Arc<Commit>, count: u64) -> Result<Arc<Commit>> {
        for taken in 0..count {
            commit = self.first_parent(&commit)?.ok_or_else(|| {
                Error::not_found(format!("'{reference}' is before the first commit"))
                    .with_hint(format!("the history goes back to ~{taken}"))
            })?;
        }
        Ok(commit)
    }

    /// The latest of `tip` and its first parents that is not after `time`.
    ///
    /// A merge never fast-forwards, so those are the states that the branch had, and before them its source's.
    fn at_time(&self, name: &str, tip: Arc<Commit>, time: DateTime<Utc>) -> Result<Arc<Commit>> {
        let mut found = Some(tip.clone());
        while let Some(later) = found.take_if(|commit| commit.time > time) {
            // The ref log skips at once all the later commits that were made on the same branch.
            let first = self.read()?.first_move_after(self.number(), later.id, time)?;
            found = self.first_parent(&*first.map_or(Ok(later), |id| self.commit(id))?)?;
        }
        let why = match found {
            Some(commit) if self.is_readable(commit.id)? => return Ok(commit),
            Some(_) => "gc has pruned that part of its history",
            None => "that is before its first commit",
        };
        let (asked, earliest) = (show(time), show(self.earliest_time(tip)?));
        Err(Error::not_found(format!("'{name}' cannot be read at {asked}: {why}; the earliest time is {earliest}"))
            .with_hint(format!("try {name}@{earliest}")))
    }

    /// The time from which every state up to `commit` can be read.
    fn earliest_time(&self, mut commit: Arc<Commit>) -> Result<DateTime<Utc>> {
        while let Some(parent) = self.first_parent(&commit)?
            && self.is_readable(parent.id)?
        {
            commit = parent;
        }
        Ok(commit.time)
    }

    fn first_parent(&self, commit: &Commit) -> Result<Option<Arc<Commit>>> {
        commit.parents.first().map(|parent| self.commit(*parent)).transpose()
    }
}

fn is_whole_id(text: &str) -> bool {
    text.len() == ID_DIGITS && is_hex(text)
}

fn parse(reference: &str) -> Result<(&str, Vec<Step>)> {
    let malformed = |why: String| {
        Error::invalid(format!("'{reference}' is not a ref: {why}"))
            .with_hint("a ref is a branch, a release or a commit id, as in main, main~2 or main@2026-03-01T12:00:00Z")
    };
    let mut pieces = reference.split(STEP_MARKS);
    let name = pieces.next().filter(|name| !name.is_empty()).ok_or_else(|| malformed("it has no name".to_owned()))?;
    let step = |(mark, text): (&str, &str)| match mark {
        "~" if text.is_empty() => Ok(Step::Back(1)),
        "~" => text.parse().map(Step::Back).map_err(|_| malformed(format!("'{text}' is not a number of commits"))),
        _ => parse_time(text).map(Step::At).ok_or_else(|| malformed(format!("'{text}' is not a time"))),
    };
    Ok((name, reference.matches(STEP_MARKS).zip(pieces).map(step).collect::<Result<_>>()?))
}

/// Any spelling of a `timestamp` value, and also fractions finer than a microsecond.
fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    match Value::parse(text, &PropertyType::Timestamp) {
        Ok(Value::Timestamp(micros)) => DateTime::from_timestamp_micros(micros),
        _ => DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc()),
    }
}

fn show(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}
