//! A world's first page: its refs, its history and its types.

use maud::{Markup, html};
use onto_model::records::{BranchInfo, BranchKind, Release};
use onto_model::{EntityType, Result};
use onto_service::{Data, MAIN, Operations, Snapshot, Versions};

use super::{review, worlds};
use crate::draw::commits;
use crate::draw::diagram::{self, Arrow, Node};
use crate::parts::{Icon, Tone, at, commit_line, empty, heading, pager, panel, text};
use crate::visit::{Reply, Visit};

const COMMITS: usize = 12;
const DRAWN_TYPES: usize = 60;
const DRAWN_PROPERTIES: usize = 8;

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let (info, branches) = (visit.world.info()?, at::branches(visit)?);
    let mut releases = visit.world.releases()?;
    releases.sort_by_key(|release| std::cmp::Reverse(release.created_at));
    let main = visit.world.snapshot(MAIN)?;
    let body = html! {
        (heading(html! { (info.name) " " (worlds::status(&info)) }, &info.description, html! {
            a.button.primary href=(visit.link("/data")) { "Browse data" }
        }))
        section.card { (worlds::quota_bars(&visit.world.quota()?)) }
        div.columns {
            (history(visit, main.as_ref(), &branches, &releases)?)
            div.stack.wide {
                (panel("Branches", text::number(branches.len() as u64), html! {
                    ul.list.bounded { @for branch in &branches { (branch_item(visit, branch)) } }
                }))
                (panel("Releases", text::number(releases.len() as u64), html! {
                    @if releases.is_empty() {
                        (empty("No releases", "A release names a state for good. Open a commit to make one."))
                    }
                    ul.list.bounded { @for release in &releases { (release_item(visit, release)) } }
                }))
            }
        }
        (types(visit, main.as_ref())?)
    };
    Reply::page("Overview", body)
}

fn branch_item(visit: &Visit, branch: &BranchInfo) -> Markup {
    html! {
        li {
            (at::icon(branch))
            div.grow {
                a.subject href=(visit.link("/data").with("at", &branch.name)) { (branch.name) }
                p.muted.small {
                    @if branch.description.is_empty() { (text::time(branch.updated_at)) }
                    @else { (text::shorten(&branch.description, 200)) }
                }
            }
            @if branch.kind == BranchKind::Scenario {
                a.button href=(visit.link("/scenario").with("name", &branch.name)) { "Compare" }
            }
            @else if branch.name != MAIN { a.button href=(review::link(visit, &branch.name)) { "Review" } }
        }
    }
}

fn release_item(visit: &Visit, release: &Release) -> Markup {
    html! {
        li {
            (Icon::Release)
            div.grow {
                a.subject href=(visit.link("/data").with("at", &release.name)) { (release.name) }
                p.muted.small {
                    @if release.description.is_empty() { (text::time(release.created_at)) }
                    @else { (text::shorten(&release.description, 200)) }
                }
            }
            a href=(visit.commit_link(release.commit)) { code { (release.commit.short()) } }
        }
    }
}

fn history(visit: &Visit, main: &dyn Snapshot, branches: &[BranchInfo], releases: &[Release]) -> Result<Markup> {
    let range = visit.params.page_range(COMMITS)?;
    let tips: Vec<_> =
        branches.iter().map(|branch| branch.head).chain(releases.iter().map(|release| release.commit)).collect();
    let log = visit.world.commit_graph(&tips, range.end + 1)?;
    let shown = log.get(range.start..range.end.min(log.len())).unwrap_or_default();
    Ok(panel(
        "History",
        "All branches",
        html! {
            div.history {
                (commits::graph(log.get(..range.end.min(log.len())).unwrap_or_default(), range.start, main.commit().id))
                ol {
                    @for commit in shown {
                        li {
                            (commit_line(commit, &visit.commit_link(commit.id)))
                            div.refs {
                                @for branch in branches.iter().filter(|branch| branch.head == commit.id).take(3) {
                                    (Tone::Accent.badge(&branch.name))
                                }
                                @for release in releases.iter().filter(|release| release.commit == commit.id).take(2) {
                                    (Tone::Good.badge(&release.name))
                                }
                            }
                        }
                    }
                }
            }
            @if range.start > 0 || log.len() > range.end {
                (pager(&visit.link(""), &range, shown.len(), None, log.len() > range.end))
            }
        },
    ))
}

fn types(visit: &Visit, main: &dyn Snapshot) -> Result<Markup> {
    let schema = main.schema();
    let (all, drawn) = (schema.visible().count(), schema.visible().take(DRAWN_TYPES).collect::<Vec<_>>());
    if drawn.is_empty() {
        return Ok(panel("Types", "", super::data::no_types()));
    }
    let nodes =
        drawn.iter().map(|entity| Ok(node(visit, entity, main.count(&entity.name)?))).collect::<Result<Vec<_>>>()?;
    let mut arrows = Vec::new();
    for (from, entity) in drawn.iter().enumerate() {
        for (line, property) in entity.properties.iter().enumerate() {
            let target = property
                .reference
                .and_then(|to| drawn.iter().enumerate().find(|(_, other)| other.answers_to(to.target)));
            arrows.extend(target.map(|(to, target)| {
                let label = format!("{}.{} refers to {}", entity.name, property.name, target.name);
                Arrow { from, line: Some(line.min(DRAWN_PROPERTIES)), to, label }
            }));
        }
    }
    let aside = if all > drawn.len() {
        format!("The first {DRAWN_TYPES} of {all}, on main")
    } else {
        "On main. An arrow is a reference".into()
    };
    Ok(panel("Types", aside, diagram::draw("Types and their references", &nodes, &arrows)))
}

fn node(visit: &Visit, entity: &EntityType, count: u64) -> Node {
    let listed = entity.properties.iter().take(DRAWN_PROPERTIES).map(|property| {
        let role = if entity.key.contains(&property.id) { "key · " } else { "" };
        (property.name.clone(), format!("{role}{}", property.kind))
    });
    let unlisted = entity.properties.len().saturating_sub(DRAWN_PROPERTIES);
    Node {
        title: entity.name.clone(),
        note: text::number(count),
        lines: listed.chain((unlisted > 0).then(|| (format!("and {unlisted} more"), String::new()))).collect(),
        tone: if entity.link.is_some() { Tone::Accent } else { Tone::Plain },
        link: visit.link("/data").with("type", &entity.name),
    }
}
