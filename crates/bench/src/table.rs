//! The table of figures.

pub(crate) struct Row {
    pub measure: String,
    pub decimals: usize,
    /// By contender. Each is compared with the first that has its unit, which is what follows a
    /// comma in its name.
    pub figures: Vec<(&'static str, f64)>,
}

/// Rows that are compared with the same thing share a table.
pub(crate) fn markdown(rows: &[Row]) -> String {
    let baseline = |row: &Row| row.figures.first().map(|(name, _)| *name);
    rows.chunk_by(|a, b| baseline(a) == baseline(b)).map(table).collect::<Vec<_>>().join("\n")
}

fn table(rows: &[Row]) -> String {
    let mut heading = vec!["Measure"];
    for (contender, _) in rows.iter().flat_map(|row| &row.figures) {
        if !heading.contains(contender) {
            heading.push(contender);
        }
    }
    let mut lines = vec![heading.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()];
    for row in rows {
        let cells = heading[1..].iter().map(|contender| row.cell(contender));
        lines.push(std::iter::once(row.measure.clone()).chain(cells).collect());
    }

    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<usize> = (0..heading.len()).filter_map(width).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let line = |cells: &Vec<String>| {
        let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
    };
    lines.iter().map(line).collect()
}

impl Row {
    fn cell(&self, contender: &str) -> String {
        let Some(place) = self.figures.iter().position(|(name, _)| *name == contender) else {
            return String::new();
        };
        let (figure, decimals) = (self.figures[place].1, self.decimals);
        match self.figures[..place].iter().find(|(name, _)| unit(name) == unit(contender)) {
            None => format!("{figure:.decimals$}"),
            Some((_, first)) => format!("{figure:.decimals$} ({:.2}×)", figure / first),
        }
    }
}

fn unit(name: &str) -> Option<&str> {
    Some(name.split_once(", ")?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_compared_with_the_first_and_gaps_stay_empty() {
        let row = |measure: &str, figures| Row { measure: measure.into(), decimals: 1, figures };
        let rows = [row("ms", vec![("A", 2.0), ("B", 3.0)]), row("MiB", vec![("B", 40.0)])];
        let expected = "\
| Measure | A   | B           |
| ------- | --- | ----------- |
| ms      | 2.0 | 3.0 (1.50×) |
| MiB     |     | 40.0        |
";
        assert_eq!(table(&rows), expected);
    }
}
