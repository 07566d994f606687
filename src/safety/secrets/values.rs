//! Which variables look secret, and which text gives their values away.

use std::path::Path;

/// A name looks secret if one of its words is one of these, or ends with one of `SECRET_ENDINGS`.
const SECRET_WORDS: &[&str] =
    &["KEY", "KEYS", "PASS", "PW", "PWD", "PAT", "AUTH", "AUTHORIZATION", "SALT", "DSN", "COOKIE"];
const SECRET_ENDINGS: &[&str] = &[
    "TOKEN",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "APIKEY",
    "CREDENTIAL",
    "CREDENTIALS",
    "WEBHOOK",
];
/// A name that ends with one of these words says something about a secret, and is not one.
const DESCRIBING: &[&str] = &[
    "FILE",
    "PATH",
    "DIR",
    "SOCK",
    "NAME",
    "MODE",
    "TYPE",
    "PREFIX",
    "HOST",
    "DOMAIN",
    "HEADER",
    "USER",
    "USERNAME",
    "PROVIDER",
    "METHOD",
    "ALGORITHM",
    "ENABLED",
    "EXPIRY",
    "TTL",
    "LENGTH",
    "ENDPOINT",
    "URL",
    "URI",
];
/// Stand-ins that are also everyday words in code. Masking them everywhere would garble it.
const EVERYDAY: &[&str] = &[
    "password",
    "postgres",
    "changeme",
    "localhost",
    "development",
    "production",
    "disabled",
    "required",
    "undefined",
    "rabbitmq",
    "minioadmin",
    "placeholder",
];
/// The word that every stand-in for a secret has.
pub const MASKED: &str = "masked";
/// A shorter value would match by chance.
pub const MIN_LENGTH: usize = 8;

/// Text to hide, wherever it follows `after`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub after: String,
    pub value: String,
}

pub fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_secret = |word: &&str| SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|it| word.ends_with(it));
    // A webhook's address is its key.
    let describes = words.last().is_some_and(|last| DESCRIBING.contains(last)) && !name.contains("WEBHOOK");
    words.iter().any(is_secret) && !describes && name != "PWD" && !name.starts_with("GIT_CONFIG_")
}

/// What to hide of one variable.
pub fn secrets_of(name: &str, value: &str, is_secret: bool) -> Vec<Secret> {
    let secret = |after: String, value: &str| Secret { name: name.to_owned(), after, value: value.to_owned() };
    let stands_out = |text: &str| text.len() >= MIN_LENGTH && !EVERYDAY.iter().any(|it| text.eq_ignore_ascii_case(it));
    let is_setting = matches!(value, "" | "0" | "1" | "true" | "false" | "null") || value.starts_with("${");
    if !is_secret || is_setting || (value.starts_with('/') && Path::new(value).exists()) {
        let Some((user, password)) = login_in(value) else { return Vec::new() };
        return vec![secret(if stands_out(password) { String::new() } else { format!("://{user}:") }, password)];
    }
    if !stands_out(value) {
        return ["", "\"", "'"].map(|quote| secret(format!("{name}={quote}"), value)).into();
    }
    // A key of several lines is printed line by line, by grep for one.
    let lines = value.lines().map(str::trim).filter(|line| stands_out(line) && !line.starts_with("-----"));
    let mut secrets: Vec<_> = lines.map(|line| secret(String::new(), line)).collect();
    if secrets.is_empty() {
        secrets.push(secret(String::new(), value));
    }
    secrets
}

/// What a command that has no use for a secret gets as this variable's value. None if it holds no secret.
pub fn stand_in(name: &str, value: &str) -> Option<String> {
    let is_secret = looks_secret(name);
    secrets_of(name, value, is_secret).first()?;
    Some(match login_in(value).filter(|_| !is_secret) {
        // It stays a valid address, since programs parse those as they start.
        Some((user, password)) => value.replacen(&format!("{user}:{password}@"), &format!("{user}:{MASKED}@"), 1),
        None => marker(name),
    })
}

/// What stands in the place of a variable's value.
pub fn marker(name: &str) -> String {
    format!("[{MASKED} {name}]")
}

/// The user and the password in an address such as `postgres://user:password@host`.
fn login_in(value: &str) -> Option<(&str, &str)> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    authority
        .rsplit_once('@')?
        .0
        .split_once(':')
        .filter(|(_, password)| !password.is_empty() && !password.starts_with('$'))
}

/// The variables of an `.env` file, with their values spelt as in the file, since that is what a search would print.
pub fn assignments(text: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}');
    while !rest.is_empty() {
        let line = rest.lines().next().unwrap_or_default();
        let mut used = line.len();
        if let Some((name, after)) = line.split_once('=') {
            // A key that is commented out may still be valid.
            let name = name.split_whitespace().last().unwrap_or_default().trim_start_matches('#');
            let value = after.trim_start();
            let from = line.len() - value.len() + 1;
            let quoted = value.chars().next().filter(|c| "\"'`".contains(*c)).and_then(|quote| {
                let inside = &rest[from..];
                let end = inside.match_indices(quote).find(|(at, _)| !inside[..*at].ends_with('\\'))?.0;
                Some(&inside[..end]).filter(|it| !it.contains('\n') || !it.lines().skip(1).any(is_assignment))
            });
            used = quoted.map_or(used, |inside| from + inside.len());
            let bare = || value.split(" #").next().unwrap_or_default().trim_start_matches(['"', '\'']).trim_end();
            found.push((name, quoted.unwrap_or_else(bare)));
        }
        rest = rest[used..].split_once('\n').map_or("", |(_, next)| next);
    }
    found
}

/// Tells the next variable from a further line of a quoted value, so that one open quote hides no other secret.
fn is_assignment(line: &str) -> bool {
    line.split_once('=').is_some_and(|(name, _)| name.contains('_') || (name.len() < 16 && looks_secret(name)))
}
