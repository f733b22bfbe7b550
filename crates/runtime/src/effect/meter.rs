//! Keeps a search's embedding within what was reserved for it, and counts what it took.

#![cfg_attr(not(feature = "knowledge"), allow(dead_code, reason = "only a library embeds"))]

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use redraft_agents::{Embeddings, Finish, ModelError, Reply, Tokens};

use crate::models::Seated;

pub(super) struct Meter<'a> {
    pub seated: &'a Seated,
    /// The bytes of new passages that budgets have made room for.
    allowance: u64,
    reading: Mutex<Reading>,
}

#[derive(Default)]
pub(super) struct Reading {
    /// The bytes of new passages that were let through.
    pub admitted: u64,
    /// The allowance that the search needs, if it had too little.
    pub backlog: Option<u64>,
    /// What each answered request took, where the provider said.
    tokens: Vec<Option<u64>>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(seated: &'a Seated, allowance: u64) -> Self {
        Self { seated, allowance, reading: Mutex::default() }
    }

    pub(super) fn admit(&self, bytes: usize) -> Result<(), String> {
        let mut reading = self.reading();
        let (needed, most) = (reading.admitted + bytes as u64, self.seated.terms.most_embedded());
        if needed > most.into() {
            return Err(format!(
                "the folder's new passages may take {needed} tokens, and one search embeds at most \
                 {most}; set a higher `max_input_tokens` on that model"
            ));
        }
        if needed > self.allowance {
            reading.backlog = Some(needed);
            return Err("the folder or the length of the model's vectors has changed; \
                        a resume embeds what is new"
                .to_owned());
        }
        reading.admitted = needed;
        Ok(())
    }

    pub(super) async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let Embeddings { vectors, tokens } = self.seated.model.embed(texts).await?;
        self.reading().tokens.push(tokens);
        Ok(vectors)
    }

    pub(super) fn finish(self) -> Reading {
        std::mem::take(&mut self.reading())
    }

    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.reading.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reading {
    /// All the requests as one call, if any was answered.
    pub(super) fn reply(&self) -> Option<Reply> {
        let input = self.tokens.iter().try_fold(0, |sum: u64, it| Some(sum.saturating_add((*it)?)));
        let tokens = input.map(|input| Tokens { input, cached: Some(0), ..Tokens::default() });
        let (text, finish) = (Arc::default(), Finish::Complete);
        (!self.tokens.is_empty()).then_some(Reply { text, finish, tokens, attachment: None })
    }
}
