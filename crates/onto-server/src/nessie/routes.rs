//! From a method and a path to the operation that they name.

use axum::http::StatusCode;
use onto_model::{Error, Result};
use onto_service::{MAIN, World};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::failure::{Answer, Failure};
use super::keys::Key;
use super::spelling::{Spelled, is_valid_name};
use super::{Call, contents, history, merge, references};

/// Later versions ask for POST forms of the listings.
const SPEC_VERSION: &str = "2.1.3";

pub(super) fn follow(call: &Call, method: &str, path: &str) -> Answer {
    if call.query.one("filter").is_some() {
        return refuse(
            "a CEL filter",
            "select by key, min-key, max-key, prefix-key or limit-hash, or filter the reply",
        );
    }
    let segments = path.split('/').skip(1).map(|segment| percent_decode_str(segment).decode_utf8());
    let segments = segments.collect::<Result<Vec<_>, _>>().map_err(|_| Error::invalid("the path is not UTF-8"))?;
    let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
    match (method, segments.strip_suffix(&[""]).unwrap_or(&segments)) {
        ("GET", ["config"]) => config(call),
        (_, ["config", "repository"]) => refuse("repository configuration", "use `onto quota` and `onto gc`"),
        ("GET", ["trees"]) => references::list(call),
        ("POST", ["trees"]) => references::create(call),
        (_, ["config" | "trees"]) => Err(wrong_method(method)),
        (_, ["trees", rest @ ..]) => under_reference(call, method, rest),
        _ => Err(no_endpoint()),
    }
}

fn under_reference(call: &Call, method: &str, segments: &[&str]) -> Answer {
    let (reference, rest) = split_reference(segments);
    let reference = || Spelled::parse(&reference);
    match (method, rest) {
        ("GET", []) => references::get(call, &reference()?),
        ("DELETE", []) => references::delete(call, &reference()?),
        ("PUT", []) => refuse("assigning a reference", "merge, or use `onto restore`; a release never moves"),
        ("GET", ["history"]) => history::log(call, &reference()?),
        ("POST", ["history", "merge"]) => merge::merge(call, &reference()?),
        ("POST", ["history", "transplant"]) => refuse("a transplant", "merge, or use `onto cherry-pick`"),
        ("POST", ["history", "commit"]) => {
            refuse("a commit of tables", "write with SQL over Flight SQL, with `onto import`, or through `ow.connect`")
        }
        ("GET", ["recent-changes"]) => refuse("a list of recent changes", "read the reference's history"),
        ("GET", ["entries"]) => contents::entries(call, &reference()?),
        ("GET", ["contents", key]) => contents::one(call, &reference()?, &Key::parse(key)?),
        ("GET", ["contents"]) => contents::several(call, &reference()?, call.query.keys("key")?),
        ("POST", ["contents"]) => contents::requested(call, &reference()?),
        ("GET", ["diff", to @ ..]) => match split_reference(to) {
            (to, []) => contents::diff(call, &reference()?, &Spelled::parse(&to)?),
            _ => Err(no_endpoint()),
        },
        (_, [] | ["history" | "entries" | "contents" | "diff", ..]) => Err(wrong_method(method)),
        _ => Err(no_endpoint()),
    }
}

/// A reference is one segment if its slashes are encoded, and otherwise runs to the segment that has its `@`.
fn split_reference<'a>(segments: &'a [&'a str]) -> (String, &'a [&'a str]) {
    let whole = segments.first().is_some_and(|first| first.contains('/') || first.starts_with('-'));
    let last = segments.iter().position(|segment| segment.contains('@')).filter(|_| !whole).unwrap_or(0);
    let (reference, rest) = segments.split_at_checked(last + 1).unwrap_or((segments, &[]));
    (reference.join("/"), rest)
}

fn config(call: &Call) -> Answer {
    let default = call.store.only_world()?.map(|world| format!("{}/{MAIN}", world.name()));
    Ok(json!({
        "defaultBranch": default.filter(|name| is_valid_name(name)),
        "minSupportedApiVersion": 2,
        "maxSupportedApiVersion": 2,
        "actualApiVersion": 2,
        "specVersion": SPEC_VERSION,
    }))
}

/// Turns down a part of Nessie that OntoWorld does not have.
pub(super) fn refuse<T>(what: &str, instead: &str) -> Answer<T> {
    Err(Error::invalid(format!("{what} is not supported")).with_hint(instead).into())
}

fn no_endpoint() -> Failure {
    let hint = "in a path, write a reference as WORLD%2FBRANCH or WORLD/BRANCH@";
    Failure::no_endpoint(StatusCode::NOT_FOUND, Error::not_found("there is no such endpoint").with_hint(hint))
}

fn wrong_method(method: &str) -> Failure {
    Failure::no_endpoint(
        StatusCode::METHOD_NOT_ALLOWED,
        Error::invalid(format!("this endpoint does not take {method}")),
    )
}
