//! When a cron expression falls due.

use chrono::{DateTime, SubsecRound, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use onto_model::{Error, Result};

use crate::TransformSpec;

/// A cron expression in a time zone.
///
/// A time of day that the clocks skip falls due as the gap ends, and one that they repeat falls due once.
#[derive(Clone, Debug)]
pub struct Timetable {
    cron: Cron,
    zone: Tz,
}

impl Timetable {
    /// Reads five cron fields, or six with seconds first. The zone is an IANA name; UTC if `None`.
    pub fn parse(expression: &str, zone: Option<&str>) -> Result<Self> {
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron = parser.parse(expression).map_err(|cause| {
            Error::invalid(format!("'{expression}' is not a cron schedule: {cause}"))
                .with_hint("give minute, hour, day, month and weekday, such as \"0 2 * * *\"")
        })?;
        let zone = zone.map_or(Ok(Tz::UTC), |name| {
            name.parse().map_err(|_| Error::unknown("time zone", name, TZ_VARIANTS.iter().map(|zone| zone.name())))
        })?;
        Ok(Self { cron, zone })
    }

    /// The timetable that a transform declares, if any.
    pub fn of(spec: &TransformSpec) -> Result<Option<Self>> {
        let parsed = spec.schedule.as_deref().map(|expression| Self::parse(expression, spec.timezone.as_deref()));
        parsed.transpose().map_err(|error| error.at(format_args!("the schedule of '{}'", spec.name)))
    }

    /// The first tick after `time`; `None` if there will be no more.
    pub fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let local = time.trunc_subsecs(0).with_timezone(&self.zone);
        self.cron.find_next_occurrence(&local, false).ok().map(|tick| tick.to_utc())
    }
}
