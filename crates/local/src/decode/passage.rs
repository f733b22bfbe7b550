//! Keeps free text, a prose reply or a JSON string, from going round in circles or on for ever.

use std::collections::HashMap;

use crate::vocabulary::Vocabulary;

/// A run of this many tokens may recur freely, as names and phrases do.
const FREE_REPEAT: usize = 3;
/// Taken from a token's score for each token by which it would repeat more than that.
const REPEAT_PENALTY: f32 = 1.5;
/// Added to the score of ending, between sentences, by twice the soft length.
const END_PULL: f32 = 40.0;
/// Added to the score of a full stop for each token that a passage is overdue.
const FULL_STOP_PULL: f32 = 0.5;

pub(super) struct Passage<'a> {
    vocabulary: &'a Vocabulary,
    soft_length: usize,
    tokens: Vec<u32>,
    bytes: Vec<u8>,
}

#[expect(clippy::cast_precision_loss, reason = "token counts are far below 2^24")]
impl<'a> Passage<'a> {
    pub(super) fn new(vocabulary: &'a Vocabulary, soft_length: usize) -> Self {
        Self { vocabulary, soft_length: soft_length.max(1), tokens: Vec::new(), bytes: Vec::new() }
    }

    pub(super) fn push(&mut self, token: u32) {
        self.tokens.push(token);
        self.bytes.extend(self.vocabulary.bytes(token));
    }

    /// Whether it holds anything but white space and markup.
    pub(super) fn says_something(&self) -> bool {
        let mut characters = self.bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
        characters.any(|c| !c.is_whitespace() && !c.is_ascii_punctuation())
    }

    /// Whether the current line is blank so far.
    pub(super) fn is_at_line_start(&self) -> bool {
        self.bytes.iter().rev().take_while(|&&byte| byte != b'\n').all(u8::is_ascii_whitespace)
    }

    /// Adjusts the scores of the next token. Any of `ends` would end the passage.
    pub(super) fn steer(&self, logits: &mut [f32], ends: &[u32]) {
        self.discourage_repeats(logits);
        let excess = self.tokens.len().saturating_sub(self.soft_length);
        if excess == 0 {
            return;
        }
        let overdue = excess.saturating_sub(self.soft_length / 2);
        let text = String::from_utf8_lossy(&self.bytes);
        let is_in_code = text.matches("```").count() % 2 == 1;
        if is_between_sentences(&text) && (!is_in_code || overdue > 0) {
            for &end in ends {
                logits[end as usize] += END_PULL * excess as f32 / self.soft_length as f32;
            }
        } else if let Some(full_stop) = self.vocabulary.token(".") {
            logits[full_stop as usize] += FULL_STOP_PULL * overdue as f32;
        }
    }

    fn discourage_repeats(&self, logits: &mut [f32]) {
        let mut repeats = HashMap::new();
        for (index, &token) in self.tokens.iter().enumerate() {
            let lead_up = self.tokens[..index].iter().rev().zip(self.tokens.iter().rev());
            let length = lead_up.take_while(|(then, now)| then == now).count() + 1;
            if length > FREE_REPEAT {
                let longest = repeats.entry(token).or_insert(length);
                *longest = length.max(*longest);
            }
        }
        for (token, length) in repeats {
            logits[token as usize] -= REPEAT_PENALTY * (length - FREE_REPEAT) as f32;
        }
    }
}

/// Whether `text` could stop here without a reader seeing that anything is missing.
fn is_between_sentences(text: &str) -> bool {
    let line = text.trim_end().lines().last().unwrap_or_default().trim_start();
    let bare = line.trim_end_matches(['"', '\'', '”', '’', ')', '*', '_']);
    if let Some(before) = bare.strip_suffix(['.', '!', '?', '。', '！', '？']) {
        // After a digit, it may be a list's number or a decimal point.
        return text.ends_with('\n') || !before.ends_with(|c: char| c.is_ascii_digit());
    }
    let is_list_item = ["- ", "* "].iter().any(|bullet| line.starts_with(bullet));
    text.ends_with('\n') && is_list_item && !bare.ends_with(':')
}

#[cfg(test)]
mod tests {
    use super::is_between_sentences;

    #[test]
    fn text_may_stop_after_a_sentence_or_a_list_item() {
        for text in ["It works.", "Say \"hi!\"", "**Done.**\n\n", "In 2024.\n", "- Light\n", "好。"]
        {
            assert!(is_between_sentences(text), "{text:?}");
        }
    }

    #[test]
    fn text_may_not_stop_where_more_is_promised() {
        for text in ["", "It", "Done.\n2.", "It is 3.", "# Title\n", "- **Size:**\n", "- Light"] {
            assert!(!is_between_sentences(text), "{text:?}");
        }
    }
}
