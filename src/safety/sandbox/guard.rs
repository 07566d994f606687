//! Guards the workspace files that would later run outside the sandbox: git's settings and hooks, and `.planwright`.
//!
//! What the kernel cannot keep read-only is compared before and after a command, and a change is put aside.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::git;
use crate::config::{Home, PROJECT_FOLDER};

/// In a git folder, what decides which programs git runs.
const GIT_SETTINGS: &[&str] = &["config", "config.worktree", "commondir", "hooks"];
/// In a git folder, what holds further git folders.
const GIT_NESTS: &[&str] = &["modules", "worktrees"];
/// A larger file is compared by its hash. It can be put aside, but not put back.
const MAX_KEPT: u64 = 16 << 20;
const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Guarded {
    pub workspace: PathBuf,
    /// The git folder, if it lies outside the workspace.
    pub repository: Option<PathBuf>,
    /// Where changes are put.
    pub aside: PathBuf,
    /// Where commands that run side by side tell each other what they took back.
    pub journal: PathBuf,
    /// Only the hooks are left to the kernel.
    pub is_for_git: bool,
}

/// A change to a protected file that was taken back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetAside {
    #[serde(with = "super::any_path")]
    pub path: PathBuf,
    /// The file as the command left it. None if the command deleted it.
    pub kept: Option<PathBuf>,
    /// Why the change is still in place, if it is.
    pub failure: Option<String>,
}

