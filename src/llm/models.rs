//! From the settings and a model's name to a [`Model`] that is ready to use.

use std::{collections::HashMap, sync::Arc};

use futures::future::join_all;
use parking_lot::Mutex;

use super::{
    Environment, Guide, LlmError, Model, ModelInfo, catalogue,
    endpoint::{Endpoint, Provider, Sources},
    fault::Kind,
    first_run,
    listing::{self, Listed},
    local::Local,
    presets::{Hosting, LOCAL},
    profile::Profile,
};
use crate::{
    config::{Home, Settings},
    protocol::ModelSummary,
    safety::launcher::Launcher,
};

/// Providers whose names are also those of models in Ollama's library, as in `mistral:7b`.
const ALSO_MODELS: &[&str] = &["mistral"];

/// A provider, and the id that was asked for, if any.
type Name = (String, Option<String>);

/// A model's name is its id, or `provider:id`. No name means the default model.
pub struct Models {
    /// Once the first run or set-up has chosen a provider, these settings name it.
    sources: Mutex<Sources>,
    local: Local,
    ready: Mutex<HashMap<Name, Arc<Model>>>,
    /// Tasks that start together must not ask the same question, or start the same download, twice.
    resolving: tokio::sync::Mutex<()>,
}

impl Models {
    /// Does no I/O.
    pub fn new(home: Home, settings: Arc<Settings>, launcher: Arc<Launcher>) -> Self {
        Self {
            sources: Mutex::new(Sources { home, settings, environment: Environment::Process }),
            local: Local::new(launcher),
            ready: Mutex::default(),
            resolving: tokio::sync::Mutex::default(),
        }
    }

    pub fn with_environment(self, environment: Environment) -> Self {
        self.sources.lock().environment = environment;
        self
    }

    fn sources(&self) -> Sources {
        self.sources.lock().clone()
    }

    /// What `resolve` would give, as far as that is known without the network and without questions.
    pub fn peek(&self, name: Option<&str>) -> Option<ModelInfo> {
        let sources = self.sources();
        let (provider, id) = select(&sources, name).ok()?;
        let provider = provider?;
        let id = id.or_else(|| provider.preset.default_model.map(str::to_owned));
        if let Some(model) = self.ready.lock().get(&(provider.name.clone(), id.clone())) {
            return Some(model.info());
        }
        let remembered = || Local::remembered(&sources.home).filter(|_| provider.preset.hosting == Hosting::Managed);
        let id = id.or_else(remembered)?;
        Some(Profile::new(&provider, &id, given_window(&sources, &provider)).info)
    }

    /// Finds the model, which on the first run may mean questions and downloads. Dropping the future cancels that.
    pub async fn resolve(&self, name: Option<&str>, guide: &dyn Guide) -> Result<Arc<Model>, LlmError> {
        let _alone = self.resolving.lock().await;
        let sources = self.sources();
        let (provider, id) = select(&sources, name)?;
        if let Some(provider) = provider {
            return self.open(&sources, &provider, id, guide).await;
        }
        if let Some((endpoint, listed)) = first_run::discover(&sources, id.as_deref()).await {
            guide.notice(format!(
                "Using {} from {} at {}.",
                listed.id,
                endpoint.provider.preset.title,
                endpoint.shown("")
            ));
            let id = id.unwrap_or(listed.id);
            let model = build(&sources, endpoint.clone(), &id, listed.window).await;
            self.change_settings(|settings| {
                settings.provider = Some(endpoint.provider.name.clone());
                settings.base_url = Some(endpoint.address.to_string());
                settings.model.get_or_insert(id);
            });
            return Ok(self.keep(model));
        }
        if guide.agreed_to_downloads() || Local::remembered(&sources.home).is_some() {
            let model = self.open(&sources, &sources.provider(LOCAL.name)?, id, guide).await?;
            self.change_settings(|settings| settings.provider = Some(LOCAL.name.to_owned()));
            return Ok(model);
        }
        if guide.attended() { self.ask_and_save(guide).await } else { Err(LlmError::NothingSetUp) }
    }

