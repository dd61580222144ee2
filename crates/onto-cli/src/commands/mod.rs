//! The commands, one a file. The doc comments here are the help text.

mod backup;
mod branch;
mod cherry_pick;
mod compact;
mod completions;
mod demo;
mod diff;
mod export;
mod gc;
mod get;
mod graph;
mod history;
mod import;
mod log;
mod merge;
mod metric;
mod quota;
mod release;
mod restore;
mod revert;
mod run;
mod runs;
mod schedule;
mod schema;
mod serve;
mod sql;
mod status;
mod token;
mod ui;
mod verify;
mod whatif;
mod world;
mod world_copy;

use onto_model::Result;

use crate::context::{Context, Globals};

const FIRST_STEPS: &str = "\
First steps:
  onto demo                      see it at work on generated data
  onto import --infer FOLDER     turn a folder of files into a versioned world
  onto sql \"SELECT …\"            query it

A REF is a branch, a release, a commit id, main~2 or main@2026-03-01T12:00:00Z.";

/// Versioned, typed data: branch it, transform it, diff and merge it.
#[derive(clap::Parser)]
#[command(name = "onto", version, after_help = FIRST_STEPS, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub globals: Globals,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// See OntoWorld at work on generated data
    Demo(demo::Args),
    /// Create, list, copy and delete worlds
    #[command(subcommand)]
    World(world::Action),
    /// Apply, show or infer a schema
    #[command(subcommand)]
    Schema(schema::Action),
    /// Load a file into a type, or a folder or database into new types
    Import(Box<import::Args>),
    /// Write a type's entities to a file
    Export(export::Args),
    /// Show one entity
    Get(get::Args),
    /// Run a query, or commit an INSERT, UPDATE or DELETE
    Sql(sql::Args),
    /// Evaluate the schema's metrics
    Metric(metric::Args),
    /// Create, list and delete branches
    #[command(subcommand)]
    Branch(branch::Action),
    /// List commits, newest first
    Log(log::Args),
    /// Show what differs between two refs, cell by cell
    Diff(diff::Args),
    /// Merge a ref into a branch
    Merge(merge::Args),
    /// Undo one commit, as a new commit
    Revert(revert::Args),
    /// Make the branch equal to a ref, as a new commit
    Restore(restore::Args),
    /// Repeat one commit's changes on the branch
    CherryPick(cherry_pick::Args),
    /// Show how one entity changed, and who changed it
    History(history::Args),
    /// Create, list and delete releases: names that never move
    #[command(subcommand)]
    Release(release::Action),
    /// Run the stale transforms and pipelines at a path, as one atomic step
    Run(run::Args),
    /// Say which transforms are stale, and why
    Status(status::Args),
    /// Show how transforms depend on each other
    Graph(graph::Args),
    /// List past runs, or show one
    Runs(runs::Args),
    /// Run transforms on their schedules, until stopped
    Schedule(schedule::Args),
    /// Try out a change in a scenario, and compare its consequences
    #[command(subcommand)]
    Whatif(whatif::Action),
    /// Show or set limits
    #[command(subcommand)]
    Quota(quota::Action),
    /// Free the space that nothing needs any more
    Gc(gc::Args),
    /// Check every hash, file, index and constraint
    Verify,
    /// Fold a branch's small changes into its files
    Compact,
    /// Copy the whole store into a new folder, while it is in use
    Backup(backup::Args),
    /// Share the store: gRPC, Flight SQL, Iceberg REST, Nessie and the console on one port
    Serve(Box<serve::Args>),
    /// Open the web console on the store, for you alone
    Ui(ui::Args),
    /// Create, list and revoke the tokens that a server takes
    #[command(subcommand)]
    Token(token::Action),
    /// Print a script for completion in a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Demo(args) => demo::run(context, args),
            Self::World(action) => world::run(context, action),
            Self::Schema(action) => schema::run(context, action),
            Self::Import(args) => import::run(context, *args),
            Self::Export(args) => export::run(context, args),
            Self::Get(args) => get::run(context, args),
            Self::Sql(args) => sql::run(context, args),
            Self::Metric(args) => metric::run(context, args),
            Self::Branch(action) => branch::run(context, action),
            Self::Log(args) => log::run(context, args),
            Self::Diff(args) => diff::run(context, args),
            Self::Merge(args) => merge::run(context, args),
            Self::Revert(args) => revert::run(context, args),
            Self::Restore(args) => restore::run(context, args),
            Self::CherryPick(args) => cherry_pick::run(context, args),
            Self::History(args) => history::run(context, args),
            Self::Release(action) => release::run(context, action),
            Self::Run(args) => run::run(context, args),
            Self::Status(args) => status::run(context, args),
            Self::Graph(args) => graph::run(context, args),
            Self::Runs(args) => runs::run(context, args),
            Self::Schedule(args) => schedule::run(context, args),
            Self::Whatif(action) => whatif::run(context, action),
            Self::Quota(action) => quota::run(context, action),
            Self::Gc(args) => gc::run(context, args),
            Self::Verify => verify::run(context),
            Self::Compact => compact::run(context),
            Self::Backup(args) => backup::run(context, args),
            Self::Serve(args) => serve::run(context, *args),
            Self::Ui(args) => ui::run(context, args),
            Self::Token(action) => token::run(context, action),
            Self::Completions(args) => completions::run(context, args),
        }
    }
}
