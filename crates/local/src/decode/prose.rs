//! Guides a reply in free text.

use redraft_agents::ModelError;

use super::passage::Passage;
use super::{Guide, Lengths, Sampler};
use crate::vocabulary::Vocabulary;

pub(crate) struct Prose<'a> {
    vocabulary: &'a Vocabulary,
    passage: Passage<'a>,
    has_ended: bool,
}

impl<'a> Prose<'a> {
    pub(crate) fn new(vocabulary: &'a Vocabulary, lengths: Lengths) -> Self {
        Self { vocabulary, passage: Passage::new(vocabulary, lengths.prose), has_ended: false }
    }
}

impl Guide for Prose<'_> {
    fn choose(&mut self, mut logits: Vec<f32>, sampler: &mut Sampler) -> Result<u32, ModelError> {
        let ends = if self.passage.says_something() { self.vocabulary.ends() } else { &[] };
        for token in self.vocabulary.silent().iter().filter(|token| !ends.contains(token)) {
            logits[*token as usize] = f32::NEG_INFINITY;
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
