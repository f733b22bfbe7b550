//! Shows runs to people: one at work on standard error, and stored ones on standard output.
//!
//! A [`Story`] turns events into entries and knows which steps are at work. The live view paints
//! both on a terminal; the plain one writes a line for each entry.

mod changes;
mod ending;
mod entry;
pub(crate) mod history;
pub(crate) mod listing;
mod live;
mod outline;
mod page;
mod question;
pub(crate) mod rerun;
pub(crate) mod stats;
mod story;
mod table;
pub(crate) mod versions;
mod work;

pub(crate) use live::FRAME;
pub(crate) use outline::Outline;
pub(crate) use page::readable;
pub(crate) use question::present_edit;
pub(crate) use redraft_runtime::figures;
use redraft_runtime::{Content, Event, Question, RunResult, Status};

use self::live::Live;
use self::page::SEPARATOR;
use self::story::Story;
use crate::onward;
use crate::output::{self, Line, Screen};

pub(crate) struct View {
    story: Story,
    manner: Manner,
    /// Until the title is shown. A run that goes on after a question needs no second one.
    outline: Option<Outline>,
    /// The draft under the last question, while nothing has happened since.
    presented: Option<Content>,
}

enum Manner {
    Quiet,
    Plain,
    Live(Live),
}

impl View {
    pub(crate) fn quiet(outline: Outline) -> Self {
        Self::new(Manner::Quiet, outline)
    }

    pub(crate) fn plain(outline: Outline) -> Self {
        Self::new(Manner::Plain, outline)
    }

    pub(crate) fn live(screen: Screen, outline: Outline) -> Self {
        Self::new(Manner::Live(Live::new(screen, &outline.steps)), outline)
    }

    fn new(manner: Manner, outline: Outline) -> Self {
        let mut story = Story::default();
        (story.usage, story.worked) = (outline.usage, outline.worked);
        Self { story, manner, outline: Some(outline), presented: None }
    }

    /// Whether it shows answers as they are written, and so needs a refresh every [`FRAME`].
    pub(crate) fn shows_text(&self) -> bool {
        matches!(self.manner, Manner::Live(_))
    }

    pub(crate) fn follow(&mut self, event: Event) {
        self.presented = None;
        if let Event::RunStarted { id, flow } | Event::RunResumed { id, flow } = &event
            && let Some(outline) = self.outline.take()
        {
            match &mut self.manner {
                Manner::Quiet => {}
                Manner::Plain => output::tell(&[Line::join(&outline.title(id, flow), ", ")]),
                Manner::Live(live) => live.open(&outline.title(id, flow)),
            }
        }
        let is_last = matches!(event, Event::RunStopped { .. });
        let entries = self.story.follow(event);
        match &mut self.manner {
            Manner::Quiet => {}
            Manner::Plain => entries.iter().for_each(|entry| output::tell(&[entry.in_one_line()])),
            Manner::Live(live) => {
                live.add(&entries);
                if is_last {
                    live.close();
                }
            }
        }
    }

    pub(crate) fn refresh(&mut self) {
        if let Manner::Live(live) = &mut self.manner {
            live.paint(&self.story);
        }
    }

    /// Shows all that a person needs to answer `question`.
    pub(crate) fn present(&mut self, question: &Question, result: &RunResult) {
        question::present(question, result);
        self.presented.clone_from(&question.draft);
    }

    pub(crate) fn has_just_shown(&self, content: &Content) -> bool {
        self.presented.as_ref() == Some(content)
    }

    /// Sets the output apart from the steps, where it is about to be printed among them.
    pub(crate) fn introduce(&self, result: &RunResult) {
        if let Manner::Live(live) = &self.manner {
            let rule = page::rule(ending::title(result), live.width());
            output::tell(&[Line::default(), rule, Line::default()]);
        }
    }

    pub(crate) fn conclude(&self, result: &RunResult) {
        let (separator, width) = match &self.manner {
            Manner::Quiet if result.status == Status::Completed => return,
            Manner::Quiet | Manner::Plain => (", ", usize::MAX),
            Manner::Live(live) => {
                output::tell(&[Line::default()]);
                (SEPARATOR, live.width())
            }
        };
        if self.outline.is_some() && result.status != Status::Waiting {
            output::note("the run had nothing more to do, and is unchanged");
        }
        output::tell(&ending::lines(result, separator, width));
        output::tell(&onward::lines(result, width));
    }
}
