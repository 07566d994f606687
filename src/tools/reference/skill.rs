//! The `skill` tool: lists the skills in its description, and loads one when the model asks.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    config::Skill,
    protocol::{ToolSpec, text::count},
    safety::{Access, ToolExecutionContext, secrets},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments, spec},
};

/// The descriptions share this much of every request.
const LIST_BYTES: usize = 8 << 10;
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct LoadSkill {
    spec: ToolSpec,
    skills: Vec<Skill>,
}

impl LoadSkill {
    pub fn new(skills: &[Skill]) -> Self {
        let share = LIST_BYTES / skills.len().max(1);
        let mut description =
            String::from("Load a skill's instructions before a job that it fits, or with `file` one of its files.");
        for Skill { name, description: about, .. } in skills {
            description += &format!("\n- {name}: {}", &about[..about.floor_char_boundary(share)]);
        }
        let properties = json!({"name": {"type": "string"}, "file": {"type": "string"}});
        Self { spec: spec("skill", &description, properties, &["name"]), skills: skills.to_vec() }
    }
}

#[derive(Deserialize)]
struct Arguments {
    name: String,
    file: Option<PathBuf>,
}

impl Tool for LoadSkill {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Arguments { name, file } = parse_arguments(arguments)?;
        let skill =
            self.skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(&name)).cloned().ok_or_else(|| {
                ToolError::Failed(format!("There is no skill `{name}`. Use a name from this tool's description."))
            })?;
        let Some(file) = file.filter(|file| !file.as_os_str().is_empty()) else {
            return Ok(Prepared::new(format!("skill {name}"), Access::Internal, move |_| async move {
                skill.instructions().map(output).map_err(|error| ToolError::Failed(error.to_string()))
            }));
        };
        let title = format!("skill {name} {}", file.display());
        let failed = move |error| ToolError::Failed(format!("Cannot read that file of the skill `{name}`: {error}."));
        let path = locate(&skill, &file).map_err(&failed)?;
        // The user's own skills can lie among planwright's data, which `read_file` refuses.
        let gated = skill.is_from_project() || secrets::is_env_file(&path);
        let access = if gated { Access::Read(path.clone()) } else { Access::Internal };
        Ok(Prepared::new(title, access, move |_| async move { read(&path).map(output).map_err(failed) }))
    }
}

fn locate(skill: &Skill, file: &Path) -> io::Result<PathBuf> {
    let path = skill.folder().join(file).canonicalize()?;
    if !path.starts_with(skill.folder().canonicalize()?) || !path.is_file() {
        return Err(io::Error::other("it is not a file inside the skill's folder"));
    }
    Ok(path)
}

fn read(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    io::read_to_string(file.take(MAX_FILE_BYTES))
}

fn output(text: String) -> Output {
    let summary = count(text.lines().count(), "line");
    Output::new(text, summary)
}
