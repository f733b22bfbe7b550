//! `redraft resume`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use redraft_runtime::{Answer, Builder, Error, ResumeError, RunResult};

use crate::budget::Limits;
use crate::exit::{Exit, hinted};
use crate::follow::{Follow, Subject};
use crate::output::wrap;
use crate::setup::{self, Setup};
use crate::text_file;
use crate::view::Outline;

const AFTER_HELP: &str = "\
The run goes on with its own copy of its flow, and with the models that it had. No finished call is
made again. The output and the exit codes are those of `run`.

Examples:
  redraft resume last
  redraft resume 3f9a --approve --edit post.md
  redraft resume 3f9a --reject \"Name the price.\"
  redraft resume 3f9a --more 2 --budget calls=40";

/// Go on with a run that stopped, or answer its question
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Resume {
    /// The run: its id, the start of its id, or `last`
    run: String,

    /// Approve the draft that a `human` step asks about
    #[arg(long, group = "answer")]
    approve: bool,

    /// Approve this corrected draft in its place
    #[arg(long, value_name = "FILE", requires = "approve", conflicts_with = "reject")]
    edit: Option<PathBuf>,

    /// Send the draft back, with this feedback
    #[arg(long, value_name = "TEXT", group = "answer", allow_hyphen_values = true)]
    reject: Option<String>,

    /// The question that is answered [default: the only open one]
    #[arg(long, value_name = "ID", requires = "answer")]
    question: Option<String>,

    /// Give the loop that ran out N more rounds, from the best draft
    #[arg(long, value_name = "N", conflicts_with = "answer")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    more: Option<u32>,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    follow: Follow,
}

impl Resume {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let runtime = self.setup.runtime(builder, self.follow.quiet)?;
        let history = setup::block_on(async { Ok(runtime.journal().history(&self.run).await?) })?;
        let (result, budget) = (&history.result, self.limits.budget());
        // By its id, since `last` may be another run by now.
        let mut resume = runtime.resume(&result.id).budget(budget).more(self.more.unwrap_or(0));
        if let Some(answer) = self.answer()? {
            resume = resume.answer(self.question(result)?, answer);
        }
        let subject = Subject { runtime: &runtime, outline: Outline::of_history(&history) };
        self.follow.to_its_end(subject, async |wants_text| {
            let resume = if wants_text { resume } else { resume.without_text() };
            resume.await.map_err(|error| match error {
                Error::Resume(ResumeError::NotAsked(_)) => hinted(error.to_string(), open(result)),
                other => other.into(),
            })
        })
    }

    fn answer(&self) -> Result<Option<Answer>> {
        let Some(path) = &self.edit else {
            let approval = self.approve.then_some(Answer::Approve);
            return Ok(self.reject.clone().map(Answer::Reject).or(approval));
        };
        let text = File::open(path).and_then(text_file::read);
        let text = text.with_context(|| format!("cannot read `{}`", path.display()))?;
        Ok(Some(Answer::Edit(text.as_str().into())))
    }

    fn question<'a>(&'a self, result: &'a RunResult) -> Result<&'a str> {
        match (&self.question, &result.questions[..]) {
            (Some(id), _) => Ok(id),
            (None, [only]) => Ok(&only.id),
            (None, []) => Err(hinted("there is no question to answer", open(result))),
            (None, _) => Err(hinted("several questions are open; name one", open(result))),
        }
    }
}

/// What the run is waiting for.
fn open(result: &RunResult) -> String {
    const OPENING_COLUMNS: usize = 60;
    if result.questions.is_empty() {
        let standing =
            if result.interrupted { "interrupted".into() } else { result.status.to_string() };
        return format!("the run is {standing}, and has no open question");
    }
    let lines = result.questions.iter().map(|question| {
        let opening = wrap(&question.text, OPENING_COLUMNS, 1).concat();
        format!("--question {} is open, at {}: {opening}", question.id, question.step)
    });
    lines.collect::<Vec<_>>().join("\n")
}
