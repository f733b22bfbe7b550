//! A run's drafts, newest first, each with its changes and the verdicts on it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use maud::{Markup, html};
use redraft_runtime::figures::{count, length};
use redraft_runtime::{Action, Content, Event, History, ImageDraft, Judgement, Status, sha256};

use super::is_live;
use crate::pages::content::content;
use crate::pages::parts::{action, notice, verdicts};

/// Older drafts are folded, so that a long run stays easy to scan.
const OPEN_DRAFTS: usize = 3;

pub(super) struct Draft<'a> {
    step: &'a str,
    number: usize,
    content: &'a Content,
    before: Option<&'a Content>,
    pub verdicts: Vec<&'a Judgement>,
}

/// Each distinct draft by its SHA-256, which is what a verdict names; and their run.
pub(super) struct Drafts<'a>(IndexMap<std::sync::Arc<str>, Draft<'a>>, pub &'a History);

impl<'a> Drafts<'a> {
    pub(super) fn of(run: &'a History) -> Self {
        let replaced: HashMap<_, _> = (run.steps.iter().rev())
            .filter_map(|visit| Some(((&visit.step, visit.draft_number?), visit.replaced.as_ref())))
            .collect();
        let mut drafts = IndexMap::new();
        for (_, event) in &run.events {
            match event {
                Event::Drafted { step, number, draft } => {
                    drafts.entry(sha256(draft.text())).or_insert_with(|| Draft {
                        step,
                        number: *number,
                        content: draft,
                        before: replaced.get(&(step, *number)).copied().flatten(),
                        verdicts: Vec::new(),
                    });
                }
                Event::Judged { judgement, repeated: false } => {
                    let judged = judgement.draft_sha256.as_ref().and_then(|it| drafts.get_mut(it));
                    if let Some(draft) = judged {
                        draft.verdicts.push(judgement);
                    }
                }
                _ => {}
            }
        }
        Self(drafts, run)
    }

    pub(super) fn find(&self, content: &Content) -> Option<&Draft<'a>> {
        self.0.get(&sha256(content.text()))
    }
}

pub(super) fn all(run: &History) -> Markup {
    let (result, drafts) = (&run.result, Drafts::of(run));
    let kept = result.current_draft().filter(|_| !is_live(result));
    let standing = match result.status {
        Status::Completed => "Delivered",
        Status::Escalated => "Best draft",
        _ => "Current",
    };
    let output = result.output.as_ref().filter(|output| drafts.find(output).is_none());
    html! {
        @if let Some(output) = output {
            section.card #output {
                div.bar { h2 { "Result" } (copy(output)) }
                div.page { (content(output, None, run)) }
            }
        }
        @if is_live(result) { (at_work(run)) }
        @else if drafts.0.is_empty() && output.is_none() {
            (notice("No draft", &html! { "The run stopped before anything was written." }))
        }
        @if !drafts.0.is_empty() {
            section.stack.drafts #drafts {
                div.bar {
                    h2 { "Drafts " span.count { (drafts.0.len()) } }
                    @if drafts.0.values().any(|it| it.before.is_some() && ImageDraft::of(it.content).is_none()) {
                        label.switch { input #mark-changes type="checkbox" checked; "Mark changes" }
                    }
                }
                @for (age, (sha256, draft)) in drafts.0.iter().rev().enumerate() {
                    @let is_kept = kept == Some(draft.content);
                    details.card.draft id={ "draft-" (sha256) } open[is_kept || age < OPEN_DRAFTS] {
                        (summary(draft, is_kept.then_some(standing), is_kept && result.approved))
                        div.judged {
                            div.page { (content(draft.content, draft.before, run)) (copy(draft.content)) }
                            @if draft.verdicts.is_empty() { p.hint { (unjudged(run, draft.content)) } }
                            @else { (verdicts(draft.verdicts.iter().copied())) }
                        }
                    }
                }
            }
        }
    }
}

fn summary(draft: &Draft<'_>, standing: Option<&str>, is_approved: bool) -> Markup {
    let worst = draft.verdicts.iter().map(|verdict| verdict.action).max();
    let gates: HashSet<_> = draft.verdicts.iter().map(|verdict| &verdict.step).collect();
    // Passing the gates that it has met is not yet approval.
    let outcome = worst.map(|worst| match worst {
        _ if is_approved => ("good", "Approved".to_owned()),
        Action::Proceed => ("plain", format!("Passed {}", count(gates.len() as u64, "gate"))),
        _ => (action(worst).0, action(worst).1.to_owned()),
    });
    html! {
        summary {
            h3 { "Draft " (draft.number) }
            @if let Some(standing) = standing { span.tag { (standing) } }
            span.meta { span { "by " (draft.step) } span { (length(draft.content)) } }
            @if let Some((tone, word)) = outcome { span.pill.(tone) { (word) } }
        }
    }
}

fn unjudged(run: &History, draft: &Content) -> &'static str {
    if run.result.gates.iter().any(Judgement::is_about(Some(draft))) {
        "Its items were judged one by one."
    } else {
        "No gate has judged this draft."
    }
}

fn copy(content: &Content) -> Markup {
    html! {
        @if ImageDraft::of(content).is_none() { button.small type="button" data-copy=(content) { "Copy" } }
    }
}

/// The steps in progress. The script fills in their text as it streams.
fn at_work(run: &History) -> Markup {
    html! {
        section.card.live #live {
            div.bar { h2 { "At work" } (super::review::cancel(&run.result)) }
            @for visit in run.steps.iter().filter(|visit| visit.millis.is_none()) {
                div id={ "live-" (visit.step) "-" (visit.visit) } {
                    p { span.pill.busy { (visit.step) } }
                    div.page.verbatim dir="auto" data-stream=(visit.step) data-keep {}
                }
            }
        }
    }
}
