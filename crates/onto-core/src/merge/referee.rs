//! Who wins each conflict.

use foldhash::HashMap;
use onto_model::merge::{Choice, Conflict, MergeOptions, MergeOutcome, Resolution, Side, Strategy};
use onto_model::{EntityType, Error, Property, Result, Value, key};

use super::{Derived, Sides};

pub(super) enum Verdict {
    Base,
    Source,
    Target,
    Value(Value),
}

/// A type, a key as text, and a property.
type Subject = (String, String, Option<String>);

/// Answers conflicts by the caller's resolutions, then by the strategy, and keeps those that neither settles.
/// An open conflict goes to the target for now, so that one pass finds them all.
pub(crate) struct Referee {
    fallback: Option<Side>,
    /// Each with whether a conflict has used it.
    resolutions: HashMap<Subject, (Choice, bool)>,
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
        let mut resolutions = HashMap::default();
        for resolution in &options.resolutions {
            let subject = subject_of(resolution, sides)?;
            if resolutions.insert(subject.clone(), (resolution.choice.clone(), false)).is_some() {
                return Err(Error::invalid(format!("there are two resolutions for {}", describe(&subject))));
            }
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

    pub(super) fn into_outcome(self) -> Result<MergeOutcome> {
        // An open conflict may hide others, so unused resolutions mean nothing yet.
        let unused = self.resolutions.iter().filter(|(_, (_, used))| !used).map(|(subject, _)| subject).min();
        if let Some(subject) = unused.filter(|_| !self.has_open_conflicts()) {
            return Err(Error::invalid(format!("the resolution for {} matches no conflict", describe(subject)))
                .with_hint("list the conflicts with a dry run; the branches may have moved"));
        }
        Ok(MergeOutcome { merged: !self.has_open_conflicts(), ..self.outcome })
    }

    fn resolution(&mut self, conflict: &Conflict) -> Option<Choice> {
        if self.resolutions.is_empty() {
            return None;
        }
        let exact = (conflict.type_name.clone(), key::display(&conflict.key), conflict.property.clone());
        let subject = if self.resolutions.contains_key(&exact) { exact } else { (exact.0, exact.1, None) };
        let (choice, used) = self.resolutions.get_mut(&subject)?;
        *used = true;
        self.outcome.resolved += 1;
        Some(choice.clone())
    }

    fn side_for(&mut self, conflict: Conflict, choice: Option<Choice>) -> Result<Side> {
        Ok(match (choice, self.fallback) {
            (Some(Choice::Source), _) => Side::Source,
            (Some(Choice::Target), _) => Side::Target,
            (Some(Choice::Value(_)), _) => {
                let subject = describe(&(conflict.type_name, key::display(&conflict.key), conflict.property));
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
    Ok((type_name.clone(), key::display(&key), property.clone()))
}

fn describe((type_name, key, property): &Subject) -> String {
    format!("{type_name} {key}{}", property.as_ref().map(|name| format!(", {name}")).unwrap_or_default())
}
