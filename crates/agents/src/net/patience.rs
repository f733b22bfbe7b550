//! How long to wait for a server, and how often to try again.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;

use crate::provider::{Env, variable};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_SETTING: Duration = Duration::from_hours(24);

/// Timeouts and retries, as the `REDRAFT_` variables set them.
pub struct Patience {
    /// How many times to try again.
    pub retries: u32,
    first_wait: Duration,
    /// The longest wait that a server may ask for.
    pub longest_wait: Duration,
    /// For a connection.
    pub connect: Duration,
    /// For the first text. A reasoning model may be silent for minutes, streamed or not.
    pub reply: Duration,
    /// Between the events of a stream, once text has come.
    pub idle: Duration,
}

impl Patience {
    /// The settings, or which of them is wrong.
    pub fn from_env(env: &Env) -> Result<Self, String> {
        let retries = variable(env, "REDRAFT_RETRIES").map_or(Ok(6), |count| count.parse());
        Ok(Self {
            retries: retries.map_err(|_| "REDRAFT_RETRIES must be a whole number, such as 3")?,
            first_wait: duration(env, "REDRAFT_RETRY_WAIT", Duration::from_millis(500))?,
            longest_wait: duration(env, "REDRAFT_MAX_RETRY_AFTER", Duration::from_mins(2))?,
            connect: duration(env, "REDRAFT_CONNECT_TIMEOUT", Duration::from_secs(10))?,
            reply: duration(env, "REDRAFT_REPLY_TIMEOUT", Duration::from_mins(10))?,
            idle: duration(env, "REDRAFT_IDLE_TIMEOUT", Duration::from_mins(2))?,
        })
    }

    /// The pause after `retried` earlier retries. Jitter never shortens what was `asked` for.
    pub fn wait(&self, retried: u32, asked: Option<Duration>) -> Duration {
        let jitter = fastrand::f64() / 4.0;
        if let Some(asked) = asked {
            return asked + asked.min(LONGEST_BACKOFF).mul_f64(jitter);
        }
        let doubled = self.first_wait.saturating_mul(2_u32.saturating_pow(retried));
        doubled.min(LONGEST_BACKOFF.max(self.first_wait)).mul_f64(1.0 - jitter)
    }
}

fn duration(env: &Env, name: &str, default: Duration) -> Result<Duration, String> {
    let Some(text) = variable(env, name) else { return Ok(default) };
    humantime::parse_duration(&text)
        .ok()
        .filter(|duration| *duration <= LONGEST_SETTING)
        .ok_or_else(|| format!("{name} must be a time of at most a day, such as 500ms, 30s or 5m"))
}

/// The wait that a response asks for.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let exact =
        header("retry-after-ms").and_then(|millis| seconds(millis.parse::<f64>().ok()? / 1e3));
    exact.or_else(|| seconds_or_date(header("retry-after")?))
}

fn seconds_or_date(text: &str) -> Option<Duration> {
    if let Ok(count) = text.parse() {
        return seconds(count);
    }
    let date = DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text).ok()?;
    Timestamp::now().duration_until(date).try_into().ok()
}

fn seconds(count: f64) -> Option<Duration> {
    (count >= 0.0).then(|| Duration::from_secs_f64(count.min(f64::from(u32::MAX))))
}
