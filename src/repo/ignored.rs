//! Git's ignore rules: which files hold them, and which of them decides.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::{GitFolders, repository_of};

pub const IGNORE_FILE: &str = ".gitignore";
const MAX_BYTES: u64 = 1 << 20;

/// The files of rules that reach the workspace from outside it, the weakest first, each with the workspace's path from
/// where its patterns start. None outside git.
pub fn outer_files(workspace: &Path) -> Option<Vec<(PathBuf, PathBuf)>> {
    static GLOBAL: OnceLock<Option<PathBuf>> = OnceLock::new();
    let top = repository_of(workspace)?;
    let between = workspace.ancestors().skip(1).take_while(|above| above.starts_with(top));
    let mut places: Vec<_> = between.map(|above| (above, above.join(IGNORE_FILE))).collect();
    places.extend(GitFolders::behind(&top.join(".git")).map(|git| (top, git.common.join("info/exclude"))));
    places.extend(GLOBAL.get_or_init(gitconfig_excludes_path).clone().map(|file| (top, file)));
    let prefix = |start| workspace.strip_prefix(start).unwrap_or(workspace).to_owned();
    Some(places.into_iter().rev().map(|(start, file)| (file, prefix(start))).collect())
}

/// A file of rules, if it can be read and has any.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a pipe may never end.
    path.is_file().then(|| File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes))?.ok()?;
    let has_rules = bytes.lines().any(|line| !line.is_empty() && !line.starts_with(b"#"));
    has_rules.then_some(bytes)
}

pub fn compile(bytes: &[u8]) -> Arc<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in bytes.to_str_lossy().trim_start_matches('\u{feff}').lines() {
        // Git passes over a broken pattern too.
        let _ = builder.add_line(None, line);
    }
    Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
}

/// The rules in force in one folder. `F` stands for a file of rules: its bytes, or their hash.
#[derive(Clone)]
pub struct Rules<F> {
    pub in_git: bool,
    /// Equal for equal rules, so that an earlier judgement can be reused.
    pub fingerprint: u64,
    nearest: Option<Arc<Layer<F>>>,
}

struct Layer<F> {
    file: F,
    /// A path in the workspace, less `folder`, under `prefix`, is what the patterns are about.
    folder: PathBuf,
    prefix: PathBuf,
    matcher: OnceLock<Arc<Gitignore>>,
    above: Option<Arc<Layer<F>>>,
}

impl<F: Clone + AsRef<[u8]>> Rules<F> {
    /// The rules from outside the workspace, in the order and with the prefixes of [`outer_files`].
    pub fn new(in_git: bool, outer: impl IntoIterator<Item = (F, PathBuf)>) -> Self {
        let none = Self { in_git, fingerprint: in_git.into(), nearest: None };
        outer.into_iter().fold(none, |rules, (file, prefix)| rules.with(file, Path::new(""), prefix))
    }

    /// The rules inside a folder. A nested repository starts afresh.
    pub fn enter(&self, folder: &Path, ignore_file: Option<F>, is_repository: bool) -> Self {
        let is_nested = is_repository && !folder.as_os_str().is_empty();
        let rules = if is_nested { Self::new(true, []) } else { self.clone() };
        match ignore_file {
            Some(file) => rules.with(file, folder, PathBuf::new()),
            None => rules,
        }
    }

    fn with(self, file: F, folder: &Path, prefix: PathBuf) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.fingerprint.to_le_bytes()).update(file.as_ref());
        let mut fingerprint = [0; 8];
        hasher.update(folder.as_os_str().as_encoded_bytes()).finalize_xof().fill(&mut fingerprint);
        let layer = Layer { file, folder: folder.into(), prefix, matcher: OnceLock::new(), above: self.nearest };
        Self { in_git: self.in_git, fingerprint: u64::from_le_bytes(fingerprint), nearest: Some(Arc::new(layer)) }
    }

    /// Whether the rules name this path, which is relative to the workspace. The nearest rule that matches decides.
    pub fn ignore(&self, path: &Path, is_folder: bool, compile: impl Fn(&F) -> Arc<Gitignore>) -> bool {
        let layers = std::iter::successors(self.nearest.as_deref(), |layer| layer.above.as_deref());
        let mut verdicts = layers.filter_map(|layer| {
            let matcher = layer.matcher.get_or_init(|| compile(&layer.file));
            let verdict = matcher.matched(layer.prefix.join(path.strip_prefix(&layer.folder).ok()?), is_folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        verdicts.next().unwrap_or(false)
    }
}
