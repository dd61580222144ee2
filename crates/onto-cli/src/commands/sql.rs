//! `onto sql`

use onto_model::{Error, PropertyType, Result, Value};
use onto_service::{Query, SqlOutcome, World, Written};

use crate::arguments::{RowFormat, WriteArgs, parsed};
use crate::context::Context;
use crate::output::text::count;
use crate::report::{commit, json, rows};

const EXAMPLES: &str = "\
Examples:
  onto sql 'SELECT * FROM Customer WHERE id = $id' -p id=c1
  onto sql 'SELECT count(*) FROM Customer' --at main~1
  onto sql 'UPDATE Product SET price = price * $by' -p by:float=1.1 -m 'Raise prices'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One statement, or - to read it from standard input
    query: String,
    /// The state to read [default: the branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// How to show rows
    #[arg(long, value_enum, default_value_t)]
    format: RowFormat,
    /// The value of $NAME: NAME=TEXT, or NAME:TYPE=VALUE; may be repeated
    #[arg(long = "param", short, value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, Value)>,
    #[command(flatten)]
    write: WriteArgs,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let sql = match args.query.as_str() {
        "-" => std::io::read_to_string(std::io::stdin()).map_err(|cause| Error::from(cause).at("standard input"))?,
        _ => args.query,
    };
    let query = Query { sql, parameters: args.parameters };
    let (world, at, options) = (context.world()?, context.at(&args.at), args.write.options(context));
    if options.dry_run {
        return preview(context, world.as_ref(), at, &query, args.format);
    }
    match world.sql(at, &query, &options.commit, &context.monitor)? {
        SqlOutcome::Rows(result) => rows::show(context, result, args.format),
        SqlOutcome::Written { rows, commit } => {
            let document = json::object([("rows", json::number(rows)), ("commit", json::commit(commit.as_deref()))]);
            if matches!(args.format, RowFormat::Json | RowFormat::Jsonl) {
                return context.out.json_line(&document);
            }
            context.out.result(document, || {
                context.out.say(format!("{} affected.", count(rows, "row")))?;
                commit::landed(&context.out, at, commit.as_deref())
            })
        }
    }
}

/// Runs the statement in a transaction that never lands.
fn preview(context: &Context, world: &dyn World, branch: &str, query: &Query, format: RowFormat) -> Result<()> {
    let mut transaction = world.begin(branch, &context.monitor)?;
    match transaction.sql(query)? {
        SqlOutcome::Rows(result) => rows::show(context, result, format),
        SqlOutcome::Written { rows, .. } => {
            let written = Written { preview: Some(transaction.preview()?), ..Written::default() };
            commit::written(context, &written, vec![("rows", json::number(rows))])
        }
    }
}

fn parameter(text: &str) -> Result<(String, Value), String> {
    let (name, value) = text.split_once('=').ok_or("write NAME=TEXT, or NAME:TYPE=VALUE")?;
    let (name, kind) = name.split_once(':').unwrap_or((name, "string"));
    Ok((name.into(), Value::parse(value, &parsed::<PropertyType>(kind)?).map_err(|error| error.message)?))
}
