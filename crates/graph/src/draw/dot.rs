//! Writes a picture in Graphviz's DOT language.

use std::fmt::{self, Display, Formatter};

use super::picture::{Picture, Shape, Stroke};

pub(super) struct Dot<'a>(pub &'a Picture);

impl Display for Dot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "digraph {} {{", quote([self.0.title.as_str()]))?;
        writeln!(f, "    graph [nodesep=0.5]")?;
        writeln!(f, "    node [fontname=Helvetica, fontsize=12]")?;
        writeln!(f, "    edge [fontname=Helvetica, fontsize=10]")?;
        for (id, node) in self.0.nodes.iter().enumerate() {
            let look = match node.shape {
                Shape::Terminal => "shape=oval",
                Shape::Work => "shape=box, style=rounded",
                Shape::Effect => "shape=parallelogram",
                Shape::Gate => "shape=octagon",
                Shape::Supervisor => "shape=box, peripheries=2",
                Shape::Condition => "shape=diamond",
            };
            writeln!(f, "    n{id} [label={}, {look}]", quote(node.lines()))?;
        }
        for arrow in &self.0.arrows {
            write!(f, "    n{} -> n{}", arrow.from, arrow.to)?;
            let look = match arrow.stroke {
                Stroke::Plain => "",
                Stroke::Bounded => ", penwidth=2, color=chocolate",
                Stroke::Exhausted => ", style=dashed",
            };
            // Only a plain arrow can be without a label.
            if !arrow.label.is_empty() {
                write!(f, " [label={}{look}]", quote(arrow.lines()))?;
            }
            writeln!(f)?;
        }
        writeln!(f, "}}")
    }
}

/// Graphviz expands backslash codes and HTML entities within quotes.
fn quote<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let escape = |line: &str| line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    let lines: Vec<_> = lines.into_iter().map(escape).collect();
    format!("\"{}\"", lines.join(r"\n"))
}
