//! What changed between two drafts, word by word.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_by_key_deadline, diff_ratio};

/// After this, what is left to compare shows as one change: coarser, but still true.
const PATIENCE: Duration = Duration::from_millis(500);
/// Any two texts in one language share about this much.
const LEAST_LIKENESS: f32 = 0.3;

/// A stretch of the old words, and the new ones in its place.
pub type Change = (Range<usize>, Range<usize>);

/// Two texts as words that join to them again, and where they differ.
#[derive(Debug)]
pub struct Comparison<'a> {
    /// The earlier text.
    pub old: Vec<&'a str>,
    /// The later text.
    pub new: Vec<&'a str>,
    /// In the order of the texts.
    pub changes: Vec<Change>,
}

/// `None` for a rewrite, in which too little is left for changes to be of use.
pub fn compare<'a>(old: &'a str, new: &'a str) -> Option<Comparison<'a>> {
    let (old, new) = (words(old), words(new));
    let deadline = Instant::now().checked_add(PATIENCE);
    let operations = capture_diff_slices_by_key_deadline(
        Algorithm::Myers,
        &old,
        &new,
        |word| bare(word),
        deadline,
    );
    let is_alike = diff_ratio(&operations, old.len(), new.len()) >= LEAST_LIKENESS;
    is_alike.then(|| Comparison { changes: phrases(&operations), old, new })
}

/// Words with the spaces after them. A line break is a word, and so is a character of a script
/// that is written without spaces.
fn words(text: &str) -> Vec<&str> {
    let stands_alone = |character| matches!(character, '\n' | '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
    let (mut words, mut start, mut has_ended) = (Vec::new(), 0, false);
    for (at, character) in text.char_indices() {
        if at > 0 && character != ' ' && (has_ended || stands_alone(character)) {
            words.push(&text[start..at]);
            start = at;
        }
        has_ended = character == ' ' || stands_alone(character);
    }
    words.extend((!text.is_empty()).then(|| &text[start..]));
    words
}

/// Words without the spaces after them.
pub fn bare(word: &str) -> &str {
    word.trim_end_matches(' ')
}

/// Joins changes that only one word parts, since a phrase reads better than its splinters.
fn phrases(operations: &[DiffOp]) -> Vec<Change> {
    let (mut changes, mut old, mut new) = (Vec::<Change>::new(), 0..0, 0..0);
    for operation in operations {
        old = old.end..old.end + operation.old_range().len();
        new = new.end..new.end + operation.new_range().len();
        match changes.last_mut() {
            _ if operation.tag() == DiffTag::Equal => {}
            Some((removed, added)) if new.start <= added.end + 1 => {
                (removed.end, added.end) = (old.end, new.end);
            }
            _ => changes.push((old.clone(), new.clone())),
        }
    }
    changes
}
