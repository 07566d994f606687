//! Fills in `${NAME}` and `${NAME:-default}` from the environment, and keeps the values out of messages.

use super::McpError;

/// Shorter values are ports and flags, and hiding them would garble a message.
const SHORTEST_SECRET: usize = 8;

#[derive(Default)]
pub(super) struct Variables {
    used: Vec<(String, String)>,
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
                    self.used.push((name.to_owned(), value));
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
        let secrets = self.used.iter().filter(|(_, value)| value.len() >= SHORTEST_SECRET);
        secrets.fold(message, |message, (name, value)| message.replace(value, &format!("${{{name}}}")))
    }
}
