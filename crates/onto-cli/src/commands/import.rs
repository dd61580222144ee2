//! `onto import`

use std::path::{Path, PathBuf};

use onto_model::{ErrorKind, Result, WriteMode};
use onto_service::{Import, ReadOptions, Service, World, Written};

use crate::arguments::{ReadArgs, WriteArgs};
use crate::context::Context;
use crate::output::text::count;
use crate::report::{commit, json};

const EXAMPLES: &str = "\
Examples:
  onto import Customer customers.csv --null NA
  onto import Customer today.xlsx --mode replace --dry-run
  onto import --infer exports/";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "onto import [OPTIONS] <TYPE> <FILE>\n       onto import [OPTIONS] --infer <SOURCE>...")]
pub struct Args {
    /// The type to load into
    #[arg(value_name = "TYPE", required_unless_present = "infer", requires = "file")]
    type_name: Option<String>,
    /// The file, or - for standard input
    file: Option<PathBuf>,
    /// Work out types, keys and references from files, folders or a database, and load it all.
    /// Makes the world if there is none
    #[arg(long, value_name = "SOURCE", num_args = 1.., conflicts_with_all = ["type_name", "rejects"])]
    infer: Vec<String>,
    /// What the rows do
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// Skip the columns that match no property
    #[arg(long)]
    ignore_unknown: bool,
    /// Save bad rows to this file, and load the others
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Mode {
    #[default]
    Upsert,
    Replace,
    Insert,
    Update,
    Delete,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let mode = match args.mode {
        Mode::Upsert => WriteMode::Upsert,
        Mode::Replace => WriteMode::Replace,
        Mode::Insert => WriteMode::Insert,
        Mode::Update => WriteMode::Update,
        Mode::Delete => WriteMode::Delete,
    };
    let read = ReadOptions { ignore_unknown: args.ignore_unknown, rejects: args.rejects.clone(), ..args.read.into() };
    let options = args.write.options(context);
    if let (Some(type_name), Some(path)) = (args.type_name, args.file) {
        let file = Import { type_name, path, mode, read };
        let written = onto_service::import(context.world()?.as_ref(), context.branch(), &file, &options)?;
        return report(context, &written, args.rejects.as_deref());
    }

    let inferred = onto_service::infer(&args.infer, &read)?;
    inferred.notes.iter().for_each(|note| context.out.note(note));
    let load = |world: &dyn World| onto_service::import_inferred(world, context.branch(), &inferred, mode, &options);
    let store = context.store_or_new()?;
    let Some(name) = missing_world(context, store.as_ref(), &args.infer)? else {
        return report(context, &load(context.world_in(store.as_ref())?.as_ref())?, None);
    };

    let written = load(store.create_world(&name, "", None)?.as_ref());
    if written.is_ok() && !options.dry_run {
        context.out.note(&format!("Created world {name} in {}", store.location()));
        return report(context, &written?, None);
    }
    // An import is whole or nothing, and that covers the world made for it.
    let reported = written.and_then(|written| report(context, &written, None));
    reported.and(store.delete_world(&name))
}

/// The name of the world to make, if there is none to load into.
fn missing_world(context: &Context, store: &dyn Service, sources: &[String]) -> Result<Option<String>> {
    if let Some(name) = context.world_option() {
        return match store.world(name) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(Some(name.into())),
            found => found.map(|_| None),
        };
    }
    // Only a real path lends its name: a database's address may hold a password.
    let path = sources.first().and_then(|source| std::fs::canonicalize(source).ok());
    let stem = path.as_deref().and_then(Path::file_prefix).and_then(|stem| stem.to_str()).unwrap_or_default();
    let words: Vec<&str> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Ok(store.worlds()?.is_empty().then(|| if words.is_empty() { "data".into() } else { words.join("-") }))
}

fn report(context: &Context, written: &Written, rejects: Option<&Path>) -> Result<()> {
    if !context.out.json {
        context.out.say(format!("Read {}.", count(written.rows + written.rejected, "row")))?;
    }
    written.warnings.iter().for_each(|warning| context.out.note(warning));
    if let Some(path) = rejects.filter(|_| written.rejected > 0) {
        context.out.note(&format!("Rejected {}: see {}", count(written.rejected, "row"), path.display()));
    }
    commit::written(
        context,
        written,
        vec![("rows", json::number(written.rows)), ("rejected", json::number(written.rejected))],
    )
}
