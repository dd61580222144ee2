//! What a page of a world works with, and what it gives back.

use std::sync::Arc;

use maud::{Markup, html};
use onto_gateway::Hosted;
use onto_model::records::Role;
use onto_model::{CommitId, Monitor, Result};
use onto_service::{EmbeddedStore, EmbeddedWorld, Service};

use crate::layout::Page;
use crate::link::Link;
use crate::params::Params;

/// One request to one world, as the visitor may use it.
pub struct Visit {
    /// The store, signed in.
    pub store: EmbeddedStore,
    /// The world.
    pub world: Arc<EmbeddedWorld>,
    /// The transforms that the server hosts.
    pub hosted: Hosted,
    /// Cancels the work when the browser has gone.
    pub monitor: Monitor,
    /// The address's parameters, then the form's.
    pub params: Params,
    /// The path of the world's first page.
    pub home: String,
    /// What each form must send back.
    pub form_token: String,
}

/// The answer to a request.
pub enum Reply {
    /// A page to show.
    Page(Page),
    /// An action has ended.
    Done {
        /// Where to go now.
        next: Link,
        /// What to say there.
        notice: String,
    },
}

impl Reply {
    /// A page with this title and content.
    pub fn page(title: impl Into<String>, body: Markup) -> Result<Self> {
        Ok(Self::Page(Page::new(title, body)))
    }

    /// The end of an action.
    pub fn done(next: Link, notice: impl Into<String>) -> Result<Self> {
        Ok(Self::Done { next, notice: notice.into() })
    }
}

impl Visit {
    /// A page of this world, by a path such as `/data`.
    pub fn link(&self, path: &str) -> Link {
        Link::to(format!("{}{path}", self.home))
    }

    /// The page of a commit.
    pub fn commit_link(&self, id: CommitId) -> Link {
        self.link("/commit").with("id", id)
    }

    /// Whether the service would let the visitor write.
    pub fn may_write(&self) -> bool {
        self.store.require(Role::Writer).is_ok()
    }

    /// A form that changes something. Without the role, all its controls are disabled.
    pub fn form(&self, action: &Link, content: Markup) -> Markup {
        html! {
            form method="post" action=(action) {
                input type="hidden" name="csrf" value=(self.form_token);
                fieldset disabled[!self.may_write()] { (content) }
            }
        }
    }

    /// Why the visitor cannot do something, such as "Merging"; nothing if they can.
    pub fn unless_writer(&self, doing: &str) -> Markup {
        html! {
            @if let Some(principal) = self.store.principal().filter(|_| !self.may_write()) {
                p.muted.small { (doing) " needs the writer role, and you are signed in as a " (principal.role) "." }
            }
        }
    }
}
