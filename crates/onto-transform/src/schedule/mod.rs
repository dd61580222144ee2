//! Launches transforms on their cron schedules, then whatever their changes reach.
//!
//! The catalog keeps, for each transform and branch, the time up to which its ticks are taken. A scheduler moves
//! that time by compare-and-swap before it launches anything, so no tick runs twice however many schedulers there
//! are, and all the ticks of an outage are taken as one.

mod event;
mod launch;
mod options;
mod scheduler;
mod timetable;
mod trigger;

pub use event::{Cause, ScheduleEvent};
pub use launch::{Launcher, ProcessLauncher};
pub use options::ScheduleOptions;
pub use scheduler::Scheduler;
pub use timetable::Timetable;
