//! `onto verify`

use onto_model::Result;

use crate::context::Context;
use crate::output::Tone;
use crate::output::text::{bytes, count};
use crate::report::json;

pub fn run(context: &Context) -> Result<()> {
    let report = context.world()?.verify(&context.monitor)?;
    context.out.result(json::of(&report)?, || {
        let parts = [(report.commits, "commit"), (report.refs, "ref"), (report.tables, "table")];
        let mut checked = format!(" Checked {}", parts.map(|(number, noun)| count(number, noun)).join(", "));
        if report.files > 0 {
            checked += &format!(", and {} in {}", bytes(report.bytes), count(report.files, "file"));
        }
        context.out.line([Tone::Good.of("No faults."), checked.into(), ".".into()])
    })
}
