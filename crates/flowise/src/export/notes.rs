//! Gives each sticky note to the node that it lay nearest to.

use serde_json::Value;

use super::{Export, blame, html, label, word};
use crate::Error;

pub(super) fn attach(
    stickies: &[Value],
    nodes: &[Value],
    export: &mut Export,
) -> Result<(), Error> {
    for sticky in stickies {
        let text = html::to_text(word(&sticky["data"]["inputs"]["note"]))
            .map_err(|fault| blame(label(sticky), word(&sticky["id"]), format!("it {fault}")))?;
        let distances = nodes.iter().enumerate();
        let distances = distances.filter_map(|(id, node)| Some((id, distance(sticky, node)?)));
        let nearest = distances.min_by(|(_, a), (_, b)| a.total_cmp(b));
        if !text.trim().is_empty() {
            let node = nearest.map_or(export.start, |(id, _)| id);
            export.nodes[node].notes.push(text.trim().to_owned());
        }
    }
    Ok(())
}

/// From the middle of the note to the node's border.
fn distance(sticky: &Value, node: &Value) -> Option<f64> {
    let gap = |axis: &str, size: &str| {
        let span = |node: &Value| {
            let start = node["positionAbsolute"][axis].as_f64().or(node["position"][axis].as_f64());
            Some((start?, node[size].as_f64().unwrap_or(0.0)))
        };
        let ((from, length), (start, size)) = (span(sticky)?, span(node)?);
        let middle = from + length / 2.0;
        Some((start - middle).max(middle - start - size).max(0.0))
    };
    Some(gap("x", "width")?.hypot(gap("y", "height")?))
}
