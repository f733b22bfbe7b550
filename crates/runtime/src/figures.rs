//! Numbers as people read them.

use std::time::Duration;

use jiff::tz::TimeZone;

use crate::{Timestamp, Usage};

/// `1 call`, `1,200 calls`.
pub fn count(number: impl Into<u128>, noun: &str) -> String {
    let number = number.into();
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `1,200`.
pub fn grouped(number: impl Into<u128>) -> String {
    let mut digits = number.into().to_string();
    for comma in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(comma, ',');
    }
    digits
}

/// A rate from 0 to 1 in parts of `whole`. Only none is 0, and only all is `whole`.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    clippy::cast_precision_loss,
    reason = "a small count"
)]
pub fn out_of(rate: f64, whole: usize) -> usize {
    let part = (rate * whole as f64).round() as usize;
    if rate > 0.0 && rate < 1.0 { part.max(1).min(whole.saturating_sub(1)) } else { part }
}

/// Only what is free shows as `$0`.
pub fn dollars(usd: f64) -> String {
    match usd {
        ..=0.0 => "$0".to_owned(),
        ..0.0001 => "under $0.0001".to_owned(),
        ..1.0 => format!("${usd:.4}"),
        _ => format!("${usd:.2}"),
    }
}

/// `1.3s`, `1m 01s`, `1h 02m`.
pub fn time(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// As [`time`].
pub fn millis(millis: u64) -> String {
    time(Duration::from_millis(millis))
}

/// What is not known is never shown as nothing.
pub fn or_unknown(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "unknown".to_owned())
}

/// In the largest whole unit.
pub fn age(since: Timestamp) -> String {
    match Timestamp::now().as_second() - since.as_second() {
        ..60 => "just now".to_owned(),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..86_400 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

/// In the user's time zone.
pub fn date(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// Enough of a run's id to tell it from a million others.
pub fn short_id(id: &str) -> &str {
    id.get(..12).unwrap_or(id)
}

/// In words, in pixels, or in characters for JSON and for scripts that put no spaces between words.
pub fn length(draft: &crate::Content) -> String {
    const LONGEST_MEAN_WORD: usize = 15;
    if let Some(image) = crate::ImageDraft::of(draft) {
        return image.to_string();
    }
    let text = draft.text();
    let (words, characters) = (text.split_whitespace().count(), text.chars().count());
    if characters > words * LONGEST_MEAN_WORD {
        count(characters as u64, "character")
    } else {
        count(words as u64, "word")
    }
}

/// `$1.20`, or `at least $1.20` if some calls' cost is unknown. `None` if that leaves nothing.
pub fn cost(usage: &Usage) -> Option<String> {
    usage.usd.map(dollars).or_else(|| Some(format!("at least {}", dollars(usage.usd_at_least?))))
}

/// Calls, tokens, cost and time.
pub fn spending(usage: &Usage, elapsed: Duration) -> [String; 4] {
    let tokens = usage.tokens().map(|tokens| count(tokens, "token"));
    [
        match usage.abandoned_calls {
            0 => count(usage.calls, "call"),
            abandoned => {
                format!("{} and {} abandoned", count(usage.calls, "call"), grouped(abandoned))
            }
        },
        tokens.unwrap_or_else(|| "tokens unknown".to_owned()),
        cost(usage).unwrap_or_else(|| "cost unknown".to_owned()),
        time(elapsed),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_in_thousands() {
        let counts = [1_u64, 999, 1000, 123_456, 1_234_567].map(|number| count(number, "call"));
        assert_eq!(
            counts,
            ["1 call", "999 calls", "1,000 calls", "123,456 calls", "1,234,567 calls"]
        );
    }

    #[test]
    fn a_tiny_cost_is_not_shown_as_nothing() {
        let costs = [0.0, 0.000_02, 0.0123, 45.678].map(dollars);
        assert_eq!(costs, ["$0", "under $0.0001", "$0.0123", "$45.68"]);
    }

    #[test]
    fn long_times_change_their_unit() {
        let times = [1_300, 61_000, 3_720_000].map(|millis| time(Duration::from_millis(millis)));
        assert_eq!(times, ["1.3s", "1m 01s", "1h 02m"]);
    }
}
