//! The view on a terminal: what has happened stays, and what is happening is painted below it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::entry::{Entry, Mark};
use super::figures::{count, spending, time};
use super::page::{MOST_COLUMNS, SEPARATOR};
use super::story::Story;
use super::work::Work;
use crate::output::{Line, Screen, Tone, wrap};

/// The time between paints.
pub(crate) const FRAME: Duration = Duration::from_millis(80);

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
/// Below this, no room is spent on lining things up.
const ROOMY_COLUMNS: usize = 60;
const MOST_NAME_COLUMNS: usize = 26;
const MOST_DETAIL_ROWS: usize = 4;
/// For all the steps at work together.
const MOST_WORK_ROWS: usize = 9;
/// How many entries a map's items may leave, and how many more if they tell of trouble.
const MOST_ITEM_ENTRIES: usize = 24;
const MOST_ITEM_TROUBLES: usize = 8;

pub(super) struct Live {
    screen: Screen,
    name_columns: usize,
    /// Lines that wait for the next paint.
    lasting: Vec<Line>,
    /// From the first paint, which leaves out the time to open the models or to ask a person.
    began: Option<Instant>,
    frames: usize,
    /// Of the entries from items since the last from any other step.
    items_shown: usize,
    items_hidden: u64,
}

impl Live {
    pub(super) fn new(screen: Screen, steps: &[Arc<str>]) -> Self {
        let mut live = Self {
            screen,
            name_columns: 0,
            lasting: Vec::new(),
            began: None,
            frames: 0,
            items_shown: 0,
            items_hidden: 0,
        };
        for step in steps {
            live.make_room_for(step);
        }
        live
    }

    fn make_room_for(&mut self, step: &str) {
        self.name_columns = self.name_columns.max(Line::plain(step).width().min(MOST_NAME_COLUMNS));
    }

    /// Shows the run's title at once, so that its id outlasts a kill.
    pub(super) fn open(&mut self, title: &[Line]) {
        self.lasting.push(Line::default());
        self.lasting.extend(Line::pack(title, SEPARATOR, self.width()));
        self.close();
    }

    pub(super) fn width(&self) -> usize {
        self.screen.width().min(MOST_COLUMNS)
    }

    pub(super) fn add(&mut self, entries: &[Entry]) {
        for entry in entries {
            if self.admits(entry) {
                self.make_room_for(&entry.step);
                self.lasting.extend(self.entry_rows(entry));
            }
        }
    }

    /// Keeps a large map from scrolling the rest of the run away.
    fn admits(&mut self, entry: &Entry) -> bool {
        if !entry.step.contains('[') {
            self.sum_up_items();
            return true;
        }
        let is_trouble = matches!(entry.mark, Mark::Trouble | Mark::Stopped);
        let most = MOST_ITEM_ENTRIES + if is_trouble { MOST_ITEM_TROUBLES } else { 0 };
        let has_room = self.items_shown < most;
        self.items_shown += usize::from(has_room);
        self.items_hidden += u64::from(!has_room);
        has_room
    }

    fn sum_up_items(&mut self) {
        if self.items_hidden > 0 {
            let hidden = count(self.items_hidden, "more line");
            self.lasting.push(Line::new(Tone::Faint, format!("  and {hidden} from items")));
        }
        (self.items_shown, self.items_hidden) = (0, 0);
    }

    pub(super) fn paint(&mut self, story: &Story) {
        self.frames += 1;
        let elapsed = story.worked + self.began.get_or_insert_with(Instant::now).elapsed();
        let mut rows: Vec<Line> =
            story.leaving.iter().flat_map(|it| self.entry_rows(&it.entry)).collect();
        let room = MOST_WORK_ROWS.min(self.screen.height().saturating_sub(rows.len() + 2));
        rows.extend(self.work_rows(story, room.max(1)));
        let totals = spending(&story.usage, elapsed).join(SEPARATOR);
        rows.extend([Line::default(), Line::new(Tone::Faint, totals)]);
        self.screen.paint(&std::mem::take(&mut self.lasting), &rows);
    }

