//! A request from someone who has a session or a token, and how it is answered.

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderValue, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use onto_gateway::Caller;
use onto_model::{Error, ErrorKind, Monitor, Result};
use onto_service::{EmbeddedStore, Service, World};
use percent_encoding::percent_decode_str;

use crate::layout::{self, Frame, Identity, Page, Place, Section};
use crate::link::is_local_path;
use crate::params::Params;
use crate::sessions::{Credential, check_form_token, form_token};
use crate::visit::{Reply, Visit};
use crate::{Console, sign_in};

/// A request whose form, if it has one, is the console's own. Its token is checked when its work begins.
#[derive(Clone)]
pub struct Arrival {
    /// Does work as the visitor.
    pub caller: Caller,
    /// The address's parameters, then the form's.
    pub params: Params,
    console: Console,
    /// `None` with a bearer token.
    session: Option<String>,
    form_token: blake3::Hash,
    uri: Uri,
    is_form: bool,
    /// The page to come back to: this one or, for a form, the one that it was on.
    page: String,
}

impl FromRequest<Console> for Arrival {
    type Rejection = Response;

    async fn from_request(request: Request, console: &Console) -> Result<Self, Response> {
        let refuse = |error: Error| layout::failure(&error);
        let (head, body) = request.into_parts();
        let (uri, is_form) = (head.uri.clone(), !head.method.is_safe());
        let referer = || head.headers.get(header::REFERER).and_then(|from| Uri::try_from(from.as_bytes()).ok());
        let page = if is_form { referer() } else { Some(uri.clone()) };
        let page = page.and_then(|page| page.path_and_query().map(ToString::to_string));
        let page = page.filter(|page| is_local_path(page)).unwrap_or_else(|| "/".into());

        // A proxy in front may have a sign-in of its own, under another scheme.
        let is_bearer = |value: &&HeaderValue| value.as_bytes().to_ascii_lowercase().starts_with(b"bearer ");
        let bearer = head.headers.get(header::AUTHORIZATION).filter(is_bearer);
        let (caller, session, form_token) = if let Some(bearer) = bearer {
            (console.gateway.caller(&head.headers).map_err(refuse)?, None, form_token(bearer.as_bytes()))
        } else {
            let id = sign_in::cookie_id(console, &head).unwrap_or_default();
            let caller = match console.sessions.find(&id) {
                Some(Credential::Owner) => console.gateway.owner(),
                Some(Credential::Token(secret)) => console.gateway.caller_with(&secret),
                None => return Err(sign_in::redirect(&page)),
            };
            let form_token = form_token(id.as_bytes());
            (caller, Some(id), form_token)
        };

        let mut form = Bytes::new();
        if is_form {
            form = Bytes::from_request(Request::from_parts(head, body), console).await.map_err(|cause| {
                (cause.status(), refuse(Error::invalid("the form is too large, or did not arrive whole")))
                    .into_response()
            })?;
        }
        let params = Params::read(&uri, &form).map_err(refuse)?;
        if is_form {
            check_form_token(params.text("csrf"), form_token).map_err(refuse)?;
        }
        Ok(Self { caller, params, console: console.clone(), session, form_token, uri, is_form, page })
    }
}

impl Arrival {
    /// Answers with a page that belongs to no world.
    pub async fn in_store(self, show: fn(&EmbeddedStore) -> Result<Page>) -> Response {
        self.answer(move |arrival, store, _| Ok(arrival.frame(store, None).around(show(store)?))).await
    }

    /// Answers with a page or an action of the world that the address names.
    pub async fn in_world(self, section: Section, handle: fn(&Visit) -> Result<Reply>) -> Response {
        self.answer(move |arrival, store, monitor| {
            let visit = match arrival.visit(store, monitor) {
                Ok(visit) => visit,
                Err(error) => {
                    return Ok(arrival.frame(store, None).around(Page::failure(&error, "/")));
                }
            };
            let page = match handle(&visit) {
                Ok(Reply::Page(page)) => page,
                Ok(Reply::Done { next, notice }) => {
                    arrival.swap_notice(Some(notice));
                    return Ok(Redirect::to(&next.to_string()).into_response());
                }
                Err(error) if arrival.is_form => Page::failure(&error, &arrival.page),
                Err(error) => Page::failure(&error, &visit.link(section.path()).to_string()),
            };
            let place = Place { world: visit.world.name().to_owned(), home: visit.home.clone(), section };
            Ok(arrival.frame(store, Some(place)).around(page))
        })
        .await
    }

    /// Opens the world that the address names.
    pub fn visit(&self, store: &EmbeddedStore, monitor: &Monitor) -> Result<Visit> {
        let segment = self.uri.path().split('/').nth(2).unwrap_or_default();
        Ok(Visit {
            world: store.open_world(&percent_decode_str(segment).decode_utf8_lossy())?,
            store: store.clone(),
            hosted: self.console.gateway.hosted().clone(),
            monitor: monitor.clone(),
            params: self.params.clone(),
            home: format!("/worlds/{segment}"),
            form_token: self.form_token.to_string(),
        })
    }

    /// The answer when the work could not begin. A token that no longer works ends its session.
    pub fn refuse(&self, error: &Error) -> Response {
        if error.kind == ErrorKind::Unauthenticated && self.session.is_some() {
            self.end_session();
            return sign_in::redirect(&self.page);
        }
        Frame::default().around(Page::failure(error, &self.page))
    }

    /// Signs the browser out.
    pub fn end_session(&self) {
        if let Some(id) = &self.session {
            self.console.sessions.end(id);
        }
    }

    /// A page has a query's time limit. A merge or a run takes as long as it needs.
    async fn answer(
        self,
        work: impl FnOnce(&Self, &EmbeddedStore, &Monitor) -> Result<Response> + Send + 'static,
    ) -> Response {
        let arrival = self.clone();
        let work = move |store: &EmbeddedStore, monitor: &Monitor| work(&arrival, store, monitor);
        let answer = if self.is_form { self.caller.run(work).await } else { self.caller.query(work).await };
        answer.unwrap_or_else(|error| self.refuse(&error))
    }

    fn frame(&self, store: &EmbeddedStore, place: Option<Place>) -> Frame {
        let identity = Identity {
            user: store.author().to_owned(),
            standing: store.principal().map_or("owner".into(), |who| format!("{} in {}", who.role, who.tenant)),
            sign_out_token: self.session.as_ref().map(|_| self.form_token.to_string()),
        };
        Frame { identity: Some(identity), place, notice: self.swap_notice(None) }
    }

    fn swap_notice(&self, notice: Option<String>) -> Option<String> {
        self.console.sessions.swap_notice(self.session.as_ref()?, notice)
    }
}
