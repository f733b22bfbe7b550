//! Guides a reply that must fit a JSON Schema, and must be whole before the token cap.

use std::collections::VecDeque;
use std::fmt::Display;

use llguidance::Matcher;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::SimpleVob;
use redraft_agents::ModelError;
use serde_json::Value;

use super::passage::Passage;
use super::{Guide, Lengths, Sampler, schema};
use crate::error::bad_request;
use crate::vocabulary::Vocabulary;

/// What closes a value, in the order to try.
const CLOSERS: [&str; 7] = ["\"", "]", "}", ",", " null", "null", "n"];
/// A number is ended after this many digits, which a double still holds exactly.
const MOST_DIGITS: usize = 15;
/// A generous guess at the tokens needed to close array items and other optional parts.
const OPTIONAL_PARTS: usize = 192;

pub(crate) struct Json<'a> {
    vocabulary: &'a Vocabulary,
    matcher: Matcher,
    string_length: usize,
    tokens_left: usize,
    /// With fewer tokens left than this, a token is taken only if a way out remains after it.
    near_the_cap: usize,
    /// Tokens that would complete the reply from here. Known only near the cap.
    way_out: Option<VecDeque<u32>>,
    place: Place<'a>,
}

enum Place<'a> {
    Structure { digits: usize },
    String { passage: Passage<'a>, is_escaped: bool },
}

fn unfit(cause: impl Display) -> ModelError {
    bad_request(format!("the local model cannot follow this schema: {cause}"))
}

impl<'a> Json<'a> {
    pub(crate) fn new(
        vocabulary: &'a Vocabulary,
        schema: &Value,
        lengths: Lengths,
    ) -> Result<Self, ModelError> {
        let grammar = TopLevelGrammar::from_json_schema(schema::bounded(schema, lengths));
        let parser = vocabulary.grammars().create_parser(grammar).map_err(unfit)?;
        let matcher = Matcher::new(Ok(parser));
        let way_out = way_out(vocabulary, matcher.clone(), lengths.cap);
        Ok(Self {
            vocabulary,
            matcher,
            string_length: lengths.string,
            tokens_left: lengths.cap,
            near_the_cap: way_out.as_ref().map_or(0, VecDeque::len) + OPTIONAL_PARTS,
            way_out,
            place: Place::Structure { digits: 0 },
        })
    }

    fn propose(&mut self, mut logits: Vec<f32>, sampler: &mut Sampler) -> Result<u32, ModelError> {
        let allowed = self.matcher.compute_mask().map_err(unfit)?;
        match &self.place {
            Place::Structure { digits } if *digits >= MOST_DIGITS => {
                if let Some(token) = closer(self.vocabulary, &allowed) {
                    return Ok(token);
                }
            }
            Place::String { passage, is_escaped: false } => {
                passage.steer(&mut logits, self.vocabulary.token("\"").as_slice());
            }
            _ => {}
        }
        for (token, logit) in (0..).zip(&mut logits) {
            if !allowed.is_allowed(token) {
                *logit = f32::NEG_INFINITY;
            }
        }
        sampler.draw(&logits)
    }

    /// `token` if the reply can still be completed after it, or else the next step of the way out.
    fn within_the_cap(&mut self, token: u32) -> Result<u32, ModelError> {
        if self.tokens_left >= self.near_the_cap {
            self.way_out = None;
            return Ok(token);
        }
        let mut after = self.matcher.clone();
        after.consume_token(token).map_err(unfit)?;
        if let Some(way_out) = way_out(self.vocabulary, after, self.tokens_left) {
            self.way_out = Some(way_out);
            return Ok(token);
        }
        Ok(self.way_out.as_mut().and_then(VecDeque::pop_front).unwrap_or(token))
    }

    fn advance(&mut self, token: u32) {
        if let Place::String { passage, .. } = &mut self.place {
            passage.push(token);
        }
        for &byte in self.vocabulary.bytes(token) {
            match (&mut self.place, byte) {
                (Place::Structure { .. }, b'"') => {
                    let passage = Passage::new(self.vocabulary, self.string_length);
                    self.place = Place::String { passage, is_escaped: false };
                }
                (Place::Structure { digits }, b'0'..=b'9') => *digits += 1,
                (Place::Structure { .. }, b'.') => {}
                (Place::Structure { .. }, _) | (Place::String { is_escaped: false, .. }, b'"') => {
                    self.place = Place::Structure { digits: 0 };
                }
                (Place::String { is_escaped, .. }, _) => {
                    *is_escaped = !*is_escaped && byte == b'\\';
                }
            }
        }
    }
}

impl Guide for Json<'_> {
    fn choose(&mut self, logits: Vec<f32>, sampler: &mut Sampler) -> Result<u32, ModelError> {
        self.tokens_left -= 1;
        let proposed = self.propose(logits, sampler)?;
        let token = self.within_the_cap(proposed)?;
        self.matcher.consume_token(token).map_err(unfit)?;
        self.advance(token);
        Ok(token)
    }

    fn is_complete(&self) -> bool {
        self.matcher.is_stopped()
    }
}

/// At most `limit` tokens that complete the reply, if closing everything in turn finds them.
fn way_out(vocabulary: &Vocabulary, mut matcher: Matcher, limit: usize) -> Option<VecDeque<u32>> {
    let mut tokens = VecDeque::new();
    while !matcher.is_stopped() {
        if tokens.len() == limit {
            return None;
        }
        let allowed = matcher.compute_mask().ok()?;
        let longest = || allowed.iter().max_by_key(|&token| vocabulary.bytes(token).len());
        let token = closer(vocabulary, &allowed).or_else(longest)?;
        matcher.consume_token(token).ok()?;
        tokens.push_back(token);
    }
    Some(tokens)
}

fn closer(vocabulary: &Vocabulary, allowed: &SimpleVob) -> Option<u32> {
    let closers = CLOSERS.iter().filter_map(|text| vocabulary.token(text));
    closers.chain(vocabulary.ends().iter().copied()).find(|&token| allowed.is_allowed(token))
}
