//! Prices and token limits, from the table that `scripts/refresh_prices.py` writes.

use std::str::FromStr;

use super::{Facts, LongContext, Price};

const TABLE: &str = include_str!("prices.tsv");

/// Scans the few hundred lines and parses only the one that matches.
pub(super) fn lookup(prefix: &str, name: &str) -> Option<Facts> {
    let key = format!("\n{prefix}/{name}\t");
    let (_, rest) = TABLE.split_once(&key)?;
    let mut row = Row(rest.lines().next()?.split('\t'));
    let (max_input_tokens, max_output_tokens) = (row.cell(), row.cell());
    let price = Price {
        input: row.cell()?,
        output: row.cell()?,
        cached: row.cell(),
        cache_written: row.cell(),
        long_context: row.long_context(),
    };
    Some(Facts { price: Some(price), max_input_tokens, max_output_tokens })
}

struct Row(std::str::Split<'static, char>);

impl Row {
    fn cell<T: FromStr>(&mut self) -> Option<T> {
        self.0.next()?.parse().ok()
    }

    fn long_context(&mut self) -> Option<LongContext> {
        Some(LongContext {
            above: self.cell()?,
            input: self.cell()?,
            output: self.cell()?,
            cached: self.cell(),
            cache_written: self.cell(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_a_price_that_the_cache_can_only_lower() {
        let rows: Vec<_> = TABLE.lines().filter(|line| !line.starts_with('#')).collect();
        assert!(rows.len() > 50);
        for row in rows {
            let (prefix, name) = row.split('\t').next().unwrap().split_once('/').unwrap();
            let price = lookup(prefix, name).unwrap().price.unwrap();
            let embeds = name.contains("embedding") || name == "ada";
            assert!(price.input > 0.0 && (price.output > 0.0 || embeds), "{row}");
            assert!(price.cached.is_none_or(|cached| cached <= price.input), "{row}");
            assert_eq!(price.long_context.is_some(), row.split('\t').count() > 7, "{row}");
        }
    }
}
