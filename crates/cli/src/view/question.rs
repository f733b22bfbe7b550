//! What a person is shown before they answer a `human` step.

use redraft_runtime::{Action, Content, Judgement, Question, RunResult};

use super::entry::Entry;
use super::figures::length;
use super::page::{Page, readable};
use crate::output::{self, Line, Tone};

/// The draft, the open verdicts, and last the question, which must not scroll out of sight.
pub(super) fn present(question: &Question, result: &RunResult) {
    let mut page = Page::new(output::tell_width());
    if let Some(draft) = &question.draft {
        page.section(&format!("draft, {}", length(draft)));
        page.quote(&readable(draft));
    }
    let is_current = Judgement::is_about(question.draft.as_ref());
    for gate in &result.gates {
        let is_beside = flow_of(&gate.step) == flow_of(&question.step);
        if is_current(gate) || (is_beside && gate.action != Action::Proceed) {
            let entry = Entry::standing_verdict(gate, is_current(gate));
            page.gap();
            page.heading(&entry);
            page.quote(&entry.detail);
        }
    }
    page.gap();
    let label = format!("{} asks", question.step);
    page.lines.extend(Line::labelled(Tone::Strong, &label, &question.text, page.width));
    output::tell(&page.lines);
}

pub(crate) fn present_edit(draft: Option<&Content>, edited: &str) {
    let mut page = Page::new(output::tell_width());
    page.gap();
    page.compare("your edit", &draft.map(readable).unwrap_or_default(), edited);
    page.gap();
    output::tell(&page.lines);
}

/// The sub-flow that a step is in, such as `each[2]`.
fn flow_of(step: &str) -> Option<&str> {
    step.rsplit_once('/').map(|(flow, _)| flow)
}
