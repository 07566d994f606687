//! The `docs` tool: the manual, built into the program so that it always matches it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    protocol::{
        ToolSpec,
        text::{count, count_irregular},
    },
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments, spec},
};

macro_rules! pages {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../../docs/", $name, ".md")))),*] };
}

/// Each page's name and text.
pub const PAGES: &[(&str, &str)] = pages![
    "architecture",
    "changelog",
    "ci",
    "command-line",
    "contributing",
    "editors",
    "events",
    "getting-started",
    "hooks",
    "instructions",
    "keys",
    "limits",
    "mcp",
    "models",
    "performance",
    "permissions",
    "plan-format",
    "sandbox",
    "screen",
    "settings",
    "tools",
    "undo",
    "web",
    "workflow"
];

const MAX_MATCHES: usize = 30;

pub(super) struct Docs(ToolSpec);

impl Docs {
    pub fn new() -> Self {
        let description =
            "Read planwright's own manual. `page` is a page's name or words to find; omit it for the list.";
        Self(spec("docs", description, json!({"page": {"type": "string"}}), &[]))
    }
}

#[derive(Deserialize)]
struct Arguments {
    page: Option<String>,
}

impl Tool for Docs {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let wanted = parse_arguments::<Arguments>(arguments)?.page.unwrap_or_default().trim().to_lowercase();
        let title = format!("docs {wanted}").trim_end().to_owned();
        Ok(Prepared::new(title, Access::Internal, move |_| async move { Ok(look_up(&wanted)) }))
    }
}

fn look_up(wanted: &str) -> Output {
    let name = wanted.trim_start_matches("docs/").trim_end_matches(".md");
    if let Some((_, text)) = PAGES.iter().find(|(page, _)| page.eq_ignore_ascii_case(name)) {
        return Output::new(*text, count(text.lines().count(), "line"));
    }
    let heading = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    let index: Vec<String> = PAGES.iter().map(|(page, text)| format!("{page}: {}", heading(text))).collect();
    let index = format!("Pages:\n{}", index.join("\n"));
    if wanted.is_empty() {
        return Output::new(index, format!("{} pages", PAGES.len()));
    }
    let matches: Vec<String> = PAGES
        .iter()
        .flat_map(|(page, text)| text.lines().map(move |line| format!("{page}: {line}")))
        .filter(|line| wanted.split_whitespace().all(|word| line.to_lowercase().contains(word)))
        .take(MAX_MATCHES)
        .collect();
    let found = if matches.is_empty() { "No line holds all those words.".into() } else { matches.join("\n") };
    Output::new(format!("{found}\n\n{index}"), count_irregular(matches.len(), "match", "matches"))
}
