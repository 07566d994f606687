//! Finds a provider when the settings name none: a key in the environment, a running server, or the user's answers.

use futures::future::join_all;

use super::{
    Guide, LlmError, catalogue,
    endpoint::{self, Endpoint, Key, Provider, Sources},
    fault::Kind,
    guide::{self, Answer},
    keys,
    listing::{self, Listed},
    models,
    presets::Hosting,
};
use crate::{
    config::{self, Home, Settings},
    protocol::{Choice, Inquiry},
};

const TITLE: &str = "Set up a model";
const MOST_MODELS_SHOWN: usize = 12;
/// The settings that describe one provider, and would be wrong for the next.
const PROVIDERS_OWN: [&str; 5] = ["base_url", "plan_model", "execution_model", "agent_model", "context_window"];

/// The first vendor whose key is in the environment; for a model that the catalogue knows, that model's own vendor.
pub(super) fn with_key(sources: &Sources, model: Option<&str>) -> Option<Provider> {
    let has_key =
        |provider: &Provider| provider.key_variables().iter().any(|name| sources.environment.get(name).is_some());
    let mut keyed = sources.providers().filter(|provider| provider.needs_key() && has_key(provider)).peekable();
    let first = keyed.peek().cloned();
    let maker = model.filter(|id| !id.contains('/')).and_then(|id| catalogue::find(None, id)).map(|entry| entry.vendor);
    match maker {
        Some(maker) => keyed.find(|provider| provider.preset.vendor == Some(maker)).or_else(|| {
            // Asking for the maker's key is no help for a model that a local server may have.
            sources.find(maker).filter(|_| model.is_some_and(catalogue::is_closed))
        }),
        None => first,
    }
}

/// The first server on this machine that has the model, or any model if none is named.
pub(super) async fn discover(sources: &Sources, model: Option<&str>) -> Option<(Endpoint, Listed)> {
    let own = sources.providers().filter(|provider| provider.preset.hosting == Hosting::Own);
    let endpoints = own.flat_map(|provider| {
        let addresses = sources.addresses(&provider).unwrap_or_default();
        addresses.into_iter().filter_map(move |address| sources.endpoint(&provider, address).ok())
    });
    let probe = async |endpoint: Endpoint| {
        let listed = listing::models(&endpoint).await.ok()?;
        let found = match model {
            Some(id) => listed.into_iter().find(|own| own.id == id || own.id.strip_suffix(":latest") == Some(id)),
            None => listing::best(listed),
        };
        Some((endpoint, found?))
    };
    let probes: Vec<_> = endpoints.map(probe).collect();
    join_all(probes).await.into_iter().flatten().next()
}

pub(super) async fn ask_provider(sources: &Sources, guide: &dyn Guide) -> Result<Provider, LlmError> {
    let mut providers: Vec<_> = sources.providers().collect();
    providers.sort_by_key(|provider| provider.preset.hosting != Hosting::Managed);
    let choice = |provider: &Provider| {
        let detail = match provider.preset.hosting {
            Hosting::Managed => "No account. You are asked before anything is downloaded.",
            _ if provider.needs_key() => "Needs an API key.",
            _ => "A server that is already running.",
        };
        Choice::new(if provider.name == provider.preset.name { provider.preset.title } else { &provider.name }, detail)
    };
    let prompt = "Where should the model run?".to_owned();
    let inquiry = Inquiry { prompt, choices: providers.iter().map(choice).collect(), ..Inquiry::default() };
    match guide::ask(guide, TITLE, inquiry).await {
        Some(Answer::Picked(picked)) => Ok(providers.swap_remove(picked)),
        _ => Err(LlmError::Cancelled),
    }
}

pub(super) struct Chosen {
    pub endpoint: Endpoint,
    pub typed_address: Option<String>,
    pub id: String,
    pub window: Option<u64>,
}

