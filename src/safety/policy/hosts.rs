//! Hosts, as rules spell them and as the user's messages name them.

use url::Url;

/// Top-level domains that far more often end a file's name: `setup.py` in a message does not allow that site.
const FILE_ENDINGS: &[&str] = &[
    "ac", "am", "cc", "in", "java", "md", "mk", "ml", "mm", "mov", "pl", "pm", "ps", "py", "rs", "sh", "so", "tf",
    "zip",
];

/// A host, and a port if only that one is meant.
#[derive(PartialEq, Eq, Hash)]
pub struct Address {
    host: String,
    port: Option<u16>,
}

impl Address {
    /// With or without its scheme and path.
    fn parse(text: &str) -> Option<Self> {
        let address = text.split_once("://").map_or(text, |(_, address)| address);
        let url = Url::parse(&format!("http://{address}")).ok()?;
        Some(Self { host: host_of(&url)?, port: url.port() })
    }

    /// Whether the URL is at this address, give or take `www.`.
    pub fn is_site_of(&self, url: &Url) -> bool {
        let is_same = |host: String| host.trim_start_matches("www.") == self.host.trim_start_matches("www.");
        host_of(url).is_some_and(is_same) && self.has_port_of(url)
    }

    fn has_port_of(&self, url: &Url) -> bool {
        self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }

    /// Whether a word with no scheme is plainly this address, and not a file, `name@host`, or a version such as
    /// `10.2`, which URLs read as 10.0.0.2.
    fn is_meant_by(&self, word: &str) -> bool {
        let is_spelt_out = word.to_ascii_lowercase().starts_with(&self.host) && !word.starts_with('.');
        is_spelt_out
            && match self.host.rsplit_once('.') {
                Some((_, ending)) => !FILE_ENDINGS.contains(&ending) || word.contains('/'),
                None => self.host == "localhost" || self.port.is_some(),
            }
    }
}

/// The addresses in a message.
pub fn named_in(text: &str) -> impl Iterator<Item = Address> {
    text.split(|c: char| c.is_whitespace() || "\"'`<>(),;".contains(c))
        .map(|word| word.trim_end_matches(['.', ':', '!', '?']))
        .filter(|word| word.contains(['.', ':']) || *word == "localhost")
        .filter_map(|word| Address::parse(word).filter(|address| word.contains("://") || address.is_meant_by(word)))
}

/// A rule is `*`, a host or `*.domain`, with a port if only that one is meant.
pub fn matches(rule: &str, url: &Url) -> bool {
    let domain = rule.strip_prefix("*.");
    let (Some(host), Some(wanted)) = (host_of(url), Address::parse(domain.unwrap_or(rule))) else { return false };
    let is_below = domain.is_some() && host.strip_suffix(&wanted.host).is_some_and(|start| start.ends_with('.'));
    rule == "*" || ((host == wanted.host || is_below) && wanted.has_port_of(url))
}

pub fn host_of(url: &Url) -> Option<String> {
    Some(url.host_str()?.trim_end_matches('.').to_owned())
}
