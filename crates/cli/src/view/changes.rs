//! Marks what changed between two drafts.

use redraft_runtime::changes::{Comparison, bare, compare};

use crate::output::{Line, Tone};

const CONTEXT_WORDS: usize = 8;

/// Each change as `[-old-]{+new+}` among the words around it. `None` for a rewrite.
pub(super) fn changes(old: &str, new: &str) -> Option<Vec<Line>> {
    let Comparison { old, new, changes } = compare(old.trim(), new.trim())?;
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
