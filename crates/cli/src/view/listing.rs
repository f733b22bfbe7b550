//! Stored runs, as a table.

use std::time::Duration;

use console::truncate_str;
use redraft_runtime::RunResult;

use super::figures::{age, dollars, short_id, time};
use crate::output::{Line, Tone, harmless};
use crate::standing;

const HEADINGS: [&str; 7] = ["RUN", "STARTED", "FLOW", "STATUS", "CALLS", "COST", "TIME"];
/// From this column on, they hold figures.
const FIRST_FIGURE: usize = 4;
const GAP: &str = "  ";
const MOST_FLOW_COLUMNS: usize = 30;
const LEAST_OUTPUT_COLUMNS: usize = 12;
const MOST_OUTPUT_COLUMNS: usize = 60;

/// The opening of each output takes the room that is left, if there is any.
pub(crate) fn lines(runs: &[RunResult], width: usize) -> Vec<Line> {
    let mut rows = vec![HEADINGS.map(|heading| Line::new(Tone::Faint, heading))];
    rows.extend(runs.iter().map(cells));
    let mut lines = vec![Line::default(); rows.len()];
    let mut room = width;
    for column in 0..HEADINGS.len() {
        let widest = rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let gap = if column == 0 { "" } else { GAP };
        room = match room.checked_sub(gap.len() + widest) {
            // A narrow terminal loses figures before its rows fold.
            None if column >= FIRST_FIGURE => return lines,
            left => left.unwrap_or(0),
        };
        for (line, row) in lines.iter_mut().zip(&rows) {
            let cell = &row[column];
            let lead = if column >= FIRST_FIGURE { widest - cell.width() } else { 0 };
            let cell = Line::default().padded(lead).then(cell).padded(widest);
            *line = std::mem::take(line).and(Tone::Plain, gap).then(&cell);
        }
    }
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
        Line::plain(run.usage.usd.map_or_else(|| "unknown".to_owned(), dollars)),
        Line::plain(time(Duration::from_millis(run.millis))),
    ]
}

fn opening(run: &RunResult, columns: usize) -> String {
    let text = run.output.as_ref().map_or("", |output| output.text());
    cut(&text.split_whitespace().take(columns).collect::<Vec<_>>().join(" "), columns)
}

fn cut(text: &str, columns: usize) -> String {
    truncate_str(&harmless(text), columns, "…").into_owned()
}
