//! Puts the settings together: the user's file, then a trusted project's, then the command line.

use std::path::Path;

use serde::Deserialize;
use toml::{
    Table, Value,
    de::{DeTable, DeValue},
};

use super::{ConfigError, Home, McpServer, Rules, Settings, Untrusted, file, mcp, trust::ProjectFiles};
use crate::protocol::{Effort, Permissions};

pub(super) const SETTINGS_FILE: &str = "config.toml";

/// These describe one provider, so a layer that names another does not inherit them.
const PROVIDER_BOUND: [&str; 6] =
    ["base_url", "model", "plan_model", "execution_model", "agent_model", "context_window"];

/// Zero or less makes no sense for these.
const POSITIVE: [&str; 5] = ["context_window", "jobs", "shell_timeout", "max_turns", "max_cost"];

/// Settings whose value is one of a few words. People write those as they spell them: `SearXNG`, `Dark`.
const CHOICES: [&[&str]; 4] = [&["permissions"], &["effort"], &["web", "search"], &["ui", "theme"]];

/// The settings that the command line gives.
#[derive(Clone, Default, Debug)]
pub struct Overrides {
    pub provider: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub plan_model: Option<String>,
    pub execution_model: Option<String>,
    pub context_window: Option<u64>,
    pub effort: Option<Effort>,
    pub permissions: Option<Permissions>,
    pub max_turns: Option<u32>,
    pub max_cost: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub struct Config {
    pub settings: Settings,
    pub mcp_servers: Vec<McpServer>,
    /// The project's settings, if they wait for trust. None of them is in force, except deny rules.
    pub untrusted: Option<Untrusted>,
    /// Faults that need not stop start-up, such as a broken MCP file. Each names its file, line and cause.
    pub warnings: Vec<String>,
}

pub fn load(home: &Home, workspace: &Path, overrides: &Overrides) -> Result<Config, ConfigError> {
    let mut config = Config::default();
    let user_file = home.config.join(SETTINGS_FILE);
    let mut table = file::read(&user_file)?.map(|text| parse(&user_file, &text)).transpose()?.unwrap_or_default();
    let user_servers = home.config.join(mcp::FILE);
    match file::read(&user_servers) {
        Ok(text) => config.add_servers(&user_servers, &text.unwrap_or_default()),
        Err(error) => config.warnings.push(error.to_string()),
    }

    let project = ProjectFiles::read(home, workspace, &mut config.warnings);
    let untrusted = project.untrusted(home, workspace);
    if let Some((path, text)) = &project.settings {
        match parse(path, text) {
            Ok(layer) if untrusted.is_none() => overlay(&mut table, layer),
            Err(error) if untrusted.is_none() => return Err(error),
            parsed => {
                config.warnings.extend(parsed.err().map(|error| error.to_string()));
                merge(&mut table, deny_rules(text));
            }
        }
    }
    for (path, text) in &project.servers {
        match untrusted {
            None => config.add_servers(path, text),
            Some(_) => config.warnings.extend(mcp::parse(path, text).1.iter().map(ToString::to_string)),
        }
    }
    config.untrusted = untrusted;

    if let Some(provider) = &overrides.provider {
        overlay(&mut table, Table::from_iter([("provider".to_owned(), Value::from(provider.as_str()))]));
    }
    // Each layer has been checked on its own, where its lines are known.
    config.settings = table.try_into().map_err(|error| toml_error(&user_file, "", &error))?;
    overrides.apply(&mut config.settings);
    expand_paths(&mut config.settings, home);
    Ok(config)
}

impl Config {
    /// A server replaces an earlier one of the same name.
    fn add_servers(&mut self, path: &Path, text: &str) {
        let (servers, faults) = mcp::parse(path, text);
        self.warnings.extend(faults.iter().map(ToString::to_string));
        self.mcp_servers.retain(|old| servers.iter().all(|new| new.name != old.name));
        self.mcp_servers.extend(servers);
    }
}

impl Overrides {
    fn apply(&self, settings: &mut Settings) {
        macro_rules! replace {
            ($($field:ident),*) => { $(settings.$field = Clone::clone(&self.$field).or(settings.$field.take());)* };
        }
        replace!(base_url, model, plan_model, execution_model, context_window, effort, max_turns, max_cost);
        settings.permissions = self.permissions.unwrap_or(settings.permissions);
    }
}

/// One file's settings, checked.
pub(super) fn parse(path: &Path, text: &str) -> Result<Table, ConfigError> {
    let failed = |error| toml_error(path, text, &error);
    let mut spanned = DeTable::parse(text).map_err(failed)?;
    CHOICES.iter().for_each(|keys| lower_case(spanned.get_mut(), keys));
    Settings::deserialize(toml::Deserializer::from(spanned.clone())).map_err(failed)?;
    let table = Table::deserialize(toml::Deserializer::from(spanned.clone())).map_err(failed)?;
    for (key, _) in spanned.get_ref().iter().filter(|(key, _)| POSITIVE.contains(&key.get_ref().as_ref())) {
        let positive = match table.get(key.get_ref().as_ref()) {
            Some(Value::Integer(number)) => *number > 0,
            Some(Value::Float(number)) => *number > 0.0,
            _ => true,
        };
        if !positive {
            let cause = format!("`{}` must be more than 0; leave it out for the default", key.get_ref());
            return Err(ConfigError::at(path, text.as_bytes(), key.span().start, cause));
        }
    }
    Ok(table)
}

fn lower_case(table: &mut DeTable, keys: &[&str]) {
    let [key, rest @ ..] = keys else { return };
    match table.get_mut(*key).map(|value| value.get_mut()) {
        Some(DeValue::String(word)) => *word = word.to_lowercase().into(),
        Some(DeValue::Table(inner)) => lower_case(inner, rest),
        _ => {}
    }
}

fn toml_error(path: &Path, text: &str, error: &toml::de::Error) -> ConfigError {
    ConfigError::unparsed(path, text, error.span().map_or(0, |span| span.start), error.message())
}

/// The one part of an untrusted file that counts, since it can only take rights away.
fn deny_rules(text: &str) -> Table {
    let mut table: Table = text.parse().unwrap_or_default();
    table.retain(|key, value| key == "deny" && value.clone().try_into::<Rules>().is_ok());
    table
}

fn overlay(base: &mut Table, layer: Table) {
    if base.get("provider").zip(layer.get("provider")).is_some_and(|(old, new)| old != new) {
        base.retain(|key, _| !PROVIDER_BOUND.contains(&key));
    }
    merge(base, layer);
}

/// Tables merge and lists add up, so that a project cannot drop the user's deny rules or hooks.
fn merge(base: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (base.get_mut(&key), value) {
            // A list of keys is one choice.
            (Some(Value::Table(old)), Value::Table(new)) if key == "keys" => old.extend(new),
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (Some(Value::Array(old)), Value::Array(new)) => old.extend(new),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn expand_paths(settings: &mut Settings, home: &Home) {
    for path in settings.plans_dir.iter_mut().chain(&mut settings.sandbox.writable) {
        *path = home.expand(path);
    }
    if let Some(path) = &mut settings.ca_certificates {
        *path = home.config.join(home.expand(path));
    }
}
