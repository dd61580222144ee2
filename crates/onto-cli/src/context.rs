//! What every command starts from: the global options, the store and world that they name, and the output.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use onto_model::{Error, ErrorKind, Monitor, Result};
use onto_service::{ConnectOptions, MAIN, Service, Transform, World};

use crate::Host;
use crate::output::{Output, Progress};

const DEFAULT_STORE: &str = ".onto";

/// The options that may stand before or after any command.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// A folder, postgres://… or grpc://HOST:PORT [default: .onto]
    #[arg(long, global = true, env = "ONTO_STORE", hide_env_values = true)]
    store: Option<String>,
    /// The token for a server; other users can see a command line, so prefer ONTO_TOKEN
    #[arg(long, global = true)]
    token: Option<String>,
    /// The certificate authority of a grpcs:// server [default: ONTO_TLS_CA, else the system's]
    #[arg(long, global = true, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// Where a postgres:// store keeps its files, such as s3://BUCKET/PREFIX [default: ONTO_FILES]
    #[arg(long, global = true, value_name = "LOCATION")]
    files: Option<String>,
    /// The world; not needed if the store has only one
    #[arg(long, global = true, env = "ONTO_WORLD", hide_env_values = true)]
    world: Option<String>,
    /// The branch to read and write [default: main]
    #[arg(long, global = true, env = "ONTO_BRANCH", hide_env_values = true)]
    branch: Option<String>,
    /// Who is named in commits [default: your user name]
    #[arg(long, global = true, env = "ONTO_AUTHOR", hide_env_values = true)]
    author: Option<String>,
    /// Write the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

/// One invocation of `onto`.
pub struct Context<'a> {
    globals: Globals,
    pub host: &'a dyn Host,
    pub out: Output,
    /// Draws progress, and cancels on Ctrl-C.
    pub monitor: Monitor,
}

impl<'a> Context<'a> {
    pub fn new(globals: Globals, host: &'a dyn Host) -> Self {
        let progress = Arc::new(Progress::new(host.interruption()));
        Self { out: Output::new(globals.json, progress.clone()), monitor: Monitor::new(progress), globals, host }
    }

    pub fn branch(&self) -> &str {
        given(&self.globals.branch).unwrap_or(MAIN)
    }

    /// A ref that the user may have given, else the branch.
    pub fn at<'r>(&'r self, given: &'r Option<String>) -> &'r str {
        given.as_deref().unwrap_or(self.branch())
    }

    pub fn world_option(&self) -> Option<&str> {
        given(&self.globals.world)
    }

    /// The store, which must exist: a mistyped path should not leave an empty store behind.
    pub fn store(&self) -> Result<Arc<dyn Service>> {
        self.connect(true).map_err(|error| match error.kind {
            ErrorKind::NotFound => error.with_hint(
                "make one with `onto import --infer FOLDER` or `onto world create NAME`, or name yours with --store",
            ),
            _ => error,
        })
    }

    pub fn store_or_new(&self) -> Result<Arc<dyn Service>> {
        self.connect(false)
    }

    fn connect(&self, must_exist: bool) -> Result<Arc<dyn Service>> {
        onto_client::connect(self.location(), &self.connect_options(must_exist))
    }

    /// The store as the user named it, which may include a password.
    pub fn location(&self) -> &str {
        given(&self.globals.store).unwrap_or(DEFAULT_STORE)
    }

    pub fn connect_options(&self, must_exist: bool) -> ConnectOptions {
        ConnectOptions {
            author: given(&self.globals.author).map(Into::into),
            token: given(&self.globals.token).map(Into::into),
            files: given(&self.globals.files).map(Into::into),
            tls_ca: self.globals.tls_ca.clone(),
            must_exist,
            ..ConnectOptions::default()
        }
    }

    /// The variables that lead another `onto` process to this store. They hold secrets, unfit for a command line.
    pub fn store_environment(&self) -> Vec<(String, String)> {
        let ConnectOptions { token, files, tls_ca, .. } = self.connect_options(true);
        let variables = [
            ("ONTO_STORE", Some(self.location().to_owned())),
            ("ONTO_TOKEN", token),
            ("ONTO_FILES", files),
            ("ONTO_TLS_CA", tls_ca.map(|path| path.to_string_lossy().into_owned())),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }

    pub fn world(&self) -> Result<Arc<dyn World>> {
        self.world_in(self.store()?.as_ref())
    }

    /// The world that `--world` names, else the store's only one.
    pub fn world_in(&self, store: &dyn Service) -> Result<Arc<dyn World>> {
        if let Some(name) = self.world_option() {
            return store.world(name);
        }
        let names: Vec<String> = store.worlds()?.into_iter().map(|world| world.name).collect();
        match names.as_slice() {
            [only] => store.world(only),
            [] => Err(Error::not_found("the store has no worlds").with_hint("make one with `onto world create NAME`")),
            _ => Err(Error::invalid(format!("the store has several worlds: {}", names.join(", ")))
                .with_hint("choose one with --world or ONTO_WORLD")),
        }
    }

    /// The transforms and pipelines at a path, fitted to the schema at a ref.
    pub fn transforms(&self, world: &dyn World, at: &str, path: &Path) -> Result<Vec<Arc<dyn Transform>>> {
        onto_service::load_transforms(world, at, path, &|code| self.host.load_transforms(code))
    }
}

/// An empty variable in the environment counts as unset.
fn given(option: &Option<String>) -> Option<&str> {
    option.as_deref().filter(|text| !text.is_empty())
}
