//! Tiny models with random weights. Each byte is one token, so counts are easy to predict.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use redraft_agents::Model;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::User;

const WIDTH: usize = 32;
const WIDE: usize = 64;
const LAYERS: usize = 2;
const CONTROLS: [&str; 3] = ["<|im_start|>", "<|im_end|>", "<think>"];
const END: usize = 257;
/// Padded beyond the tokenizer's, as Qwen3's is.
const VOCABULARY: usize = 264;
const TEMPLATE: &str = "\
{% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content.strip() }}<|im_end|>
{% endfor %}
<|im_start|>assistant
{% if enable_thinking is not false %}<think>{% endif %}";

/// Which tokens a model scores highly.
#[derive(Clone, Copy)]
pub(crate) enum Habit {
    /// Lower-case letters, without ever stopping.
    Letters,
    /// Any byte at all.
    Bytes,
    /// Digits, without ever stopping.
    Digits,
    /// White space and control tokens.
    Silence,
}

/// A model's files, by name.
#[derive(Clone)]
pub(crate) struct Tiny(pub(crate) BTreeMap<String, Vec<u8>>);

impl Tiny {
    /// Weights in one file, with an output layer of its own.
    pub(crate) fn llama(habit: Habit) -> Self {
        let mut tensors = layers(WIDTH / 4, false);
        tensors.push(("model.embed_tokens.weight".into(), noise(1, &[VOCABULARY, WIDTH])));
        tensors.push(("lm_head.weight".into(), table(habit)));
        let mut tiny = Self::without_weights("llama");
        tiny.0.insert("model.safetensors".into(), safetensors(&tensors));
        tiny
    }

    /// Weights in two shards, tied, with wide heads and the chat template in a file of its own.
    pub(crate) fn qwen3(habit: Habit) -> Self {
        let mut tensors = layers(16, true);
        tensors.push(("model.embed_tokens.weight".into(), table(habit)));
        let mut tiny = Self::without_weights("qwen3")
            .with("config.json", "head_dim", json!(16))
            .with("config.json", "tie_word_embeddings", json!(true))
            .with("tokenizer_config.json", "chat_template", Value::Null);
        tiny.0.insert("chat_template.jinja".into(), TEMPLATE.into());
        let mut weight_map = HashMap::new();
        for (number, shard) in tensors.chunks(tensors.len().div_ceil(2)).enumerate() {
            let file = format!("model-{number}.safetensors");
            weight_map.extend(shard.iter().map(|(name, _)| (name, file.clone())));
            tiny.0.insert(file, safetensors(shard));
        }
        tiny.with("model.safetensors.index.json", "weight_map", json!(weight_map))
    }

    fn without_weights(architecture: &str) -> Self {
        let config = json!({
            "model_type": architecture, "vocab_size": VOCABULARY, "max_position_embeddings": 100_000,
            "num_hidden_layers": LAYERS, "hidden_size": WIDTH, "intermediate_size": WIDE,
            "num_attention_heads": 4, "num_key_value_heads": 2,
            "rms_norm_eps": 1e-6, "rope_theta": 1000, "eos_token_id": END,
        });
        let files = [
            ("config.json", config),
            ("tokenizer.json", tokenizer()),
            (
                "tokenizer_config.json",
                json!({ "chat_template": TEMPLATE, "eos_token": "<|im_end|>" }),
            ),
        ];
        Self(files.map(|(name, json)| (name.into(), json.to_string().into())).into())
    }

    /// Sets one key of a JSON file.
    pub(crate) fn with(mut self, file: &str, key: &str, value: Value) -> Self {
        let bytes = self.0.entry(file.into()).or_insert("{}".into());
        let mut json: Value = serde_json::from_slice(bytes).unwrap();
        json[key] = value;
        *bytes = json.to_string().into();
        self
    }

