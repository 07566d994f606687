//! Replaces the values of secret variables in text that is on its way to the model.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashSet},
    fs::{self, DirEntry},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;

use super::{
    encodings::Encodings,
    is_env_file,
    nearby::{SEARCH_INTERVAL, find_in, find_nearby},
    values::{MASKED, Secret, assignments, looks_secret, marker, secrets_of, stand_in},
};

/// A larger `.env*` file is not searched for values.
const MAX_FILE_BYTES: u64 = 1 << 20;
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// Nothing is read until there is text to mask. Values are never forgotten, since a copy of one may turn up later.
pub struct Masker {
    workspace: PathBuf,
    key_variables: Vec<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Longest first, so that a value which holds another is hidden whole.
    secrets: Vec<Secret>,
    /// Made from `secrets` when it is first needed.
    encodings: Option<Encodings>,
    /// What a read-only command gets in place of the secret variables.
    stand_ins: BTreeSet<String>,
    files: BTreeMap<PathBuf, EnvFile>,
    searched: Option<Instant>,
    /// The root's time when it was last listed. It is listed again as soon as that changes.
    root_modified: Option<SystemTime>,
    /// The files that a running call has been allowed to read.
    revealed: Vec<PathBuf>,
}

#[derive(Default)]
struct EnvFile {
    version: Option<(SystemTime, u64)>,
    values: Vec<String>,
}

/// While it lives, the values in some files are not masked.
pub struct Revealed<'a> {
    masker: &'a Masker,
    files: Vec<PathBuf>,
}

impl Masker {
    /// `key_variables` are secret whatever their names look like.
    pub fn new(workspace: &Path, key_variables: Vec<String>) -> Self {
        Self { workspace: workspace.to_owned(), key_variables, state: Mutex::default() }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.is_empty() {
            return text.into();
        }
        let state = &mut *self.state.lock();
        for path in env_files_named(text, &self.workspace) {
            state.files.entry(path).or_default();
        }
        self.refresh(state);
        let shown: Vec<&String> =
            state.revealed.iter().flat_map(|it| state.files.get(it)).flat_map(|it| &it.values).collect();
        let is_hidden = |secret: &Secret| !shown.contains(&&secret.value);
        let mut text = Cow::Borrowed(text);
        for Secret { name, after, value } in state.secrets.iter().filter(|secret| is_hidden(secret)) {
            if memchr::memmem::find(text.as_bytes(), value.as_bytes()).is_some() {
                text = text.replace(&format!("{after}{value}"), &format!("{after}{}", marker(name))).into();
            }
        }
        if state.secrets.is_empty() {
            return text;
        }
        let encodings = state.encodings.get_or_insert_with(|| Encodings::new(&state.secrets));
        encodings.mask(&text, &state.secrets, is_hidden).map_or(text, Cow::Owned)
    }

    /// The secret files that are known, with links resolved.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut state = self.state.lock();
        self.refresh(&mut state);
        state.files.keys().filter(|path| path.is_file()).cloned().collect()
    }

    pub fn reveal(&self, files: Vec<PathBuf>) -> Revealed<'_> {
        let mut state = self.state.lock();
        for file in &files {
            state.files.entry(file.clone()).or_default();
            state.revealed.push(file.clone());
        }
        Revealed { masker: self, files }
    }

    /// A mask in this text, if it holds one. Written to a file, it would take the place of the real value.
    pub fn marker_in(&self, text: &str) -> Option<String> {
        memchr::memmem::find(text.as_bytes(), MASKED.as_bytes())?;
        // A resumed session has masks in its history before anything has been masked anew.
        let mut state = self.state.lock();
        self.refresh(&mut state);
        let markers = state.secrets.iter().map(|secret| marker(&secret.name));
        markers.chain(state.stand_ins.iter().cloned()).find(|marker| text.contains(marker))
    }

    fn refresh(&self, state: &mut State) {
        let mut found = Vec::new();
        if state.searched.is_none() {
            for (name, value) in std::env::vars_os() {
                let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
                found.extend(self.secrets_of(&name, &value));
                state.stand_ins.extend(stand_in(&name, &value));
            }
        }
        let is_due = state.searched.is_none_or(|at| at.elapsed() > SEARCH_INTERVAL);
        if is_due {
            state.searched = Some(Instant::now());
        }
        // A file that is made within one tick of the clock may leave the folder's time as it was.
        let modified = fs::metadata(&self.workspace).and_then(|metadata| metadata.modified()).ok();
        let settled = modified.filter(|time| time.elapsed().is_ok_and(|age| age > CLOCK_TICK));
        let is_same = std::mem::replace(&mut state.root_modified, settled).is_some_and(|last| Some(last) == modified);
        let files = match is_due {
            true => find_nearby(&self.workspace, is_env_entry),
            false => find_in(&self.workspace, usize::from(!is_same), is_env_entry),
        };
        for path in files {
            state.files.entry(path).or_default();
        }
        for (path, file) in &mut state.files {
            let metadata = fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES);
            let version = metadata.and_then(|it| Some((it.modified().ok()?, it.len())));
            if version.is_some() && std::mem::replace(&mut file.version, version) != version {
                let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
                let start = found.len();
                found.extend(assignments(&text).into_iter().flat_map(|(name, value)| self.secrets_of(name, value)));
                file.values = found[start..].iter().map(|secret| secret.value.clone()).collect();
            }
        }
        if !found.is_empty() {
            state.secrets.append(&mut found);
            state.secrets.sort_by(|a, b| (b.value.len(), &a.value, &a.after).cmp(&(a.value.len(), &b.value, &b.after)));
            state.secrets.dedup();
            state.encodings = None;
        }
    }

    fn secrets_of(&self, name: &str, value: &str) -> Vec<Secret> {
        secrets_of(name, value, looks_secret(name) || self.key_variables.iter().any(|key| key == name))
    }
}

impl Drop for Revealed<'_> {
    fn drop(&mut self) {
        let revealed = &mut self.masker.state.lock().revealed;
        for file in &self.files {
            if let Some(at) = revealed.iter().position(|it| it == file) {
                revealed.swap_remove(at);
            }
        }
    }
}

/// The `.env*` files whose paths are in the text, links resolved. A search prints each match after its file's path, so
/// this finds the files that lie too deep for `find_nearby`, or outside the workspace.
fn env_files_named(text: &str, root: &Path) -> Vec<PathBuf> {
    if memchr::memmem::find(text.as_bytes(), b"/.env").is_none() {
        return Vec::new();
    }
    let starts = text.lines().filter_map(|line| line.split(':').next());
    let words = text.split(|c: char| c.is_whitespace() || ":'\"".contains(c));
    let names: HashSet<_> = starts.chain(words).filter(|name| is_env_file(Path::new(name))).collect();
    names.into_iter().filter_map(|name| fs::canonicalize(root.join(name)).ok()).collect()
}

/// A folder of that name is a Python environment.
fn is_env_entry(entry: &DirEntry) -> bool {
    is_env_file(entry.file_name().as_ref()) && !entry.file_type().is_ok_and(|kind| kind.is_dir())
}
