//! Tells secrets from settings. Flowise's export leaves in whatever was typed.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// What stands where a secret was, in text that cannot read `env`.
pub(crate) const REMOVED: &str = "[secret removed]";

/// Keys whose issuers mark them.
const MARKED: &str = r"(?x)
    (?-u:\b)( (?:sk|pk|rk|xai|pplx|tvly|glpat|xox[a-z])-[A-Za-z0-9_-]{16,}
      | (?:[sr]k_live|[sr]k_test|gh[pousr]|github_pat|gsk|hf|ntn|whsec)_[A-Za-z0-9_]{16,}
      | AIza[A-Za-z0-9_-]{30,} | A[KS]IA[A-Z0-9]{16}
      | eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]* )
    | (-----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----[^-]*(?:-----END[A-Z\x20]*-----)?)
    | ://([^/\s:@]*:[^/\s]+)@
    | hooks\.slack\.com/[a-z]+/([A-Za-z0-9/]+)
    | discord(?:app)?\.com/api/webhooks/([A-Za-z0-9/_-]+)";

static KNOWN: LazyLock<Regex> = LazyLock::new(|| pattern(MARKED));
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"([A-Za-z][A-Za-z0-9_-]*)["']?[ \t]*[:=][ \t]*["'`]?(?:(?:Bearer|Basic) )?"#)
});
static BEARER: LazyLock<Regex> = LazyLock::new(|| pattern(r"Bearer +([A-Za-z0-9._~+/=-]{8,})"));
static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^/\s]+)@"));
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9_+%-]{16,}=*"));

#[expect(clippy::expect_used, reason = "every pattern is a literal")]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Whether a header, parameter, field or flag of this name holds a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        "key",
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "pwd",
        "auth",
        "authorization",
        "credential",
        "credentials",
        "signature",
        "cookie",
        "appid",
    ];
    let name = name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || ["pass", "pw", "pin", "sig", "jwt", "bearer", "session", "dsn"].contains(&&*name)
}

/// Whether a word looks made by a machine, unlike `gpt-4o-mini-2024-07-18`.
fn is_random(word: &str) -> bool {
    let changes = |is: fn(&u8) -> bool, then: fn(&u8) -> bool| {
        word.as_bytes().windows(2).filter(|pair| is(&pair[0]) && then(&pair[1])).count()
    };
    changes(u8::is_ascii_digit, u8::is_ascii_alphabetic) >= 2
        || changes(u8::is_ascii_lowercase, u8::is_ascii_uppercase) * 5 > word.len()
        || word.split(['-', '_']).any(|part| {
            part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit()) && !part.contains('%')
        })
}

/// Whether a value cannot be an ordinary word or number.
pub(crate) fn is_distinctive(value: &str) -> bool {
    let has = |is: fn(char) -> bool| value.contains(is);
    value.len() >= 6 && has(char::is_alphabetic) && has(char::is_numeric)
}

/// How readily text is taken for a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Suspicion {
    /// In prose, where a false alarm costs a word of a prompt.
    Low,
    /// In a request or a command, where it costs only a variable to set.
    High,
}

/// The secrets in `text`, in order, each with the name that it was given there.
pub(crate) fn find(text: &str, suspicion: Suspicion) -> Vec<(Range<usize>, &str)> {
    let is_wary = suspicion == Suspicion::High;
    let mut found = Vec::new();
    let mut read = 0;
    for named in NAMED.captures_iter(text) {
        let (name, start) =
            (named.get(1).map_or("", |name| name.as_str()), named.get_match().end());
        if start < read || !is_secret_name(name) {
            continue;
        }
        let is_end = |c: char| c.is_whitespace() || "\"'`&;,<".contains(c);
        let value = text[start..].split(is_end).next().unwrap_or_default();
        read = start + value.len();
        let is_variable = value.starts_with(['{', '$']);
        if !value.is_empty() && !is_variable && (is_wary || is_distinctive(value)) {
            found.push((start..read, name));
        }
    }
    let marked = KNOWN.captures_iter(text).filter_map(|all| all.iter().skip(1).flatten().next());
    let borne = BEARER.captures_iter(text).filter_map(|all| all.get(1));
    let borne = borne.filter(|token| is_wary || is_distinctive(token.as_str()));
    let random = LONG_WORD.find_iter(text).filter(|word| is_wary && is_random(word.as_str()));
    let logins = LOGIN.captures_iter(text).filter_map(|all| all.get(1).filter(|_| is_wary));
    let unnamed = marked.chain(borne).chain(random).chain(logins);
    found.extend(unnamed.map(|secret| (secret.range(), "")));
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(later, _), (earlier, _)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    found
}

/// Prose without its secrets.
pub(crate) fn removed_from(text: &str) -> String {
    let (mut out, mut from) = (String::new(), 0);
    for (secret, _) in find(text, Suspicion::Low) {
        out.extend([&text[from..secret.start], REMOVED]);
        from = secret.end;
    }
    out + &text[from..]
}
