//! Signing in with a token or a one-time link, and signing out.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use maud::html;
use onto_gateway::http_status;
use onto_model::{Error, Result};

use crate::arrival::Arrival;
use crate::layout::{self, Frame, Page};
use crate::link::{Link, is_local_path};
use crate::params::Params;
use crate::sessions::{Credential, check_form_token, form_token, is_id, random_id};
use crate::{Console, guard, parts};

/// The id in the request's cookie. Before sign-in it names no session, and only vouches for the form.
///
/// It is sent back in a header, and any other server on this host can set it, so other text counts as no cookie.
pub fn cookie_id(console: &Console, request: &Parts) -> Option<String> {
    CookieJar::from_headers(&request.headers)
        .get(&cookie_name(console, request))
        .map(|cookie| cookie.value().to_owned())
        .filter(|id| is_id(id))
}

/// Leads to the sign-in form, and from there to `next`.
pub fn redirect(next: &str) -> Response {
    Redirect::to(&Link::to("/sign-in").with_some("next", (next != "/").then_some(next)).to_string()).into_response()
}

/// The form.
pub async fn show(State(console): State<Console>, request: Parts) -> Response {
    form(&console, &request, None).unwrap_or_else(|error| layout::failure(&error))
}

/// Starts a session for the holder of a token.
pub async fn submit(State(console): State<Console>, request: Parts, body: Bytes) -> Response {
    let signed_in = sign_in(&console, &request, &body).await;
    signed_in.or_else(|error| form(&console, &request, Some(&error))).unwrap_or_else(|error| layout::failure(&error))
}

/// Starts a session as the store's owner, for a one-time link.
pub async fn open(State(console): State<Console>, request: Parts) -> Response {
    let opened = Params::read(&request.uri, &[]).and_then(|params| {
        if console.sessions.accept(params.text("code")) {
            enter(&console, &request, Credential::Owner, "/")
        } else if cookie_id(&console, &request).is_some_and(|id| console.sessions.find(&id).is_some()) {
            Ok(Redirect::to("/").into_response())
        } else {
            Err(Error::unauthenticated("this link has been used already, or is not this server's")
                .with_hint("run `onto ui` again for a new one"))
        }
    });
    opened.unwrap_or_else(|error| layout::failure(&error))
}

/// Ends the session.
pub async fn sign_out(arrival: Arrival) -> Response {
    arrival.end_session();
    redirect("/")
}

async fn sign_in(console: &Console, request: &Parts, body: &[u8]) -> Result<Response> {
    let params = Params::read(&request.uri, body)?;
    let id = cookie_id(console, request).ok_or_else(|| {
        Error::denied("the form came without its cookie").with_hint("allow cookies for this site, and try again")
    })?;
    check_form_token(params.text("csrf"), form_token(id.as_bytes()))?;
    let secret = params.text("token").trim();
    console.gateway.caller_with(secret).run(|_, _| Ok(())).await?;
    enter(console, request, Credential::Token(secret.to_owned()), params.text("next"))
}

/// The session gets a new id, so that one planted in the browser beforehand is worth nothing.
fn enter(console: &Console, request: &Parts, credential: Credential, next: &str) -> Result<Response> {
    if let Some(earlier) = cookie_id(console, request) {
        console.sessions.end(&earlier);
    }
    let id = console.sessions.begin(credential)?;
    Ok((cookie(console, request, id), Redirect::to(if is_local_path(next) { next } else { "/" })).into_response())
}

fn form(console: &Console, request: &Parts, failure: Option<&Error>) -> Result<Response> {
    let id = cookie_id(console, request).map_or_else(random_id, Ok)?;
    let action = Link::to("/sign-in").with_some("next", Params::read(&request.uri, &[])?.get("next"));
    let body = html! {
        form.card.narrow.stack method="post" action=(action) {
            h1 { "Sign in" }
            @if let Some(error) = failure { (parts::problem(error)) }
            input type="hidden" name="csrf" value=(form_token(id.as_bytes()));
            label.field {
                "Access token"
                input type="password" name="token" required autofocus autocomplete="current-password";
            }
            button.button.primary { "Sign in" }
            p.muted.small {
                "An administrator makes tokens with " code { "onto token create" } ". On your own machine, "
                code { "onto ui" } " prints a link that needs none."
            }
        }
    };
    let page = Page { status: failure.map_or(StatusCode::OK, http_status), ..Page::new("Sign in", body) };
    Ok((cookie(console, request, id), Frame::default().around(page)).into_response())
}

/// `Lax`, so that a shared link opens signed in. No `GET` changes data.
fn cookie(console: &Console, request: &Parts, id: String) -> [(header::HeaderName, String); 1] {
    let cookie = Cookie::build((cookie_name(console, request), id)).path("/").http_only(true);
    [(header::SET_COOKIE, cookie.same_site(SameSite::Lax).secure(console.options.secure).to_string())]
}

/// A host's ports share their cookies, so two consoles on one machine need different names.
fn cookie_name(console: &Console, request: &Parts) -> String {
    let port = guard::authority(&request.uri, &request.headers).and_then(|authority| authority.port_u16());
    format!("{}onto-session-{}", if console.options.secure { "__Host-" } else { "" }, port.unwrap_or_default())
}
