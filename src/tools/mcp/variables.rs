//! Fills in `${NAME}` and `${NAME:-default}` from the environment, and keeps the values out of messages.

use std::{cmp::Reverse, collections::BTreeMap};

use super::McpError;

/// Shorter values are ports and flags, and hiding them would garble a message.
const SHORTEST_SECRET: usize = 8;

#[derive(Default)]
pub(super) struct Variables {
    used: BTreeMap<String, String>,
}

impl Variables {
    pub fn expand(&mut self, text: &str) -> Result<String, McpError> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, rest)| (name, Some(rest)));
            // `${env:NAME}` is how editors spell it.
            let name = name.trim_start_matches("env:");
            expanded += before;
            match (std::env::var(name).ok().filter(|value| default.is_none() || !value.is_empty()), default) {
                (Some(value), _) => {
                    expanded += &value;
                    self.used.insert(name.to_owned(), value);
                }
                (None, Some(default)) => expanded += default,
                (None, None) => return Err(McpError::Variable(name.to_owned())),
            }
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// Puts the names back in place of their values.
    pub fn conceal(&self, message: String) -> String {
        let mut secrets: Vec<_> = self.used.iter().filter(|(_, value)| value.len() >= SHORTEST_SECRET).collect();
        // One value can hold another, as a token holds its account's name.
        secrets.sort_by_key(|(_, value)| Reverse(value.len()));
        secrets.into_iter().fold(message, |message, (name, value)| message.replace(value, &format!("${{{name}}}")))
    }
}