impl SetAside {
    /// Makes the change after all.
    pub fn accept(&self) -> io::Result<()> {
        remove(&self.path)?;
        self.kept.as_ref().map_or(Ok(()), |kept| duplicate(kept, &self.path))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Item {
    File { bytes: Vec<u8>, mode: u32 },
    Large([u8; 32]),
    Link(PathBuf),
}

#[derive(Default)]
struct Survey {
    items: BTreeMap<PathBuf, Item>,
    /// The protected files and folders that exist, each with the inode of the folder that holds it.
    tops: BTreeMap<PathBuf, u64>,
    /// Tops that are not looked into while that folder is the same.
    trusted: BTreeMap<PathBuf, u64>,
}

impl Survey {
    fn of(guarded: &Guarded, trusted: BTreeMap<PathBuf, u64>) -> Self {
        let mut survey = Self { trusted, ..Self::default() };
        survey.top(&guarded.workspace.join(PROJECT_FOLDER));
        for folder in guarded.repository.iter().chain([&guarded.workspace.join(".git")]) {
            survey.git_folder(folder, 0);
        }
        survey
    }

    fn git_folder(&mut self, folder: &Path, depth: usize) {
        if !is_folder(folder) || depth > MAX_DEPTH {
            return self.top(folder);
        }
        GIT_SETTINGS.iter().for_each(|name| self.top(&folder.join(name)));
        GIT_NESTS.iter().for_each(|name| self.nest(&folder.join(name), depth + 1));
    }

    /// A submodule's name may have slashes, so its git folder can lie at any depth.
    fn nest(&mut self, folder: &Path, depth: usize) {
        if is_folder(folder) && !folder.join("HEAD").exists() && depth <= MAX_DEPTH {
            entries(folder).for_each(|entry| self.nest(&entry, depth + 1));
        } else {
            self.git_folder(folder, depth);
        }
    }

    fn top(&mut self, path: &Path) {
        let Some(Ok(folder)) = path.parent().map(Path::metadata) else { return };
        // The kernel kept the command from changing or replacing it, so any change is somebody else's.
        if self.trusted.get(path) == Some(&folder.ino()) {
            self.tops.insert(path.to_owned(), folder.ino());
        } else if let Ok(metadata) = path.symlink_metadata() {
            self.record(path, 0);
            self.tops.extend((!metadata.is_symlink()).then(|| (path.to_owned(), folder.ino())));
        }
    }

    fn record(&mut self, path: &Path, depth: usize) {
        // git never runs its sample hooks, and planwright itself may mirror plans while a command runs.
        let is_sample = path.extension().is_some_and(|ending| ending == "sample");
        if is_sample || path.ends_with(Path::new(PROJECT_FOLDER).join("plans")) {
            return;
        }
        if is_folder(path) && depth < MAX_DEPTH {
            entries(path).for_each(|entry| self.record(&entry, depth + 1));
        } else if let Ok(Some(item)) = Item::read(path) {
            self.items.insert(path.to_owned(), item);
        }
    }
}

impl Item {
    fn read(path: &Path) -> io::Result<Option<Self>> {
        let metadata = path.symlink_metadata()?;
        Ok(match metadata.file_type() {
            kind if kind.is_symlink() => Some(Self::Link(fs::read_link(path)?)),
            kind if !kind.is_file() => None,
            _ if metadata.len() <= MAX_KEPT => Some(Self::File { bytes: fs::read(path)?, mode: metadata.mode() }),
            _ => Some(Self::Large(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into())),
        })
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        make_room(path)?;
        match self {
            Self::File { bytes, mode } => {
                fs::write(path, bytes)?;
                fs::set_permissions(path, Permissions::from_mode(*mode))
            }
            Self::Link(target) => symlink(target, path),
            Self::Large(_) => Err(io::Error::other("the earlier file was too large to keep")),
        }
    }
}

pub struct Guard {
    guarded: Guarded,
    started: SystemTime,
    before: Survey,
    trusted: BTreeMap<PathBuf, u64>,
}

impl Guard {
    pub fn before(guarded: &Guarded) -> Self {
        let started = SystemTime::now();
        Self {
            started,
            before: Survey::of(guarded, BTreeMap::new()),
            guarded: guarded.clone(),
            trusted: BTreeMap::new(),
        }
    }

    /// The paths for the kernel to keep read-only. That leaves new ones, and ones swapped with the folder above them.
    pub fn leave_to_kernel(&mut self) -> Vec<PathBuf> {
        self.trusted = self.before.tops.clone();
        self.trusted.retain(|top, _| !self.guarded.is_for_git || top.ends_with("hooks"));
        self.trusted.keys().cloned().collect()
    }

    pub fn after(self) -> Vec<SetAside> {
        let after = Survey::of(&self.guarded, self.trusted.clone());
        let untouched: Vec<_> =
            after.tops.iter().filter(|(top, inode)| self.trusted.get(*top) == Some(inode)).collect();
        let paths: BTreeSet<_> = self.before.items.keys().chain(after.items.keys()).collect();
        let compared = paths.into_iter().filter(|path| !untouched.iter().any(|(top, _)| path.starts_with(top)));
        let changed: Vec<_> = compared
            .map(|path| (path, self.rightful(path), after.items.get(path)))
            .filter(|(path, old, new)| old.as_ref() != *new && !is_harmless(path, old.as_ref(), *new))
            .collect();

        // All that is new goes before anything comes back, so that nothing is written or removed through a link.
        let folder = self.guarded.aside.join(uuid::Uuid::new_v4().simple().to_string());
        let mut removed = Vec::new();
        for (number, (path, _, new)) in changed.iter().enumerate() {
            let kept = new.map(|_| folder.join(number.to_string()));
            removed.push((kept.as_ref().map_or(Ok(()), |kept| put_aside(path, kept)), kept));
        }
        let restored = changed.iter().zip(removed).map(|((path, old, new), (removed, kept))| {
            let restored = old.as_ref().map_or(Ok(()), |old| remove(path).and_then(|()| old.write(path)));
            let _ = self.note(path, *new, old.as_ref());
            SetAside {
                path: path.to_path_buf(),
                kept,
                failure: removed.and(restored).err().map(|error| error.to_string()),
            }
        });
        restored.collect()
    }

    /// What a file was before this command, unless that was another command's change and has been taken back since.
    fn rightful(&self, path: &Path) -> Option<Item> {
        let seen = self.before.items.get(path);
        let noted = self.guarded.journal.exists().then(|| fs::read(self.entry(path, seen).ok()?).ok()).flatten();
        match noted.and_then(|bytes| serde_json::from_slice::<(SystemTime, Option<Item>)>(&bytes).ok()) {
            Some((when, original)) if when >= self.started => original,
            _ => seen.cloned(),
        }
    }

    fn note(&self, path: &Path, taken_back: Option<&Item>, original: Option<&Item>) -> io::Result<()> {
        Home::create_private(&self.guarded.journal)?;
        fs::write(self.entry(path, taken_back)?, serde_json::to_vec(&(SystemTime::now(), original))?)
    }

    fn entry(&self, path: &Path, item: Option<&Item>) -> io::Result<PathBuf> {
        let hash = blake3::hash(&serde_json::to_vec(&(path.as_os_str(), item))?);
        Ok(self.guarded.journal.join(&hash.to_hex()[..32]))
    }
}

fn is_harmless(path: &Path, old: Option<&Item>, new: Option<&Item>) -> bool {
    let in_project = path.components().any(|part| part.as_os_str() == PROJECT_FOLDER);
    let Some(new) = new else {
        // It went with its whole git folder, and would be of no use alone.
        let setting = path.ancestors().find(|above| GIT_SETTINGS.iter().any(|name| above.ends_with(name)));
        return !in_project && setting.and_then(Path::parent).is_some_and(|folder| !folder.exists());
    };
    let old: &[u8] = match old {
        Some(Item::File { bytes, .. }) => bytes,
        Some(_) => return false,
        None => b"",
    };
    let Item::File { bytes: new, .. } = new else { return false };
    let is_worktree = path.ancestors().nth(2).is_some_and(|above| above.ends_with("worktrees"));
    !in_project
        && (path.ends_with(".git/config") && git::weighty_settings(old) == git::weighty_settings(new)
            || is_worktree && path.ends_with("commondir") && new == b"../..\n")
}

fn put_aside(path: &Path, kept: &Path) -> io::Result<()> {
    let saved = kept.parent().map_or(Ok(()), Home::create_private).and_then(|()| duplicate(path, kept));
    // Safety comes first: it goes even if it cannot be kept.
    remove(path).and(saved)
}

fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    make_room(to)?;
    if from.is_symlink() { symlink(fs::read_link(from)?, to) } else { fs::copy(from, to).map(drop) }
}

fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    make_room(path)?;
    if is_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

/// Makes sure that the folder above exists and is writable, whatever the command did to it.
fn make_room(path: &Path) -> io::Result<()> {
    let Some(folder) = path.parent() else { return Ok(()) };
    fs::create_dir_all(folder)?;
    open_up(folder)
}

fn open_up(folder: &Path) -> io::Result<()> {
    let mode = folder.metadata()?.mode();
    if mode & 0o700 == 0o700 { Ok(()) } else { fs::set_permissions(folder, Permissions::from_mode(mode | 0o700)) }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    // A command could hide a hook in a folder that can be entered but not listed.
    let listing = fs::read_dir(folder).or_else(|_| open_up(folder).and_then(|()| fs::read_dir(folder)));
    listing.into_iter().flatten().flatten().map(|entry| entry.path())
}
