//! The command that goes on with a run that has stopped.

use redraft_runtime::{Budget, ImageDraft, Question, Reason, RunResult};

use crate::commands::invocation;
use crate::output::{Line, Tone};
use crate::standing::Standing;
use crate::view::figures::short_id;
use crate::{budget, temporal};

const MORE_ROUNDS: u32 = 2;

/// Nothing, if the run cannot go on.
pub(crate) fn lines(result: &RunResult, width: usize) -> Vec<Line> {
    let resume = |heading, options: &str| offer(heading, command(result, options));
    let is_loop_spent = result.reason.is_some_and(Reason::is_spent_loop);
    let more = format!("--more {MORE_ROUNDS}");
    match (Standing::of(result), result.spent_budget) {
        (Standing::Waiting, _) => {
            result.questions.iter().flat_map(|question| answers(result, question, width)).collect()
        }
        (Standing::Failed, _) if result.flow_at_fault && temporal::address().is_some() => {
            let advice = "The flow or its inputs must be changed. Then start a new run.";
            vec![Line::default(), Line::plain(advice)]
        }
        (Standing::Failed, _) if result.flow_at_fault => offer(
            "The flow or its inputs must be changed. Start a new run, or try a new flow on this one:",
            pasteable("rerun", result, "--flow FILE"),
        ),
        (Standing::Failed | Standing::Cancelled | Standing::Interrupted, _) => {
            resume("To go on from here:", "")
        }
        (Standing::Escalated, Some(limits)) if limits == Budget::default() => {
            vec![Line::default(), Line::plain("To go on, give its batch a larger --budget.")]
        }
        (Standing::Escalated, Some(limits)) => {
            let raised = format!("--budget {}", budget::raised(limits, result));
            let mut lines = resume("To go on with a larger budget:", &raised);
            if is_loop_spent {
                lines.extend(resume("To give it more rounds too:", &format!("{more} {raised}")));
            }
            lines
        }
        (Standing::Escalated, None) if is_loop_spent => resume("To give it more rounds:", &more),
        // The only error of an escalated run is its alerter's.
        (Standing::Escalated, None) if result.error.is_some() => {
            resume("To send the alert again:", "")
        }
        _ => Vec::new(),
    }
}

fn offer(heading: &str, command: Line) -> Vec<Line> {
    vec![Line::default(), Line::plain(heading), command]
}

/// Each command names its question, so that pasting it twice cannot answer a later round.
fn answers(result: &RunResult, question: &Question, width: usize) -> Vec<Line> {
    let mut lines = vec![Line::default()];
    let label = format!("{} asks", question.step);
    lines.extend(Line::labelled(Tone::Strong, &label, &question.text, width));
    let has_image = question.draft.as_ref().is_some_and(|it| !ImageDraft::within(it).is_empty());
    let (heading, answers): (_, &[&str]) = if has_image {
        ("To approve or reject:", &["--approve", "--reject TEXT"])
    } else {
        let answers = &["--approve", "--approve --edit FILE", "--reject TEXT"];
        ("To approve, approve with an edit, or reject:", answers)
    };
    lines.push(Line::plain(heading));
    let options = answers.iter().map(|answer| format!("--question {} {answer}", question.id));
    lines.extend(options.map(|options| command(result, &options)));
    lines
}

fn command(result: &RunResult, options: &str) -> Line {
    pasteable("resume", result, options)
}

/// Alone on its line and never folded, so that it can be copied whole.
fn pasteable(verb: &str, result: &RunResult, options: &str) -> Line {
    let command = format!("{} {verb} {} {options}", invocation(), short_id(&result.id));
    Line::plain("  ").and(Tone::Accent, command.trim_end())
}
