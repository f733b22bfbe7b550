//! One line of styled text, which is harmless whatever it was made from.

use std::ops::Range;

use console::{Style, measure_text_width, truncate_str};
use textwrap::{Options, WordSplitter};

use super::harmless;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Strong,
    Faint,
    Accent,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Accent => style.cyan(),
            Self::Good => style.green(),
            Self::Warning => style.yellow(),
            Self::Bad => style.red().bold(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Line(Vec<(Tone, String)>);

impl Line {
    pub(crate) fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    pub(crate) fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, text)
    }

    /// `label: text`, folded to `width` with further rows aligned under the first.
    pub(crate) fn labelled(tone: Tone, label: &str, text: &str, width: usize) -> Vec<Self> {
        let mut margin = Self::new(tone, format!("{label}:")).and(Tone::Plain, " ");
        let indent = Self::default().padded(margin.width());
        let rows = wrap(text, width.saturating_sub(margin.width()), usize::MAX);
        let row = |row| std::mem::replace(&mut margin, indent.clone()).and(Tone::Plain, row);
        rows.into_iter().map(row).collect()
    }

    /// Joins `parts` with `separator`, in as many lines of `width` as it takes.
    pub(crate) fn pack(parts: &[Self], separator: &str, width: usize) -> Vec<Self> {
        let mut lines: Vec<Self> = Vec::new();
        for part in parts {
            let fits = |line: &mut Self| {
                line.width() + measure_text_width(separator) + part.width() <= width
            };
            let start = lines.pop_if(fits).map(|line| line.and(Tone::Faint, separator));
            lines.push(start.unwrap_or_default().then(part));
        }
        lines
    }

    pub(crate) fn join(parts: &[Self], separator: &str) -> Self {
        Self::pack(parts, separator, usize::MAX).pop().unwrap_or_default()
    }

    pub(crate) fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.0.push((tone, harmless(text.as_ref()).replace(['\n', '\t'], " ")));
        self
    }

    pub(crate) fn then(mut self, other: &Self) -> Self {
        self.0.extend_from_slice(&other.0);
        self
    }

    pub(crate) fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.and(Tone::Plain, " ".repeat(missing))
    }

    /// Rows of at most `width` columns, in the same tones.
    pub(crate) fn fold(&self, width: usize) -> Vec<Self> {
        let text: String = self.0.iter().map(|(_, text)| text.as_str()).collect();
        let mut end = 0;
        let rows = textwrap::wrap(&text, folding(width)).into_iter().map(|row| {
            // Only the spaces at a break are dropped, so each row is found where the last ended.
            let start = end + text[end..].find(&*row).unwrap_or(0);
            end = start + row.len();
            self.slice(start..end)
        });
        rows.collect()
    }

    fn slice(&self, bytes: Range<usize>) -> Self {
        let mut offset = 0;
        let parts = self.0.iter().filter_map(|(tone, text)| {
            let [start, end] =
                [bytes.start, bytes.end].map(|at| at.saturating_sub(offset).min(text.len()));
            offset += text.len();
            (start < end).then(|| (*tone, text[start..end].to_owned()))
        });
        Self(parts.collect())
    }

    /// In columns.
    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| measure_text_width(text)).sum()
    }

    pub(super) fn render(&self, colored: bool) -> String {
        let paint = |(tone, text): &(Tone, String)| {
            tone.style().force_styling(colored).apply_to(text).to_string()
        };
        self.0.iter().map(paint).collect()
    }
}

/// Folds `text` into at most `most_rows` rows of `width` columns. A cut is marked by an ellipsis, and
/// is in the middle, since a command says what went wrong last.
pub(crate) fn wrap(text: &str, width: usize, most_rows: usize) -> Vec<String> {
    let text = harmless(text).replace('\t', "  ");
    let paragraphs = text.lines().filter(|paragraph| !paragraph.trim().is_empty());
    let options = folding(width);
    let mut rows: Vec<_> = paragraphs.flat_map(|it| textwrap::wrap(it, &options)).collect();
    if rows.len() > most_rows {
        let head = (most_rows / 2).max(1);
        rows.drain(head..head + rows.len() - most_rows.max(1));
        let marked = format!("{} …", rows[head - 1]);
        rows[head - 1] = truncate_str(&marked, width, "…").into_owned().into();
    }
    rows.into_iter().map(Into::into).collect()
}

fn folding(width: usize) -> Options<'static> {
    // A break at a hyphen would split options and the names of models.
    Options::new(width.max(2)).word_splitter(WordSplitter::NoHyphenation)
}
