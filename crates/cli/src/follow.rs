//! Follows one run from its start to its report, however it was started.

use std::time::Duration;

use anyhow::{Context, Result};
use redraft_runtime::{Content, Error, Flow, Run, RunResult};
use tokio::time::MissedTickBehavior;

use crate::environment;
use crate::exit::{Exit, Unreported};
use crate::output::{self, Line, Reader, Screen, WriteError};
use crate::signals::Interrupt;
use crate::view::{FRAME, View};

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
}

impl Follow {
    /// `start` is told whether anyone will read the text as it streams.
    pub(crate) fn to_its_end(
        &self,
        flow: &Flow,
        start: impl AsyncFnOnce(bool) -> Result<Run, Error>,
    ) -> Result<Exit> {
        if !self.quiet {
            output::tell_problems(flow.graph().warnings());
            flow.model_notice().into_iter().for_each(output::note);
        }
        // The run has a thread to itself, so a reader who stalls holds up neither it nor Ctrl-C.
        let tokio =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let tokio = tokio.context("cannot start a thread")?;
        let exit = tokio.block_on(self.follow(flow, start));
        // A local model may be in the middle of a long computation that nobody wants.
        tokio.shutdown_timeout(Duration::from_millis(100));
        exit
    }

    async fn follow(
        &self,
        flow: &Flow,
        start: impl AsyncFnOnce(bool) -> Result<Run, Error>,
    ) -> Result<Exit> {
        let interrupt = Interrupt::listen().context("cannot listen for signals")?;
        let mut view = self.view(flow);
        let wants_text = self.events || view.shows_text();
        let mut run = tokio::select! {
        run = start(wants_text) => run?,
        () = interrupt.clone().asked() => {
        // The cursor may be at the end of a progress bar.
        output::tell(&[Line::default(), Line::plain("cancelled before the first call")]);
        return Ok(Exit::Cancelled);
        }
        };
        let canceller = run.canceller();
        tokio::spawn(async move {
            interrupt.asked().await;
            canceller.cancel();
        });

        self.relay(&mut run, &mut view).await?;
        let result = run.result().await.context(Unreported)?;
        let printed = self.print(&result, &view);
        view.conclude(&result);
        printed?;
        Ok(result.status.into())
    }

    fn view(&self, flow: &Flow) -> View {
        // Events and logs may be bound for the same terminal, where they would be painted over.
        let is_shared = self.events || environment::log_filter().is_some();
        match Screen::open() {
            _ if self.quiet => View::quiet(),
            Some(screen) if !is_shared => View::live(screen, flow),
            _ => View::plain(),
        }
    }

    async fn relay(&self, run: &mut Run, view: &mut View) -> Result<(), WriteError> {
        let mut frames = tokio::time::interval(FRAME);
        frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let event = tokio::select! {
                event = run.next_event() => event,
                _ = frames.tick(), if view.shows_text() => {
                    view.refresh();
                    continue;
                }
            };
            let Some(event) = event else { return Ok(()) };
            if self.events && output::print_json(&event)? == Reader::Gone {
                // Nobody would get what the remaining calls pay for.
                run.canceller().cancel();
            }
            view.follow(event);
        }
    }

    fn print(&self, result: &RunResult, view: &View) -> Result<(), WriteError> {
        if self.json {
            output::print_json(result)?;
        } else if let Some(content) = result.output.as_ref().filter(|_| !self.events) {
            view.introduce(result);
            print_content(content)?;
        }
        Ok(())
    }
}

fn print_content(content: &Content) -> Result<Reader, WriteError> {
    match content.data() {
        Some(data) if output::prints_to_terminal() => output::print(&format!("{data:#}")),
        _ => output::print(content.text()),
    }
}
