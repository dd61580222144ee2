//! Broken constraints, gathered into one error.

use arrow::buffer::BooleanBuffer;
use onto_model::{Error, Result};

const EXAMPLES: usize = 5;
const CONSTRAINTS: usize = 5;

/// For each broken constraint, how many entities break it and the first few.
#[derive(Default)]
pub(crate) struct Findings(Vec<Finding>);

struct Finding {
    constraint: String,
    hint: &'static str,
    count: usize,
    examples: Vec<String>,
}

impl Findings {
    /// Notes the `rows` that break a constraint. `example` describes one of them.
    pub fn note(
        &mut self,
        constraint: impl FnOnce() -> String,
        hint: &'static str,
        rows: &BooleanBuffer,
        example: impl FnMut(usize) -> Result<String>,
    ) -> Result<()> {
        let examples = rows.set_indices().take(EXAMPLES).map(example).collect::<Result<Vec<_>>>()?;
        if !examples.is_empty() {
            self.merge(Self(vec![Finding { constraint: constraint(), hint, count: rows.count_set_bits(), examples }]));
        }
        Ok(())
    }

    pub fn merge(&mut self, more: Self) {
        for finding in more.0 {
            match self.0.iter_mut().find(|known| known.constraint == finding.constraint) {
                Some(known) => {
                    known.count += finding.count;
                    known.examples.extend(finding.examples);
                    known.examples.truncate(EXAMPLES);
                }
                None => self.0.push(finding),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_result(self) -> Result<()> {
        let Some(first) = self.0.first() else { return Ok(()) };
        let mut lines: Vec<_> = self.0.iter().take(CONSTRAINTS).map(Finding::describe).collect();
        if self.0.len() > CONSTRAINTS {
            lines.push(format!("and {} more constraints are broken", self.0.len() - CONSTRAINTS));
        }
        Err(Error::validation(lines.join("\n")).with_hint(first.hint))
    }
}

impl Finding {
    fn describe(&self) -> String {
        let who = if self.count == 1 { "1 entity breaks".into() } else { format!("{} entities break", self.count) };
        let more = if self.count > self.examples.len() { "; …" } else { "" };
        format!("{}, but {who} this: {}{more}", self.constraint, self.examples.join("; "))
    }
}
