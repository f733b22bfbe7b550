//! The shape of a model, from its `config.json`.

use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::Value;

use crate::error::Unusable;
use crate::folder::{CONFIG, Folder};

#[derive(Clone, Copy)]
pub(crate) struct Config {
    pub(crate) vocabulary: usize,
    pub(crate) context: usize,
    pub(crate) layers: usize,
    pub(crate) width: usize,
    pub(crate) feed_forward_width: usize,
    pub(crate) heads: usize,
    pub(crate) key_heads: usize,
    pub(crate) head_width: usize,
    pub(crate) norm_epsilon: f32,
    pub(crate) rope_theta: f32,
    /// Qwen3 normalises each head's query and key. It is otherwise a Llama.
    pub(crate) has_head_norms: bool,
    /// Whether the embedding is also the output layer.
    pub(crate) is_tied: bool,
}

#[derive(Deserialize)]
struct Written {
    vocab_size: NonZeroUsize,
    max_position_embeddings: NonZeroUsize,
    num_hidden_layers: NonZeroUsize,
    hidden_size: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    num_attention_heads: NonZeroUsize,
    num_key_value_heads: Option<NonZeroUsize>,
    head_dim: Option<NonZeroUsize>,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    /// Where Transformers 5 keeps `rope_theta`.
    rope_parameters: Option<Rope>,
    #[serde(default)]
    tie_word_embeddings: bool,
}

#[derive(Deserialize)]
struct Rope {
    rope_theta: f32,
}

impl Config {
    pub(crate) fn read(folder: Folder<'_>) -> Result<Self, Unusable> {
        let json: Value = folder.json(CONFIG)?;
        check_support(&json)?;
        let written = Written::deserialize(&json).map_err(|error| Unusable::at(CONFIG, error))?;
        let (width, heads) = (written.hidden_size.get(), written.num_attention_heads.get());
        let rope_theta = written.rope_parameters.map(|rope| rope.rope_theta).or(written.rope_theta);
        let config = Self {
            vocabulary: written.vocab_size.get(),
            context: written.max_position_embeddings.get(),
            layers: written.num_hidden_layers.get(),
            width,
            feed_forward_width: written.intermediate_size.get(),
            heads,
            key_heads: written.num_key_value_heads.map_or(heads, NonZeroUsize::get),
            head_width: written.head_dim.map_or(width / heads, NonZeroUsize::get),
            norm_epsilon: written.rms_norm_eps,
            rope_theta: rope_theta.unwrap_or(10_000.0),
            has_head_norms: json["model_type"] == "qwen3",
            is_tied: written.tie_word_embeddings,
        };
        if !heads.is_multiple_of(config.key_heads) || !config.head_width.is_multiple_of(2) {
            return Err(Unusable::at(CONFIG, "the attention heads do not divide evenly"));
        }
        Ok(config)
    }
}

fn check_support(json: &Value) -> Result<(), Unusable> {
    let architecture = json["model_type"].as_str().unwrap_or("unknown");
    if !["llama", "qwen3"].contains(&architecture) {
        let cause =
            format!("the architecture {architecture:?} is not supported; llama and qwen3 are");
        return Err(Unusable::at(CONFIG, cause));
    }
    // Each of these would load and then write nonsense.
    let variations = [
        ("/attention_bias", Value::from(false)),
        ("/mlp_bias", false.into()),
        ("/use_sliding_window", false.into()),
        ("/hidden_act", "silu".into()),
        ("/rope_parameters/rope_type", "default".into()),
        ("/rope_scaling", Value::Null),
        ("/quantization_config", Value::Null),
    ];
    for (pointer, supported) in variations {
        if json.pointer(pointer).is_some_and(|value| !value.is_null() && *value != supported) {
            let cause = format!("`{}` is supported only when it is {supported}", &pointer[1..]);
            return Err(Unusable::at(CONFIG, cause));
        }
    }
    Ok(())
}
