//! `onto compact`

use onto_model::Result;

use crate::context::Context;
use crate::report::json;

pub fn run(context: &Context) -> Result<()> {
    let branch = context.branch();
    context.world()?.compact(branch)?;
    context.out.result(json::object([("compacted", branch.into())]), || context.out.say(format!("Compacted {branch}")))
}