    /// Leaves only what lasts.
    pub(super) fn close(&mut self) {
        self.began = None;
        self.sum_up_items();
        self.screen.paint(&std::mem::take(&mut self.lasting), &[]);
    }

    fn entry_rows(&self, entry: &Entry) -> Vec<Line> {
        let head = self.head(entry.mark.symbol(), &entry.step);
        let facts = Line::pack(&entry.facts, SEPARATOR, self.width().saturating_sub(head.width()));
        let indent = Line::default().padded(head.width());
        let margins = std::iter::once(head).chain(std::iter::repeat(indent));
        let mut rows: Vec<Line> = margins.zip(&facts).map(|(left, row)| left.then(row)).collect();
        let detail = wrap(&entry.detail, self.text_width(), MOST_DETAIL_ROWS);
        rows.extend(detail.iter().map(|row| self.margin().and(Tone::Faint, row)));
        rows
    }

    /// The steps at work share `room` rows. Their text gives way first, and then their names.
    fn work_rows(&self, Story { at_work, .. }: &Story, room: usize) -> Vec<Line> {
        let shown = if at_work.len() > room { room - 1 } else { at_work.len() };
        let text_rows = (room / at_work.len().max(1)).saturating_sub(1);
        let mut rows = Vec::new();
        for work in at_work.values().take(shown) {
            rows.push(self.status(work));
            let text = wrap(&work.tail, self.text_width(), usize::MAX);
            let tail = &text[text.len().saturating_sub(text_rows)..];
            rows.extend(tail.iter().map(|row| self.margin().and(Tone::Plain, row)));
        }
        if shown < at_work.len() {
            rows.push(Line::new(Tone::Faint, format!("  and {} more", at_work.len() - shown)));
        }
        rows
    }

    fn status(&self, work: &Work) -> Line {
        let mut facts = vec![Line::new(Tone::Faint, time(work.began.elapsed()))];
        if let Some(wait) = work.resumes.and_then(|at| at.checked_duration_since(Instant::now())) {
            facts.push(Line::new(Tone::Warning, format!("waiting {}", time(wait))));
        } else if work.repairs > 0 {
            facts.push(Line::new(Tone::Warning, format!("repair {}", work.repairs)));
        }
        facts.extend(work.model.iter().map(|model| Line::new(Tone::Faint, model)));
        facts.extend(work.activity().map(|activity| Line::new(Tone::Faint, activity)));
        let spinner = Line::new(Tone::Accent, SPINNER[self.frames % SPINNER.len()]);
        let facts = Line::join(&facts, SEPARATOR);
        self.head(spinner, &work.entry.step).then(&facts)
    }

    fn head(&self, symbol: Line, step: &str) -> Line {
        let head = symbol.and(Tone::Plain, " ").and(Tone::Strong, step).and(Tone::Plain, " ");
        head.padded(self.indent())
    }

    fn indent(&self) -> usize {
        if self.width() < ROOMY_COLUMNS { 2 } else { self.name_columns + 4 }
    }

    /// What stands before a model's own words, so that they cannot pass for ours.
    fn margin(&self) -> Line {
        Line::default().padded(self.indent()).and(Tone::Faint, "│ ")
    }

    fn text_width(&self) -> usize {
        self.width().saturating_sub(self.margin().width())
    }
}

#[cfg(test)]
mod tests {
    use redraft_runtime::Event;

    use super::*;

    #[test]
    fn steps_at_work_together_share_a_bounded_height() {
        let (live, mut story) = (Live::new(Screen::unchecked(), &[]), Story::default());

        let heights = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11].map(|item| {
            let step: Arc<str> = format!("translate[{item}]/writer").into();
            story.follow(Event::StepStarted {
                step: step.clone(),
                visit: 1,
                kind: redraft_runtime::StepKind::Role,
                role: None,
                model: None,
            });
            story.follow(Event::Delta { step, attempt: 1, text: "row\n".repeat(50) });
            live.work_rows(&story, MOST_WORK_ROWS).len()
        });

        assert_eq!(heights, [9, 8, 9, 8, 5, 6, 7, 8, 9, 9, 9]);
    }
}
