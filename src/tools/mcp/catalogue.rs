//! Two small tools that stand in for many: one finds an MCP tool, the other calls it.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::McpTool;
use crate::{
    protocol::{AppMode, ToolSpec, text::count_irregular},
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments, spec},
};

/// So many matches come with their schemas, and so many more by name.
const DESCRIBED: usize = 5;
const NAMED: usize = 100;

type Deferred = Arc<[Arc<McpTool>]>;

pub(super) fn tools(deferred: Vec<Arc<McpTool>>) -> Vec<Arc<dyn Tool>> {
    if deferred.is_empty() {
        return Vec::new();
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    deferred.iter().for_each(|tool| *counts.entry(&tool.server.config.name).or_default() += 1);
    let servers: Vec<String> = counts.iter().map(|(server, count)| format!("{server} ({count})")).collect();
    let description = format!("Find more tools by keywords, to use with mcp_call. Servers: {}.", servers.join(", "));
    let search = spec("mcp_search", &description, json!({"query": {"type": "string"}}), &["query"]);
    let properties =
        json!({"name": {"type": "string"}, "arguments": {"type": "string", "description": "A JSON object"}});
    let call = spec("mcp_call", "Call a tool that mcp_search found.", properties, &["name"]);
    let deferred: Deferred = deferred.into();
    vec![Arc::new(Search { spec: search, deferred: deferred.clone() }), Arc::new(Forward { spec: call, deferred })]
}

struct Search {
    spec: ToolSpec,
    deferred: Deferred,
}

#[derive(Deserialize)]
struct Query {
    #[serde(default)]
    query: String,
}

impl Tool for Search {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn offered(&self, mode: AppMode) -> bool {
        self.deferred.iter().any(|tool| tool.usable(mode))
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Query { query } = parse_arguments(arguments)?;
        let deferred = self.deferred.clone();
        Ok(Prepared::new(format!("find tools {query}"), Access::Internal, move |call| async move {
            let usable = deferred.iter().filter(|tool| tool.usable(call.context.app_mode));
            Ok(search(usable.map(|tool| tool.spec()).collect(), &query.to_lowercase()))
        }))
    }
}

fn search(mut specs: Vec<&ToolSpec>, query: &str) -> Output {
    let words: Vec<&str> = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let score = |spec: &ToolSpec| -> usize {
        let (name, description) = (spec.name.to_lowercase(), spec.description.to_lowercase());
        let each = |word: &&str| 3 * usize::from(name.contains(word)) + usize::from(description.contains(word));
        words.iter().map(each).sum::<usize>()
            + 100 * usize::from(name.ends_with(&format!("__{query}")) || name == query)
    };
    specs.sort_by_cached_key(|spec| Reverse(score(spec)));
    let matches = specs.partition_point(|spec| score(spec) > 0);
    let (best, rest) = specs.split_at(matches.min(DESCRIBED));
    let mut parts: Vec<String> = best
        .iter()
        .map(|spec| format!("{}: {}\nArguments: {}", spec.name, spec.description, spec.parameters))
        .collect();
    if best.is_empty() {
        parts.push("No tool matches.".into());
    }
    if !rest.is_empty() {
        let names: Vec<&str> = rest.iter().take(NAMED).map(|spec| spec.name.as_str()).collect();
        parts.push(format!("{} other tools, such as: {}", rest.len(), names.join(", ")));
    }
    Output::new(parts.join("\n\n"), count_irregular(matches, "match", "matches"))
}

struct Forward {
    spec: ToolSpec,
    deferred: Deferred,
}

impl Tool for Forward {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn offered(&self, mode: AppMode) -> bool {
        self.deferred.iter().any(|tool| tool.usable(mode))
    }

    fn stands_for(&self, call: &Value) -> Option<(String, Value)> {
        let name = call["name"].as_str().filter(|name| name.starts_with("mcp__"))?;
        // The schema asks for text because some vendors refuse an object with no listed properties.
        let arguments = match &call["arguments"] {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => serde_json::from_str(text).ok()?,
            other => other.clone(),
        };
        arguments.is_object().then(|| (name.to_owned(), arguments))
    }

    /// Only a call that stands for no tool gets here.
    fn prepare(&self, _: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        Err(ToolError::Failed("Give `name` as mcp_search shows it, and `arguments` as a JSON object.".into()))
    }
}
