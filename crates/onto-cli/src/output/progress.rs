//! A progress bar on standard error, for work that turns out to be long.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use onto_model::{Monitor, Observer, Result};
use parking_lot::Mutex;

use super::text::escape;

/// Work shorter than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);
const KNOWN_TOTAL: &str = "{msg} {bar:30.cyan/dim} {human_pos} of {human_len}, {eta} left";
const UNKNOWN_TOTAL: &str = "{spinner:.cyan} {msg} {human_pos}";

/// Shows progress, and passes on Ctrl-C. The bar has no thread of its own, so workers can be forked beside it.
pub struct Progress {
    interruption: Monitor,
    began: Instant,
    closed: AtomicBool,
    /// The stage being shown.
    bar: Mutex<Option<(String, ProgressBar)>>,
}

impl Progress {
    pub fn new(interruption: Monitor) -> Self {
        let closed = AtomicBool::new(!std::io::stderr().is_terminal());
        Self { interruption, began: Instant::now(), closed, bar: Mutex::default() }
    }

    /// Wipes the bar, until there is more progress.
    pub(super) fn clear(&self) {
        if let Some((_, bar)) = self.bar.lock().take() {
            bar.finish_and_clear();
        }
    }

    /// Wipes the bar for good, since results now appear on the same screen.
    pub(super) fn close(&self) {
        if !self.closed.swap(true, Ordering::Relaxed) {
            self.clear();
        }
    }
}

impl Observer for Progress {
    fn progress(&self, stage: &str, done: u64, total: Option<u64>) {
        if self.closed.load(Ordering::Relaxed) || self.began.elapsed() < PATIENCE {
            return;
        }
        let mut shown = self.bar.lock();
        if let Some((_, bar)) = shown.take_if(|(other, bar)| other != stage || bar.length() != total) {
            bar.finish_and_clear();
        }
        let (_, bar) = shown.get_or_insert_with(|| (stage.into(), new_bar(stage, done, total)));
        bar.set_position(done);
    }

    fn check(&self) -> Result<()> {
        self.interruption.check()
    }
}

fn new_bar(stage: &str, done: u64, total: Option<u64>) -> ProgressBar {
    let template = if total.is_some() { KNOWN_TOTAL } else { UNKNOWN_TOTAL };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_message(escape(stage, &[])).with_position(done)
}
