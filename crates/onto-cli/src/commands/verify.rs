//! `onto verify`

use onto_model::Result;

use crate::context::Context;
use crate::output::Tone;
use crate::output::text::{bytes, count};
use crate::report::json;

pub fn run(context: &Context) -> Result<()> {
    let report = context.world()?.verify(&context.monitor)?;
    context.out.result(json::of(&report)?, || {
        let (commits, refs, files) =
            (count(report.commits, "commit"), count(report.refs, "ref"), count(report.files, "file"));
        let checked = format!(" Checked {commits}, {refs} and {files} ({}).", bytes(report.bytes));
        context.out.line([Tone::Good.of("No faults."), checked.into()])
    })
}
