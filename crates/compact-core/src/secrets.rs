//! Keeping credentials out of notes, and away from a second provider.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// How well-known kinds of key begin.
const PREFIXES: [&str; 20] = [
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "hf_",
    "npm_",
    "pypi-",
    "gsk_",
    "eyJ",
];
/// Words after which a value is a credential.
const LABELS: [&str; 14] = [
    "key", "Key", "KEY", "secret", "Secret", "SECRET", "token", "Token", "TOKEN", "password", "Password", "PASSWORD",
    "Bearer", "Basic",
];
const PEM: &str = "PRIVATE KEY-----";
const URL: &str = "://";

static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let signs = PREFIXES.iter().chain(&LABELS).chain([&PEM, &URL]);
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(signs).expect("the signs are few and short")
});

/// The text with each key-shaped string replaced by `[redacted]`.
///
/// ```
/// use compact_core::secrets::redact;
/// assert_eq!(redact("export DB_PASSWORD='hunter2hunter2'"), "export DB_PASSWORD='[redacted]'");
/// assert_eq!(redact("postgres://app:s3cret@db/main"), "postgres://app:[redacted]@db/main");
/// assert_eq!(redact("let token = next_token_in_stream(task-1);"), "let token = next_token_in_stream(task-1);");
/// ```
pub fn redact(text: &str) -> Cow<'_, str> {
    let (mut redacted, mut done) = (String::new(), 0);
    for sign in SIGNS.find_iter(text) {
        if let Some(secret) = (sign.start() >= done).then(|| secret_at(text, sign.range())).flatten() {
            redacted.extend([&text[done..secret.start], "[redacted]"]);
            done = secret.end;
        }
    }
    if done == 0 { text.into() } else { (redacted + &text[done..]).into() }
}

fn secret_at(text: &str, sign: Range<usize>) -> Option<Range<usize>> {
    let in_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.+/=".contains(byte);
    // Looking only this far keeps the work linear.
    let run = |start: usize, limit| {
        start..start + text.as_bytes()[start..].iter().take(limit).take_while(|b| in_key(b)).count()
    };
    let random = |start: usize, least: usize| {
        let head = &text[run(start, 128)];
        let mixed = head.contains(|c: char| c.is_ascii_digit()) && head.contains(|c: char| c.is_ascii_alphabetic());
        let is_code = text[start + head.len()..].starts_with(['(', '[']);
        (head.len() >= least && mixed && !is_code).then(|| run(start, usize::MAX))
    };
    let after = &text[sign.end..];
    match &text[sign.clone()] {
        PEM => {
            let opens = crate::text::tail(&text[..sign.start], 24).contains("BEGIN");
            opens.then(|| sign.end..sign.end + after.find("-----").unwrap_or(after.len()))
        }
        URL => {
            let authority = crate::text::head(after, 256).split(['/', ' ', '\n', '"']).next()?;
            let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
            Some(sign.end + user.len() + 1..sign.end + user.len() + 1 + password.len())
        }
        "Bearer" | "Basic" => after.starts_with(' ').then(|| random(sign.end + 1, 16))?,
        label if LABELS.contains(&label) => {
            let value = after.trim_start_matches(['"', '\'', '\\', ' ']).strip_prefix([':', '='])?;
            let start = text.len() - value.trim_start_matches(['"', '\'', '\\', ' ', '=']).len();
            random(start, if label.len() == "password".len() { 8 } else { 16 })
        }
        _ if text[..sign.start].ends_with(|c: char| c.is_ascii_alphanumeric())
            && !text[..sign.start].ends_with("\\n") =>
        {
            None
        }
        // A long run after a vendor's prefix is a key even if it happens to have no digit.
        _ => random(sign.start, 20).or_else(|| {
            let longest = text[run(sign.end, 128)].split(['-', '_', '.', '/']).map(str::len).max();
            (longest >= Some(16)).then(|| run(sign.start, usize::MAX))
        }),
    }
}
