//! Who wins each conflict.

use foldhash::HashMap;
use onto_model::merge::{Choice, Conflict, MergeOptions, MergeOutcome, Resolution, Side, Strategy};
use onto_model::{EntityType, Error, ErrorKind, Monitor, Property, Result, Value, key};

use super::{Derived, Sides};

pub(super) enum Verdict {
    Base,
    Source,
    Target,
    Value(Value),
}

/// A type, a key as text unless it is about the schema, and a property.
type Subject = (String, Option<String>, Option<String>);

/// The resolutions for one subject. Its definition can have several conflicts, which take them in order.
#[derive(Default)]
struct Answers {
    choices: Vec<Choice>,
    used: usize,
}

/// Answers conflicts by the caller's resolutions, then by the strategy, and keeps those that neither settles.
/// An open conflict goes to the target for now, so that one pass finds them all.
pub(crate) struct Referee {
    fallback: Option<Side>,
    resolutions: HashMap<Subject, Answers>,
    derived: Option<Derived>,
    outcome: MergeOutcome,
}

impl Referee {
    pub fn new(options: &MergeOptions, sides: &Sides) -> Result<Self> {
        let fallback = match options.strategy {
            Strategy::FailOnConflict => None,
            Strategy::SourceWins => Some(Side::Source),
            Strategy::TargetWins => Some(Side::Target),
        };
        let mut resolutions: HashMap<Subject, Answers> = HashMap::default();
        for resolution in &options.resolutions {
            let subject = subject_of(resolution, sides)?;
            if !resolution.key.is_empty() && resolutions.contains_key(&subject) {
                return Err(Error::invalid(format!("there are two resolutions for {}", describe(&subject))));
            }
            resolutions.entry(subject).or_default().choices.push(resolution.choice.clone());
        }
        Ok(Self { fallback, resolutions, derived: None, outcome: MergeOutcome::default() })
    }

    pub(super) fn for_virtual_base() -> Self {
        Self {
            fallback: Some(Side::Base),
            resolutions: HashMap::default(),
            derived: None,
            outcome: MergeOutcome::default(),
        }
    }

    pub(super) fn knowing(self, derived: Derived) -> Self {
        Self { derived: Some(derived), ..self }
    }

    pub(super) fn has_open_conflicts(&self) -> bool {
        self.outcome.conflict_count > 0
    }

    /// Settles a conflict on one cell, or with no `property` on a whole entity.
    pub(super) fn decide(
        &mut self,
        entity: &EntityType,
        key: &[u8],
        property: Option<&Property>,
        conflict: Conflict,
    ) -> Result<Verdict> {
        let derived = self.derived.as_mut().map(|derived| derived.on_both_sides(entity, key, property)).transpose()?;
        if entity.is_internal() || derived == Some(true) {
            return Ok(Verdict::Target);
        }
        match (self.resolution(&conflict), property) {
            (Some(Choice::Value(value)), Some(property)) => {
                let place = || format!("the resolution for {}, {}", key::describe(entity, key), property.name);
                Ok(Verdict::Value(value.coerce_or_parse(&property.kind).map_err(|error| error.at(place()))?))
            }
            (choice, _) => Ok(match self.side_for(conflict, choice)? {
                Side::Base => Verdict::Base,
                Side::Source => Verdict::Source,
                Side::Target => Verdict::Target,
            }),
        }
    }

    /// Settles a conflict that only a side can settle.
    pub(super) fn pick_side(&mut self, conflict: Conflict) -> Result<Side> {
        let choice = self.resolution(&conflict);
        self.side_for(conflict, choice)
    }

    /// Refuses a resolution that answers no conflict of `sides`.
    pub(super) fn into_outcome(mut self, sides: &Sides) -> Result<MergeOutcome> {
        if self.unused().is_some() {
            self.excuse_moot_answers(sides)?;
        }
        if let Some(subject) = self.unused() {
            return Err(Error::invalid(format!("the resolution for {} matches no conflict", describe(subject)))
                .with_hint("list the conflicts with a dry run; the branches may have moved"));
        }
        Ok(MergeOutcome { merged: !self.has_open_conflicts(), ..self.outcome })
    }

