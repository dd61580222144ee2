//! `onto graph`

use std::path::PathBuf;

use onto_model::Result;

use crate::context::Context;
use crate::report::json;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  onto graph transforms/ --format mermaid\n  onto graph transforms/ --feeds Customer.risk_score"
)]
pub struct Args {
    /// A Python file, a pipelines.toml, or a folder of them
    path: PathBuf,
    /// How to draw it
    #[arg(long, value_enum, default_value_t)]
    format: Drawing,
    /// List instead what feeds a property (Type.property), a type or a transform
    #[arg(long, value_name = "SUBJECT", conflicts_with_all = ["reaches", "format"])]
    feeds: Option<String>,
    /// List instead what a change to a property, a type or a transform reaches
    #[arg(long, value_name = "SUBJECT", conflicts_with = "format")]
    reaches: Option<String>,
    /// The state whose schema to use [default: the branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Drawing {
    #[default]
    Text,
    Mermaid,
    Dot,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (out, world, at) = (&context.out, context.world()?, context.at(&args.at));
    let graph = world.graph(at, &context.transforms(world.as_ref(), at, &args.path)?)?;
    let lineage =
        args.feeds.map(|subject| graph.feeds(&subject)).or(args.reaches.map(|subject| graph.reaches(&subject)));
    if let Some(lineage) = lineage.transpose()? {
        let listed = |names: &[String]| if names.is_empty() { "none".into() } else { names.join(", ").into() };
        return out.result(json::of(&lineage)?, || {
            out.fields([("transforms", listed(&lineage.transforms)), ("properties", listed(&lineage.properties))])
        });
    }
    out.result(json::object([("nodes", json::of(&graph.nodes())?), ("edges", json::of(&graph.edges())?)]), || {
        let drawing = match args.format {
            Drawing::Text => graph.to_text(),
            Drawing::Mermaid => graph.to_mermaid(),
            Drawing::Dot => graph.to_dot(),
        };
        out.document(&format!("{}\n", drawing.trim_end()))
    })
}
