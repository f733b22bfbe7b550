//! Takes the answer to a `human` step from the person at the terminal.

mod edit;
mod keyboard;

pub(crate) use keyboard::is_attended as is_possible;
use redraft_runtime::{Answer, Question};

use self::edit::Edit;
use crate::output::{self, Line, Tone};
use crate::signals::Interrupt;
use crate::view;

/// One question, from when it is put until it is answered or left.
pub(crate) struct Interview {
    question: Question,
    interrupt: Interrupt,
    edit: Option<Edit>,
    /// Whether the last answer given was the edit.
    offered_edit: bool,
    is_deserted: bool,
}

impl Interview {
    pub(crate) fn new(question: Question, interrupt: Interrupt) -> Self {
        Self { question, interrupt, edit: None, offered_edit: false, is_deserted: false }
    }

    pub(crate) fn question_id(&self) -> &str {
        &self.question.id
    }

    /// Whether the person ended the input or interrupted, and so wants no further question.
    pub(crate) fn is_deserted(&self) -> bool {
        self.is_deserted
    }

    /// `None` leaves the question waiting.
    pub(crate) async fn answer(&mut self) -> Option<Answer> {
        loop {
            // Only what is typed in sight of the question may answer it.
            keyboard::discard_pending();
            let choice = self.read_line(&self.menu()).await?;
            let edited = self.edited().map(Into::into);
            self.offered_edit = false;
            match choice.trim().to_lowercase().as_str() {
                "a" | "approve" => {
                    self.offered_edit = edited.is_some();
                    return Some(edited.map_or(Answer::Approve, Answer::Edit));
                }
                "e" | "edit" => {
                    if let Err(error) = self.edit() {
                        output::tell_as(Tone::Bad, "error", &format!("{error:#}"));
                    }
                }
                "r" | "reject" => match self.feedback().await? {
                    words if words.trim().is_empty() => {}
                    words => return Some(Answer::Reject(words)),
                },
                "l" | "leave" => return None,
                _ => output::tell(&[Line::new(Tone::Faint, "Type a, e, r or l, and then Enter.")]),
            }
        }
    }

    /// Says that the run took the last answer.
    pub(crate) fn accepted(&mut self) {
        if let Some(edit) = self.edit.take_if(|_| self.offered_edit) {
            edit.discard();
        }
        output::tell(&[Line::default()]);
    }

    fn edited(&self) -> Option<&str> {
        self.edit.as_ref()?.changed()
    }

    fn menu(&self) -> Line {
        let approve = if self.edited().is_some() { "pprove your edit" } else { "pprove" };
        let choices = [("a", approve), ("e", "dit"), ("r", "eject"), ("l", "eave it waiting")];
        let choices = choices
            .map(|(key, rest)| Line::new(Tone::Accent, format!("[{key}]")).and(Tone::Plain, rest));
        Line::join(&choices, ", ").and(Tone::Plain, ": ")
    }

    /// Closing the editor approves nothing: the changes are shown, and the question stands.
    fn edit(&mut self) -> anyhow::Result<()> {
        let draft = self.question.draft.as_ref();
        let edit = match &mut self.edit {
            Some(edit) => edit,
            none => none.insert(Edit::of(draft)?),
        };
        edit.open()?;
        match edit.changed() {
            Some(text) => view::present_edit(draft, text),
            None => output::note("the draft is unchanged"),
        }
        Ok(())
    }

    async fn feedback(&mut self) -> Option<String> {
        output::tell(&[Line::plain("What should change? End with an empty line.")]);
        let mut words = String::new();
        loop {
            let line = self.read_line(&Line::new(Tone::Accent, "> ")).await?;
            // An empty line with more behind it is part of a paste.
            if line.trim().is_empty() && !keyboard::has_pending() {
                return Some(words);
            }
            words += &line;
        }
    }

    async fn read_line(&mut self, prompt: &Line) -> Option<String> {
        if !keyboard::has_pending() {
            output::prompt(prompt);
        }
        let line = self.interrupt.unless_asked(keyboard::read_line()).await.flatten();
        if line.is_none() {
            self.is_deserted = true;
            output::tell(&[Line::default()]);
        }
        line
    }
}
