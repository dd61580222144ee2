//! The stylesheet, the script and the icon, which are part of the program.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use onto_model::Error;

use crate::layout;
use crate::link::Link;

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/layout.css"),
    include_str!("assets/controls.css"),
    include_str!("assets/tables.css"),
    include_str!("assets/drawings.css"),
);

/// Each one's name, media type and content.
const ASSETS: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", STYLE),
    ("console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// An address that changes with the content, so that browsers may keep it for good.
pub fn address(name: &str) -> Link {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        hex::encode(&blake3::hash(ASSETS.map(|(.., content)| content).concat().as_bytes()).as_bytes()[..6])
    });
    Link::to(format!("/assets/{name}")).with("v", &*VERSION)
}

/// Sends one. It needs no sign-in.
pub async fn serve(Path(wanted): Path<String>) -> Response {
    match ASSETS.into_iter().find(|(name, ..)| *name == wanted) {
        Some((_, kind, content)) => {
            ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], content)
                .into_response()
        }
        None => layout::failure(&Error::not_found("there is no such file")),
    }
}
