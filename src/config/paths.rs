//! Finds out where a path leads, in one way for the gate that judges it and for the tools that use it.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use rustix::io::Errno;

/// The most links that one path may pass through, as in Linux.
const MAX_LINKS: usize = 40;
/// Linux takes no longer path, and each step along one looks up all the steps before it.
pub const MAX_PATH_BYTES: usize = 4096;

/// Where an absolute path leads. Unlike `canonicalize`, it also follows dangling links and takes missing folders.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                Component::RootDir | Component::Prefix(_) => resolved.push(component),
                Component::Normal(name) => {
                    resolved.push(name);
                    let Ok(target) = fs::read_link(&*resolved) else { continue };
                    *links += 1;
                    if *links > MAX_LINKS {
                        return Err(Errno::LOOP.into());
                    }
                    resolved.pop();
                    follow(resolved, &target, links)?;
                }
            }
        }
        Ok(())
    }
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(Errno::NAMETOOLONG.into());
    }
    let mut resolved = PathBuf::new();
    follow(&mut resolved, path, &mut 0)?;
    Ok(resolved)
}

/// For each link in an absolute path, the path with only the links before that one resolved.
pub fn names_at_links(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().filter(|above| above.is_symlink()).filter_map(move |link| {
        let mut named = resolve_or_keep(link.parent()?).join(link.file_name()?);
        named.extend(path.strip_prefix(link).ok()?);
        Some(named)
    })
}

/// Like [`resolve`], but a path that leads to no file, being too long or a circle of links, is kept as it is.
pub fn resolve_or_keep(path: &Path) -> PathBuf {
    resolve(path).unwrap_or_else(|_| path.to_owned())
}
