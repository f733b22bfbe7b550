//! A model's tokens: how text becomes them, and what each one writes.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{ParserFactory, token_bytes_from_tokenizer_json};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::error::Unusable;
use crate::folder::{CONFIG, Folder, GENERATION_CONFIG, TOKENIZER, TOKENIZER_CONFIG};
use crate::prompt::named_token;

pub(crate) struct Vocabulary {
    /// Knows no control tokens, so it spells `<|im_end|>` out like any other text.
    tokenizer: Tokenizer,
    controls: HashMap<String, u32>,
    control_pattern: Regex,
    ends: Vec<u32>,
    silent: Vec<u32>,
    grammars: ParserFactory,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
}

fn broken(cause: impl Display) -> Unusable {
    Unusable::at(TOKENIZER, cause)
}

impl Vocabulary {
    /// `size` is the network's, which may be padded beyond the tokenizer's.
    pub(crate) fn load(folder: Folder<'_>, size: usize) -> Result<Self, Unusable> {
        let mut json: Value = folder.json(TOKENIZER)?;
        let mut words = token_bytes_from_tokenizer_json(&json).map_err(broken)?;
        if words.len() > size {
            return Err(broken(format!("it has {} tokens, and the model {size}", words.len())));
        }
        words.resize(size, Vec::new());
        // Every added token is a control token: Qwen3 does not mark `<think>` as special.
        let added = Vec::<AddedToken>::deserialize(&json["added_tokens"]).map_err(broken)?;
        let controls: HashMap<_, _> = added.into_iter().map(|it| (it.content, it.id)).collect();
        let ends = end_tokens(folder, &controls, size)?;
        for &token in controls.values().chain(&ends) {
            words[token as usize].clear();
        }
        json["added_tokens"] = json!([]);
        json["truncation"] = Value::Null;
        json["padding"] = Value::Null;
        Ok(Self {
            tokenizer: json.to_string().parse().map_err(broken)?,
            control_pattern: longest_of(controls.keys()).map_err(broken)?,
            controls,
            silent: (0..).zip(&words).filter(|(_, word)| word.is_empty()).map(|it| it.0).collect(),
            grammars: grammars(&words, ends[0])?,
            ends,
        })
    }

    /// Tokenizes `outline`, whose control tokens count as such. Each stretch between them goes
    /// through `fill_in`, and what comes out is plain text whatever it holds.
    pub(crate) fn encode(
        &self,
        outline: &str,
        fill_in: impl Fn(&str) -> String,
    ) -> tokenizers::Result<Vec<u32>> {
        let mut controls = self.control_pattern.find_iter(outline);
        let mut tokens = Vec::new();
        for stretch in self.control_pattern.split(outline) {
            tokens.extend(self.tokenizer.encode_fast(fill_in(stretch), false)?.get_ids());
            tokens.extend(controls.next().and_then(|found| self.controls.get(found.as_str())));
        }
        Ok(tokens)
    }

    /// What `token` adds to a reply. It may be part of a character.
    pub(crate) fn bytes(&self, token: u32) -> &[u8] {
        self.trie().token(token)
    }

    /// The token that writes exactly `text`.
    pub(crate) fn token(&self, text: &str) -> Option<u32> {
        self.trie().token_id(text.as_bytes())
    }

    /// The tokens whose bytes pass `test`.
    pub(crate) fn matching(&self, test: impl Fn(&[u8]) -> bool) -> Vec<u32> {
        (0..self.trie().info().vocab_size).filter(|&token| test(self.bytes(token))).collect()
    }

    /// The tokens that end a turn.
    pub(crate) fn ends(&self) -> &[u32] {
        &self.ends
    }

    /// The tokens that write nothing: control tokens, ends included, and padding.
    pub(crate) fn silent(&self) -> &[u32] {
        &self.silent
    }

    pub(crate) fn grammars(&self) -> &ParserFactory {
        &self.grammars
    }

    fn trie(&self) -> &TokTrie {
        self.grammars.tok_env().tok_trie()
    }
}

/// Models name their end tokens in any of three files. The list is never empty.
fn end_tokens(
    folder: Folder<'_>,
    controls: &HashMap<String, u32>,
    size: usize,
) -> Result<Vec<u32>, Unusable> {
    let settings = folder.json(TOKENIZER_CONFIG)?;
    let named = named_token(&settings, "eos_token").and_then(|text| controls.get(text));
    let mut ends = Vec::from_iter(named.copied());
    for file in [GENERATION_CONFIG, CONFIG].into_iter().filter(|file| folder.has(file)) {
        let listed = &folder.json::<Value>(file)?["eos_token_id"];
        ends.extend(u32::deserialize(listed));
        ends.extend(Vec::<u32>::deserialize(listed).unwrap_or_default());
    }
    ends.retain(|&token| (token as usize) < size);
    ends.sort_unstable();
    ends.dedup();
    if ends.is_empty() {
        return Err(Unusable::at(TOKENIZER_CONFIG, "it names no `eos_token` to end a reply with"));
    }
    Ok(ends)
}

fn longest_of<'a>(texts: impl Iterator<Item = &'a String>) -> Result<Regex, regex::Error> {
    let mut texts: Vec<_> = texts.collect();
    texts.sort_by_key(|text| Reverse(text.len()));
    // With no alternatives the pattern would match everywhere. This one matches nowhere.
    let nothing = r"[^\s\S]".to_owned();
    let patterns: Vec<_> = texts.iter().map(|text| regex::escape(text)).chain([nothing]).collect();
    Regex::new(&patterns.join("|"))
}

fn grammars(words: &[Vec<u8>], end: u32) -> Result<ParserFactory, Unusable> {
    let info = TokRxInfo::new(u32::try_from(words.len()).map_err(broken)?, end);
    let tokens: TokEnv = Arc::new(LongestTokens(TokTrie::from(&info, words)));
    let mut grammars = ParserFactory::new_simple(&tokens).map_err(broken)?;
    grammars.quiet().limits_mut().verbose_errors = false;
    Ok(grammars)
}

/// Spells the text that a grammar dictates, such as keys. Left to choose, a model that did not
/// expect that text spells it in many odd pieces.
struct LongestTokens(TokTrie);

impl TokenizerEnv for LongestTokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.0
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.0.greedy_tokenize(bytes)
    }
}