/// Asks for what is missing of address, key and model. A key is stored once the server has not refused it.
pub(super) async fn ask_details(sources: &Sources, provider: &Provider, guide: &dyn Guide) -> Result<Chosen, LlmError> {
    let (address, typed_address) = match sources.addresses(provider) {
        Ok(_) if !provider.needs_key() => (models::locate(sources, provider).await?.address, None),
        Ok(mut addresses) => (addresses.remove(0), None),
        Err(LlmError::NoAddress { example, .. }) => {
            let typed = ask_text(guide, format!("The server's address, such as {example}"), false).await?;
            (endpoint::parse_address(provider, &typed)?, Some(typed))
        }
        Err(error) => return Err(error),
    };
    let mut key = sources.key(provider, &address)?;
    let mut is_typed = false;
    let (endpoint, listed) = loop {
        let endpoint = sources.endpoint_with(provider, address.clone(), key.clone())?;
        if key.is_some() || !provider.needs_key() {
            match listing::models(&endpoint).await {
                // A stored key would lose to the variable's on the next start, so that one is for the user to mend.
                Err(fault) if fault.kind == Kind::WrongKey && key.as_ref().is_none_or(|key| key.variable.is_none()) => {
                    guide.notice(format!("The server wants another key ({}).", fault.said(&endpoint)));
                }
                Err(fault) if fault.is_about_access() => return Err(fault.explain(&endpoint, "", "", 1)),
                listed => break (endpoint, listed.unwrap_or_default()),
            }
        }
        let prompt =
            format!("Your API key for {}. It is stored in a file that only you can read.", provider.preset.title);
        key = Some(Key { secret: ask_text(guide, prompt, true).await?, variable: None });
        is_typed = true;
    };
    if let Some(key) = key.filter(|_| is_typed) {
        keys::save(&sources.home, &provider.name, &address, key.secret)?;
    }
    let id = ask_model(provider, &listed, guide).await?;
    let window = listed.iter().find(|own| own.id == id).and_then(|own| own.window);
    Ok(Chosen { endpoint, typed_address, id, window })
}

async fn ask_text(guide: &dyn Guide, prompt: String, secret: bool) -> Result<String, LlmError> {
    match guide::ask(guide, TITLE, Inquiry { prompt, free_text: true, secret, ..Inquiry::default() }).await {
        Some(Answer::Typed(text)) => Ok(text),
        _ => Err(LlmError::Cancelled),
    }
}

async fn ask_model(provider: &Provider, listed: &[Listed], guide: &dyn Guide) -> Result<String, LlmError> {
    let default = provider.preset.default_model;
    let is_current = |id: &&str| {
        let vendor = provider.preset.vendor;
        vendor.is_none() || catalogue::find(vendor, id).is_some_and(|entry| !entry.has("old"))
    };
    let others = listed.iter().map(|own| own.id.as_str()).filter(|id| Some(*id) != default).filter(is_current);
    let ids: Vec<_> = default.into_iter().chain(others).take(MOST_MODELS_SHOWN).collect();
    let choices =
        ids.iter().map(|id| Choice::new(*id, if Some(*id) == default { "Recommended." } else { "" })).collect();
    let prompt = "Which model? You can type any other model's id.".to_owned();
    match guide::ask(guide, TITLE, Inquiry { prompt, choices, free_text: true, ..Inquiry::default() }).await {
        Some(Answer::Picked(picked)) => Ok(ids[picked].to_owned()),
        Some(Answer::Typed(id)) => Ok(id),
        None => Err(LlmError::Cancelled),
    }
}

/// Makes the provider the default. What described another provider is dropped, so that no key goes to its address.
pub(super) fn switch(settings: &mut Settings, provider: &str) {
    if settings.provider.as_deref() != Some(provider) {
        settings.provider = Some(provider.to_owned());
        (settings.base_url, settings.context_window) = (None, None);
    }
}

pub(super) fn save(home: &Home, provider: &str, address: Option<&str>, model: &str) -> Result<(), LlmError> {
    // The project's settings and the command line are in `Settings` too, but only the user's file is being changed.
    let saved = config::load(home, &home.config, &config::Overrides::default())?.settings.provider;
    if saved.as_deref() != Some(provider) {
        PROVIDERS_OWN.iter().try_for_each(|key| config::set(home, key, None))?;
    }
    let values = [("provider", Some(provider)), ("base_url", address), ("model", Some(model))];
    for (key, value) in values.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        config::set(home, key, Some(value.into()))?;
    }
    Ok(())
}
