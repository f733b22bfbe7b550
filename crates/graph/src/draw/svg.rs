//! Writes a picture as SVG.

use std::fmt::{self, Display, Formatter, Write};

use super::Progress;
use super::layout::{Course, LINE_HEIGHT, Layout, Point, Rect};
use super::picture::{Arrow, Node, Picture, Shape, Stroke};

const BEND_RADIUS: isize = 10;
const HEAD_LENGTH: isize = 8;
const CUT_CORNER: isize = 12;

pub(super) struct Svg<'a> {
    pub picture: &'a Picture,
    pub progress: &'a Progress<'a>,
    pub style: Option<&'a str>,
}

impl Display for Svg<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Layout { canvas, nodes, courses } = Layout::of(self.picture);
        let Rect { width, height, .. } = canvas;
        write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" class="redraft-flow" "#)?;
        write!(f, r#"width="{width}" height="{height}" "#)?;
        writeln!(f, r#"viewBox="{} {} {width} {height}">"#, canvas.left(), canvas.top())?;
        writeln!(f, "<title>{}</title>", Text(&self.picture.title))?;
        self.style.map_or(Ok(()), |style| writeln!(f, "<style>\n{style}</style>"))?;
        rect(f, "canvas", canvas, 12)?;
        for (arrow, course) in self.picture.arrows.iter().zip(&courses) {
            self.arrow(f, arrow, course)?;
        }
        for (node, place) in self.picture.nodes.iter().zip(nodes) {
            self::node(f, node, place, self.progress)?;
        }
        writeln!(f, "\n</svg>")
    }
}

impl Svg<'_> {
    fn arrow(&self, f: &mut Formatter<'_>, arrow: &Arrow, course: &Course) -> fmt::Result {
        let class = match arrow.stroke {
            Stroke::Plain => "plain",
            Stroke::Bounded => "bounded",
            Stroke::Exhausted => "exhausted",
        };
        let ends =
            [("from", &self.picture.nodes[arrow.from]), ("to", &self.picture.nodes[arrow.to])];
        let [from, to] = ends.map(|(_, node)| node.name.as_str());
        let way = (from, to, arrow.stroke == Stroke::Exhausted);
        let has_begun = !self.progress.current.is_empty() || !self.progress.finished.is_empty();
        let is_taken = if arrow.from == 0 { has_begun } else { self.progress.taken.contains(&way) };
        open_group(
            f,
            ["edge", class],
            &ends,
            is_taken.then_some("done"),
            arrow.condition.as_deref(),
        )?;
        line(f, &course.points)?;
        if !arrow.label.is_empty() {
            rect(f, "label", course.label, 6)?;
            let lines = arrow.label.iter();
            let lines = lines.map(|it| (if it.is_heading { "heading" } else { "note" }, &*it.text));
            text(f, course.label.centre, &lines.collect::<Vec<_>>())?;
        }
        f.write_str("</g>")
    }
}

fn node(f: &mut Formatter<'_>, node: &Node, place: Rect, progress: &Progress<'_>) -> fmt::Result {
    let (class, radius) = match node.shape {
        Shape::Terminal => ("terminal", 15),
        Shape::Work => ("work", 9),
        Shape::Effect => ("effect", 22),
        Shape::Gate => ("gate", 0),
        Shape::Supervisor => ("supervisor", 9),
        Shape::Condition => ("condition", 0),
    };
    let states = [("current", &progress.current), ("done", &progress.finished)];
    let state = states
        .into_iter()
        .find(|(_, steps)| node.shape != Shape::Terminal && steps.contains(&*node.name));
    open_group(
        f,
        ["node", class],
        &[("step", node)],
        state.map(|(state, _)| state),
        node.description.as_deref(),
    )?;
    if node.shape == Shape::Gate { octagon(f, place) } else { rect(f, "shape", place, radius) }?;
    if node.shape == Shape::Supervisor {
        let inner = Rect { width: place.width - 8, height: place.height - 8, ..place };
        rect(f, "shape inner", inner, radius - 4)?;
    }
    let mut lines = vec![("name", node.name.as_str())];
    lines.extend(node.details.iter().map(|detail| ("note", detail.as_str())));
    text(f, place.centre, &lines)?;
    f.write_str("</g>")
}