    pub(crate) fn write(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        for (name, bytes) in &self.0 {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        folder
    }

    pub(crate) async fn open(&self) -> Arc<dyn Model> {
        User::new(&[]).open(self.write().path().to_str().unwrap()).await.unwrap().model
    }
}

fn tokenizer() -> Value {
    // Byte-level tokenizers spell unprintable bytes with the characters from U+0100 on.
    let mut stand_ins = '\u{100}'..;
    let spell = |byte: u8| match byte {
        33..=126 | 161..=172 | 174.. => (char::from(byte).to_string(), byte),
        _ => (stand_ins.next().unwrap().to_string(), byte),
    };
    let vocab: HashMap<_, _> = (0..=255).map(spell).collect();
    let added = (256..).zip(CONTROLS).map(
        |(id, content)| json!({ "id": id, "content": content, "special": content != "<think>" }),
    );
    let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false });
    json!({
        "added_tokens": added.collect::<Vec<_>>(),
        "pre_tokenizer": bytes,
        "decoder": bytes,
        "model": { "type": "BPE", "vocab": vocab, "merges": [] },
    })
}

fn layers(head_width: usize, has_head_norms: bool) -> Vec<(String, Tensor)> {
    let mut parts = vec![
        ("input_layernorm", vec![WIDTH]),
        ("post_attention_layernorm", vec![WIDTH]),
        ("self_attn.q_proj", vec![4 * head_width, WIDTH]),
        ("self_attn.k_proj", vec![2 * head_width, WIDTH]),
        ("self_attn.v_proj", vec![2 * head_width, WIDTH]),
        ("self_attn.o_proj", vec![WIDTH, 4 * head_width]),
        ("mlp.gate_proj", vec![WIDE, WIDTH]),
        ("mlp.up_proj", vec![WIDE, WIDTH]),
        ("mlp.down_proj", vec![WIDTH, WIDE]),
    ];
    if has_head_norms {
        parts.extend(["self_attn.q_norm", "self_attn.k_norm"].map(|part| (part, vec![head_width])));
    }
    let mut tensors = vec![("model.norm.weight".to_owned(), noise(3, &[WIDTH]))];
    for layer in 0..LAYERS {
        for (part, shape) in &parts {
            let seed = 4 + tensors.len() as u64;
            tensors.push((format!("model.layers.{layer}.{part}.weight"), noise(seed, shape)));
        }
    }
    tensors
}

/// The output layer. Other tokens' rows are too faint to beat the best of the favoured ones.
fn table(habit: Habit) -> Tensor {
    let is_favoured = |token: usize| match (habit, u8::try_from(token)) {
        (Habit::Letters, byte) => byte.is_ok_and(|byte| byte.is_ascii_lowercase()),
        (Habit::Digits, byte) => byte.is_ok_and(|byte| byte.is_ascii_digit()),
        (Habit::Bytes, byte) => byte.is_ok(),
        (Habit::Silence, byte) => byte.ok().is_none_or(|byte| byte.is_ascii_whitespace()),
    };
    let scales = (0..VOCABULARY).map(|token| if is_favoured(token) { 2.0_f32 } else { 0.05 });
    let scales = Tensor::from_iter(scales, &Device::Cpu).unwrap().unsqueeze(1).unwrap();
    noise(2, &[VOCABULARY, WIDTH]).broadcast_mul(&scales).unwrap()
}

/// Around one for a vector and around zero for a matrix. Recorded replies depend on these very
/// numbers, which a library's generator would not promise to keep.
fn noise(seed: u64, shape: &[usize]) -> Tensor {
    let centre = if shape.len() == 1 { 1.0 } else { 0.0 };
    let mut state = seed;
    let values = (0..shape.iter().product()).map(|_: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        centre + f32::from(state.to_be_bytes()[0]) / 255.0 - 0.5
    });
    Tensor::from_iter(values, &Device::Cpu).unwrap().reshape(shape).unwrap()
}

fn safetensors(tensors: &[(String, Tensor)]) -> Vec<u8> {
    let halved = tensors.iter().map(|(name, tensor)| (name, tensor.to_dtype(DType::BF16).unwrap()));
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("weights");
    candle_core::safetensors::save(&halved.collect(), &path).unwrap();
    fs::read(path).unwrap()
}
