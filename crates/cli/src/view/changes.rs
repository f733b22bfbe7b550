//! What changed between two drafts, word by word.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_by_key_deadline, diff_ratio};

use crate::output::{Line, Tone};

/// After this, what is left to compare shows as one change: coarser, but still true.
const PATIENCE: Duration = Duration::from_millis(500);
/// Any two texts in one language share about this much.
const LEAST_LIKENESS: f32 = 0.3;
const CONTEXT_WORDS: usize = 8;

/// A stretch of the old words, and the new ones in its place.
type Change = (Range<usize>, Range<usize>);

/// Each change as `[-old-]{+new+}` among the words around it. `None` for a rewrite.
pub(super) fn changes(old: &str, new: &str) -> Option<Vec<Line>> {
    let (old, new) = (words(old.trim()), words(new.trim()));
    let deadline = Instant::now().checked_add(PATIENCE);
    let operations = capture_diff_slices_by_key_deadline(
        Algorithm::Myers,
        &old,
        &new,
        |word| bare(word),
        deadline,
    );
    if diff_ratio(&operations, old.len(), new.len()) < LEAST_LIKENESS {
        return None;
    }
    let changes = phrases(&operations);
    if changes.is_empty() {
        return Some(vec![Line::new(Tone::Faint, "(no word changed)")]);
    }
    let (mut marked, mut shown) = (Marked::default(), 0);
    for (index, (removed, added)) in changes.into_iter().enumerate() {
        marked.unchanged(&new[shown..added.start], index > 0, true);
        shown = added.end;
        marked.change(&old[removed].concat(), &new[added].concat());
    }
    marked.unchanged(&new[shown..], true, false);
    marked.lines.push(marked.open);
    Some(marked.lines)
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

fn bare(word: &str) -> &str {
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

#[derive(Default)]
struct Marked {
    lines: Vec<Line>,
    open: Line,
}

impl Marked {
    /// Keeps only the words that are near a change.
    fn unchanged(&mut self, words: &[&str], follows_change: bool, precedes_change: bool) {
        let [head, tail] =
            [follows_change, precedes_change].map(|is_near| usize::from(is_near) * CONTEXT_WORDS);
        if words.len() <= head + tail + CONTEXT_WORDS {
            return self.add(Tone::Plain, &words.concat());
        }
        if follows_change {
            self.add(Tone::Plain, words[..head].concat().trim_end());
            self.add(Tone::Faint, if precedes_change { " …\n" } else { " …" });
        }
        if precedes_change {
            self.add(Tone::Faint, "… ");
            self.add(Tone::Plain, words[words.len() - tail..].concat().trim_start());
        }
    }

    fn change(&mut self, removed: &str, added: &str) {
        if !removed.is_empty() {
            self.add(Tone::Bad, &format!("[-{}-]", bare(removed)));
        }
        if !added.is_empty() {
            self.add(Tone::Good, &format!("{{+{}+}}", bare(added)));
        }
        let last = if added.is_empty() { removed } else { added };
        self.add(Tone::Plain, &last[bare(last).len()..]);
    }

    fn add(&mut self, tone: Tone, text: &str) {
        for (index, row) in text.split('\n').enumerate() {
            if index > 0 {
                self.lines.push(std::mem::take(&mut self.open));
            }
            self.open = std::mem::take(&mut self.open).and(tone, row);
        }
    }
}
