//! The pieces that several pages are made of.

pub mod at;
pub mod changes;
pub mod conflicts;
pub mod metrics;
pub mod table;
pub mod text;

use std::ops::Range;

use maud::{Markup, Render, html};
use onto_model::{Commit, Error};

use crate::link::Link;

/// What a colour means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Accent,
    Good,
    Warn,
    Bad,
}

impl Tone {
    /// Its class in the stylesheet.
    pub fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Accent => "accent",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }

    /// A word or two on a coloured ground.
    pub fn badge(self, label: impl Render) -> Markup {
        html! { span class={ "badge " (self.class()) } { (label) } }
    }
}

/// A small picture beside a word.
#[derive(Clone, Copy)]
pub enum Icon {
    Branch,
    Release,
    Scenario,
    Clock,
    Theme,
}

impl Render for Icon {
    fn render(&self) -> Markup {
        let path = match self {
            Self::Branch => "M4.5 2v12M4.5 11c0-3.5 7-1.5 7-5.5M13.5 3.5a2 2 0 1 1-4 0a2 2 0 1 1 4 0",
            Self::Release => "M2 2h5.5l6.5 6.5l-5.5 5.5l-6.5-6.5zM5.2 5.2h.01",
            Self::Scenario => "M5.5 2h5M6.5 2v4l-4 8h11l-4-8v-4M4.5 10.5h7",
            Self::Clock => "M14 8a6 6 0 1 1-12 0a6 6 0 1 1 12 0M8 4.5v3.5l2.5 1.5",
            Self::Theme => "M14 8a6 6 0 1 1-12 0a6 6 0 1 1 12 0M8 2v12M8 5h5M8 8h6M8 11h5",
        };
        html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(path) {} } }
    }
}

/// The top of a page: its name, a line about it, and what can be done there.
pub fn heading(title: impl Render, about: impl Render, actions: Markup) -> Markup {
    html! { div.heading { div { h1 { (title) } p.muted { (about) } } div.row { (actions) } } }
}

/// A titled box. `aside` stands at the end of the title's line.
pub fn panel(title: impl Render, aside: impl Render, content: Markup) -> Markup {
    html! { section.panel { header { h2 { (title) } div.row.muted.small { (aside) } } (content) } }
}

/// A button that opens a small form below itself.
pub fn menu(label: impl Render, content: Markup) -> Markup {
    html! { details.menu { summary.button { (label) } div.popover { (content) } } }
}

/// Says that there is nothing here, and what to do about it.
pub fn empty(title: &str, next_step: impl Render) -> Markup {
    html! { div.empty { p { b { (title) } } p.muted { (next_step) } } }
}

/// An error inside a page.
pub fn problem(error: &Error) -> Markup {
    html! {
        div.notice.bad role="alert" {
            p.prose { (text::sentence(&error.message)) }
            @if let Some(hint) = &error.hint { p.prose.muted { (text::sentence(hint)) } }
        }
    }
}

/// A commit's subject, leading to its page, over who made it and when.
pub fn commit_line(commit: &Commit, link: &Link) -> Markup {
    html! {
        div.grow {
            a.subject href=(link) { (text::subject(commit)) }
            p.muted.small { (commit.author) " · " (text::time(commit.time)) }
        }
        code.muted { (commit.id.short()) }
    }
}

/// Says which rows are shown, with links to the pages before and after.
pub fn pager(link: &Link, range: &Range<usize>, shown: usize, total: Option<u64>, has_more: bool) -> Markup {
    let page = range.end / range.len().max(1);
    let step = |label: &str, to: Option<usize>| {
        html! {
            @if let Some(to) = to { a.button href=(link.with("page", to)) { (label) } }
            @else { span.button aria-disabled="true" { (label) } }
        }
    };
    html! {
        footer {
            span.muted {
                @if shown > 0 {
                    (text::number(range.start as u64 + 1)) "–" (text::number((range.start + shown) as u64))
                }
                @else { "None" }
                @if let Some(total) = total { " of " (text::number(total)) }
            }
            nav.row aria-label="Pages" {
                (step("Previous", (page > 1).then(|| page - 1))) (step("Next", has_more.then_some(page + 1)))
            }
        }
    }
}
