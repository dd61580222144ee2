//! What a transform declares: plain data, so that it can be stored and sent to other processes.

use std::str::FromStr;

use onto_model::{Error, Result};
use serde::{Deserialize, Serialize};

/// A transform's name, settings, inputs and outputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TransformSpec {
    /// Identifies the transform in checkpoints, commits and the run history.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Named in the transform's commits. A new version forces a full run.
    pub version: String,
    /// A cron expression, for the scheduler.
    pub schedule: Option<String>,
    /// The time zone of `schedule`; UTC if absent.
    pub timezone: Option<String>,
    /// The code handles changes itself, through `read_changes`.
    pub incremental: bool,
    /// The type whose entities can each be computed alone.
    pub per: Option<String>,
    /// The result depends on something outside the world, so every run is full.
    pub volatile: bool,
    /// What to do if the branch moves during a run.
    pub on_conflict: OnConflict,
    /// The largest share of existing entities that a run may delete or overwrite.
    #[serde(serialize_with = "finite")]
    pub max_change_ratio: Option<f64>,
    /// All that it may read.
    pub inputs: Vec<Input>,
    /// All that it may write.
    pub outputs: Vec<Output>,
}

impl TransformSpec {
    /// A transform with no inputs or outputs yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Promises that the outputs of each entity of a type depend only on what is related to it.
    pub fn per(mut self, entity: impl Into<String>) -> Self {
        self.per = Some(entity.into());
        self
    }

    /// Adds an input.
    pub fn input(mut self, input: Input) -> Self {
        self.inputs.push(input);
        self
    }

    /// Adds an output.
    pub fn output(mut self, output: Output) -> Self {
        self.outputs.push(output);
        self
    }
}

/// Something that a transform reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    /// What the code calls this input; in Python, the attribute's name.
    pub name: String,
    /// The entity or link type.
    pub entity: String,
    /// The key always comes. If absent: all but those written here or downstream.
    pub properties: Option<Vec<String>>,
    /// Changes to this input are handed to `read_changes` instead of forcing a full run.
    pub incremental: bool,
    /// Under `per`, the references to narrow along, as `property` or `Type.property`.
    pub via: Vec<String>,
    /// Under `per`, never narrow this input.
    pub whole: bool,
}

impl Input {
    /// An input of every property of a type.
    pub fn new(name: impl Into<String>, entity: impl Into<String>) -> Self {
        Self { name: name.into(), entity: entity.into(), ..Self::default() }
    }

    /// Reads only these properties and the key.
    pub fn properties(mut self, names: &[&str]) -> Self {
        self.properties = Some(names.iter().map(ToString::to_string).collect());
        self
    }
}

/// Something that a transform writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    /// What the code calls this output; in Python, the attribute's name.
    pub name: String,
    /// The entity or link type.
    pub entity: String,
    /// All of them if absent.
    pub properties: Option<Vec<String>>,
    /// The type must be a link type.
    pub relationship: bool,
    /// What a run no longer writes goes. Absent entities are deleted if `properties` is left out
    /// or names the key; otherwise only those that the transform created are.
    pub replace: bool,
}

impl Output {
    /// An output of every property of a type.
    pub fn new(name: impl Into<String>, entity: impl Into<String>) -> Self {
        Self { name: name.into(), entity: entity.into(), ..Self::default() }
    }

    /// Writes only these properties.
    pub fn properties(mut self, names: &[&str]) -> Self {
        self.properties = Some(names.iter().map(ToString::to_string).collect());
        self
    }
}

/// What a run does when its target branch moved while it computed. Later variants are stricter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    /// Merge by cell.
    #[default]
    PropertyLevel,
    /// Run again on the new head, a bounded number of times.
    Retry,
    /// Fail if both changed the same entity.
    Reject,
}

impl FromStr for OnConflict {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "property_level" => Ok(Self::PropertyLevel),
            "retry" => Ok(Self::Retry),
            "reject" => Ok(Self::Reject),
            _ => Err(Error::invalid(format!("on_conflict cannot be {text:?}"))
                .with_hint("use \"property_level\", \"retry\" or \"reject\"")),
        }
    }
}

/// JSON has no infinity, and would turn a limit that allows everything into none given.
pub(crate) fn finite<S: serde::Serializer>(ratio: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    ratio.map(|ratio| if ratio.is_nan() { f64::MIN } else { ratio.clamp(f64::MIN, f64::MAX) }).serialize(serializer)
}
