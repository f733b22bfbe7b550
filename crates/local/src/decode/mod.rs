//! From the network's scores to a reply that has the right shape and comes to an end.

mod json;
mod lengths;
mod passage;
mod prose;
mod sampler;
mod schema;
mod utf8;

use redraft_agents::ModelError;

pub(crate) use self::json::Json;
pub(crate) use self::lengths::{Lengths, SMALL_MODEL};
pub(crate) use self::prose::Prose;
pub(crate) use self::sampler::Sampler;
pub(crate) use self::utf8::Utf8Stream;

/// Steers one reply, token by token.
pub(crate) trait Guide {
    /// Picks the next token, given the network's score for each.
    fn choose(&mut self, logits: Vec<f32>, sampler: &mut Sampler) -> Result<u32, ModelError>;

    /// Whether the reply has reached its proper end.
    fn is_complete(&self) -> bool;
}
