//! The files that a task may change.

use std::{borrow::Cow, sync::OnceLock};

use globset::{GlobBuilder, GlobSet};
use icu_normalizer::ComposingNormalizerBorrowed;

/// Manifests, and the lock files that their tools rewrite.
const LOCK_FILES: &[(&str, &[&str])] = &[
    ("Cargo.toml", &["Cargo.lock"]),
    (
        "package.json",
        &["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"],
    ),
    ("deno.json", &["deno.lock"]),
    ("pyproject.toml", &["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"]),
    ("Pipfile", &["Pipfile.lock"]),
    ("go.mod", &["go.sum", "go.work.sum"]),
    ("Gemfile", &["Gemfile.lock"]),
    ("composer.json", &["composer.lock"]),
    ("mix.exs", &["mix.lock"]),
    ("pubspec.yaml", &["pubspec.lock"]),
    ("Package.swift", &["Package.resolved"]),
    ("Podfile", &["Podfile.lock"]),
    ("flake.nix", &["flake.lock"]),
    ("build.gradle", &["gradle.lockfile"]),
    ("build.gradle.kts", &["gradle.lockfile"]),
];

const CACHES: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".venv",
    ".coverage",
    "node_modules",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".svelte-kit",
    ".eslintcache",
    ".nyc_output",
    ".gradle",
    ".dart_tool",
    ".zig-cache",
    ".DS_Store",
];
const CACHE_ENDINGS: &[&str] = &[".pyc", ".egg-info", ".tsbuildinfo"];
/// What Cargo and Maven put in `target`. A folder of that name may as well hold sources, as in QEMU.
const IN_TARGET: &[&str] = &[
    "debug",
    "release",
    "tmp",
    "doc",
    "classes",
    "test-classes",
    "surefire-reports",
    "failsafe-reports",
    "maven-status",
    "maven-archiver",
    "generated-sources",
    "generated-test-sources",
    "CACHEDIR.TAG",
    ".rustc_info.json",
];

/// Whether tools write this path as a side effect of running, so that a change to it is not drift.
pub fn is_cache(relative: &str) -> bool {
    let parts: Vec<&str> = relative.split('/').collect();
    let is_known = |part: &&str| CACHES.contains(part) || CACHE_ENDINGS.iter().any(|ending| part.ends_with(ending));
    parts.iter().any(is_known)
        || parts
            .windows(2)
            .any(|pair| pair[0] == "target" && (IN_TARGET.contains(&pair[1]) || pair[1].ends_with(".jar")))
}

/// A path relative to the workspace, without `.` and `..`. None if it leads outside.
pub(super) fn inside(path: &str) -> Option<String> {
    let has_drive = path.as_bytes().get(1) == Some(&b':') && path[2..].starts_with(['/', '\\']);
    if path.starts_with('/') || path.starts_with("~/") || path == "~" || path.starts_with("$HOME") || has_drive {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// Linux takes no longer path. Longer text is compared as it stands, which bounds the work on it.
const LONGEST_PATH: usize = 4096;

/// How many pairs of paths are compared to tell two scopes apart.
const MOST_PAIRS: usize = 10_000;

pub(super) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Debug, Clone)]
pub struct FileScope {
    unlimited: bool,
    patterns: Vec<Pattern>,
}

#[derive(Debug, Clone)]
struct Pattern {
    text: String,
    /// Compiled when first needed: most patterns are plain paths, and most scopes are never asked.
    glob: OnceLock<Option<GlobSet>>,
}

impl FileScope {
    /// A path outside the workspace allows nothing.
    pub fn new(files: &[String]) -> Self {
        let path = |file: &String| {
            let is_folder_glob = file.ends_with('/') && file.contains('*');
            inside(&composed(file)).map(|path| if is_folder_glob { path + "/**" } else { path })
        };
        let mut paths: Vec<String> = files.iter().filter_map(path).collect();
        let locks: Vec<String> =
            paths.iter().filter(|path| path.len() <= LONGEST_PATH).flat_map(|path| lock_files(path)).collect();
        paths.extend(locks);
        Self {
            unlimited: files.is_empty(),
            patterns: paths.into_iter().map(|text| Pattern { text, glob: OnceLock::new() }).collect(),
        }
    }

