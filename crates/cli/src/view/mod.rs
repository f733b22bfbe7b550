//! Shows a run on standard error.
//!
//! A [`Story`] turns events into [`Entry`]s and knows which steps are at work. The live view paints
//! both on a terminal; the plain one writes a line for each entry.

mod ending;
mod entry;
pub(crate) mod figures;
mod live;
mod story;

pub(crate) use live::FRAME;
use redraft_runtime::{Event, Flow, RunResult, Status};

use self::live::Live;
use self::story::Story;
use crate::output::{self, Line, Screen};

pub(crate) struct View {
    story: Story,
    manner: Manner,
}

enum Manner {
    Quiet,
    Plain,
    Live(Live),
}

impl View {
    pub(crate) fn quiet() -> Self {
        Self { story: Story::default(), manner: Manner::Quiet }
    }

    pub(crate) fn plain() -> Self {
        Self { story: Story::default(), manner: Manner::Plain }
    }

    pub(crate) fn live(screen: Screen, flow: &Flow) -> Self {
        Self { story: Story::default(), manner: Manner::Live(Live::new(screen, flow)) }
    }

    /// Whether it shows answers as they are written, and so needs a refresh every [`FRAME`].
    pub(crate) fn shows_text(&self) -> bool {
        matches!(self.manner, Manner::Live(_))
    }

    pub(crate) fn follow(&mut self, event: Event) {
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

    /// Sets the output apart from the steps, where it is about to be printed among them.
    pub(crate) fn introduce(&self, result: &RunResult) {
        if let Manner::Live(live) = &self.manner
            && output::prints_to_terminal()
        {
            output::tell(&[Line::default(), live.rule(ending::title(result)), Line::default()]);
        }
    }

    pub(crate) fn conclude(&self, result: &RunResult) {
        match &self.manner {
            Manner::Quiet if result.status == Status::Completed => {}
            Manner::Quiet | Manner::Plain => output::tell(&ending::lines(result, ", ", usize::MAX)),
            Manner::Live(live) => {
                output::tell(&[Line::default()]);
                output::tell(&ending::lines(result, live::SEPARATOR, live.width()));
            }
        }
    }
}
