//! Boxes in columns, with arrows from left to right: for types and for transforms.

use maud::{Markup, html};

use crate::link::Link;
use crate::parts::{Tone, text};

const WIDTH: usize = 224;
const HEAD: usize = 36;
const LINE: usize = 20;
const PADDING: usize = 12;
const COLUMN_GAP: usize = 64;
const ROW_GAP: usize = 20;
/// Room for the arrow from a box to itself.
const MARGIN: usize = 28;
/// Boxes without arrows spread over at least this many columns.
const COLUMNS: usize = 4;
/// How many Latin letters fit across a box.
const LETTERS: usize = 28;

/// One box.
pub struct Node {
    /// Its name.
    pub title: String,
    /// A word or figure beside the name.
    pub note: String,
    /// Its rows, each with a left and a right part.
    pub lines: Vec<(String, String)>,
    /// Its colour.
    pub tone: Tone,
    /// Where it leads.
    pub link: Link,
}

/// An arrow between two boxes, by their positions in the list of nodes.
pub struct Arrow {
    /// Where it starts.
    pub from: usize,
    /// The row there that it starts from, or else the title.
    pub line: Option<usize>,
    /// Where it ends.
    pub to: usize,
    /// What it stands for.
    pub label: String,
}

/// The boxes' places, filled column by column from the top.
struct Places {
    column_of: Vec<usize>,
    top_of: Vec<usize>,
    bottoms: Vec<usize>,
}

impl Places {
    fn new(nodes: &[Node], arrows: &[Arrow]) -> Self {
        let column_of = columns(nodes.len(), arrows);
        let count = column_of.iter().max().map_or(0, |last| last + 1).max(COLUMNS.min(nodes.len()));
        let mut places = Self { column_of, top_of: vec![0; nodes.len()], bottoms: vec![2; count] };
        let is_joined =
            |node: &usize| arrows.iter().any(|arrow| arrow.from != arrow.to && [arrow.from, arrow.to].contains(node));
        let (joined, alone): (Vec<_>, Vec<_>) = (0..nodes.len()).partition(is_joined);
        for node in joined {
            places.top_of[node] = places.reserve(places.column_of[node], height(&nodes[node]));
        }
        for node in alone {
            places.column_of[node] = (0..count).min_by_key(|column| places.bottoms[*column]).unwrap_or_default();
            places.top_of[node] = places.reserve(places.column_of[node], height(&nodes[node]));
        }
        places
    }

    fn reserve(&mut self, column: usize, height: usize) -> usize {
        let top = self.bottoms[column];
        self.bottoms[column] += height + ROW_GAP;
        top
    }

    /// An arrow passes below the boxes of the columns between its ends.
    fn route(&mut self, arrow: &Arrow) -> String {
        let (from, to) = (self.column_of[arrow.from], self.column_of[arrow.to]);
        let offset = arrow.line.map_or(HEAD / 2, |line| HEAD + PADDING / 2 + line * LINE + LINE / 2);
        let (mut x, mut y) = (left(from) + WIDTH, self.top_of[arrow.from] + offset);
        let end = self.top_of[arrow.to] + HEAD / 2;
        let mut path = format!("M{x} {y}");
        if to <= from {
            let side = left(to) + WIDTH;
            return format!("{path}C{} {y} {} {end} {side} {end}m6 -4l-6 4l6 4", x + MARGIN, side + MARGIN);
        }
        for column in from + 1..=to {
            let next = if column == to { end } else { self.reserve(column, 0) };
            let bend = x + COLUMN_GAP / 2;
            path += &format!("C{bend} {y} {bend} {next} {} {next}", left(column) - 8);
            (x, y) = (left(column) + if column == to { 0 } else { WIDTH }, next);
            path += &format!("H{x}");
        }
        path + "m-6 -4l6 4l-6 4"
    }
}

/// The drawing. Every arrow's ends must be among `nodes`.
pub fn draw(label: &str, nodes: &[Node], arrows: &[Arrow]) -> Markup {
    let mut places = Places::new(nodes, arrows);
    let paths: Vec<_> = arrows.iter().map(|arrow| (places.route(arrow), &arrow.label)).collect();
    let width = places.column_of.iter().max().map_or(0, |last| left(*last) + WIDTH + MARGIN);
    let bottom = places.bottoms.iter().max().map_or(0, |bottom| bottom.saturating_sub(ROW_GAP) + 4);
    html! {
        div.scroll.canvas tabindex="0" role="region" aria-label=(label) {
            svg.diagram width=(width) height=(bottom) {
                @for (path, label) in paths { path.arrow d=(path) { title { (label) } } }
                @for (index, node) in nodes.iter().enumerate() {
                    g transform={ "translate(" (left(places.column_of[index])) " " (places.top_of[index]) ")" } {
                        (boxed(node))
                    }
                }
            }
        }
    }
}

fn boxed(node: &Node) -> Markup {
    let row = |y: usize, class: &str, start: &str, end: &str| {
        let end = fit(end, LETTERS / 2);
        html! {
            text class=(class) x=(PADDING) y=(y) { (fit(start, LETTERS.saturating_sub(end.chars().count() + 2))) }
            text class={ (class) " end" } x=(WIDTH - PADDING) y=(y) { (end) }
        }
    };
    html! {
        a class={ "node " (node.tone.class()) } href=(node.link) {
            title { (node.title) }
            rect width=(WIDTH) height=(height(node)) rx="8" {}
            path d={ "M0 " (HEAD) "H" (WIDTH) } {}
            (row(HEAD / 2, "name", &node.title, &node.note))
            @for (index, (start, end)) in node.lines.iter().enumerate() {
                (row(HEAD + PADDING / 2 + index * LINE + LINE / 2, "line", start, end))
            }
        }
    }
}

/// Each node's column: one past the furthest of those that point to it. A cycle is broken at its first node.
fn columns(count: usize, arrows: &[Arrow]) -> Vec<usize> {
    let (mut column_of, mut placed, mut waiting) = (vec![0; count], vec![false; count], vec![0_usize; count]);
    arrows.iter().filter(|arrow| arrow.from != arrow.to).for_each(|arrow| waiting[arrow.to] += 1);
    while let Some(node) = (0..count).filter(|node| !placed[*node]).min_by_key(|node| waiting[*node]) {
        placed[node] = true;
        for arrow in arrows.iter().filter(|arrow| arrow.from == node && !placed[arrow.to]) {
            column_of[arrow.to] = column_of[arrow.to].max(column_of[node] + 1);
            waiting[arrow.to] -= 1;
        }
    }
    column_of
}

fn left(column: usize) -> usize {
    2 + column * (WIDTH + COLUMN_GAP)
}

fn height(node: &Node) -> usize {
    HEAD + PADDING + node.lines.len() * LINE
}

/// SVG does not cut text short by itself. Characters from the East Asian scripts on are about twice as wide.
fn fit(text: &str, letters: usize) -> String {
    let mut used = 0;
    let fitting = text.chars().take_while(|character| {
        used += if *character < '\u{2e80}' { 1 } else { 2 };
        used <= letters
    });
    text::shorten(text, fitting.count())
}