    /// Whether the task declared no files, and so may change any.
    pub fn is_unlimited(&self) -> bool {
        self.unlimited
    }

    pub fn allows(&self, relative: &str) -> bool {
        self.unlimited
            || inside(&composed(relative))
                .is_some_and(|path| self.patterns.iter().any(|pattern| pattern.matches(&path)))
    }

    /// Whether some file might be in both. In doubt, it is.
    pub fn overlaps(&self, other: &Self) -> bool {
        let is_too_much = self.patterns.len() * other.patterns.len() > MOST_PAIRS;
        self.unlimited
            || other.unlimited
            || is_too_much
            || self.patterns.iter().any(|a| other.patterns.iter().any(|b| a.overlaps(b)))
    }
}

/// A model writes `é` as one character, and a file made on a Mac may have it as two.
fn composed(path: &str) -> Cow<'_, str> {
    ComposingNormalizerBorrowed::new_nfc().normalize(path)
}

/// The lock files of a manifest: beside it, or in any folder above, where a workspace of packages keeps them.
fn lock_files(manifest: &str) -> Vec<String> {
    let name = manifest.rsplit('/').next().unwrap_or(manifest);
    let locks = LOCK_FILES.iter().filter(|(known, _)| *known == name).flat_map(|(_, locks)| *locks);
    let folders = || [""].into_iter().chain(manifest.match_indices('/').map(|(at, _)| &manifest[..=at]));
    locks.flat_map(|lock| folders().map(move |folder| format!("{folder}{lock}"))).collect()
}

fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Pattern {
    fn matches(&self, path: &str) -> bool {
        // `crates/*/src` names folders, but a `*` in the last part must not reach into one.
        let names_folders = !self.text.rsplit('/').next().is_some_and(|name| name.contains('*'));
        let mut candidates = std::path::Path::new(path).ancestors().take(if names_folders { usize::MAX } else { 1 });
        // Compiling a glob costs far more than this, and a plan may have hundreds.
        let may_match =
            self.fixed_start().and_then(|start| start.split('\\').next()).is_some_and(|start| path.starts_with(start));
        // `app/[id]/page.tsx` is a path as well as a glob.
        is_within(path, &self.text)
            || may_match
                && self
                    .glob()
                    .is_some_and(|glob| candidates.any(|path| !path.as_os_str().is_empty() && glob.is_match(path)))
    }

    fn glob(&self) -> Option<&GlobSet> {
        // A set of one, because a lone matcher panics on a glob that is too much for the regex engine.
        let compile = || GlobSet::new([GlobBuilder::new(&self.text).literal_separator(true).build().ok()?]).ok();
        (self.text.contains(WILDCARDS) && self.text.len() <= LONGEST_PATH)
            .then(|| self.glob.get_or_init(compile).as_ref())
            .flatten()
    }

    /// What every path that it matches starts with, if it is a glob.
    fn fixed_start(&self) -> Option<&str> {
        self.text.find(WILDCARDS).map(|at| &self.text[..at])
    }

    fn overlaps(&self, other: &Self) -> bool {
        match (self.fixed_start(), other.fixed_start()) {
            (None, None) => is_within(&self.text, &other.text) || is_within(&other.text, &self.text),
            (Some(a), Some(b)) => a.starts_with(b) || b.starts_with(a),
            (None, Some(_)) => other.overlaps(self),
            (Some(start), None) => {
                let may_be_folder =
                    !other.text.rsplit('/').next().is_some_and(|name| name.trim_start_matches('.').contains('.'));
                let below = other.text.starts_with(start);
                is_within(start, &other.text) || below && (may_be_folder || self.matches(&other.text))
            }
        }
    }
}
