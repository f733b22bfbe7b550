//! Joins tokens' bytes into text. A token may end in the middle of a character.

use encoding_rs::{Decoder, UTF_8};

pub(crate) struct Utf8Stream {
    text: String,
    decoder: Decoder,
}

impl Utf8Stream {
    pub(crate) fn new() -> Self {
        Self { text: String::new(), decoder: UTF_8.new_decoder_without_bom_handling() }
    }

    /// The text that `bytes` complete, if any. White space that opens the reply is left out.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Option<&str> {
        let mut piece = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len())?);
        _ = self.decoder.decode_to_string(bytes, &mut piece, false);
        let start = self.text.len();
        self.text.push_str(if start == 0 { piece.trim_start() } else { &piece });
        Some(&self.text[start..]).filter(|piece| !piece.is_empty())
    }

    /// Everything that `push` has returned. An unfinished character is left out.
    pub(crate) fn into_text(self) -> String {
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::Utf8Stream;

    #[test]
    fn a_character_is_held_back_until_it_is_whole() {
        let mut stream = Utf8Stream::new();
        let pieces: Vec<_> =
            " é ☀".bytes().filter_map(|byte| stream.push(&[byte]).map(str::to_owned)).collect();
        assert_eq!(pieces, ["é", " ", "☀"]);
        assert_eq!(stream.into_text(), "é ☀");
    }
}
