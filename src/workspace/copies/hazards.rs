//! Finds what would make a check in a copy build or test the original instead.

use std::{
    env,
    io::Read,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;
use rustix::fs::FileType;

use crate::{
    config::{Home, resolve},
    repo::repository_of,
    workspace::disk::{entries, open_regular},
};

/// How much of a file is searched for paths.
const HEAD_BYTES: u64 = 256 << 10;
const NO_MOUNT: &str = "and this system cannot mount a copy in the workspace's place";
/// Variables that list folders in which programs and modules are looked up.
const SEARCH_PATHS: &[&str] =
    &["PATH", "PYTHONPATH", "NODE_PATH", "CLASSPATH", "LD_LIBRARY_PATH", "RUBYLIB", "PERL5LIB"];
/// Files that define a project, and can name others by path.
const MANIFESTS: &[&str] = &["Cargo.toml", "package.json", "pyproject.toml", "go.mod", "go.work"];
/// Files in which a build tool records where the sources are.
const BUILD_RECORDS: &[&str] = &["CMakeCache.txt", "build.ninja", "config.status"];
const PACKAGE_FOLDERS: &[&str] = &["site-packages", "dist-packages"];

/// Looks at the environment and the folders around the workspace.
pub(super) fn outside(home: &Home, workspace: &Path, mounted: bool) -> Result<(), String> {
    shared_cargo_output(home, workspace, mounted)?;
    if mounted {
        return Ok(());
    }
    for variable in SEARCH_PATHS {
        let is_inside = |folder: &PathBuf| resolve(folder).is_ok_and(|folder| folder.starts_with(workspace));
        if let Some(folder) = search_path(variable).into_iter().find(is_inside) {
            return Err(format!("{variable} names {}, {NO_MOUNT}", folder.display()));
        }
    }
    for folder in python_package_folders(home) {
        entries(&folder).try_for_each(|entry| inside(workspace, &entry.path(), FileType::RegularFile))?;
    }
    let top = repository_of(workspace).unwrap_or(workspace);
    let above = workspace.ancestors().skip(1).take_while(|above| above.starts_with(top));
    match above.flat_map(|above| MANIFESTS.iter().map(|name| above.join(name))).find(|manifest| manifest.is_file()) {
        Some(manifest) => Err(format!("it is part of the project in {}, {NO_MOUNT}", manifest.display())),
        None => Ok(()),
    }
}

/// Looks at one file or link, for a copy that commands will see at a path of its own.
pub(super) fn inside(workspace: &Path, path: &Path, kind: FileType) -> Result<(), String> {
    let refuse =
        |what: &str| Err(format!("{} {what}, {NO_MOUNT}", path.strip_prefix(workspace).unwrap_or(path).display()));
    if kind == FileType::Symlink {
        let leads_above = resolve(path).is_ok_and(|target| target != workspace && workspace.starts_with(target));
        return if leads_above { refuse("is a link to a folder that holds the workspace") } else { Ok(()) };
    }
    let (Some(name), Some(folder), FileType::RegularFile) =
        (path.file_name().and_then(|it| it.to_str()), path.parent(), kind)
    else {
        return Ok(());
    };
    let is_install_record = || {
        (name.ends_with(".pth") || name.ends_with(".egg-link") || name.contains("editable"))
            && PACKAGE_FOLDERS.iter().any(|packages| folder.ends_with(packages))
    };
    let is_script = || folder.ends_with("bin") && folder.with_file_name("pyvenv.cfg").is_file();
    let is_manifest = MANIFESTS.contains(&name) && !folder.iter().any(|part| part == "node_modules");
    let what = if is_install_record() {
        "is an editable install of the original"
    } else if is_script() {
        "runs the original's virtual environment"
    } else if is_manifest || BUILD_RECORDS.contains(&name) {
        "names the original's path"
    } else {
        return Ok(());
    };
    let text = head_of(path);
    if mentions(&text, workspace) {
        return refuse(what);
    }
    let leaves = |word: &[u8]| {
        let target =
            word.to_path().ok().filter(|_| word.starts_with(b"../")).and_then(|it| resolve(&folder.join(it)).ok());
        target.is_some_and(|target| !target.starts_with(workspace) && target.is_dir())
    };
    if is_manifest && text.split(|byte| b"\"' \t\r\n:=".contains(byte)).any(leaves) {
        return refuse("depends on a folder beside the workspace");
    }
    Ok(())
}

fn head_of(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = open_regular(path).and_then(|(file, _)| file.take(HEAD_BYTES).read_to_end(&mut bytes));
    bytes
}

/// Whether the text names the folder or something in it, and not merely a folder whose name starts the same.
fn mentions(text: &[u8], folder: &Path) -> bool {
    let name = folder.as_os_str().as_encoded_bytes();
    let is_part = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
    text.find_iter(name).any(|at| !is_part(text[..at].last()) && !is_part(text.get(at + name.len())))
}

fn search_path(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

/// Where the Pythons that a check is likely to run keep their packages.
fn python_package_folders(home: &Home) -> Vec<PathBuf> {
    let below = |folder: PathBuf| entries(&folder).map(|entry| entry.path());
    let mut prefixes: Vec<_> = search_path("PATH").iter().filter_map(|bin| bin.parent().map(PathBuf::from)).collect();
    // pyenv and its like put only shims on the path.
    prefixes.extend(prefixes.clone().into_iter().flat_map(|prefix| below(prefix.join("versions"))));
    prefixes.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(search_path));
    if let Some(user) = &home.user {
        prefixes.push(user.join(".local"));
        let managed = [".cache/pypoetry/virtualenvs", ".local/share/virtualenvs", ".virtualenvs", "Library/Python"];
        prefixes.extend(managed.into_iter().flat_map(|folder| below(user.join(folder))));
    }
    prefixes.sort_unstable();
    prefixes.dedup();
    let is_python = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"py"));
    let libraries = prefixes.into_iter().flat_map(|prefix| below(prefix.join("lib"))).filter(is_python);
    libraries.flat_map(|library| PACKAGE_FOLDERS.iter().map(move |name| library.join(name))).collect()
}

