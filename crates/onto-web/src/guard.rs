//! What every request must pass, and the headers that every response carries.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri};
use axum::middleware::Next;
use axum::response::Response;
use onto_model::{Error, Result};

use crate::{Console, layout};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Refuses a foreign host and a form from another origin.
pub async fn protect(State(console): State<Console>, request: Request, next: Next) -> Response {
    let mut response = match check(&console, &request) {
        Ok(()) => next.run(request).await,
        Err(error) => layout::failure(&error),
    };
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// The host and port that a request was sent to. HTTP/2 has them in the address.
pub fn authority(uri: &Uri, headers: &HeaderMap) -> Option<Authority> {
    let named = uri.authority().cloned().or_else(|| headers.get(header::HOST)?.to_str().ok()?.parse().ok());
    named.filter(|authority| !authority.as_str().contains('@'))
}

fn check(console: &Console, request: &Request) -> Result<()> {
    let ours =
        authority(request.uri(), request.headers()).filter(|to| is_ours(to.host(), &console.options.allowed_hosts));
    let Some(ours) = ours else {
        return Err(Error::denied("this server does not answer to that host name")
            .with_hint("use its own address, or have the operator add the name with --allowed-host"));
    };
    if !request.method().is_safe() && !is_same_origin(request.headers(), &ours) {
        return Err(Error::denied("this form was sent from another site").with_hint("use the console's own page"));
    }
    Ok(())
}

/// Another site can point a name of its own at this server, but it cannot own an IP address or `localhost`.
fn is_ours(host: &str, allowed: &[String]) -> bool {
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || allowed.iter().map(String::as_str).chain(["localhost"]).any(|name| name.eq_ignore_ascii_case(host))
}

/// A client that is no browser sends neither header. It still needs the form's token.
fn is_same_origin(headers: &HeaderMap, ours: &Authority) -> bool {
    let is_own = |origin: &HeaderValue| {
        Uri::try_from(origin.as_bytes())
            .is_ok_and(|origin| origin.scheme().is_some() && origin.authority() == Some(ours))
    };
    headers.get(header::ORIGIN).is_none_or(is_own)
        && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin")
}
