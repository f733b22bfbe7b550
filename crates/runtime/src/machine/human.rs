//! A `human` step: a task that no effect performs, and that a resumption answers.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use redraft_agents::{Action, Content};
use serde_json::Value;

use super::Machine;
use super::frame::{FrameId, Product};
use super::task::{Job, Progress, Task, TaskId};
use crate::{Answer, Question, ResumeError};

pub(super) struct Asking {
    pub text: Arc<str>,
    pub since: Timestamp,
    /// The step's `timeout`. Nothing runs while a run waits, so it is the late answer that fails.
    pub patience: Option<Duration>,
}

/// What a person decided.
#[derive(Clone)]
pub(super) struct Decision {
    pub action: Action,
    pub feedback: Arc<str>,
    pub edit: Option<Content>,
}

impl Machine {
    pub(super) fn questions(&self) -> impl Iterator<Item = Question> {
        self.tasks.waiting().filter_map(|(id, task)| self.question(id, task))
    }

    pub(super) fn question(&self, id: TaskId, task: &Task) -> Option<Question> {
        let Job::Human(asking) = &task.job else { return None };
        let run = self.id.get(..8).unwrap_or(&self.id);
        let draft = self[task.post.frame].board.draft().cloned();
        Some(Question {
            id: format!("{run}-{id}"),
            step: task.step.clone(),
            text: asking.text.clone(),
            draft,
        })
    }

    fn asked(&self, question: &str) -> Option<(TaskId, &Task)> {
        self.tasks
            .waiting()
            .find(|(id, task)| self.question(*id, task).is_some_and(|asked| asked.id == question))
    }

    /// Checks an answer, and tidies an edit as a writer's answer would be.
    pub(super) fn vet_answer(
        &self,
        question: &str,
        answer: &mut Answer,
    ) -> Result<(), ResumeError> {
        let (_, task) =
            self.asked(question).ok_or_else(|| ResumeError::NotAsked(question.to_owned()))?;
        match answer {
            Answer::Edit(edit) => self.fit_edit(task.post.frame, edit).map(|fitted| *edit = fitted),
            Answer::Reject(words) if words.trim().is_empty() => {
                Err("a rejection must say what is wrong".to_owned())
            }
            Answer::Approve | Answer::ApproveWith(_) | Answer::Reject(_) => Ok(()),
        }
        .map_err(ResumeError::BadAnswer)
    }

    fn fit_edit(&self, id: FrameId, edit: &Content) -> Result<Content, String> {
        if !self.images.within(self[id].board.draft()).is_empty() {
            return Err("an image cannot be edited; reject it, and say what to change".to_owned());
        }
        if edit.is_blank() {
            return Err("the edited draft is empty".to_owned());
        }
        if self[id].board.draft().and_then(Content::data).is_none() {
            // Editors add a final newline, and on Windows change the others.
            return Ok(edit
                .text()
                .trim_end()
                .trim_start_matches(['\r', '\n'])
                .replace("\r\n", "\n")
                .as_str()
                .into());
        }
        let fields: Value = serde_json::from_str(edit.text())
            .map_err(|error| format!("the draft is JSON, and the edit is not: {error}"))?;
        match self[id].drafter.as_ref().filter(|drafter| !drafter.writes_prose()) {
            Some(drafter) => drafter.accept(fields, &[]),
            None => Ok(fields.into()),
        }
    }

    pub(super) fn take_answer(&mut self, question: &str, answer: &Answer) {
        let Some((id, Task { job: Job::Human(asking), .. })) = self.asked(question) else { return };
        let waited = self.now.duration_since(asking.since).unsigned_abs();
        let progress = if let Some(patience) = asking.patience.filter(|patience| waited > *patience)
        {
            Progress::Failed(format!(
                "the answer came after its `timeout` of {}; resume to be asked again",
                humantime::format_duration(patience)
            ))
        } else {
            let (action, feedback, edit) = match answer {
                Answer::Approve => (Action::Proceed, "", None),
                Answer::ApproveWith(words) => (Action::Proceed, words.trim(), None),
                Answer::Edit(edit) => (Action::Proceed, "", Some(edit.clone())),
                Answer::Reject(words) => (Action::Retry, words.trim(), None),
            };
            Progress::Done(Product::Decided(Decision { action, feedback: feedback.into(), edit }))
        };
        self.advance(id, progress);
    }
}
