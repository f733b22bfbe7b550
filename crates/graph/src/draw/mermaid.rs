//! Writes a picture as a Mermaid flowchart.

use std::fmt::{self, Display, Formatter, Write};

use super::picture::{Picture, Shape, Stroke};

pub(super) struct Mermaid<'a>(pub &'a Picture);

impl Display for Mermaid<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "flowchart TD")?;
        // Nodes are numbered, because a step's name may be a keyword.
        for (id, node) in self.0.nodes.iter().enumerate() {
            let (open, close) = match node.shape {
                Shape::Terminal => ("([", "])"),
                Shape::Work => ("(", ")"),
                Shape::Effect => ("[/", "/]"),
                Shape::Gate => ("{{", "}}"),
                Shape::Supervisor => ("[[", "]]"),
                Shape::Condition => ("{", "}"),
            };
            writeln!(f, "    n{id}{open}{}{close}", quote(node.lines()))?;
        }
        for arrow in &self.0.arrows {
            let link = match arrow.stroke {
                Stroke::Plain => "-->",
                Stroke::Bounded => "==>",
                Stroke::Exhausted => "-.->",
            };
            write!(f, "    n{} {link}", arrow.from)?;
            if !arrow.label.is_empty() {
                write!(f, "|{}|", quote(arrow.lines()))?;
            }
            writeln!(f, " n{}", arrow.to)?;
        }
        Ok(())
    }
}

fn quote<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<_> = lines.map(|line| Text(line).to_string()).collect();
    format!("\"{}\"", lines.join("<br>"))
}

/// Mermaid reads HTML, Markdown, icons and directives even within quotes, so punctuation is written
/// as entities wherever it could mean something.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (at, c) in self.0.char_indices() {
            let (before, after) = (&self.0[..at], &self.0[at + c.len_utf8()..]);
            let is_plain = match c {
                '=' | ',' | '/' | '\'' => true,
                ':' => after.starts_with(' '),
                '.' | '_' | '-' => {
                    before.ends_with(char::is_alphanumeric)
                        && after.starts_with(char::is_alphanumeric)
                }
                _ => !c.is_ascii_punctuation(),
            };
            if is_plain { f.write_char(c) } else { write!(f, "#{};", u32::from(c)) }?;
        }
        Ok(())
    }
}
