//! Charts as SVG. They are measured in percentages, so they fit any width and their text keeps its size.

use maud::{Markup, html};
use redraft_runtime::figures::out_of;

use super::parts::Tone;

/// A stretch of a track, in parts of its length.
pub(super) struct Span {
    pub from: f64,
    pub length: f64,
    pub tone: Tone,
}

impl Span {
    pub(super) fn new(length: f64, tone: Tone) -> Self {
        Self { from: 0.0, length, tone }
    }
}

#[expect(clippy::cast_precision_loss, reason = "it is only drawn")]
pub(super) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub(super) fn percent(rate: f64) -> String {
    format!("{}%", out_of(rate, 100))
}

fn place(part: f64) -> String {
    format!("{:.2}%", part.clamp(0.0, 1.0) * 100.0)
}

/// Bars on one line. Their figures belong in the text beside it.
pub(super) fn track(spans: &[Span]) -> Markup {
    const THINNEST: f64 = 0.012;
    html! {
        svg.track aria-hidden="true" {
            @for span in spans {
                rect.(span.tone) x=(place(span.from.min(1.0 - THINNEST)))
                    width=(place(span.length.max(THINNEST))) height="100%" rx="2" {}
            }
        }
    }
}

/// One bar of a chart.
pub(super) struct Bar {
    pub name: String,
    /// From 0 to 1.
    pub size: f64,
    pub tone: Tone,
    pub figure: String,
    pub note: String,
}

/// Bars that lie, as a table.
pub(super) fn rows(caption: &str, bars: impl IntoIterator<Item = Bar>) -> Markup {
    html! {
        table.chart {
            caption { (caption) }
            @for bar in bars {
                tr {
                    th scope="row" { (bar.name) }
                    td.plot { (track((bar.size > 0.0).then(|| Span::new(bar.size, bar.tone)).as_slice())) }
                    td.number { (bar.figure) }
                    td.number.note { (bar.note) }
                }
            }
        }
    }
}

/// Bars that stand, on a scale from 0 to 100.
pub(super) fn columns(caption: &str, bars: impl IntoIterator<Item = Bar>) -> Markup {
    html! {
        figure {
            figcaption { (caption) }
            ol.columns tabindex="0" {
                @for bar in bars {
                    li {
                        svg role="img" aria-label=(bar.figure) {
                            rect.(bar.tone) x="18%" width="64%" y=(place(1.0 - bar.size)) height=(place(bar.size)) rx="2" {}
                            text x="50%" y=(place(1.0 - bar.size)) dy="-6" { (bar.figure) }
                        }
                        span { (bar.name) }
                        span.hint { (bar.note) }
                    }
                }
            }
        }
    }
}
