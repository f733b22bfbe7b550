//! Lays out rows in columns.

use crate::output::{Line, Tone};

pub(super) const GAP: &str = "  ";

/// The headings, then the rows. Columns from `first_figure` on are set to the right, and a narrow
/// terminal loses those before its rows fold.
pub(super) fn lines(
    headings: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl Into<Vec<Line>>>,
    first_figure: usize,
    width: usize,
) -> Vec<Line> {
    let faint = headings.iter().map(|heading| Line::new(Tone::Faint, heading)).collect();
    let rows: Vec<Vec<Line>> =
        std::iter::once(faint).chain(rows.into_iter().map(Into::into)).collect();
    let (mut lines, mut used) = (vec![Line::default(); rows.len()], 0);
    for column in 0..headings.len() {
        let widest = rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let gap = if column == 0 { "" } else { GAP };
        used += gap.len() + widest;
        if used > width && column >= first_figure {
            break;
        }
        for (line, row) in lines.iter_mut().zip(&rows) {
            let cell = &row[column];
            let lead = if column >= first_figure { widest - cell.width() } else { 0 };
            let cell = Line::default().padded(lead).then(cell).padded(widest);
            *line = std::mem::take(line).and(Tone::Plain, gap).then(&cell);
        }
    }
    lines
}
