//! The tools that read, search and edit files.

mod change;
mod glob;
mod grep;
mod list;
mod names;
mod notebook;
mod read;
mod search;
mod spelling;
mod target;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Call, Output, Prepared, Tool, ToolError, registry::Gate};
use crate::{
    config::Home,
    protocol::{AppMode, ToolSpec},
    safety::{Access, ToolExecutionContext},
};

/// The most text that one call returns.
const MAX_OUTPUT_BYTES: usize = 40_000;

type Prepare = fn(&Value, &Arc<Scene>) -> Result<Prepared, ToolError>;

/// Where a call is made.
struct Scene {
    context: ToolExecutionContext,
    home: Home,
    /// It judges where a search starts. What the search then finds, the search must put to it.
    gate: Arc<Gate>,
}

struct Definition {
    name: &'static str,
    /// Paid for on every request, so as short as will do.
    description: &'static str,
    /// Name and JSON type. A name that ends in `?` is optional.
    parameters: &'static [(&'static str, &'static str)],
    writes: bool,
    prepare: Prepare,
}

const PATH: (&str, &str) = ("path", "string");
const FOLDER: (&str, &str) = ("path?", "string");
const PATTERN: (&str, &str) = ("pattern", "string");

const TOOLS: &[Definition] = &[
    Definition {
        name: "read_file",
        description: "Read a text file, image or notebook. offset: first line, from 1. limit: lines.",
        parameters: &[PATH, ("offset?", "integer"), ("limit?", "integer")],
        writes: false,
        prepare: read::prepare,
    },
    Definition {
        name: "ls",
        description: "List a folder.",
        parameters: &[FOLDER],
        writes: false,
        prepare: list::prepare,
    },
    Definition {
        name: "glob",
        description: "Find files by name, like src/**/*.rs. Skips ignored files.",
        parameters: &[PATTERN, FOLDER],
        writes: false,
        prepare: glob::prepare,
    },
    Definition {
        name: "grep",
        description: "Search file contents by regex; (?i) ignores case. glob: only such files. context: lines around.",
        parameters: &[PATTERN, FOLDER, ("glob?", "string"), ("context?", "integer")],
        writes: false,
        prepare: grep::prepare,
    },
    Definition {
        name: "write_file",
        description: "Create or overwrite a file; makes missing folders.",
        parameters: &[PATH, ("content", "string")],
        writes: true,
        prepare: change::prepare_write,
    },
    Definition {
        name: "edit_file",
        description: "Replace old with new in a file. old must occur exactly once, unless replace_all.",
        parameters: &[PATH, ("old", "string"), ("new", "string"), ("replace_all?", "boolean")],
        writes: true,
        prepare: change::prepare_edit,
    },
    Definition {
        name: "delete_file",
        description: "Delete a file or empty folder.",
        parameters: &[PATH],
        writes: true,
        prepare: change::prepare_delete,
    },
    Definition {
        name: "create_directory",
        description: "Create a folder.",
        parameters: &[PATH],
        writes: true,
        prepare: change::prepare_folder,
    },
    Definition {
        name: "notebook_edit",
        description: "Change a Jupyter cell (from 1). action: replace (default), insert, delete. type: code, markdown.",
        parameters: &[PATH, ("cell", "integer"), ("source?", "string"), ("action?", "string"), ("type?", "string")],
        writes: true,
        prepare: notebook::prepare,
    },
];

pub fn tools(home: &Home, gate: Arc<Gate>) -> Vec<Arc<dyn Tool>> {
    let tool = |definition: &'static Definition| FileTool {
        spec: definition.spec(),
        definition,
        home: home.clone(),
        gate: gate.clone(),
    };
    TOOLS.iter().map(|definition| Arc::new(tool(definition)) as _).collect()
}

impl Definition {
    fn spec(&self) -> ToolSpec {
        let property = |(name, kind): &(&str, &str)| (name.trim_end_matches('?').to_owned(), json!({ "type": kind }));
        let properties: Map<_, _> = self.parameters.iter().map(property).collect();
        let required: Vec<_> =
            self.parameters.iter().map(|(name, _)| name).filter(|name| !name.ends_with('?')).collect();
        let parameters = json!({ "type": "object", "properties": properties, "required": required });
        ToolSpec { name: self.name.into(), description: self.description.into(), parameters }
    }
}

struct FileTool {
    spec: ToolSpec,
    definition: &'static Definition,
    home: Home,
    gate: Arc<Gate>,
}

impl Tool for FileTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn offered(&self, mode: AppMode) -> bool {
        !self.definition.writes || mode == AppMode::Chat
    }

    fn prepare(&self, arguments: &Value, context: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let scene = Scene { context: context.clone(), home: self.home.clone(), gate: self.gate.clone() };
        (self.definition.prepare)(arguments, &Arc::new(scene))
    }
}

/// A call whose work is done off the engine's thread.
fn blocking(
    title: String,
    access: Access,
    work: impl FnOnce(&Call) -> Result<Output, ToolError> + Send + 'static,
) -> Prepared {
    Prepared::new(title, access, |call| async move {
        let done = tokio::task::spawn_blocking(move || work(&call)).await;
        done.unwrap_or_else(|error| Err(ToolError::Failed(format!("The tool broke down: {error}"))))
    })
}

fn stop_if_interrupted(call: &Call) -> Result<(), ToolError> {
    if call.host.cancellation().is_cancelled() { Err(ToolError::Interrupted) } else { Ok(()) }
}

/// As many of the lines as fit the output, and how many that is.
fn join_within_limit(lines: impl IntoIterator<Item = impl AsRef<str>>) -> (String, usize) {
    let (mut text, mut count) = (String::new(), 0);
    for line in lines {
        if text.len() + line.as_ref().len() >= MAX_OUTPUT_BYTES {
            break;
        }
        text.extend([line.as_ref(), "\n"]);
        count += 1;
    }
    (text, count)
}
