//! The console and its addresses.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};
use onto_gateway::Gateway;
use onto_model::{Error, Result};

use crate::arrival::Arrival;
use crate::layout::{self, Section};
use crate::link::Link;
use crate::pages::{
    commit, data, download, entity, overview, review, reviews, scenario, scenarios, sql, transforms, worlds,
};
use crate::sessions::Sessions;
use crate::visit::{Reply, Visit};
use crate::{assets, guard, sign_in};

/// The largest form that is read.
const FORM_BYTES: usize = 4 << 20;

/// How the console is reached.
#[derive(Clone, Debug, Default)]
pub struct ConsoleOptions {
    /// Browsers reach it over TLS, so its cookies are marked `Secure`.
    pub secure: bool,
    /// The host names that it answers to, without ports. `localhost` and IP addresses are always allowed.
    pub allowed_hosts: Vec<String>,
}

/// The console's pages and sessions. Clones share the sessions.
#[derive(Clone)]
pub struct Console {
    pub(crate) gateway: Gateway,
    pub(crate) options: Arc<ConsoleOptions>,
    pub(crate) sessions: Arc<Sessions>,
}

impl Console {
    /// A console that does all its work through `gateway`.
    pub fn new(gateway: Gateway, options: ConsoleOptions) -> Self {
        Self { gateway, options: Arc::new(options), sessions: Arc::default() }
    }

    /// The routes: `/`, `/sign-in`, `/sign-out`, `/open`, `/assets/…` and `/worlds/…`, with a fallback for pages
    /// that do not exist.
    pub fn router(&self) -> Router {
        use Section::{Data, Overview, Review, Scenarios, Sql, Transforms};
        Router::new()
            .route("/", get(worlds::show))
            .route("/sign-in", get(sign_in::show).post(sign_in::submit))
            .route("/sign-out", post(sign_in::sign_out))
            .route("/open", get(sign_in::open))
            .route("/assets/{name}", get(assets::serve))
            .route("/worlds/{world}", page(Overview, overview::show))
            .route("/worlds/{world}/data", page(Data, data::show).merge(action(Data, data::adjust)))
            .route("/worlds/{world}/entity", page(Data, entity::show).merge(action(Data, entity::edit)))
            .route("/worlds/{world}/reviews", page(Review, reviews::show))
            .route("/worlds/{world}/review", page(Review, review::show).merge(action(Review, review::merge)))
            .route("/worlds/{world}/commit", page(Review, commit::show).merge(action(Review, commit::revert)))
            .route("/worlds/{world}/release", action(Review, commit::release))
            .route("/worlds/{world}/scenarios", page(Scenarios, scenarios::show))
            .route("/worlds/{world}/scenarios/create", action(Scenarios, scenarios::create))
            .route("/worlds/{world}/scenario", page(Scenarios, scenario::show))
            .route("/worlds/{world}/scenario/recompute", action(Scenarios, scenario::recompute))
            .route("/worlds/{world}/scenario/discard", action(Scenarios, scenario::discard))
            .route("/worlds/{world}/transforms", page(Transforms, transforms::show))
            .route("/worlds/{world}/transforms/run", action(Transforms, transforms::run))
            .route("/worlds/{world}/sql", page(Sql, sql::show))
            .route("/worlds/{world}/sql.csv", get(download::csv))
            .fallback(async || layout::failure(&Error::not_found("there is no page at this address")))
            .layer(DefaultBodyLimit::max(FORM_BYTES))
            .layer(middleware::from_fn_with_state(self.clone(), guard::protect))
            .with_state(self.clone())
    }

    /// A path, such as `/open?code=…`, that signs one browser in as the store's owner. It works once.
    pub fn one_time_link(&self) -> Result<String> {
        Ok(Link::to("/open").with("code", self.sessions.invite()?).to_string())
    }
}

fn page(section: Section, show: fn(&Visit) -> Result<Reply>) -> MethodRouter<Console> {
    get(move |arrival: Arrival| arrival.in_world(section, show))
}

fn action(section: Section, act: fn(&Visit) -> Result<Reply>) -> MethodRouter<Console> {
    post(move |arrival: Arrival| arrival.in_world(section, act))
}
