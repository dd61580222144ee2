//! The worlds that the visitor may see, with their status and quotas.

use axum::response::Response;
use maud::{Markup, html};
use onto_model::Result;
use onto_model::records::{DEFAULT_TENANT, Quota, Resource, Suspension, WorldInfo, WorldStatus};
use onto_service::{EmbeddedStore, Operations, Service};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::arrival::Arrival;
use crate::draw::bars;
use crate::layout::Page;
use crate::parts::{Tone, empty, heading, text};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The list.
pub async fn show(arrival: Arrival) -> Response {
    arrival.in_store(list).await
}

/// Where a world is in its life.
pub fn status(world: &WorldInfo) -> Markup {
    match (world.status, world.suspension) {
        (WorldStatus::Active, _) => Tone::Good.badge("Active"),
        (WorldStatus::Suspended, Some(Suspension::Quota)) => Tone::Bad.badge("Suspended: over quota"),
        (WorldStatus::Suspended, _) => Tone::Warn.badge("Suspended"),
        (other, _) => Tone::Plain.badge(text::sentence(&other.as_str().to_lowercase())),
    }
}

/// A bar for each resource.
pub fn quota_bars(quota: &Quota) -> Markup {
    let bar = |resource| {
        let (limit, used) = quota.of(resource);
        let (name, show): (_, fn(u64) -> String) = match resource {
            Resource::Branches => ("Branches", text::number),
            Resource::Releases => ("Releases", text::number),
            Resource::Entities => ("Entities", text::number),
            Resource::StorageBytes => ("Storage", text::bytes),
        };
        html! {
            div {
                dt { (name) }
                dd {
                    div.row.spread {
                        b { (show(used)) }
                        span.muted.small { @if let Some(limit) = limit { "of " (show(limit)) } @else { "No limit" } }
                    }
                    (bars::gauge(used, limit))
                }
            }
        }
    };
    html! { dl.figures { @for resource in Resource::ALL { (bar(resource)) } } }
}

fn list(store: &EmbeddedStore) -> Result<Page> {
    let worlds = store.worlds()?;
    let body = html! {
        (heading("Worlds", "Each holds typed data with its whole history.", html! {}))
        @if worlds.is_empty() {
            section.panel {
                (empty("No worlds yet", html! {
                    "Make one with " code { "onto world create NAME" } ", then fill it with "
                    code { "onto import --infer FOLDER" } "."
                }))
            }
        }
        div.cards { @for world in &worlds { (card(store, world, &worlds)) } }
    };
    Ok(Page::new("Worlds", body))
}

fn card(store: &EmbeddedStore, world: &WorldInfo, all: &[WorldInfo]) -> Markup {
    // A browser takes `.` and `..` for steps in the path, and the owner may see one name in several tenants.
    let needs_id = matches!(world.name.as_str(), "." | "..")
        || all.iter().any(|other| other.name == world.name && other.id != world.id);
    let segment = utf8_percent_encode(if needs_id { &world.id } else { &world.name }, ESCAPED);
    // One that is being made or deleted has no quota to show.
    let quota = store.open_world(&world.id).and_then(|world| world.quota()).ok();
    html! {
        article.card.world.stack {
            div {
                div.row.spread { h2 { a href={ "/worlds/" (segment) } { (world.name) } } (status(world)) }
                p.muted {
                    @if world.tenant != DEFAULT_TENANT { span.chip { (world.tenant) } " " }
                    @if world.description.is_empty() { "Created " (text::time(world.created_at)) }
                    @else { (text::shorten(&world.description, 200)) }
                }
            }
            @if let Some(quota) = &quota { (quota_bars(quota)) }
        }
    }
}
