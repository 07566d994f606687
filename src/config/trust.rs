//! A project's own settings count only once the user has trusted that exact content in that workspace.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{ConfigError, Home, PROJECT_FOLDER, file, layers::SETTINGS_FILE, mcp, project};

/// A project's settings that the user has not agreed to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untrusted {
    /// The project's files in full, each under its name.
    pub text: String,
    hash: blake3::Hash,
}

/// Remembers that the user trusts what they were shown. If the files have changed since, those stay untrusted.
pub fn trust(home: &Home, workspace: &Path, untrusted: &Untrusted) -> Result<(), ConfigError> {
    let path = mark(home, workspace, untrusted.hash);
    Home::create_private(path.parent().unwrap_or(&home.data))
        .and_then(|()| fs::write(&path, ""))
        .map_err(|cause| ConfigError::Write { path, cause })
}

/// One empty file for each trusted content, so that going back to another branch does not ask again.
fn mark(home: &Home, workspace: &Path, hash: blake3::Hash) -> PathBuf {
    home.workspace_folder(workspace).join("trusted").join(hash.to_hex().as_str())
}

/// The project's files with their text. They are read once, so that what is judged is what is used.
pub(super) struct ProjectFiles {
    pub settings: Option<(PathBuf, String)>,
    /// From least to most weight.
    pub servers: Vec<(PathBuf, String)>,
}

impl ProjectFiles {
    pub fn read(home: &Home, workspace: &Path, warnings: &mut Vec<String>) -> Self {
        let folder = workspace.join(PROJECT_FOLDER);
        // With PLANWRIGHT_HOME there, the files are the user's own and have been read already.
        let is_home = folder.canonicalize().is_ok_and(|real| home.config.canonicalize().is_ok_and(|home| home == real));
        let mut read = |path: PathBuf| {
            if is_home && path.starts_with(&folder) || !path.exists() {
                return None;
            }
            // The text is shown, and quoted in warnings, before anyone has trusted it.
            let text = project::inside(&project::root(home, workspace), &path).and_then(|_| file::read(&path));
            let text = text.map_err(|error| warnings.push(error.to_string())).ok()??;
            (!text.trim().is_empty()).then_some((path, text))
        };
        let settings = read(folder.join(SETTINGS_FILE));
        let servers = [workspace.join(mcp::SHARED_FILE), folder.join(mcp::FILE)].into_iter().filter_map(read).collect();
        Self { settings, servers }
    }

    /// None if the user has trusted them, or if there is nothing to trust.
    pub fn untrusted(&self, home: &Home, workspace: &Path) -> Option<Untrusted> {
        let mut hasher = blake3::Hasher::new();
        let mut sections = Vec::new();
        for (path, text) in self.settings.iter().chain(&self.servers) {
            let name = path.strip_prefix(workspace).unwrap_or(path).display();
            hasher.update(format!("{name}\0{}\0", text.len()).as_bytes()).update(text.as_bytes());
            sections.push(format!("--- {name} ---\n{}", text.replace("\r\n", "\n").trim_end()));
        }
        let hash = hasher.finalize();
        let waits = !sections.is_empty() && !mark(home, workspace, hash).exists();
        waits.then(|| Untrusted { text: sections.join("\n\n"), hash })
    }
}
