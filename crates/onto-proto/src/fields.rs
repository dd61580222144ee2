//! Fields of a message that are repeated, optional or well known.

use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Utc};
use onto_model::{Error, Result};
use prost_types::Timestamp;

/// A message for each record.
pub fn to_all<'a, T: 'a, M: From<&'a T>>(records: impl IntoIterator<Item = &'a T>) -> Vec<M> {
    records.into_iter().map(M::from).collect()
}

/// The record in each message.
pub fn from_all<M, T: TryFrom<M, Error = Error>>(messages: Vec<M>) -> Result<Vec<T>> {
    messages.into_iter().map(T::try_from).collect()
}

/// The record in a message that may be left out.
pub fn from_optional<M, T: TryFrom<M, Error = Error>>(message: Option<M>) -> Result<Option<T>> {
    message.map(T::try_from).transpose()
}

/// A field that must be set.
pub fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| Error::invalid(format!("the message has no `{name}`")).with_hint("set that field"))
}

pub(crate) fn parse_optional<T: FromStr<Err = Error>>(text: Option<String>) -> Result<Option<T>> {
    text.map(|text| text.parse()).transpose()
}

/// A time as protobuf has it.
pub fn to_timestamp(time: DateTime<Utc>) -> Timestamp {
    Timestamp { seconds: time.timestamp(), nanos: time.timestamp_subsec_nanos().cast_signed() }
}

/// A time that must be set.
pub fn from_timestamp(timestamp: Option<Timestamp>) -> Result<DateTime<Utc>> {
    let timestamp = required(timestamp, "timestamp")?;
    DateTime::from_timestamp(timestamp.seconds, nanos_of(timestamp)?).ok_or_else(|| out_of_range(timestamp))
}

pub(crate) fn from_optional_timestamp(timestamp: Option<Timestamp>) -> Result<Option<DateTime<Utc>>> {
    timestamp.map(|timestamp| from_timestamp(Some(timestamp))).transpose()
}

pub(crate) fn nanos_of(timestamp: Timestamp) -> Result<u32> {
    u32::try_from(timestamp.nanos).ok().filter(|nanos| *nanos < 1_000_000_000).ok_or_else(|| out_of_range(timestamp))
}

pub(crate) fn out_of_range(Timestamp { seconds, nanos }: Timestamp) -> Error {
    Error::invalid(format!("the timestamp of {seconds} seconds and {nanos} nanoseconds is out of range"))
}

/// A duration as protobuf has it.
pub fn to_duration(duration: Duration) -> prost_types::Duration {
    let seconds = duration.as_secs().try_into().unwrap_or(i64::MAX);
    prost_types::Duration { seconds, nanos: duration.subsec_nanos().cast_signed() }
}

/// A duration, which must not be negative.
pub fn from_duration(duration: prost_types::Duration) -> Result<Duration> {
    match (u64::try_from(duration.seconds), u32::try_from(duration.nanos)) {
        (Ok(seconds), Ok(nanos)) => Ok(Duration::new(seconds, nanos)),
        _ => Err(Error::invalid("a duration cannot be negative")),
    }
}
