//! The list of flows, and one flow.

use maud::{Markup, PreEscaped, html};
use redraft_runtime::figures::{count, grouped};
use redraft_runtime::graph::{self, draw};
use redraft_runtime::{Flow, json};

use super::form::{Field, form};
use super::parts::{dollars, headline_figures, notice, segment, sentence};
use super::runs;
use crate::flows::Flows;

pub(super) fn list(flows: &Flows) -> Markup {
    html! {
        header.heading { h1 { "Flows" } p.lead { "Choose one to see how it works and to start a run." } }
        @for (file, problem) in &flows.problems {
            section.banner.bad { h2 { (file) " does not load" } pre tabindex="0" { (problem) } }
        }
        @if flows.served.is_empty() {
            (notice("No flows in this folder", &html! {
                "Write one there with " code { "redraft new NAME" } ", and it appears here."
            }))
        }
        ul.cards { @for flow in flows.served.values() { (card(flow)) } }
    }
}

fn card(flow: &Flow) -> Markup {
    let (graph, bound) = (flow.graph(), flow.bound());
    html! {
        li.card {
            h2 { a.cover href={ "flows/" (segment(graph.name())) } { (graph.name()) } }
            p { (graph.description().unwrap_or_default()) }
            p.meta {
                span { (count(graph.steps().len() as u64, "step")) }
                span { "at most " (count(bound.calls, "call")) }
                @if bound.usd.is_some() { span { "up to " (dollars(bound.usd)) } }
            }
        }
    }
}

pub(super) fn one(flow: &Flow, recent: &[runs::Listed]) -> Markup {
    let (graph, bound, name) = (flow.graph(), flow.bound(), segment(flow.graph().name()));
    html! {
        header.heading {
            p.meta { a href="flows" { "Flows" } span { "version " code { (flow.version()[..8]) } } }
            h1 { (graph.name()) }
            @if let Some(description) = graph.description() { p.lead { (description) } }
        }
        div.halves {
            div.stack {
                section.card { h2 { "Start a run" } (start(flow)) }
                section.card {
                    h2 { "Worst case" }
                    (headline_figures(&[
                        ("Model steps", grouped(bound.steps)),
                        ("Calls", grouped(bound.calls)),
                        ("Cost", dollars(bound.usd)),
                    ]))
                    p.hint { "No run takes more, whatever its models answer, unless you give it more rounds." }
                }
            }
            section.card { (picture("How it works", graph, None)) (legend()) }
        }
        section {
            div.bar {
                h2 { "Recent runs" }
                a href={ "runs?flow=" (name) } { "All runs" }
                a href={ "stats?flow=" (name) } { "Statistics" }
            }
            (runs::table(recent))
        }
    }
}

fn start(flow: &Flow) -> Markup {
    let address = format!("v1/flows/{}/runs?stream=true", segment(flow.graph().name()));
    let controls = html! {
        @for (place, (name, schema)) in flow.graph().inputs().iter().enumerate() {
            (Field { form: "start", path: &["inputs", name], schema, rows: if place == 0 { 4 } else { 1 } })
        }
        @if let Some(models) = flow.model_notice() { p.hint { (sentence(models)) } }
        button.primary { "Start run" }
    };
    form(&address, &json!({ "inputs": {} }), &controls)
}

pub(super) fn picture(
    title: &str,
    flow: &graph::Flow,
    progress: Option<&draw::Progress<'_>>,
) -> Markup {
    html! {
        div.bar { h2 { (title) } label.switch { input #full-size type="checkbox"; "Full size" } }
        div.graph.traced[progress.is_some()] role="img" tabindex="0" aria-label={
            "The steps: " @for step in flow.steps() { (step.name) ", " } "end"
        } { (PreEscaped(draw::inline_svg(flow, progress.unwrap_or(&draw::Progress::default())))) }
    }
}

fn legend() -> Markup {
    html! {
        p.hint {
            "A step with cut corners is a gate. A heavy line is a loop, with the most times that it "
            "can be taken, and a dashed one is where a run goes after that."
        }
    }
}
