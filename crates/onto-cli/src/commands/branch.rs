//! `onto branch`

use onto_model::Result;

use crate::context::Context;
use crate::output::{Table, Tone, text};
use crate::report::json;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a branch
    Create {
        /// Its name
        name: String,
        /// Where it starts [default: the branch in use]
        #[arg(long, visible_alias = "from", value_name = "REF")]
        source: Option<String>,
        /// What it is for
        #[arg(long, short, default_value = "", hide_default_value = true)]
        description: String,
    },
    /// List the branches
    List,
    /// List each move of a branch, newest first
    Log {
        /// Its name [default: the branch in use]
        name: Option<String>,
    },
    /// Delete a branch
    Delete {
        /// Its name
        name: String,
    },
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    let (out, world) = (&context.out, context.world()?);
    match action {
        Action::Create { name, source, description } => {
            let source = context.at(&source);
            let branch = world.create_branch(&name, source, &description)?;
            out.result(json::of(&branch)?, || {
                out.line([
                    format!("Created branch {name} from {source} at ").into(),
                    Tone::Name.of(branch.head.short()),
                ])
            })
        }
        Action::List => {
            let branches = world.branches()?;
            let mut table = Table::new(["branch", "head", "entities", "updated", "description"]).numbers([2]);
            for branch in &branches {
                let tone = if branch.name == context.branch() { Tone::Good } else { Tone::Plain };
                table.row([
                    tone.of(&branch.name),
                    Tone::Name.of(branch.head.short()),
                    text::number(branch.entities).into(),
                    text::time(branch.updated_at).into(),
                    branch.description.as_str().into(),
                ]);
            }
            out.result(json::of(&branches)?, || out.table(table, ""))
        }
        Action::Log { name } => {
            let moves = world.ref_log(context.at(&name))?;
            let mut table = Table::new(["commit", "since"]);
            for entry in &moves {
                table.row([Tone::Name.of(entry.commit.short()), text::exact_time(entry.time).into()]);
            }
            out.result(json::of(&moves)?, || out.table(table, ""))
        }
        Action::Delete { name } => {
            let head = world.branch(&name)?.head;
            world.delete_branch(&name)?;
            out.result(json::object([("deleted", name.as_str().into()), ("head", head.to_string().into())]), || {
                out.line([format!("Deleted branch {name}, which was at ").into(), Tone::Name.of(head.short())])
            })
        }
    }
}