fn open_group(
    f: &mut Formatter<'_>,
    classes: [&str; 2],
    steps: &[(&str, &Node)],
    progress: Option<&str>,
    tooltip: Option<&str>,
) -> fmt::Result {
    write!(f, "\n<g class=\"{}\"", classes.join(" "))?;
    for (key, node) in steps.iter().filter(|(_, node)| node.shape != Shape::Terminal) {
        write!(f, r#" data-{key}="{}""#, Text(&node.name))?;
    }
    progress.map_or(Ok(()), |progress| write!(f, r#" data-progress="{progress}""#))?;
    f.write_char('>')?;
    tooltip.map_or(Ok(()), |tooltip| write!(f, "<title>{}</title>", Text(tooltip)))
}

fn rect(f: &mut Formatter<'_>, class: &str, place: Rect, radius: isize) -> fmt::Result {
    write!(f, r#"<rect class="{class}" x="{}" y="{}" "#, place.left(), place.top())?;
    write!(f, r#"width="{}" height="{}" rx="{radius}"/>"#, place.width, place.height)
}

fn octagon(f: &mut Formatter<'_>, place: Rect) -> fmt::Result {
    let (cut, x, y) = (CUT_CORNER, place.left() + CUT_CORNER, place.top());
    let (across, down) = (place.width - 2 * cut, place.height - 2 * cut);
    write!(f, r#"<path class="shape" d="M{x} {y}h{across}l{cut} {cut}v{down}l-{cut} {cut}"#)?;
    write!(f, r#"h-{across}l-{cut} -{cut}v-{down}z"/>"#)
}

/// Lines of text with their classes, centred as a block.
fn text(f: &mut Formatter<'_>, centre: Point, lines: &[(&str, &str)]) -> fmt::Result {
    let mut baseline = centre.y + 4 - LINE_HEIGHT * (lines.len().cast_signed() - 1) / 2;
    for (class, line) in lines {
        let x = centre.x;
        write!(f, r#"<text class="{class}" x="{x}" y="{baseline}">{}</text>"#, Text(line))?;
        baseline += LINE_HEIGHT;
    }
    Ok(())
}

/// A line with rounded bends. Its head is a path, since a marker would need an id.
fn line(f: &mut Formatter<'_>, points: &[Point]) -> fmt::Result {
    let (Some(first), &[.., last_bend, tip]) = (points.first(), points) else { return Ok(()) };
    write!(f, r#"<path class="line" d="M{first}"#)?;
    for &[before, bend, after] in points.array_windows() {
        let [enter, leave] = [before, after].map(|other| bend.towards(other, BEND_RADIUS));
        write!(f, "L{enter}Q{bend} {leave}")?;
    }
    let neck = tip.towards(last_bend, HEAD_LENGTH);
    let (dx, dy) = ((tip.y - neck.y) / 2, (tip.x - neck.x) / 2);
    let [a, b] = [1, -1].map(|sign| Point { x: neck.x + sign * dx, y: neck.y + sign * dy });
    write!(f, r#"L{neck}"/><path class="head" d="M{tip}L{a}L{b}z"/>"#)
}

impl Point {
    /// A point on the way to `other`, which is straight across or straight down.
    fn towards(self, other: Self, distance: isize) -> Self {
        let step = |from: isize, to: isize| from + (to - from).clamp(-distance, distance);
        Self { x: step(self.x, other.x), y: step(self.y, other.y) }
    }
}

impl Display for Point {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.x, self.y)
    }
}

/// Text for an element or an attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            _ => f.write_char(c),
        })
    }
}
