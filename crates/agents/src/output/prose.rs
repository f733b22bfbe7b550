//! A prose answer without the model's thinking or the blank space around it.

use std::sync::Arc;

pub(super) const THINK: &str = "<think>";
pub(super) const THOUGHT: &str = "</think>";

/// A reply without the think blocks that open it.
pub(super) fn after_thinking(reply: &str) -> &str {
    let mut answer = reply.trim();
    while let Some(thinking) = answer.strip_prefix(THINK) {
        answer = thinking.split_once(THOUGHT).map_or("", |(_, rest)| rest.trim_start());
    }
    answer
}

/// The answer in a whole reply. It shares the reply where nothing is removed.
pub(crate) fn prose(reply: &Arc<str>) -> Arc<str> {
    // Some chat templates open the block themselves, and their models close it just so.
    let answer = match reply.split_once("\n</think>\n\n") {
        Some((thinking, answer)) if !thinking.contains(THINK) => answer.trim(),
        _ => after_thinking(reply),
    };
    if answer.len() == reply.len() { reply.clone() } else { answer.into() }
}

/// Picks the answer out of a reply as it is streamed.
#[derive(Debug, Default)]
pub struct ProseStream {
    /// What may yet turn out to be thinking, or blank space at the end.
    held: String,
    thinking: bool,
    shown: String,
}

impl ProseStream {
    /// Takes the next piece of the reply, and returns what it adds to the answer.
    pub fn push(&mut self, piece: &str) -> &str {
        let before = self.shown.len();
        self.held += piece;
        if before > 0 || self.skip_to_answer() {
            let end = if piece.trim_end().is_empty() { 0 } else { self.held.trim_end().len() };
            self.shown.extend(self.held.drain(..end));
        }
        &self.shown[before..]
    }

    /// What the whole reply's answer adds to what was streamed. If what was streamed turned out not
    /// to be its beginning, the answer itself is the error.
    pub fn finish(&self, reply: &Arc<str>) -> Result<String, String> {
        let answer = prose(reply);
        answer.strip_prefix(&self.shown).map(str::to_owned).ok_or_else(|| answer.to_string())
    }

    fn skip_to_answer(&mut self) -> bool {
        loop {
            if self.thinking {
                let end = self.held.find(THOUGHT).map(|at| at + THOUGHT.len());
                let tail =
                    self.held.floor_char_boundary(self.held.len().saturating_sub(THOUGHT.len()));
                self.held.drain(..end.unwrap_or(tail));
                if end.is_none() {
                    return false;
                }
            }
            self.held.drain(..self.held.len() - self.held.trim_start().len());
            self.thinking = self.held.starts_with(THINK);
            if !self.thinking {
                return !THINK.starts_with(&self.held);
            }
        }
    }
}
