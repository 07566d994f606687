//! From a provider's name to its address, its key and a client that sends that key nowhere else.

use std::{collections::HashMap, sync::Arc, time::Duration};

use reqwest::{
    Client, Method, RequestBuilder,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue},
};
use url::{Host, Url};

use super::{
    LlmError, keys,
    presets::{self, COMPATIBLE, Hosting, KeyHeader, PRESETS, Preset},
    wire::Format,
};
use crate::config::{self, Home, ProviderSettings, Settings};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const OPENAI_KEY: &str = "OPENAI_API_KEY";

/// Where variables are read from.
#[derive(Clone, Default)]
pub enum Environment {
    #[default]
    Process,
    Fixed(Arc<HashMap<String, String>>),
}

impl Environment {
    /// An empty variable counts as unset.
    pub(super) fn get(&self, name: &str) -> Option<String> {
        let value = match self {
            Self::Process => std::env::var(name).ok()?,
            Self::Fixed(variables) => variables.get(name)?.clone(),
        };
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }
}

/// Every variable that may hold a provider's key.
pub fn key_variables(settings: &Settings) -> Vec<String> {
    let built_in = PRESETS.iter().flat_map(|preset| preset.key_variables).map(|&name| name.to_owned());
    let mut names: Vec<_> =
        built_in.chain(settings.providers.values().filter_map(|own| own.key_variable.clone())).collect();
    names.sort();
    names.dedup();
    names
}

/// All that providers are resolved from.
#[derive(Clone)]
pub(super) struct Sources {
    pub home: Home,
    pub settings: Arc<Settings>,
    pub environment: Environment,
}

/// A preset with the user's changes, or a provider of the user's own.
#[derive(Clone)]
pub(super) struct Provider {
    pub name: String,
    pub preset: &'static Preset,
    pub own: ProviderSettings,
}

impl Provider {
    /// One that is only like a preset inherits neither its address nor its key.
    fn is_built_in(&self) -> bool {
        self.name == self.preset.name
    }

    pub fn needs_key(&self) -> bool {
        self.own.key_variable.is_some() || (self.is_built_in() && self.preset.hosting == Hosting::Vendor)
    }

