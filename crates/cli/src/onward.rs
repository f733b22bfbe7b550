//! The command that goes on with a run that has stopped.

use redraft_runtime::{Budget, Question, Reason, RunResult};

use crate::budget;
use crate::commands::program_name;
use crate::output::{Line, Tone};
use crate::standing::Standing;
use crate::view::figures::short_id;

const MORE_ROUNDS: u32 = 2;

/// Nothing, if the run cannot go on. `known` holds the limits that it is known to be under.
pub(crate) fn lines(result: &RunResult, known: Budget, width: usize) -> Vec<Line> {
    let (heading, options) = match (Standing::of(result), result.reason) {
        (Standing::Waiting, _) => {
            let each = result.questions.iter();
            return each.flat_map(|question| answers(result, question, width)).collect();
        }
        (Standing::Failed | Standing::Cancelled | Standing::Interrupted, _) => {
            ("To go on from here:", String::new())
        }
        (Standing::Escalated, Some(Reason::LoopLimit | Reason::Stalled)) => {
            ("To give it more rounds:", format!("--more {MORE_ROUNDS}"))
        }
        (Standing::Escalated, Some(Reason::Budget)) => (
            "To go on with a larger budget:",
            format!("--budget {}", budget::raised(known, result)),
        ),
        // The only error of an escalated run is its alerter's.
        (Standing::Escalated, _) if result.error.is_some() => {
            ("To send the alert again:", String::new())
        }
        _ => return Vec::new(),
    };
    vec![Line::default(), Line::plain(heading), command(result, &options)]
}

/// Each command names its question, so that pasting it twice cannot answer a later round.
fn answers(result: &RunResult, question: &Question, width: usize) -> Vec<Line> {
    let mut lines = vec![Line::default()];
    let label = format!("{} asks", question.step);
    lines.extend(Line::labelled(Tone::Strong, &label, &question.text, width));
    lines.push(Line::plain("To approve, approve with an edit, or reject:"));
    lines.extend(
        ["--approve", "--approve --edit FILE", "--reject TEXT"]
            .map(|answer| command(result, &format!("--question {} {answer}", question.id))),
    );
    lines
}

/// Alone on its line and never folded, so that it can be copied whole.
fn command(result: &RunResult, options: &str) -> Line {
    let command = format!("{} resume {} {options}", program_name(), short_id(&result.id));
    Line::plain("  ").and(Tone::Accent, command.trim_end())
}
