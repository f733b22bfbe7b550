//! Varied text, the same on every run.

const VOCABULARY: f64 = 200_000.0;

/// Made-up words that follow Zipf's law. None is a stop word, so the commonest are searched too.
pub(crate) struct Prose(fastrand::Rng);

impl Prose {
    pub(crate) fn new() -> Self {
        Self(fastrand::Rng::with_seed(1))
    }

    /// Markdown of this many bytes.
    pub(crate) fn text(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text += &(self.document() + "\n\n");
        }
        text[..bytes].trim_end().to_owned()
    }

    /// `text` with one word in twenty changed.
    pub(crate) fn revised(&mut self, text: &str) -> String {
        let word = |old: &str| if self.0.u8(..20) == 0 { self.word() } else { old.to_owned() };
        text.split(' ').map(word).collect::<Vec<_>>().join(" ")
    }

    /// About 500 words.
    pub(crate) fn document(&mut self) -> String {
        let mut blocks = vec![format!("# {}", self.words(5))];
        for _ in 0..self.0.usize(1..=5) {
            blocks.push(format!("## {}", self.words(3)));
            for _ in 0..self.0.usize(1..=4) {
                let length = self.0.usize(20..=110);
                blocks.push(self.words(length) + ".");
            }
        }
        blocks.join("\n\n")
    }

    pub(crate) fn words(&mut self, count: usize) -> String {
        (0..count).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }

    /// Spells a rank in syllables, so that common words are short.
    fn word(&mut self) -> String {
        #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is a rank")]
        let mut rank = VOCABULARY.powf(self.0.f64()) as usize;
        let mut word = String::new();
        while rank > 0 {
            word.extend([b"bdfgklmnprtv"[rank % 12], b"aiou"[rank / 12 % 4]].map(char::from));
            rank /= 48;
        }
        word + "k"
    }
}
