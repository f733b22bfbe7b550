//! Follows one run from its start to its report, however it was started.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use redraft_runtime::{Content, Error, ResumeError, Run, RunResult, Runtime, Status};
use tokio::time::MissedTickBehavior;

use crate::ask::{self, Interview};
use crate::exit::{Exit, Unreported};
use crate::images::{self, Saved};
use crate::output::{self, Line, Reader, Screen, Tone, WriteError};
use crate::signals::Interrupt;
use crate::view::{FRAME, Outline, View, readable};
use crate::{environment, setup};

/// The options of every command that follows a run.
#[derive(clap::Args)]
pub(crate) struct Follow {
    /// Print the result as JSON, with its status, verdicts and usage
    #[arg(long)]
    json: bool,

    /// Print each event as a line of JSON; the last holds the result
    #[arg(long, conflicts_with = "json")]
    events: bool,

    /// Say nothing on standard error unless the run does not complete
    #[arg(short, long)]
    pub quiet: bool,

    /// Write any images in this folder, in place of the working one
    #[arg(long, value_name = "FOLDER")]
    images: Option<PathBuf>,
}

/// What is known of the run before it begins or goes on.
pub(crate) struct Subject<'a> {
    pub runtime: &'a Runtime,
    pub outline: Outline,
}

/// One command's time with a run, which may stop for a person and go on many times.
struct Sitting<'a> {
    options: &'a Follow,
    runtime: &'a Runtime,
    view: View,
    interrupt: Interrupt,
}

impl Follow {
    /// `start` is told whether anyone will read the text as it streams.
    pub(crate) fn to_its_end(
        &self,
        subject: Subject<'_>,
        start: impl AsyncFnOnce(bool) -> Result<Run>,
    ) -> Result<Exit> {
        setup::block_on_calls(self.follow(subject, start))
    }

    async fn follow(
        &self,
        Subject { runtime, outline }: Subject<'_>,
        start: impl AsyncFnOnce(bool) -> Result<Run>,
    ) -> Result<Exit> {
        let interrupt = Interrupt::listen().context("cannot listen for signals")?;
        let mut sitting = Sitting { options: self, runtime, view: self.view(outline), interrupt };
        let start = start(sitting.wants_text());
        // A start that is dropped on its way to a cluster may leave a run that nobody cancels.
        let run = if runtime.is_on_cluster() {
            Some(start.await)
        } else {
            sitting.interrupt.unless_asked(start).await
        };
        let Some(run) = run else {
            // The cursor may be at the end of a progress bar.
            output::tell(&[Line::default(), Line::plain("cancelled before the first call")]);
            return Ok(Exit::Cancelled);
        };
        let mut result = sitting.watch(run?).await?;
        if !self.json && !self.events {
            result = sitting.consult(result).await?;
        }
        let files = sitting.save_images(&result, result.contents()).await;
        let saved = Saved { result: &result, files: files.as_deref().unwrap_or_default() };
        let printed = self.print(&saved, &sitting.view);
        sitting.view.conclude(&result);
        printed?;
        files.context(Unreported)?;
        Ok(result.status.into())
    }

    fn view(&self, outline: Outline) -> View {
        // Events and logs may be bound for the same terminal, where they would be painted over.
        let is_shared = self.events || environment::log_filter().is_some();
        match Screen::open() {
            _ if self.quiet => View::quiet(outline),
            Some(screen) if !is_shared => View::live(screen, outline),
            _ => View::plain(outline),
        }
    }

    fn print(&self, saved: &Saved<'_>, view: &View) -> Result<(), WriteError> {
        let result = saved.result;
        if self.json {
            output::print_json(saved)?;
        } else if let Some(file) = saved.output_file().filter(|_| !self.events) {
            view.introduce(result);
            output::print(file)?;
        } else if let Some(content) = result.output.as_ref().filter(|_| !self.events) {
            if !output::prints_to_terminal() {
                output::print(content.text())?;
            } else if !view.has_just_shown(content) {
                view.introduce(result);
                output::print(&readable(content))?;
            }
        }
        Ok(())
    }
}

impl Sitting<'_> {
    fn wants_text(&self) -> bool {
        self.options.events || self.view.shows_text()
    }

    /// Writes the images that `contents` hold, and says where.
    async fn save_images(
        &self,
        result: &RunResult,
        contents: impl Iterator<Item = &Content>,
    ) -> Result<Vec<String>> {
        let images = self.runtime.journal().images(&result.id, contents).await?;
        let folder = self.options.images.clone().unwrap_or_default();
        let files = images::save(&images, &result.flow, &folder).with_context(|| {
            format!(
                "the image is kept with the run; `show {} --images FOLDER` writes it",
                result.id
            )
        })?;
        for file in files.iter().filter(|_| !self.options.quiet) {
            output::tell_as(Tone::Accent, "image", file);
        }
        Ok(files)
    }

    /// Shows the run until it stops.
    async fn watch(&mut self, mut run: Run) -> Result<RunResult> {
        let (interrupt, canceller) = (self.interrupt.clone(), run.canceller());
        tokio::spawn(async move {
            interrupt.asked().await;
            canceller.cancel();
        });
        let mut frames = tokio::time::interval(FRAME);
        frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let event = tokio::select! {
                event = run.next_event() => event,
                _ = frames.tick(), if self.view.shows_text() => {
                    self.view.refresh();
                    continue;
                }
            };
            let Some(event) = event else { return run.result().await.context(Unreported) };
            if self.options.events && output::print_json(&event)? == Reader::Gone {
                // Nobody would get what the remaining calls pay for.
                run.canceller().cancel();
            }
            self.view.follow(event);
        }
    }

    /// Puts each question to the person at the terminal, if there is one, and goes on with the
    /// answer. A question that they leave is not put again.
    async fn consult(&mut self, mut result: RunResult) -> Result<RunResult> {
        let mut seen = BTreeSet::new();
        while result.status == Status::Waiting
            && !self.interrupt.was_asked()
            && ask::is_possible()
            && let Some(question) = result.questions.iter().find(|it| seen.insert(it.id.clone()))
        {
            self.save_images(&result, question.draft.iter()).await.context(Unreported)?;
            self.view.present(question, &result);
            let mut interview = Interview::new(question.clone(), self.interrupt.clone());
            match self.answered(&result.id, &mut interview).await {
                Ok(Some(run)) => result = self.watch(run).await?,
                Ok(None) if interview.is_deserted() => break,
                Ok(None) => {}
                Err(error) => {
                    // Most likely, someone else has answered in the meantime.
                    output::tell_as(Tone::Bad, "error", &error.to_string());
                    return self.runtime.journal().result(&result.id).await.context(Unreported);
                }
            }
        }
        Ok(result)
    }

    /// Asks until the run takes an answer, or the person gives none.
    async fn answered(&self, id: &str, interview: &mut Interview) -> Result<Option<Run>, Error> {
        while let Some(answer) = interview.answer().await {
            let resume = self.runtime.resume(id).answer(interview.question_id(), answer);
            let resume = if self.wants_text() { resume } else { resume.without_text() };
            match self.interrupt.unless_asked(resume).await.transpose() {
                Err(Error::Resume(refusal @ ResumeError::BadAnswer(_))) => {
                    output::tell_as(Tone::Bad, "error", &refusal.to_string());
                }
                Ok(Some(run)) => {
                    interview.accepted();
                    return Ok(Some(run));
                }
                other => return other,
            }
        }
        Ok(None)
    }
}
