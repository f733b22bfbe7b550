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
mod text;

use std::collections::BTreeSet;

use self::picture::Picture;
use crate::Flow;

/// The style sheet within each [`svg`], which a page that holds an [`inline_svg`] must supply.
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
    let (picture, progress) = (&Picture::of(flow), &Progress::default());
    svg::Svg { picture, progress, style: Some(SVG_STYLE) }.to_string()
}

/// The same without its style sheet, and with `data-progress` on what a run has reached: `current`
/// or `done`.
pub fn inline_svg(flow: &Flow, progress: &Progress<'_>) -> String {
    svg::Svg { picture: &Picture::of(flow), progress, style: None }.to_string()
}

/// How far a run has come, by the names of its steps.
#[derive(Debug, Default)]
pub struct Progress<'a> {
    /// The steps that have begun and not finished.
    pub current: BTreeSet<&'a str>,
    /// The steps that have finished.
    pub finished: BTreeSet<&'a str>,
    /// Each way that was taken: from, to, and whether it was the jump to `exhausted`.
    pub taken: BTreeSet<(&'a str, &'a str, bool)>,
}
