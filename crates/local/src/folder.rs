//! A model's files, laid out as on the Hugging Face hub.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Unusable;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const GENERATION_CONFIG: &str = "generation_config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(crate) const CHAT_TEMPLATE: &str = "chat_template.jinja";
pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";
const WEIGHTS: &str = "model.safetensors";

#[derive(Clone, Copy)]
pub(crate) struct Folder<'a>(pub(crate) &'a Path);

impl Folder<'_> {
    pub(crate) fn has(self, file: &str) -> bool {
        self.0.join(file).exists()
    }

    pub(crate) fn bytes(self, file: &str) -> Result<Vec<u8>, Unusable> {
        fs::read(self.0.join(file)).map_err(|error| Unusable::at(file, error))
    }

    pub(crate) fn json<T: DeserializeOwned>(self, file: &str) -> Result<T, Unusable> {
        serde_json::from_slice(&self.bytes(file)?).map_err(|error| Unusable::at(file, error))
    }

    /// The names of the files that hold the weights.
    pub(crate) fn shards(self) -> Result<BTreeSet<String>, Unusable> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: HashMap<String, String>,
        }

        if !self.has(SHARD_INDEX) {
            return Ok([WEIGHTS.to_owned()].into());
        }
        let shards: BTreeSet<_> =
            self.json::<Index>(SHARD_INDEX)?.weight_map.into_values().collect();
        match shards.iter().find(|shard| !is_plain_name(shard)) {
            Some(shard) => Err(Unusable::at(SHARD_INDEX, format!("{shard:?} is not a file name"))),
            None => Ok(shards),
        }
    }
}

/// Whether `name` is one path segment that cannot lead out of its folder.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first != '.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
