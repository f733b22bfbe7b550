//! A time on the command line.

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

/// Reads how long ago it was, or a date with or without a time. The default zone is the user's.
pub(crate) fn parse(text: &str) -> Result<Timestamp, &'static str> {
    if let Ok(ago) = humantime::parse_duration(text) {
        return Ok(Timestamp::now().checked_sub(ago).unwrap_or(Timestamp::MIN));
    }
    let local = |_| TimeZone::system().to_timestamp(text.parse::<civil::DateTime>()?);
    text.parse::<Timestamp>()
        .or_else(local)
        .map_err(|_| "write a duration such as 2h or 30d, or a date such as 2027-01-31")
}
