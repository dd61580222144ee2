//! The branches that there are to review.

use maud::{Markup, html};
use onto_model::Result;
use onto_model::records::BranchInfo;
use onto_service::{LogRequest, MAIN, Versions};

use super::review;
use crate::parts::{Tone, at, commit_line, empty, heading, pager, panel, text};
use crate::visit::{Reply, Visit};

const PAGE_BRANCHES: usize = 25;
const COMMITS: usize = 8;

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let mut branches = at::branches(visit)?;
    branches.retain(|branch| branch.name != MAIN);
    let range = visit.params.page_range(PAGE_BRANCHES)?;
    let shown: Vec<_> = branches.iter().skip(range.start).take(range.len()).collect();
    let log = visit.world.log(MAIN, LogRequest { limit: Some(COMMITS), all_parents: false })?;
    let body = html! {
        (heading("Review", "See what a branch would change before it is merged.", html! {}))
        (panel("Branches", text::number(branches.len() as u64), html! {
            @if branches.is_empty() {
                (empty("Nothing to review", html! {
                    "Make a branch with " code { "onto branch create NAME" } ", or "
                    a href=(visit.link("/scenarios")) { "start a scenario" } "."
                }))
            }
            ul.list { @for branch in &shown { (item(visit, branch)?) } }
            @if branches.len() > PAGE_BRANCHES {
                (pager(&visit.link("/reviews"), &range, shown.len(), Some(branches.len() as u64),
                    range.end < branches.len()))
            }
        }))
        (panel("Lately on main", "Open a commit to revert or release it", html! {
            ol.list { @for commit in &log { li { (commit_line(commit, &visit.commit_link(commit.id))) } } }
        }))
    };
    Reply::page("Review", body)
}

fn item(visit: &Visit, branch: &BranchInfo) -> Result<Markup> {
    let target = review::usual_target(visit, branch)?;
    let ahead = visit.world.commits_ahead(branch.head, target.head)?;
    Ok(html! {
        li {
            (at::icon(branch))
            div.grow {
                a.subject href=(review::link(visit, &branch.name)) { (branch.name) }
                p.muted.small {
                    @if !branch.description.is_empty() { (text::shorten(&branch.description, 200)) " · " }
                    (branch.creator) " · " (text::time(branch.updated_at))
                }
            }
            @if ahead == 0 { (Tone::Plain.badge("Nothing to merge")) }
            @else {
                (Tone::Accent.badge(format!("{} ahead of {}", text::count(ahead, "commit", "commits"), target.name)))
            }
        }
    })
}
