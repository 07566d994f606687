//! Reshapes the parameter schemas that servers would refuse or misread. Those of MCP tools can be anything.

use std::borrow::Cow;

use serde_json::{Map, Value};

const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
/// References can be recursive, or multiply at each level.
const MOST_EXPANSIONS: usize = 200;
const DEEPEST: usize = 24;

/// The root must be a plain object. Alternatives there become one object with all of their properties.
pub(super) fn plain_root(schema: &Value) -> Cow<'_, Value> {
    if schema["type"] == "object" && COMBINATORS.iter().all(|name| schema.get(name).is_none()) {
        return Cow::Borrowed(schema);
    }
    let mut root = without_references(schema).as_object().cloned().unwrap_or_default();
    let mut properties = root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for alternatives in COMBINATORS.into_iter().filter_map(|name| root.shift_remove(name)) {
        let own = alternatives.as_array().into_iter().flatten().filter_map(|one| one["properties"].as_object());
        properties.extend(own.flatten().map(|(name, property)| (name.clone(), property.clone())));
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    Cow::Owned(root.into())
}

/// Puts each `$ref`'s target in its place.
pub(super) fn without_references(schema: &Value) -> Value {
    fn expand(value: &Value, root: &Value, depth: usize, expansions: &mut usize) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| expand(item, root, depth + 1, expansions)).collect(),
            Value::Object(fields) => {
                let mut expanded = Map::new();
                let target = value["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?));
                if let Some(target) = target.filter(|_| depth < DEEPEST && *expansions < MOST_EXPANSIONS) {
                    *expansions += 1;
                    if let Value::Object(target) = expand(target, root, depth + 1, expansions) {
                        expanded = target;
                    }
                }
                for (name, field) in fields.iter().filter(|(name, _)| !["$ref", "$defs"].contains(&name.as_str())) {
                    expanded.insert(name.clone(), expand(field, root, depth + 1, expansions));
                }
                expanded.into()
            }
            other => other.clone(),
        }
    }
    expand(schema, schema, 0, &mut 0)
}