    /// An open conflict may hide others, so until there is none, no resolution counts as unused.
    fn unused(&self) -> Option<&Subject> {
        let unused = self.resolutions.iter().filter(|(_, answers)| answers.used < answers.choices.len());
        unused.map(|(subject, _)| subject).min().filter(|_| !self.has_open_conflicts())
    }

    /// One answer can take away another conflict. Giving all to the target finds them again as they were listed.
    fn excuse_moot_answers(&mut self, sides: &Sides) -> Result<()> {
        let for_target = |subject: &Subject| (subject.clone(), Answers { choices: vec![Choice::Target], used: 0 });
        let resolutions = self.resolutions.keys().map(for_target).collect();
        let mut listing = Self { fallback: None, resolutions, derived: None, outcome: MergeOutcome::default() };
        match sides.combine(&mut listing, &Monitor::default()) {
            Err(error) if error.kind != ErrorKind::Validation => return Err(error),
            _ => {}
        }
        for (subject, answers) in &mut self.resolutions {
            answers.used = answers.used.max(listing.resolutions.get(subject).map_or(0, |listed| listed.used));
        }
        Ok(())
    }

    fn resolution(&mut self, conflict: &Conflict) -> Option<Choice> {
        if self.resolutions.is_empty() {
            return None;
        }
        let exact = (conflict.type_name.clone(), key_text(&conflict.key), conflict.property.clone());
        let subject = if self.resolutions.contains_key(&exact) { exact } else { (exact.0, exact.1, None) };
        let Answers { choices, used } = self.resolutions.get_mut(&subject)?;
        let choice = choices.get(*used).or(choices.last())?;
        *used += 1;
        self.outcome.resolved += 1;
        Some(choice.clone())
    }

    fn side_for(&mut self, conflict: Conflict, choice: Option<Choice>) -> Result<Side> {
        Ok(match (choice, self.fallback) {
            (Some(Choice::Source), _) => Side::Source,
            (Some(Choice::Target), _) => Side::Target,
            (Some(Choice::Value(_)), _) => {
                let subject = describe(&(conflict.type_name, key_text(&conflict.key), conflict.property));
                return Err(Error::invalid(format!(
                    "a value cannot settle the {} conflict on {subject}",
                    conflict.kind.as_str()
                ))
                .with_hint("choose source or target for it"));
            }
            (None, Some(side)) => {
                self.outcome.resolved += 1;
                side
            }
            (None, None) => {
                self.outcome.conflict_count += 1;
                if self.outcome.conflicts.len() < MergeOutcome::MAX_CONFLICTS {
                    self.outcome.conflicts.push(conflict);
                }
                Side::Target
            }
        })
    }
}

/// A key typed as text means the same as its value.
fn subject_of(resolution: &Resolution, sides: &Sides) -> Result<Subject> {
    let Resolution { type_name, key, property, .. } = resolution;
    let mut key = key.clone();
    if !key.is_empty() {
        let entity = sides.source.schema().entity(type_name).or_else(|_| sides.target.schema().entity(type_name))?;
        for (part, property) in key.iter_mut().zip(entity.key_properties()) {
            *part =
                std::mem::take(part).coerce_or_parse(&property.kind).map_err(|error| error.at("a resolution's key"))?;
        }
    }
    Ok((type_name.clone(), key_text(&key), property.clone()))
}

fn key_text(key: &[Value]) -> Option<String> {
    (!key.is_empty()).then(|| key::display(key))
}

fn describe((type_name, key, property): &Subject) -> String {
    let key = key.as_ref().map(|key| format!(" {key}")).unwrap_or_default();
    format!("{type_name}{key}{}", property.as_ref().map(|name| format!(", {name}")).unwrap_or_default())
}
