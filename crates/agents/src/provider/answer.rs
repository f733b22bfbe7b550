//! Gathers a [`Reply`] from a whole completion or from the events of a stream.

use super::calls::Calls;
use super::completion::{Choice, Completion, Content, REPLY_LIMIT, too_large};
use super::failure::Failure;
use crate::net::Secrets;
use crate::{Delta, Finish, Reply, Sink, Tokens};

/// The answer of one attempt, so far.
pub(super) struct Answer<'a> {
    secrets: &'a Secrets,
    sink: Option<Sink<'a>>,
    text: String,
    /// How much of `text` is known to hold no secret, and has gone to the sink.
    cleared: usize,
    refused: bool,
    pub finish: Option<Finish>,
    pub tokens: Option<Tokens>,
    /// Only where tools were offered.
    pub calls: Option<Box<Calls>>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(
        secrets: &'a Secrets,
        sink: Option<Sink<'a>>,
        calls: Option<Box<Calls>>,
    ) -> Self {
        let text = String::new();
        Self { secrets, sink, text, cleared: 0, refused: false, finish: None, tokens: None, calls }
    }

    pub(super) fn has_begun(&self) -> bool {
        !self.text.is_empty() || self.calls.as_ref().is_some_and(|calls| !calls.is_empty())
    }

    pub(super) fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    pub(super) fn absorb(&mut self, completion: Completion) -> Result<(), Failure> {
        if let Some(error) = &completion.error {
            return Err(Failure::in_band(error));
        }
        self.tokens = completion.tokens().or(self.tokens);
        let first = completion.choices.into_iter().flatten().next();
        first.map_or(Ok(()), |choice| self.absorb_choice(choice))
    }

    fn absorb_choice(&mut self, choice: Choice) -> Result<(), Failure> {
        if let Some(error) = &choice.error {
            return Err(Failure::in_band(error));
        }
        let is_whole = choice.delta.is_none() && choice.message.is_some();
        // A whole message at the end of a stream only repeats it.
        if let Some(mut words) = choice.delta.or(choice.message.filter(|_| !self.has_begun())) {
            if let Some(calls) = &mut self.calls {
                calls.absorb(&mut words, is_whole)?;
            }
            self.say(&words.content.map(Content::into_text).unwrap_or_default())?;
            self.refuse(&words.refusal.unwrap_or_default())?;
        }
        match choice.finish_reason.filter(|reason| !reason.is_empty()) {
            Some(reason) => self.finish = Some(finish(reason)?),
            None if is_whole => self.finish = Some(Finish::Complete),
            None => {}
        }
        Ok(())
    }

    pub(super) fn say(&mut self, piece: &str) -> Result<(), Failure> {
        if self.text.len() + piece.len() > REPLY_LIMIT {
            return Err(Failure::in_band(&too_large()));
        }
        if !piece.is_empty() {
            self.write(piece);
        }
        Ok(())
    }

    pub(super) fn refuse(&mut self, piece: &str) -> Result<(), Failure> {
        self.refused |= !piece.is_empty();
        self.say(piece)
    }

    /// Takes the text that came with an error status as the answer, unless a stream has begun one.
    pub(super) fn salvage(mut self, text: &str, finish: Finish) -> Reply {
        self.calls = None;
        if !self.has_begun() {
            self.write(text);
        }
        self.seal(finish)
    }

    pub(super) fn into_reply(self) -> Result<Reply, Failure> {
        match self.finish {
            Some(_) if self.refused => Ok(self.seal(Finish::Refused)),
            Some(finish) => Ok(self.seal(finish)),
            None => Err(Failure::broken("the reply ended before the answer was finished")),
        }
    }

    fn seal(mut self, finish: Finish) -> Reply {
        self.clear_to(self.text.len());
        let attachment = self.calls.and_then(|calls| calls.seal(self.secrets));
        Reply { text: self.text.into(), finish, tokens: self.tokens, attachment }
    }

    /// A secret may be split between pieces, so what could be the start of one is held back.
    fn write(&mut self, piece: &str) {
        self.text.push_str(piece);
        self.secrets.mask(&mut self.text, self.cleared);
        self.clear_to(self.text.len() - self.secrets.undecided(&self.text[self.cleared..]));
    }

    fn clear_to(&mut self, end: usize) {
        if let Some(sink) = self.sink.filter(|_| end > self.cleared) {
            sink(Delta::Text(&self.text[self.cleared..end]));
        }
        self.cleared = end;
    }
}

fn finish(mut reason: String) -> Result<Finish, Failure> {
    reason.make_ascii_lowercase();
    // Gemini adds its own reason after a colon.
    match reason.split(':').next().unwrap_or_default() {
        "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => {
            Ok(Finish::CutOff)
        }
        "content_filter" | "refusal" | "safety" | "recitation" | "blocklist"
        | "prohibited_content" | "spii" => Ok(Finish::Refused),
        known @ ("error"
        | "abort"
        | "repetition"
        | "network_error"
        | "malformed_response"
        | "insufficient_system_resource"
        | "malformed_function_call"
        | "function_call_filter") => {
            Err(Failure::broken(format!("the server gave up on the answer ({known})")))
        }
        _ => Ok(Finish::Complete),
    }
}