    /// Asks the set-up questions and saves the answers. The model becomes the default.
    pub async fn set_up(&self, guide: &dyn Guide) -> Result<Arc<Model>, LlmError> {
        let _alone = self.resolving.lock().await;
        self.ask_and_save(guide).await
    }

    async fn ask_and_save(&self, guide: &dyn Guide) -> Result<Arc<Model>, LlmError> {
        let mut sources = self.sources();
        let provider = first_run::ask_provider(&sources, guide).await?;
        first_run::switch(Arc::make_mut(&mut sources.settings), &provider.name);
        let (model, address) = if provider.preset.hosting == Hosting::Managed {
            (self.local.model(&sources, None, guide).await?, None)
        } else {
            let chosen = first_run::ask_details(&sources, &provider, guide).await?;
            (build(&sources, chosen.endpoint, &chosen.id, chosen.window).await, chosen.typed_address)
        };
        let id = model.info().id;
        first_run::save(&sources.home, &provider.name, address.as_deref(), &id)?;
        self.change_settings(|settings| {
            first_run::switch(settings, &provider.name);
            settings.model = Some(id);
            if address.is_some() {
                settings.base_url = address;
            }
        });
        // They may hold a key that has just been replaced.
        self.ready.lock().retain(|(own, _), _| *own != provider.name);
        Ok(self.keep(model))
    }

    fn change_settings(&self, change: impl FnOnce(&mut Settings)) {
        change(Arc::make_mut(&mut self.sources.lock().settings));
    }

    async fn open(
        &self,
        sources: &Sources,
        provider: &Provider,
        id: Option<String>,
        guide: &dyn Guide,
    ) -> Result<Arc<Model>, LlmError> {
        let id = id.or_else(|| provider.preset.default_model.map(str::to_owned));
        let name = (provider.name.clone(), id.clone());
        if let Some(model) = self.ready.lock().get(&name) {
            return Ok(model.clone());
        }
        let model = self.keep(match (provider.preset.hosting, id) {
            (Hosting::Managed, id) => self.local.model(sources, id.as_deref(), guide).await?,
            (_, Some(id)) => build(sources, locate(sources, provider).await?, &id, None).await,
            (_, None) => servers_default(sources, provider).await?,
        });
        self.ready.lock().insert(name, model.clone());
        Ok(model)
    }

    /// Keeps the model for the next time that its id is asked for.
    fn keep(&self, model: Model) -> Arc<Model> {
        let (info, model) = (model.info(), Arc::new(model));
        self.ready.lock().insert((info.provider, Some(info.id)), model.clone());
        model
    }

    /// The models of every provider that is in use, has a key or has been given an address; the default's come first.
    pub async fn list(&self) -> Vec<ModelSummary> {
        let sources = self.sources();
        let default = select(&sources, None).ok().and_then(|(provider, _)| provider).map(|provider| provider.name);
        let mut providers: Vec<_> = sources.providers().collect();
        providers.sort_by_key(|provider| Some(&provider.name) != default.as_ref());
        let lists =
            providers.iter().map(|provider| offered(&sources, provider, Some(&provider.name) == default.as_ref()));
        let mut models: Vec<_> = join_all(lists).await.into_iter().flatten().collect();
        if let Some(info) = self.peek(None)
            && !models.iter().any(|model| model.provider == info.provider && model.id == info.id)
        {
            let price = info.price.map(|price| price.per_million());
            models.insert(
                0,
                ModelSummary { provider: info.provider, id: info.id, context_window: Some(info.context_window), price },
            );
        }
        models
    }
}

