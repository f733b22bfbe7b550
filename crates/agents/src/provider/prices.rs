//! Prices and token limits, from the table that `scripts/refresh_prices.py` writes.

use super::{Facts, Price};

const TABLE: &str = include_str!("prices.tsv");

/// Scans the few hundred lines and parses only the one that matches.
pub(super) fn lookup(prefix: &str, name: &str) -> Option<Facts> {
    let key = format!("\n{prefix}/{name}\t");
    let (_, rest) = TABLE.split_once(&key)?;
    let mut cells = rest.lines().next()?.split('\t');
    let mut rate = || cells.next()?.parse::<f64>().ok();
    let price = Price { input: rate()?, output: rate()?, cached: rate(), cache_written: rate() };
    let mut limit = || cells.next()?.parse::<u32>().ok();
    Some(Facts { price: Some(price), max_input_tokens: limit(), max_output_tokens: limit() })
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
            assert!(price.input > 0.0 && price.output > 0.0, "{row}");
            assert!(price.cached.is_none_or(|cached| cached <= price.input), "{row}");
        }
    }
}
