//! What surrounds every page: the bar at the top, a world's tabs, and a notice.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use onto_gateway::http_status;
use onto_model::{Error, ErrorKind};

use crate::assets;
use crate::parts::{Icon, text};

/// A tab of a world.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Overview,
    Data,
    Review,
    Scenarios,
    Transforms,
    Sql,
}

impl Section {
    const ALL: [(Self, &str); 6] = [
        (Self::Overview, "Overview"),
        (Self::Data, "Data"),
        (Self::Review, "Review"),
        (Self::Scenarios, "Scenarios"),
        (Self::Transforms, "Transforms"),
        (Self::Sql, "SQL"),
    ];

    /// Its first page, below the world's.
    pub fn path(self) -> &'static str {
        match self {
            Self::Overview => "",
            Self::Data => "/data",
            Self::Review => "/reviews",
            Self::Scenarios => "/scenarios",
            Self::Transforms => "/transforms",
            Self::Sql => "/sql",
        }
    }
}

/// A page without its frame.
pub struct Page {
    /// What the browser's tab says.
    pub title: String,
    /// The content.
    pub body: Markup,
    /// The response's status.
    pub status: StatusCode,
}

impl Page {
    /// A page that went well.
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, status: StatusCode::OK }
    }

    /// Says what went wrong and what to do next, with a way `back`.
    pub fn failure(error: &Error, back: &str) -> Self {
        let title = match error.kind {
            ErrorKind::NotFound => "Not found",
            ErrorKind::Unauthenticated => "Not signed in",
            ErrorKind::Denied => "Not allowed",
            ErrorKind::Conflict => "Something changed meanwhile",
            ErrorKind::Unavailable => "The server is busy",
            ErrorKind::Timeout => "That took too long",
            ErrorKind::Corrupt | ErrorKind::Io | ErrorKind::Internal => "The server has a problem",
            _ => "That did not work",
        };
        let body = html! {
            section.card.narrow.stack role="alert" {
                h1 { (title) }
                p.prose { (text::sentence(&error.message)) }
                @if let Some(hint) = &error.hint { p.muted.prose { (text::sentence(hint)) } }
                div.row { a.button.primary href=(back) data-back { "Go back" } a.button href="/" { "All worlds" } }
            }
        };
        Self { title: title.into(), body, status: http_status(error) }
    }
}

/// Who is looking.
pub struct Identity {
    /// Their name.
    pub user: String,
    /// Their role and tenant.
    pub standing: String,
    /// The token of the sign-out form, if they have a session.
    pub sign_out_token: Option<String>,
}

/// Where in a world a page is.
pub struct Place {
    /// The world's name.
    pub world: String,
    /// The path of its first page.
    pub home: String,
    /// The tab.
    pub section: Section,
}

/// The surroundings of a page.
#[derive(Default)]
pub struct Frame {
    /// `None` before sign-in.
    pub identity: Option<Identity>,
    /// `None` outside a world.
    pub place: Option<Place>,
    /// How the last action ended.
    pub notice: Option<String>,
}

impl Frame {
    /// The whole document.
    pub fn around(&self, page: Page) -> Response {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (page.title) @if let Some(place) = &self.place { " · " (place.world) } " · OntoWorld" }
                    link rel="icon" href=(assets::address("icon.svg"));
                    link rel="stylesheet" href=(assets::address("console.css"));
                    script src=(assets::address("console.js")) {}
                }
                body {
                    a.skip href="#content" { "Skip to content" }
                    header.top { (self.bar()) @if let Some(place) = &self.place { (tabs(place)) } }
                    main id="content" {
                        @if let Some(notice) = &self.notice { p.notice.good role="status" { (notice) } }
                        (page.body)
                    }
                }
            }
        };
        (page.status, document).into_response()
    }

    fn bar(&self) -> Markup {
        html! {
            div.bar {
                a.brand href="/" aria-label="OntoWorld: all worlds" {
                    img src=(assets::address("icon.svg")) alt="" width="24" height="24";
                    span { "OntoWorld" }
                }
                @if let Some(place) = &self.place { a.crumb href=(place.home) { (place.world) } }
                div.account {
                    @if let Some(identity) = &self.identity {
                        span.who { b { (identity.user) } " " span.muted { (identity.standing) } }
                    }
                    button.button.quiet type="button" data-theme-switch aria-label="Switch between light and dark" {
                        (Icon::Theme)
                    }
                    @if let Some(token) = self.identity.as_ref().and_then(|identity| identity.sign_out_token.as_ref()) {
                        form method="post" action="/sign-out" {
                            input type="hidden" name="csrf" value=(token);
                            button.button.quiet { "Sign out" }
                        }
                    }
                }
            }
        }
    }
}

/// The page for an error that comes before anyone is known to be signed in.
pub fn failure(error: &Error) -> Response {
    Frame::default().around(Page::failure(error, "/"))
}

fn tabs(place: &Place) -> Markup {
    html! {
        nav.tabs aria-label="Sections" {
            @for (section, name) in Section::ALL {
                a href={ (place.home) (section.path()) } aria-current=[(section == place.section).then_some("page")] {
                    (name)
                }
            }
        }
    }
}
