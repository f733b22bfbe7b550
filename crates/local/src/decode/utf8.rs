//! Joins tokens' bytes into text. A token may end in the middle of a character.

#[derive(Default)]
pub(crate) struct Utf8Stream {
    text: String,
    unfinished: Vec<u8>,
}

impl Utf8Stream {
    /// The text that `bytes` complete, if any. White space that opens the reply is left out.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Option<&str> {
        self.unfinished.extend(bytes);
        let tail = self.unfinished.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_go_on = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let ready = self.unfinished.len() - if may_go_on { tail.len() } else { 0 };
        let piece = String::from_utf8_lossy(&self.unfinished[..ready]);
        let start = self.text.len();
        self.text.push_str(if start == 0 { piece.trim_start() } else { &piece });
        self.unfinished.drain(..ready);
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
        let mut stream = Utf8Stream::default();
        let pieces: Vec<_> =
            " é ☀".bytes().filter_map(|byte| stream.push(&[byte]).map(str::to_owned)).collect();
        assert_eq!(pieces, ["é", " ", "☀"]);
        assert_eq!(stream.into_text(), "é ☀");
    }
}
