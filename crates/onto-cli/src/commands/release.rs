//! `onto release`

use onto_model::Result;

use crate::context::Context;
use crate::output::{Span, Table, Tone, text};
use crate::report::json;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Name a commit for good
    Create {
        /// Its name
        name: String,
        /// The commit to name [default: the head of the branch]
        #[arg(long, visible_alias = "from", value_name = "REF")]
        source: Option<String>,
        /// What it is
        #[arg(long, short, default_value = "", hide_default_value = true)]
        description: String,
    },
    /// List the releases
    List,
    /// Delete a release; its name can never be used again
    Delete {
        /// Its name
        name: String,
    },
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    let (out, world) = (&context.out, context.world()?);
    match action {
        Action::Create { name, source, description } => {
            let release = world.create_release(&name, context.at(&source), &description)?;
            out.result(json::of(&release)?, || {
                out.line([format!("Created release {name} at ").into(), Tone::Name.of(release.commit.short())])
            })
        }
        Action::List => {
            let releases = world.releases()?;
            let mut table = Table::new(["release", "commit", "source", "created", "creator", "description"]);
            for release in &releases {
                let about = [&release.source, &text::time(release.created_at), &release.creator, &release.description];
                let names = [release.name.as_str().into(), Tone::Name.of(release.commit.short())];
                table.row(names.into_iter().chain(about.map(Span::from)));
            }
            out.result(json::of(&releases)?, || {
                out.table(table, "There are no releases. Make one with `onto release create NAME`.")
            })
        }
        Action::Delete { name } => {
            world.delete_release(&name)?;
            out.result(json::object([("deleted", name.as_str().into())]), || out.say(format!("Deleted release {name}")))
        }
    }
}