/// Cargo gives a crate the same fingerprint in every copy, so in a shared folder one copy's build passes for another's.
fn shared_cargo_output(home: &Home, workspace: &Path, mounted: bool) -> Result<(), String> {
    if !workspace.join("Cargo.toml").is_file() {
        return Ok(());
    }
    let variables = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
    let mut outputs: Vec<_> =
        variables.into_iter().filter_map(env::var_os).map(|it| (workspace, PathBuf::from(it))).collect();
    outputs.push((workspace, "target".into()));
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(home.user.as_ref()?.join(".cargo")));
    let settings: Vec<_> = workspace.ancestors().map(|above| above.join(".cargo")).chain(cargo_home).collect();
    let table = |file: PathBuf| head_of(&file).to_str_lossy().parse::<toml::Table>().unwrap_or_default();
    for folder in &settings {
        let tables = ["config.toml", "config"].map(|name| table(folder.join(name)));
        let named = |key| tables.iter().filter_map(move |table| table.get("build")?.get(key)?.as_str());
        outputs.extend(
            ["target-dir", "build-dir"]
                .into_iter()
                .flat_map(named)
                .map(|it| (folder.parent().unwrap_or(folder), it.into())),
        );
    }
    if !table(workspace.join("Cargo.toml")).contains_key("workspace") {
        let is_root = |above: &&Path| table(above.join("Cargo.toml")).contains_key("workspace");
        outputs.extend(workspace.ancestors().skip(1).find(is_root).map(|root| (root, "target".into())));
    }
    for (base, written) in outputs {
        let folder = resolve(&base.join(&written)).unwrap_or_default();
        if !folder.starts_with(workspace)
            || (written.is_absolute() && !mounted)
            || written.starts_with("{cargo-cache-home}")
        {
            return Err(format!("every copy would share cargo's build folder {}", folder.display()));
        }
    }
    Ok(())
}
