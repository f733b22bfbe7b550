//! Draws a flow as Mermaid, DOT or SVG.
//!
//! All three show the same picture. A gate has cut corners and a supervisor a double border. An
//! edge with a `max` is heavy and coloured, and its jump to `exhausted` is dashed. The alerter
//! stands after the end.

mod dot;
mod layout;
mod mermaid;
mod picture;
mod svg;

use self::picture::Picture;
use crate::Flow;

/// The style sheet within each [`svg`], for pages whose security policy forbids inline styles.
pub const SVG_STYLE: &str = include_str!("svg.css");

/// The flow as a Mermaid flowchart.
pub fn mermaid(flow: &Flow) -> String {
    mermaid::Mermaid(&Picture::of(flow)).to_string()
}

/// The flow in Graphviz's DOT language.
pub fn dot(flow: &Flow) -> String {
    dot::Dot(&Picture::of(flow)).to_string()
}

/// The flow as an SVG image, light or dark as its reader prefers.
///
/// It has no ids, so a page can hold several. Each step's group has `data-step`, and each edge's
/// has `data-from` and `data-to`, which are left out for the start and the end.
pub fn svg(flow: &Flow) -> String {
    svg::Svg(&Picture::of(flow)).to_string()
}
