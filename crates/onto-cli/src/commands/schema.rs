//! `onto schema`

use std::path::PathBuf;

use onto_model::Result;
use onto_model::schema::SchemaDefinition;

use crate::arguments::{ReadArgs, WriteArgs};
use crate::context::Context;
use crate::report::{commit, json};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make the branch's schema equal to a file, as one commit
    Apply {
        /// A TOML file, or JSON if its name ends in .json
        file: PathBuf,
        /// Drop the types and properties that the file leaves out
        #[arg(long)]
        allow_drop: bool,
        #[command(flatten)]
        write: WriteArgs,
    },
    /// Print the schema as a file that can be edited and applied
    Show {
        /// The state to read [default: the branch]
        #[arg(long, value_name = "REF")]
        at: Option<String>,
    },
    /// Propose types, keys and references for some data, as a schema file
    #[command(after_help = "Example:\n  onto schema infer exports/ --null NULL > schema.toml")]
    Infer {
        /// Files, folders, SQLite files, or postgres:// and mysql:// addresses
        #[arg(required = true, value_name = "SOURCE")]
        sources: Vec<String>,
        #[command(flatten)]
        read: Box<ReadArgs>,
    },
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    match action {
        Action::Apply { file, allow_drop, write } => {
            let definition = onto_service::read_schema(&file)?;
            let (world, options) = (context.world()?, write.options(context));
            let written =
                onto_service::apply_schema(world.as_ref(), context.branch(), &definition, allow_drop, &options)?;
            commit::written(context, &written, Vec::new())
        }
        Action::Show { at } => print(context, &context.world()?.snapshot(context.at(&at))?.schema().definition()),
        Action::Infer { sources, read } => {
            let inferred = onto_service::infer(&sources, &(*read).into())?;
            inferred.notes.iter().for_each(|note| context.out.note(note));
            print(context, &inferred.definition)
        }
    }
}

fn print(context: &Context, definition: &SchemaDefinition) -> Result<()> {
    context.out.result(json::of(definition)?, || {
        if *definition == SchemaDefinition::default() {
            context.out.note("The schema is empty. Set one with `onto schema apply FILE`.");
        }
        context.out.document(&definition.to_toml())
    })
}
