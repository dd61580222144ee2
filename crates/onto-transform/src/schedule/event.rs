//! What a scheduler tells its operator.

use std::fmt;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

/// Why a transform is launched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Cause {
    /// One tick of its schedule fell due.
    Tick {
        /// The tick's time.
        due: DateTime<Utc>,
    },
    /// Several ticks passed with no run.
    CatchUp {
        /// The first tick that was missed.
        since: DateTime<Utc>,
    },
    /// It is stale after a run upstream.
    Upstream {
        /// The transform that ran.
        after: String,
    },
    /// It is watched, and its inputs changed or it was stale at the start.
    Watch,
}

/// One step in a scheduler's life. Its `Display` is a line for a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum ScheduleEvent {
    /// At the start: when a transform next falls due. A time in the past is caught up at once.
    Planned {
        /// The transform's name.
        transform: String,
        /// Its next tick.
        next: DateTime<Utc>,
    },
    /// A run begins.
    Started {
        /// The transform's name.
        transform: String,
        /// When it happened.
        time: DateTime<Utc>,
        /// Counts from 1.
        attempt: u32,
        /// Why it runs.
        #[serde(flatten)]
        cause: Cause,
    },
    /// A run landed, or had nothing to do.
    Succeeded {
        /// The transform's name.
        transform: String,
        /// When it happened.
        time: DateTime<Utc>,
    },
    /// A run failed.
    Failed {
        /// The transform's name.
        transform: String,
        /// When it happened.
        time: DateTime<Utc>,
        /// What went wrong.
        error: String,
        /// When the next attempt is due; `None` if there are none left.
        retry_at: Option<DateTime<Utc>>,
    },
    /// The scheduler could not read the store, and will try again.
    Trouble {
        /// When it happened.
        time: DateTime<Utc>,
        /// What went wrong.
        error: String,
    },
}

fn stamp(time: &DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tick { due } => write!(f, "due at {}", stamp(due)),
            Self::CatchUp { since } => write!(f, "catching up on the ticks since {}", stamp(since)),
            Self::Upstream { after } => write!(f, "it is stale after {after}"),
            Self::Watch => f.write_str("it is stale"),
        }
    }
}

impl fmt::Display for ScheduleEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Planned { transform, next } => write!(f, "{transform} is next due at {}", stamp(next)),
            Self::Started { transform, time, attempt: 1, cause } => {
                write!(f, "{} {transform} started: {cause}", stamp(time))
            }
            Self::Started { transform, time, attempt, .. } => {
                write!(f, "{} {transform} started: attempt {attempt}", stamp(time))
            }
            Self::Succeeded { transform, time } => write!(f, "{} {transform} succeeded", stamp(time)),
            Self::Failed { transform, time, error, retry_at: Some(retry_at) } => {
                write!(f, "{} {transform} failed: {error}; trying again at {}", stamp(time), stamp(retry_at))
            }
            Self::Failed { transform, time, error, retry_at: None } => {
                write!(f, "{} {transform} failed: {error}; no attempts left", stamp(time))
            }
            Self::Trouble { time, error } => write!(f, "{} cannot schedule for now: {error}", stamp(time)),
        }
    }
}
