//! `onto get`

use onto_model::{Result, Value};

use crate::arguments::EntityArgs;
use crate::context::Context;
use crate::output::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    entity: EntityArgs,
    /// The state to read [default: the branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let at = context.at(&args.at);
    let snapshot = context.world()?.snapshot(at)?;
    let found = snapshot.get(&args.entity.type_name, &args.entity.key(snapshot.as_ref())?)?;
    let record = found.ok_or_else(|| args.entity.not_found(&format!("at {at}")))?;
    context.out.result(Value::Map(record.clone()), || {
        context.out.fields(record.iter().map(|(name, value)| (name.as_str(), text::value(value))))
    })
}
