//! Stored runs, as a table.

use console::truncate_str;
use redraft_runtime::RunResult;

use super::figures::{age, cost, millis, or_unknown, short_id};
use super::table::{self, GAP};
use crate::output::{Line, Tone, harmless};
use crate::standing;

const HEADINGS: [&str; 7] = ["RUN", "STARTED", "FLOW", "STATUS", "CALLS", "COST", "TIME"];
/// From this column on, they hold figures.
const FIRST_FIGURE: usize = 4;
const MOST_FLOW_COLUMNS: usize = 30;
const LEAST_OUTPUT_COLUMNS: usize = 12;
const MOST_OUTPUT_COLUMNS: usize = 60;

/// The opening of each output takes the room that is left, if there is any.
pub(crate) fn lines(runs: &[RunResult], width: usize) -> Vec<Line> {
    let lines = table::lines(&HEADINGS, runs.iter().map(cells), FIRST_FIGURE, width);
    let room = width.saturating_sub(lines[0].width());
    let room = room.saturating_sub(GAP.len()).min(MOST_OUTPUT_COLUMNS);
    if room < LEAST_OUTPUT_COLUMNS {
        return lines;
    }
    let openings =
        ["OUTPUT".to_owned()].into_iter().chain(runs.iter().map(|run| opening(run, room)));
    let finish =
        |(line, text): (Line, String)| line.and(Tone::Faint, format!("{GAP}{text}").trim_end());
    lines.into_iter().zip(openings).map(finish).collect()
}

fn cells(run: &RunResult) -> [Line; HEADINGS.len()] {
    let status = standing::describe(run);
    [
        Line::new(Tone::Strong, short_id(&run.id)),
        Line::plain(age(run.started)),
        Line::plain(cut(&run.flow, MOST_FLOW_COLUMNS)),
        if run.approved { status.and(Tone::Good, ", approved") } else { status },
        Line::plain(run.usage.calls.to_string()),
        Line::plain(or_unknown(cost(&run.usage))),
        Line::plain(millis(run.millis)),
    ]
}

fn opening(run: &RunResult, columns: usize) -> String {
    let text = run.output.as_ref().map_or("", |output| output.text());
    cut(&text.split_whitespace().take(columns).collect::<Vec<_>>().join(" "), columns)
}

fn cut(text: &str, columns: usize) -> String {
    truncate_str(&harmless(text), columns, "…").into_owned()
}
