//! The Llama and Qwen3 transformer.
//!
//! candle-transformers has both, but its threads spin, which stalls a busy machine, and only the
//! process's environment can limit them. Its 8-bit models are also slow to read a prompt. These
//! layers use candle's 8-bit kernels from the caller's Rayon pool, whose threads sleep.

mod attention;
mod matrix;
mod norm;
mod weights;

use ndarray::{Array2, s};

use self::attention::{Attention, Past, Rotation};
use self::matrix::Matrix;
use self::norm::Norm;
use self::weights::Weights;
use crate::config::Config;
use crate::error::Unusable;
use crate::folder::Folder;

/// The most tokens read at once. It bounds the memory taken and the wait for a cancellation.
const BATCH: usize = 256;

pub(crate) struct Network {
    config: Config,
    size: usize,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Norm,
    /// None where the embedding serves.
    output: Option<Matrix>,
}

/// What the network keeps of the tokens that it has read.
pub(crate) struct Memory {
    length: usize,
    layers: Vec<Past>,
}

impl Network {
    pub(crate) fn load(folder: Folder<'_>, config: Config) -> Result<Self, Unusable> {
        let mut weights = Weights::load(folder, config.norm_epsilon)?;
        let table = (config.vocabulary, config.width);
        Ok(Self {
            config,
            size: weights.size(),
            embedding: weights.matrix("model.embed_tokens", table)?,
            layers: (0..config.layers)
                .map(|index| Layer::take(&mut weights, &format!("model.layers.{index}"), config))
                .collect::<Result<_, _>>()?,
            norm: weights.norm("model.norm", config.width)?,
            output: (!config.is_tied).then(|| weights.matrix("lm_head", table)).transpose()?,
        })
    }

    /// The number of parameters.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn new_memory(&self) -> Memory {
        Memory { length: 0, layers: self.layers.iter().map(|_| Past::new(self.config)).collect() }
    }

    /// Reads `tokens` and scores every token that could follow, unless it is cancelled.
    pub(crate) fn read(
        &self,
        tokens: &[u32],
        memory: &mut Memory,
        is_cancelled: impl Fn() -> bool,
    ) -> Option<Vec<f32>> {
        let mut last = None;
        for batch in tokens.chunks(BATCH) {
            let rotation = Rotation::new(self.config, memory.length, batch.len());
            let mut states = self.embedding.rows(batch);
            for (layer, past) in self.layers.iter().zip(&mut memory.layers) {
                if is_cancelled() {
                    return None;
                }
                layer.apply(&mut states, &rotation, past);
            }
            memory.length += batch.len();
            last = Some(states.slice(s![-1.., ..]).to_owned());
        }
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        Some(output.apply(&self.norm.apply(last?)).into_iter().collect())
    }
}

struct Layer {
    attention_norm: Norm,
    attention: Attention,
    feed_forward_norm: Norm,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Layer {
    fn take(weights: &mut Weights, name: &str, config: Config) -> Result<Self, Unusable> {
        let (narrow, wide) = (config.width, config.feed_forward_width);
        Ok(Self {
            attention_norm: weights.norm(&format!("{name}.input_layernorm"), narrow)?,
            attention: Attention::take(weights, &format!("{name}.self_attn"), config)?,
            feed_forward_norm: weights.norm(&format!("{name}.post_attention_layernorm"), narrow)?,
            gate: weights.matrix(&format!("{name}.mlp.gate_proj"), (wide, narrow))?,
            up: weights.matrix(&format!("{name}.mlp.up_proj"), (wide, narrow))?,
            down: weights.matrix(&format!("{name}.mlp.down_proj"), (narrow, wide))?,
        })
    }

    /// `states` has a row for each token.
    fn apply(&self, states: &mut Array2<f32>, rotation: &Rotation, past: &mut Past) {
        let input = self.attention_norm.apply(states.clone());
        *states += &self.attention.apply(&input, rotation, past);

        let input = self.feed_forward_norm.apply(states.clone());
        let gate = self.gate.apply(&input).mapv_into(|x| x / (1.0 + (-x).exp()));
        *states += &self.down.apply(&(gate * self.up.apply(&input)));
    }
}
