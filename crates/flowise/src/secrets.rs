//! Tells secrets from settings. Flowise's export leaves in whatever was typed.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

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

/// The last words of the names under which requests and commands give their settings.
const SETTINGS: &str = "\
    accept action agent body category channel charset city content control count country currency \
    date description dir direction encoding engine event fields filter format from host include \
    kind lang language level limit locale message method mode model name offset order output page \
    path port prefer priority prompt q query region role search size sort source state status \
    subject tag tags target text time timeout timezone title to topic transport type unit units \
    url v version";

static KNOWN: LazyLock<Regex> = LazyLock::new(|| pattern(MARKED));
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"([A-Za-z][A-Za-z0-9_-]*)["']?[ \t]*[:=][ \t]*["'`]?(?:(?:Bearer|Basic) )?"#)
});
static TAGGED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"<(?:\w+:)?([A-Za-z][\w-]*)(?:\s[^<>]*)?>\s*([^<]*[^<\s])"));
static LAST_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[A-Z]?[a-z]+|[A-Z]+)$"));
static BEARER: LazyLock<Regex> = LazyLock::new(|| pattern(r"Bearer +([A-Za-z0-9._~+/=-]{8,})"));
static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^/\s]+)@"));
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9_+%-]{16,}=*"));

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

/// Any other header may be a credential, whatever it is called.
pub(crate) fn is_harmless_header(header: &str) -> bool {
    let header = header.to_lowercase();
    ["accept", "content-"].iter().any(|start| header.starts_with(start))
        || header.ends_with("-version")
        || ["user-agent", "cache-control", "prefer", "origin", "referer"].contains(&&*header)
}

fn is_setting_name(name: &str) -> bool {
    let is_known = |word: &str| SETTINGS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    name.is_empty() || LAST_WORD.find(name).is_some_and(|word| is_known(word.as_str()))
}

/// Whether it begins as an address, a path, a flag or a variable does.
fn is_reference(value: &str) -> bool {
    ["http://", "https://", "/", "./", "--", "{"].iter().any(|start| value.starts_with(start))
}

/// Whether all of a value that is sent may be a secret. A short one looks like any word, so a word
/// is one unless its name or its form shows it to be a setting.
pub(crate) fn may_be_secret(name: &str, value: &str) -> bool {
    let is_small = value.parse::<f64>().is_ok() && (value.len() <= 3 || value.contains('.'));
    let is_setting = is_small
        || ["true", "false"].contains(&value)
        || is_reference(value)
        || value.contains(char::is_whitespace)
        || value.contains("{{")
        || is_setting_name(name);
    is_secret_name(name) || !is_setting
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

/// The values in `name=value` and `name: value` that are secrets.
fn named(text: &str, is_wary: bool) -> Vec<(Range<usize>, &str)> {
    let (mut found, mut read) = (Vec::new(), 0);
    for named in NAMED.captures_iter(text) {
        let (name, start) =
            (named.get(1).map_or("", |name| name.as_str()), named.get_match().end());
        // A bare colon is as often prose, or a port.
        let is_parameter = is_wary && named[0].contains(['=', '"']);
        let is_open = is_parameter && !is_setting_name(name) && !is_reference(&text[start..]);
        if start < read || !(is_open || is_secret_name(name)) {
            continue;
        }
        let is_end = |c: char| c.is_whitespace() || "\"'`&;,<".contains(c);
        let value = text[start..].split(is_end).next().unwrap_or_default();
        read = start + value.len();
        let is_secret = if is_wary { may_be_secret(name, value) } else { is_distinctive(value) };
        if is_secret && !value.is_empty() && !value.starts_with(['{', '$']) {
            found.push((start..read, name));
        }
    }
    found
}

/// The same for `<name>value</name>`.
fn tagged(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    TAGGED.captures_iter(text).filter_map(|all| {
        let (name, value) = (all.get(1)?.as_str(), all.get(2)?);
        may_be_secret(name, value.as_str()).then(|| (value.range(), name))
    })
}

/// The secrets in `text`, in order, each with the name that it was given there.
pub(crate) fn find(text: &str, suspicion: Suspicion) -> Vec<(Range<usize>, &str)> {
    let is_wary = suspicion == Suspicion::High;
    let mut found = named(text, is_wary);
    found.extend(is_wary.then(|| tagged(text)).into_iter().flatten());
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
