//! One commit: what it changed, and reverting or releasing it.

use axum::http::StatusCode;
use maud::{Markup, html};
use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::records::BranchInfo;
use onto_model::{Commit, CommitId, Result};
use onto_service::{MAIN, Versions};

use crate::layout::Page;
use crate::link::Link;
use crate::parts::changes::Changes;
use crate::parts::conflicts::{self, Sides};
use crate::parts::{Tone, at, heading, menu, panel, problem, text};
use crate::visit::{Reply, Visit};

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let commit = visit.world.resolve(visit.params.required("id")?)?;
    let link = visit.commit_link(commit.id).with_some("branch", visit.params.get("branch"));
    let releases = visit.world.releases()?;
    let about = html! {
        (commit.author) " · " (text::time(commit.time)) " · " code { (commit.id.short()) }
        @for (number, parent) in commit.parents.iter().enumerate() {
            @if number == 0 { " · after " } @else { " · merges " }
            a href=(visit.commit_link(*parent)) { code { (parent.short()) } }
        }
        @if let Some(run) = &commit.run { " " (Tone::Plain.badge(format!("transform {}", run.transform))) }
        @for release in releases.iter().filter(|release| release.commit == commit.id) {
            " " (Tone::Good.badge(&release.name))
        }
    };
    let actions = html! {
        a.button href=(visit.link("/data").with("at", commit.id)) { "Browse data" }
        (release_menu(visit, &commit))
        @if let Some(branch) = holder(visit, &commit)? { (revert_menu(visit, &commit, &branch)) }
    };
    let body = html! {
        (heading(text::subject(&commit), about, actions))
        @if commit.message.trim() != text::subject(&commit) { section.card { p.prose { (commit.message) } } }
        @match visit.world.changes_of(&commit) {
            Ok(diff) => { @let changes = Changes::new(visit, &diff, link)?; (changes.summary()) (changes.values()?) }
            // `gc` may have pruned the data on either side.
            Err(error) => { (problem(&error)) }
        }
    };
    Reply::page(text::subject(&commit), body)
}

/// Undoes a commit on a branch, or asks about the values that have changed again since.
pub fn revert(visit: &Visit) -> Result<Reply> {
    let params = &visit.params;
    let (id, branch) = (params.required_commit("id")?, params.required("branch")?);
    let head = params.required_commit("target")?;
    let options = MergeOptions { expected_target: Some(head), ..conflicts::read_options(visit)? };
    let outcome = match visit.world.revert(branch, &id.to_string(), &options)? {
        MergeOutcome { merged: true, commit: Some(commit), .. } => {
            return Reply::done(
                visit.commit_link(commit.id).with("branch", branch),
                format!("Reverted {} on {branch}.", id.short()),
            );
        }
        MergeOutcome { merged: true, .. } => {
            return Reply::done(visit.commit_link(id), format!("There was nothing left to undo on {branch}."));
        }
        conflicted => conflicted,
    };
    let title = format!("Revert {} on {branch}", id.short());
    let body = html! {
        (heading(&title, "Some of its values have changed again since. The base is what the commit wrote.", html! {}))
        (panel("Conflicts", text::number(outcome.conflict_count),
            visit.form(&revert_link(visit, id, branch, head), html! {
            (conflicts::controls(&outcome, Sides { source: "before the commit", target: branch }, &options.resolutions))
            div.submit {
                button.button.primary { "Revert on " (branch) } a.button href=(visit.commit_link(id)) { "Cancel" }
            }
        })))
    };
    Ok(Reply::Page(Page { status: StatusCode::CONFLICT, ..Page::new(title, body) }))
}

/// Names a commit for good.
pub fn release(visit: &Visit) -> Result<Reply> {
    let (params, id) = (&visit.params, visit.params.required_commit("id")?);
    let release =
        visit.world.create_release(params.text("name").trim(), &id.to_string(), params.text("description"))?;
    Reply::done(visit.commit_link(id), format!("Released as {}.", release.name))
}

/// A branch on which the commit can be reverted: the one that the address names, else `main`, else the latest.
fn holder(visit: &Visit, commit: &Commit) -> Result<Option<BranchInfo>> {
    const TRIED: usize = 20;
    let mut branches = at::branches(visit)?;
    branches.sort_by_key(|branch| branch.name != visit.params.get("branch").unwrap_or(MAIN));
    for branch in branches.into_iter().take(TRIED).filter(|_| !commit.parents.is_empty()) {
        if visit.world.is_in_history(commit.id, branch.head)? {
            return Ok(Some(branch));
        }
    }
    Ok(None)
}

fn revert_link(visit: &Visit, id: CommitId, branch: &str, head: CommitId) -> Link {
    visit.commit_link(id).with("branch", branch).with("target", head)
}

fn revert_menu(visit: &Visit, commit: &Commit, branch: &BranchInfo) -> Markup {
    menu(
        "Revert",
        visit.form(
            &revert_link(visit, commit.id, &branch.name, branch.head),
            html! {
                div.stack {
                    p { "A new commit on " b { (branch.name) } " will undo these changes. The history stays as it is." }
                    button.button.danger { "Revert on " (branch.name) }
                    (visit.unless_writer("Reverting"))
                }
            },
        ),
    )
}

fn release_menu(visit: &Visit, commit: &Commit) -> Markup {
    menu(
        "Release",
        visit.form(
            &visit.link("/release").with("id", commit.id),
            html! {
                div.stack {
                    label.field { "Name" input name="name" required placeholder="v1.0"; }
                    label.field { "Description" input name="description"; }
                    button.button.primary { "Create release" }
                    (visit.unless_writer("Releasing"))
                }
            },
        ),
    )
}
