//! The report on rows that cannot be loaded: the first few in full, and a count of all.

use std::collections::BTreeMap;
use std::fmt::Write;

use onto_model::Error;

const SHOWN: usize = 5;
/// Of one reason, so that a ragged row of megabytes does not flood the terminal.
const SHOWN_CHARS: usize = 300;

/// What is wrong with a row: the first thing found.
pub(super) struct Fault {
    pub column: Option<String>,
    pub error: Error,
}

/// The faults of one batch, by row.
pub(super) type Faults = BTreeMap<usize, Fault>;

impl Fault {
    pub fn reason(&self) -> String {
        match &self.column {
            Some(column) => format!("column {column}: {}", self.error.message),
            None => self.error.message.clone(),
        }
    }
}

#[derive(Default)]
pub(super) struct Report {
    first: Vec<(u64, Fault)>,
    count: u64,
}

impl Report {
    pub fn add(&mut self, faults: Faults, lines: &[u64]) {
        self.count += faults.len() as u64;
        let room = SHOWN - self.first.len();
        self.first.extend(faults.into_iter().take(room).map(|(row, fault)| (lines[row], fault)));
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn to_error(&self, source: &str, unit: &str) -> Error {
        let describe = |(line, fault): &(u64, Fault)| {
            let mut reason = fault.reason();
            if let Some((end, _)) = reason.char_indices().nth(SHOWN_CHARS) {
                reason.replace_range(end.., "…");
            }
            format!("{unit} {line}{} {reason}", if fault.column.is_some() { "," } else { ":" })
        };
        let message = match self.first.as_slice() {
            [only] => format!("{source}, {}", describe(only)),
            first => {
                let mut message = format!("{source}: {} rows cannot be loaded", self.count);
                for fault in first {
                    write!(message, "\n  {}", describe(fault)).ok();
                }
                if self.count > SHOWN as u64 {
                    write!(message, "\n  and {} more", self.count - SHOWN as u64).ok();
                }
                message
            }
        };
        let rejects = "--rejects FILE loads the good rows and saves the others";
        Error::validation(message).with_hint(match self.first.iter().find_map(|(_, fault)| fault.error.hint.as_ref()) {
            Some(hint) => format!("{hint}. Nothing was loaded; {rejects}"),
            None => format!("nothing was loaded; {rejects}"),
        })
    }
}
