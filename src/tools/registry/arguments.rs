//! Fits a call's arguments to its tool's spec. Dropping an unknown one, such as `append`, would do something else than
//! the model asked for.

use serde_json::{Map, Value};

use crate::{protocol::ToolSpec, tools::ToolError};

/// Each argument's other names, which models learned from other assistants.
const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["file_path", "notebook_path"]),
    ("old", &["old_string", "old_str"]),
    ("new", &["new_string", "new_str"]),
    ("glob", &["include"]),
    ("source", &["new_source"]),
    ("type", &["cell_type"]),
    ("name", &["skill"]),
    ("page", &["query", "topic"]),
];
/// These only comment on a call, so any tool takes them.
const REMARKS: &[&str] = &["intent", "description"];
/// Integers in the spec, though any number will do.
const SECONDS: &[&str] = &["timeout", "wait"];
/// `web_fetch` takes these as JSON, too.
const STRUCTURED: &[&str] = &["body", "headers"];

/// On an error the arguments are left as they were.
pub(super) fn fit(arguments: &mut Value, spec: &ToolSpec) -> Result<(), ToolError> {
    let (Some(given), Some(known)) = (arguments.as_object(), spec.parameters["properties"].as_object()) else {
        return Ok(());
    };
    let wrong = |problem: String| ToolError::Failed(format!("This call did not run: {problem}."));
    let mut fitted = Map::new();
    for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        if REMARKS.contains(&key.as_str()) {
            fitted.insert(key.clone(), value.clone());
            continue;
        }
        let aliased = || ALIASES.iter().find(|(_, others)| others.contains(&key.as_str()));
        let Some((name, property)) = known.get_key_value(key).or_else(|| known.get_key_value(aliased()?.0)) else {
            let names = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(wrong(format!("`{}` has no argument `{key}`. Its arguments are: {names}", spec.name)));
        };
        let kind = property["type"].as_str().unwrap_or_default();
        if kind != "string" && value == "" {
            continue;
        }
        let value = coerce(name, kind, value).map_err(|wanted| wrong(format!("`{key}` must be {wanted}")))?;
        if fitted.insert(name.clone(), value).is_some_and(|earlier| earlier != fitted[name]) {
            return Err(wrong(format!("`{name}` is given twice, under two names")));
        }
    }
    *arguments = fitted.into();
    Ok(())
}

/// The value as this JSON type, if that loses nothing, or else what it should have been.
fn coerce(name: &str, kind: &str, value: &Value) -> Result<Value, &'static str> {
    let unquoted = || match value {
        Value::String(text) => serde_json::from_str(&text.to_lowercase()).unwrap_or_default(),
        other => other.clone(),
    };
    match (kind, value) {
        ("integer", _) if SECONDS.contains(&name) => Some(unquoted()).filter(Value::is_number).ok_or("a number"),
        ("integer", _) => {
            let whole = unquoted().as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
            whole.map(|number| (number as u64).into()).ok_or("a whole number, 0 or more")
        }
        ("boolean", _) => Some(unquoted()).filter(Value::is_boolean).ok_or("true or false"),
        ("array", Value::String(text)) => Ok(serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()].into())),
        _ if STRUCTURED.contains(&name) => Ok(value.clone()),
        ("string", _) if value.is_boolean() || value.is_i64() => Ok(value.to_string().into()),
        ("string", _) if !value.is_string() => Err("a string"),
        _ => Ok(value.clone()),
    }
}
