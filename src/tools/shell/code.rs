//! The `code_exec` tool: runs a program that the model wrote, at the workspace root, without leaving a file there.

use std::{path::Path, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Asks, Shell,
    bash::title,
    process::{FROM_INPUT, Script},
};
use crate::{
    protocol::{AppMode, ToolSpec},
    safety::{Access, ToolExecutionContext},
    tools::{Call, Prepared, Tool, ToolError, parse_arguments},
};

struct Language {
    /// The first is the one that the model is told of.
    names: &'static [&'static str],
    /// The command that runs a program from standard input, given the workspace and the program.
    runner: fn(&Path, &str) -> String,
}

const LANGUAGES: &[Language] = &[
    Language { names: &["python", "python3", "py"], runner: |workspace, _| python(workspace) },
    Language { names: &["javascript", "js", "node"], runner: |_, code| node(code) },
    Language { names: &["bash", "sh", "shell"], runner: |_, _| FROM_INPUT.into() },
    Language { names: &["ruby", "rb"], runner: |_, _| "ruby -".into() },
    Language { names: &["rust", "rs"], runner: |_, _| compiled("rustc --edition 2021 -o \"$d/main\" -") },
    Language {
        names: &["go", "golang"],
        runner: |_, _| compiled("cat >\"$d/main.go\" && go build -o \"$d/main\" \"$d/main.go\""),
    },
];

/// The project's own environment has its dependencies.
fn python(workspace: &Path) -> String {
    let own = [".venv/bin/python", "venv/bin/python"].into_iter().find(|python| workspace.join(python).exists());
    format!("{} -u -B -", own.unwrap_or("python3"))
}

/// Before version 22, Node does not tell a module from a script by itself.
fn node(code: &str) -> String {
    let is_module = code.lines().any(|line| line.starts_with("import ") || line.starts_with("export "));
    if is_module { "node --input-type=module -" } else { "node -" }.into()
}

fn compiled(build: &str) -> String {
    format!("d=$(mktemp -d \"${{TMPDIR:-/tmp}}/code.XXXXXX\") && trap 'rm -rf \"$d\"' EXIT && {build} && \"$d/main\"")
}

fn names() -> Vec<&'static str> {
    LANGUAGES.iter().map(|language| language.names[0]).collect()
}

pub struct CodeExec {
    shell: Arc<Shell>,
    spec: ToolSpec,
}

#[derive(Deserialize)]
struct Arguments {
    language: String,
    code: String,
}

impl CodeExec {
    pub fn new(shell: Arc<Shell>) -> Self {
        let parameters = json!({
            "type": "object",
            "properties": { "language": { "type": "string", "enum": names() }, "code": { "type": "string" } },
            "required": ["language", "code"],
        });
        let description = "Run a short program at the workspace root.".into();
        Self { shell, spec: ToolSpec { name: "code_exec".into(), description, parameters } }
    }
}

impl Tool for CodeExec {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn offered(&self, mode: AppMode) -> bool {
        mode == AppMode::Chat
    }

    fn prepare(&self, arguments: &Value, context: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Arguments { language, code } = parse_arguments(arguments)?;
        let is_meant = |known: &&Language| known.names.iter().any(|name| name.eq_ignore_ascii_case(language.trim()));
        let known = LANGUAGES.iter().find(is_meant).ok_or_else(|| {
            ToolError::Failed(format!("`{language}` is not one of {}. Use bash to run it.", names().join(", ")))
        })?;
        let title = format!("{}: {}", known.names[0], title(&code));
        let script = Script::program((known.runner)(&context.working_directory, &code), code.clone());
        let shell = self.shell.clone();
        Ok(Prepared::new(title, Access::Code { source: code }, move |call: Call| async move {
            Ok(shell.execute(&script, &call, Asks::Always).await?.into_output())
        }))
    }
}