    pub fn key_variables(&self) -> Vec<&str> {
        match &self.own.key_variable {
            Some(own) => vec![own],
            None if self.is_built_in() => self.preset.key_variables.to_vec(),
            None => Vec::new(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Key {
    pub secret: String,
    /// None if it was entered during set-up.
    pub variable: Option<String>,
}

impl Sources {
    pub fn provider(&self, name: &str) -> Result<Provider, LlmError> {
        let unknown = |name: &str| LlmError::UnknownProvider {
            name: name.to_owned(),
            known: self.providers().map(|provider| provider.name).collect::<Vec<_>>().join(", "),
        };
        let like = self.settings.providers.get(name).and_then(|own| own.like.as_deref());
        self.find(name).ok_or_else(|| unknown(like.unwrap_or(name)))
    }

    pub fn find(&self, name: &str) -> Option<Provider> {
        let name = presets::find(name).map_or(name, |preset| preset.name);
        let is_it = |key: &str| presets::find(key).map_or(key, |preset| preset.name) == name;
        let own = self.settings.providers.iter().find_map(|(key, own)| is_it(key).then_some(own));
        let preset = match own.and_then(|own| own.like.as_deref()) {
            Some(like) => presets::find(like)?,
            None => presets::find(name).or(own.map(|_| &COMPATIBLE))?,
        };
        Some(Provider { name: name.to_owned(), preset, own: own.cloned().unwrap_or_default() })
    }

    /// The built-in providers in order of preference, then the user's own.
    pub fn providers(&self) -> impl Iterator<Item = Provider> {
        let own = self.settings.providers.keys().map(String::as_str).filter(|name| presets::find(name).is_none());
        PRESETS.iter().map(|preset| -> &str { preset.name }).chain(own).filter_map(|name| self.find(name))
    }

    /// The provider that the settings name. An address alone means a Chat Completions server.
    pub fn chosen(&self) -> Option<&str> {
        self.settings.provider.as_deref().or(self.settings.base_url.as_ref().map(|_| COMPATIBLE.name))
    }

    /// The address that the user gave for the provider, in any of the ways there are.
    pub fn given_address(&self, provider: &Provider) -> Option<String> {
        let is_chosen = self.chosen().and_then(|name| self.find(name)).is_some_and(|own| own.name == provider.name);
        let variable = provider.preset.address_variable.filter(|_| provider.is_built_in());
        (self.settings.base_url.clone().filter(|_| is_chosen))
            .or_else(|| provider.own.base_url.clone())
            .or_else(|| self.environment.get(variable?))
    }

    /// Where the provider may be: the given address, or else its usual ones. Never empty.
    pub fn addresses(&self, provider: &Provider) -> Result<Vec<Url>, LlmError> {
        let given = self.given_address(provider);
        let texts = match &given {
            Some(given) => &[given.as_str()],
            None if provider.is_built_in() && !provider.preset.addresses.is_empty() => provider.preset.addresses,
            None => {
                let example = if is_azure(provider.preset) {
                    "https://NAME.openai.azure.com"
                } else {
                    "http://127.0.0.1:8080/v1"
                };
                return Err(LlmError::NoAddress { provider: provider.name.clone(), example });
            }
        };
        texts.iter().map(|text| parse_address(provider, text)).collect()
    }

    pub fn key(&self, provider: &Provider, address: &Url) -> Result<Option<Key>, LlmError> {
        let read = |name: &str| Some(Key { secret: self.environment.get(name)?, variable: Some(name.to_owned()) });
        if let Some(key) = provider.key_variables().into_iter().find_map(read) {
            return Ok(Some(key));
        }
        if let Some(secret) = keys::find(&self.home, &provider.name, address)? {
            return Ok(Some(Key { secret, variable: None }));
        }
        // Compatible servers usually take OPENAI_API_KEY, but it may be the user's real OpenAI key. So it stays on this
        // machine, unless the server is OpenAI's or the one that the environment pairs it with.
        let paired = self.environment.get("OPENAI_BASE_URL").and_then(|paired| Url::parse(&paired).ok());
        let may_have_it = is_loopback(address)
            || address.host_str() == Some("api.openai.com")
            || paired.is_some_and(|paired| paired.origin() == address.origin());
        Ok(read(OPENAI_KEY).filter(|_| provider.name == COMPATIBLE.name && !provider.needs_key() && may_have_it))
    }

    /// The provider at one of its addresses, with its key.
    pub fn endpoint(&self, provider: &Provider, address: Url) -> Result<Endpoint, LlmError> {
        let key = self.key(provider, &address)?;
        if key.is_none() && provider.needs_key() {
            let variable = provider.key_variables().join(" or ");
            return Err(LlmError::NoKey { provider: provider.name.clone(), variable });
        }
        self.endpoint_with(provider, address, key)
    }

    pub fn endpoint_with(&self, provider: &Provider, address: Url, key: Option<Key>) -> Result<Endpoint, LlmError> {
        let client = config::http_client(&self.settings)?
            .default_headers(headers(provider, key.as_ref())?)
            .redirect(config::same_origin_redirects())
            .connect_timeout(CONNECT_LIMIT)
            .tcp_nodelay(true)
            .build()
            .map_err(LlmError::Client)?;
        Ok(Endpoint { provider: provider.clone(), address, key, client })
    }
}

fn is_azure(preset: &Preset) -> bool {
    preset.name.starts_with("azure")
}

fn is_loopback(address: &Url) -> bool {
    match address.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

/// Reads an address as people write it: with a slash or the endpoint's own path at the end, or in `OLLAMA_HOST`'s forms.
pub(super) fn parse_address(provider: &Provider, text: &str) -> Result<Url, LlmError> {
    let bad = |cause: String| LlmError::BadAddress { provider: provider.name.clone(), cause };
    let format = provider.preset.format;
    let mut text = text.trim().to_owned();
    if format == Format::Ollama && !text.contains("://") {
        let (host, path) = text.split_at(text.find('/').unwrap_or(text.len()));
        let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let machine = if host.starts_with(':') { "127.0.0.1" } else { "" };
        text = format!("http://{machine}{host}{}{path}", if has_port { "" } else { ":11434" });
    }
    if !["http://", "https://"].iter().any(|scheme| text.to_ascii_lowercase().starts_with(scheme)) {
        return Err(bad("the URL does not start with http:// or https://".to_owned()));
    }
    let mut address = Url::parse(&text).map_err(|error| bad(error.to_string()))?;
    let path = address.path().trim_end_matches('/');
    let path = format.api().own_paths.iter().find_map(|own| path.strip_suffix(own)).unwrap_or(path);
    let path = if path.is_empty() && is_azure(provider.preset) { "/openai/v1" } else { path }.to_owned();
    address.set_path(&path);
    Ok(address)
}

fn headers(provider: &Provider, key: Option<&Key>) -> Result<HeaderMap, LlmError> {
    let value = |text: &str, origin: &str| {
        let mut value = HeaderValue::from_str(text).map_err(|_| LlmError::BadHeader { origin: origin.to_owned() })?;
        value.set_sensitive(true);
        Ok::<_, LlmError>(value)
    };
    let mut headers = HeaderMap::new();
    for (name, text) in provider.preset.format.api().headers {
        headers.insert(*name, HeaderValue::from_static(text));
    }
    if let Some(Key { secret, variable }) = key {
        let origin = variable.as_deref().unwrap_or("the key");
        // By Anthropic's convention, a variable named as a token holds a bearer token and not an API key.
        match provider.preset.key_header {
            KeyHeader::Named(name) if !origin.ends_with("_AUTH_TOKEN") => headers.insert(name, value(secret, origin)?),
            _ => headers.insert(AUTHORIZATION, value(&format!("Bearer {secret}"), origin)?),
        };
    }
    for (name, text) in &provider.own.headers {
        let origin = format!("the header `{name}` of [providers.{}]", provider.name);
        let text = value(text, &origin)?;
        headers.insert(HeaderName::try_from(name).map_err(|_| LlmError::BadHeader { origin })?, text);
    }
    Ok(headers)
}

/// A provider's server, ready to be called.
#[derive(Clone)]
pub(super) struct Endpoint {
    pub provider: Provider,
    pub address: Url,
    pub key: Option<Key>,
    client: Client,
}

impl Endpoint {
    /// `path` goes after the address's own, and may have a query. One that starts with `../` goes beside it.
    pub fn url(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
        let mut url = self.address.clone();
        url.set_path(&format!("{}/{path}", self.address.path().trim_end_matches('/')));
        let query = [query, self.address.query()].into_iter().flatten().collect::<Vec<_>>().join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        url
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.url(path))
    }

    /// The address for an error message: without the password and the query, where keys can hide.
    pub fn shown(&self, path: &str) -> String {
        let url = self.url(path);
        format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
    }

    /// A server of the user's own, which may think for as long as its hardware needs.
    pub fn is_nearby(&self) -> bool {
        matches!(self.provider.preset.hosting, Hosting::Own | Hosting::Managed)
            || is_loopback(&self.address)
            || match self.address.host() {
                Some(Host::Ipv4(ip)) => ip.is_private(),
                Some(Host::Domain(name)) => {
                    !name.contains('.') || name.ends_with(".local") || name.ends_with(".internal")
                }
                _ => false,
            }
    }

    /// Takes out keys, and the words in which a server quotes their first or last characters.
    pub fn hide_secrets(&self, text: &str) -> String {
        let headers = self.provider.own.headers.values().flat_map(|value| value.split_whitespace().last());
        let parameters = self.address.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let is_secret = |name: &str| ["key", "token"].iter().any(|word| name.to_ascii_lowercase().contains(word));
        let secrets: Vec<_> = (self.key.iter().map(|key| key.secret.as_str()))
            .chain(headers)
            .chain(self.address.password())
            .chain(parameters.filter(|(name, _)| is_secret(name)).map(|(_, value)| value))
            // Shorter ones are placeholders, such as `none` or `ollama`.
            .filter(|secret| secret.len() >= 8)
            .collect();
        let quotes = |word: &str, secret: &str| {
            let is_starred = word.contains("**") || word.contains("...");
            let ends = [secret.get(..8), secret.get(secret.len() - 4..).filter(|_| is_starred)];
            word.contains(secret) || ends.into_iter().flatten().any(|end| word.contains(end))
        };
        let words = text.split_whitespace();
        let words = words.map(|word| if secrets.iter().any(|secret| quotes(word, secret)) { "[key]" } else { word });
        words.collect::<Vec<_>>().join(" ")
    }
}
