//! The files and folders that hold secrets.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// Where programs keep keys and tokens, below the user's home folder.
const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".s3cfg",
    ".boto",
    ".bash_history",
    ".zsh_history",
    ".git-credentials",
    ".vault-token",
    ".password-store",
    ".docker/config.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".config/gcloud",
    ".config/gh",
    ".config/glab-cli",
    ".config/git/credentials",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".config/doctl",
    ".config/github-copilot",
    ".config/containers/auth.json",
    ".config/chromium",
    ".config/google-chrome",
    ".mozilla",
    ".local/share/keyrings",
    ".cache/huggingface/token",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/auth.json",
    "Library/Keychains",
];

/// Endings of `.env` files that are committed to show which variables exist, and hold no values worth hiding.
const TEMPLATE_ENDINGS: &[&str] = &["example", "sample", "template", "dist"];

/// The files and folders that the sandbox hides. They need not exist.
pub fn credential_paths(user_home: &Path) -> Vec<PathBuf> {
    CREDENTIALS.iter().map(|path| user_home.join(path)).collect()
}

/// Whether the path is an `.env*` file, or is or lies in a credential path. It looks only at the path's text.
pub fn is_secret_file(path: &Path, user_home: Option<&Path>) -> bool {
    is_env_file(path) || user_home.is_some_and(|home| is_credential(path, home))
}

/// Whether the path's name is `.env*`, templates such as `.env.example` apart.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().map_or(&[][..], OsStr::as_encoded_bytes);
    let is_template =
        || path.extension().is_some_and(|ending| TEMPLATE_ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it)));
    name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b".env")) && !is_template()
}

/// Whether the path is or lies in a credential path. Letter case is ignored, as macOS's file system ignores it.
pub fn is_credential(path: &Path, user_home: &Path) -> bool {
    let Ok(inside) = path.strip_prefix(user_home) else { return false };
    let inside = inside.as_os_str().as_encoded_bytes();
    CREDENTIALS.iter().any(|credential| {
        inside.split_at_checked(credential.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(credential.as_bytes()) && matches!(rest.first(), None | Some(b'/'))
        })
    })
}
