//! How far a batch has come: a bar on a terminal, and elsewhere a line now and then.

use std::time::{Duration, Instant};

use redraft_runtime::{RunResult, Status};

use super::summary::Summary;
use crate::environment;
use crate::output::{self, Line, Screen, Tone};
use crate::view::figures::{count, spending, time};

const BAR_WIDTH: u64 = 30;
const SEPARATOR: &str = " · ";

pub(super) struct Progress {
    screen: Option<Screen>,
    began: Instant,
    /// Rows that were only looked up say nothing of the pace.
    worked: u32,
}

impl Progress {
    pub(super) fn new() -> Self {
        let screen = Screen::open().filter(|_| environment::log_filter().is_none());
        Self { screen, began: Instant::now(), worked: 0 }
    }

    /// How often to [`show`](Self::show) it.
    pub(super) fn frame(&self) -> Duration {
        if self.screen.is_some() { Duration::from_millis(200) } else { Duration::from_mins(1) }
    }

    pub(super) fn worked(&mut self, row: u32, result: &RunResult, summary: &Summary) {
        self.worked += 1;
        if let (Status::Failed, Some(error)) = (result.status, &result.error) {
            let width = self.screen.as_ref().map_or(usize::MAX, Screen::width);
            let lines = Line::labelled(Tone::Bad, &format!("row {row}"), error, width);
            match &self.screen {
                Some(screen) => screen.paint(&lines, &self.rows(summary, screen)),
                None => output::tell(&lines),
            }
        }
    }

    pub(super) fn show(&self, summary: &Summary) {
        match &self.screen {
            Some(screen) => screen.paint(&[], &self.rows(summary, screen)),
            None => output::tell(&[Line::join(&self.facts(summary), ", ")]),
        }
    }

    fn rows(&self, summary: &Summary, screen: &Screen) -> Vec<Line> {
        let done = u64::from(summary.rows - summary.undone) * BAR_WIDTH / u64::from(summary.rows);
        let part = |piece: &str, pieces: u64| (0..pieces).map(|_| piece).collect::<String>();
        let bar =
            Line::new(Tone::Accent, part("━", done)).and(Tone::Faint, part("─", BAR_WIDTH - done));
        [vec![bar], Line::pack(&self.facts(summary), SEPARATOR, screen.width())].concat()
    }

    fn facts(&self, summary: &Summary) -> Vec<Line> {
        let done = format!("{} of {}", summary.rows - summary.undone, count(summary.rows, "row"));
        let [calls, _, cost, elapsed] = spending(&summary.usage, self.began.elapsed());
        let each = self.began.elapsed().checked_div(self.worked);
        let left = each.map(|each| format!("about {} left", time(each * summary.undone)));
        let figures = [calls, cost, left.unwrap_or(elapsed)].map(Line::plain);
        [Line::new(Tone::Strong, done)]
            .into_iter()
            .chain(summary.outcomes())
            .chain(figures)
            .collect()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.screen.iter().for_each(|screen| screen.paint(&[], &[]));
    }
}
