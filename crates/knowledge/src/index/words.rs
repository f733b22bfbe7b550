//! Splits documents and queries alike into the terms that are matched.

use std::borrow::Cow;

use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, Stemmer, StopWordFilter,
    TextAnalyzer, Token, TokenStream, Tokenizer,
};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const LONGEST_WORD: usize = 100;
/// A small folder has too few passages to show that these words say nothing.
const STOP_WORDS: &str = "a about an and are as at be been but by can could did do does for from \
    had has have he her his how i if in into is it its me my of on or our s she should so such \
    than that the their them then there these they this those to was we were what when where \
    which who why will with would you your";

pub(super) fn analyzer() -> TextAnalyzer {
    TextAnalyzer::builder(Words)
        .filter(RemoveLongFilter::limit(LONGEST_WORD))
        .filter(LowerCaser)
        .filter(AsciiFoldingFilter)
        .filter(StopWordFilter::remove(STOP_WORDS.split(' ').map(str::to_owned)))
        .filter(Stemmer::new(Language::English))
        .build()
}

/// Gives each word, and in scripts written without spaces each character and each pair of them.
#[derive(Clone)]
struct Words;

impl Tokenizer for Words {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        let text = if text.is_ascii() {
            Cow::Borrowed(text)
        } else {
            text.nfkd().filter(|&letter| !is_accent(letter)).nfc().collect()
        };
        WordStream { text, at: 0, pair: None, token: Token::default() }
    }
}

struct WordStream<'a> {
    text: Cow<'a, str>,
    at: usize,
    /// The pair that starts with the character just given.
    pair: Option<(usize, usize)>,
    token: Token,
}

impl WordStream<'_> {
    fn next_span(&mut self) -> Option<(usize, usize)> {
        let start = self.at + self.text[self.at..].find(char::is_alphanumeric)?;
        let rest = &self.text[start..];
        let mut letters = rest.chars();
        let first = letters.next()?;
        if is_unspaced(first) {
            self.at = start + first.len_utf8();
            let second = letters.next().filter(|&it| is_unspaced(it) && is_in_word(it));
            self.pair = second.map(|second| (start, self.at + second.len_utf8()));
        } else {
            let end = rest.find(|letter| !is_in_word(letter) || is_unspaced(letter));
            self.at = start + end.unwrap_or(rest.len());
        }
        Some((start, self.at))
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let Some((start, end)) = self.pair.take().or_else(|| self.next_span()) else {
            return false;
        };
        self.token.text.clear();
        self.token.text.push_str(&self.text[start..end]);
        self.token.position = self.token.position.wrapping_add(1);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || (!letter.is_ascii() && is_combining_mark(letter))
}

/// The marks that people leave out when they type: accents, and Hebrew and Arabic vowels.
fn is_accent(letter: char) -> bool {
    matches!(letter, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{6ff}') && is_combining_mark(letter)
}

/// Korean has spaces, but joins particles to its words, so pairs serve it too.
fn is_unspaced(letter: char) -> bool {
    matches!(letter,
        '\u{e00}'..='\u{eff}' // Thai and Lao
        | '\u{1000}'..='\u{109f}' // Burmese
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}'..='\u{9fff}' // Kana and Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
        | '\u{20000}'..='\u{323af}' // Rare Han
    )
}
