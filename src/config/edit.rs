//! Changes one setting or one MCP server in its file, and leaves the rest as the user wrote it.

use std::path::Path;

use serde_json::{Map, Value as Json};
use toml_edit::{DocumentMut, Item, Key, Table, TableLike, Value};

use super::{ConfigError, Home, file, layers, mcp};

/// Sets a key, such as `ui.theme`, in the user's `config.toml`; none removes it. A wrong key or value changes nothing.
pub fn set(home: &Home, dotted_key: &str, value: Option<Value>) -> Result<(), ConfigError> {
    let path = home.config.join(layers::SETTINGS_FILE);
    let refused = |cause: String| ConfigError::Change { key: dotted_key.to_owned(), cause };
    let keys = Key::parse(dotted_key).map_err(|_| refused("that is not a setting's name".into()))?;
    file::rewrite(&path, |text| {
        let before = layers::parse(&path, text).map(drop);
        let Ok(mut document) = text.parse::<DocumentMut>() else {
            return before.map(|()| text.to_owned());
        };
        put(document.as_table_mut(), &keys, value).map_err(refused)?;
        let text = document.to_string();
        match layers::parse(&path, &text) {
            Ok(_) => Ok(text),
            // A fault that was there before is the file's, not this change's.
            Err(ConfigError::Invalid { cause, .. }) => before.and(Err(refused(cause))),
            Err(other) => Err(other),
        }
    })
}

fn put(table: &mut dyn TableLike, keys: &[Key], value: Option<Value>) -> Result<(), String> {
    match (keys, value) {
        ([], _) => {}
        ([key], None) => drop(table.remove(key)),
        ([key], Some(mut value)) => match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(key, Item::Value(value))),
        },
        ([key, rest @ ..], value) => {
            if value.is_some() && !table.contains_key(key) {
                let mut inner = Table::new();
                inner.set_implicit(true);
                table.insert(key, Item::Table(inner));
            }
            if let Some(inner) = table.get_mut(key) {
                put(inner.as_table_like_mut().ok_or_else(|| format!("`{}` has no parts", key.get()))?, rest, value)?;
            }
        }
    }
    Ok(())
}

/// Adds a server to an MCP file, or with none removes it. Adding never replaces a server.
pub fn set_mcp_server(path: &Path, name: &str, entry: Option<Json>) -> Result<(), ConfigError> {
    let refused = |cause: String| ConfigError::Change { key: name.to_owned(), cause };
    file::rewrite(path, |text| {
        let mut top: Map<String, Json> =
            if text.trim().is_empty() { Map::new() } else { mcp::Source { path, text }.decode(text)? };
        let Json::Object(servers) = top.entry(mcp::SERVERS_KEY).or_insert_with(|| Map::new().into()) else {
            return Err(refused(format!("`{}` in {} is not an object", mcp::SERVERS_KEY, path.display())));
        };
        match (entry, servers.contains_key(name)) {
            (Some(entry), false) => drop(servers.insert(name.to_owned(), entry)),
            (None, true) => drop(servers.shift_remove(name)),
            (Some(_), true) => {
                return Err(refused(format!("{} has that server already; remove it first", path.display())));
            }
            (None, false) => return Err(refused(format!("{} has no such server", path.display()))),
        }
        Ok(format!("{:#}\n", Json::Object(top)))
    })
}