/// The provider and the id that a name stands for, as far as the settings and the environment say.
fn select(sources: &Sources, name: Option<&str>) -> Result<(Option<Provider>, Option<String>), LlmError> {
    let chosen = sources.chosen().map(|chosen| sources.provider(chosen)).transpose()?;
    let split = |name: &str| {
        let (prefix, id) = name.split_once(':')?;
        let is_hosted = chosen.as_ref().is_some_and(|chosen| chosen.preset.hosting == Hosting::Vendor);
        let is_a_model = ALSO_MODELS.contains(&prefix) && !is_hosted && catalogue::find(Some(prefix), id).is_none();
        let provider = sources.find(prefix).filter(|_| !is_a_model)?;
        Some((provider, Some(id.to_owned()).filter(|id| !id.is_empty())))
    };
    let default = sources.settings.model.as_deref();
    let name = name.or(default).map(str::trim).filter(|name| !name.is_empty());
    if let Some((provider, id)) = name.and_then(split) {
        return Ok((Some(provider), id));
    }
    let of_default = default.and_then(split).map(|(provider, _)| provider);
    let provider = chosen.or(of_default).or_else(|| first_run::with_key(sources, name));
    Ok((provider, name.map(str::to_owned)))
}

/// `context_window` describes the default provider's models only.
pub(super) fn given_window(sources: &Sources, provider: &Provider) -> Option<u64> {
    let chosen = sources.chosen().and_then(|chosen| sources.find(chosen));
    sources
        .settings
        .context_window
        .filter(|window| *window > 0 && chosen.is_none_or(|chosen| chosen.name == provider.name))
}

/// The provider's endpoint. Of several usual addresses, the first that answers.
pub(super) async fn locate(sources: &Sources, provider: &Provider) -> Result<Endpoint, LlmError> {
    let mut addresses = sources.addresses(provider)?;
    let first = sources.endpoint(provider, addresses.remove(0))?;
    if !addresses.is_empty() && listing::models(&first).await.is_err() {
        for address in addresses {
            let other = sources.endpoint(provider, address)?;
            if listing::models(&other).await.is_ok() {
                return Ok(other);
            }
        }
    }
    Ok(first)
}

/// The best model that the provider's server lists. A vendor lists too many to choose for the user.
async fn servers_default(sources: &Sources, provider: &Provider) -> Result<Model, LlmError> {
    let endpoint = locate(sources, provider).await?;
    let best = match listing::models(&endpoint).await {
        Ok(listed) if provider.preset.hosting != Hosting::Vendor => listing::best(listed),
        Err(fault) if fault.is_about_access() || fault.kind == Kind::TooLarge => {
            return Err(fault.explain(&endpoint, "", "", 1));
        }
        _ => None,
    };
    let best = best.ok_or_else(|| LlmError::NoModel { provider: provider.name.clone() })?;
    Ok(build(sources, endpoint, &best.id, best.window).await)
}

async fn build(sources: &Sources, endpoint: Endpoint, id: &str, listed_window: Option<u64>) -> Model {
    let mut profile = Profile::new(&endpoint.provider, id, given_window(sources, &endpoint.provider).or(listed_window));
    if profile.quirks.cuts_silently {
        listing::probe(&endpoint, &mut profile).await;
    }
    Model::new(endpoint, profile, None)
}

async fn offered(sources: &Sources, provider: &Provider, is_default: bool) -> Vec<ModelSummary> {
    let summary =
        |id: String, context_window, price| ModelSummary { provider: provider.name.clone(), id, context_window, price };
    if provider.preset.hosting == Hosting::Managed {
        return Local::remembered(&sources.home).map(|id| summary(id, None, None)).into_iter().collect();
    }
    let has_address = sources.given_address(provider).is_some();
    if !(is_default || has_address || provider.preset.hosting == Hosting::Vendor) {
        return Vec::new();
    }
    let Ok(endpoint) = locate(sources, provider).await else { return Vec::new() };
    let vendor = provider.preset.vendor;
    if let Some(vendor) = vendor.filter(|_| !has_address) {
        let known = catalogue::current(vendor);
        return known
            .map(|own| summary(own.id.to_owned(), Some(own.window), own.price.map(|own| own.per_million())))
            .collect();
    }
    let listed =
        listing::models(&endpoint).await.unwrap_or_default().into_iter().map(|Listed { id, window, price, .. }| {
            let known = Profile::new(provider, &id, window);
            let window = known.knows_limits.then_some(known.info.context_window);
            summary(id, window, price.or(known.info.price.map(|price| price.per_million())))
        });
    listed.collect()
}
