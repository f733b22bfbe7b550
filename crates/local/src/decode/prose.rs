//! Guides a reply in free text.

use redraft_agents::ModelError;

use super::passage::Passage;
use super::{Guide, Lengths, Sampler};
use crate::vocabulary::Vocabulary;

pub(crate) struct Prose<'a> {
    vocabulary: &'a Vocabulary,
    passage: Passage<'a>,
    /// Tokens that may not open a line.
    barred_openers: Vec<u32>,
    has_ended: bool,
}

impl<'a> Prose<'a> {
    pub(crate) fn new(vocabulary: &'a Vocabulary, lengths: Lengths) -> Self {
        let passage = Passage::new(vocabulary, lengths.prose);
        Self { vocabulary, passage, barred_openers: Vec::new(), has_ended: false }
    }

    /// Keeps lines from opening with a tag. Shown a prompt whose parts are in tags, a small model
    /// copies the prompt out instead of answering it.
    pub(crate) fn without_tags(self) -> Self {
        let opens_tag = |bytes: &[u8]| bytes.trim_ascii_start().starts_with(b"<");
        Self { barred_openers: self.vocabulary.matching(opens_tag), ..self }
    }
}

impl Guide for Prose<'_> {
    fn choose(&mut self, mut logits: Vec<f32>, sampler: &mut Sampler) -> Result<u32, ModelError> {
        let ends = if self.passage.says_something() { self.vocabulary.ends() } else { &[] };
        for token in self.vocabulary.silent().iter().filter(|token| !ends.contains(token)) {
            logits[*token as usize] = f32::NEG_INFINITY;
        }
        if self.passage.is_at_line_start() {
            for &token in &self.barred_openers {
                logits[token as usize] = f32::NEG_INFINITY;
            }
        }
        self.passage.steer(&mut logits, ends);
        let token = sampler.draw(&logits)?;
        self.passage.push(token);
        self.has_ended = ends.contains(&token);
        Ok(token)
    }

    fn is_complete(&self) -> bool {
        self.has_ended
    }
}
