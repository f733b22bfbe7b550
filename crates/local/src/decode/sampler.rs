//! Draws a token at random, by its score.

use redraft_agents::ModelError;

use crate::error::setup;

const DEFAULT_TEMPERATURE: f64 = 0.7;
/// A token this much less likely than the best is never drawn. Small models derail on those.
const LEAST_ODDS: f64 = 0.05;

pub(crate) struct Sampler {
    temperature: f64,
    random: fastrand::Rng,
}

impl Sampler {
    pub(crate) fn new(temperature: Option<f64>, random: fastrand::Rng) -> Self {
        Self { temperature: temperature.unwrap_or(DEFAULT_TEMPERATURE), random }
    }

    /// Fails if no token has a finite score.
    pub(super) fn draw(&mut self, logits: &[f32]) -> Result<u32, ModelError> {
        let scored = (0..).zip(logits.iter().map(|&logit| f64::from(logit)));
        let scored = scored.filter(|(_, logit)| logit.is_finite());
        let (best, highest) =
            scored.clone().max_by(|a, b| a.1.total_cmp(&b.1)).ok_or_else(|| {
                setup("the local model scored no token; its weights or tokenizer are damaged")
            })?;
        if self.temperature <= 0.0 {
            return Ok(best);
        }
        let lowest = highest + self.temperature * LEAST_ODDS.ln();
        let odds: Vec<_> = scored
            .filter(|&(_, logit)| logit >= lowest)
            .map(|(token, logit)| (token, ((logit - highest) / self.temperature).exp()))
            .collect();
        let mut left = self.random.f64() * odds.iter().map(|(_, odds)| odds).sum::<f64>();
        let drawn = odds.into_iter().find(|(_, odds)| {
            left -= odds;
            left < 0.0
        });
        Ok(drawn.map_or(best, |(token, _)| token))
    }
}
