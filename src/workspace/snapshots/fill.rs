//! Reads the files that a scan found changed into the store, as many as the limits allow.

use std::{io, path::Path, sync::Arc};

use rayon::prelude::*;

use super::{
    Limits, SnapshotError,
    change::{Content, Entry},
    store::{BLOCK, Store},
    tree::{Folder, Node},
};
use crate::workspace::{attributes::Attributes, disk::open_regular};

/// Reading this much is worth sharing out.
const HEAVY: u64 = 256 * BLOCK;

/// Fills in the folders of `tree` that are new, which are those that nothing else holds yet.
pub(super) fn fill(
    store: &Store,
    limits: &Limits,
    root: &Path,
    tree: &mut Arc<Folder>,
    old: Option<&Folder>,
) -> Result<(), SnapshotError> {
    let mut sizes = Vec::new();
    if let Some(folder) = Arc::get_mut(tree) {
        measure(folder, old, limits, &mut sizes);
    }
    // Over the budget, the largest files are given up first: sources are small.
    sizes.sort_unstable();
    let (mut total, mut below) = (0, u64::MAX);
    for size in sizes {
        total += size.max(BLOCK);
        if total > limits.snapshot_bytes {
            below = size;
            break;
        }
    }
    if below <= limits.ignored_file_bytes {
        return Err(SnapshotError::too_large(
            root,
            format!("more than {} MiB in small files", limits.snapshot_bytes >> 20),
        ));
    }
    let fill = Fill { store, limits, below, wide: total > HEAVY };
    fill.folder(root, tree, old).map_err(|error| SnapshotError::store(&store.folder, error))
}

/// The size of a file that is still to be read. One that was passed over before, and is the same, stays so.
fn wanted(node: &Node, old: Option<&Folder>, limits: &Limits) -> Option<u64> {
    let content @ Content::Unkept { size, .. } = node.entry.content()? else { return None };
    let old = old.and_then(|old| old.node(node.name.as_os_str()));
    let was_passed = old.is_some_and(|old| old.entry.content() == Some(content) && old.standing == node.standing);
    let limit = if node.is_ignored() { limits.ignored_file_bytes } else { limits.file_bytes };
    (*size <= limit && !was_passed).then_some(*size)
}

fn old_inside<'a>(old: Option<&'a Folder>, name: &Path) -> Option<&'a Folder> {
    old?.node(name.as_os_str())?.inside.as_deref()
}

fn measure(folder: &mut Folder, old: Option<&Folder>, limits: &Limits, sizes: &mut Vec<u64>) {
    for node in &mut folder.nodes {
        sizes.extend(wanted(node, old, limits));
        if let Some(inside) = node.inside.as_mut().and_then(Arc::get_mut) {
            measure(inside, old_inside(old, &node.name), limits, sizes);
        }
    }
}

struct Fill<'a> {
    store: &'a Store,
    limits: &'a Limits,
    /// Only files smaller than this fit the budget.
    below: u64,
    wide: bool,
}

impl Fill<'_> {
    fn folder(&self, path: &Path, folder: &mut Arc<Folder>, old: Option<&Folder>) -> io::Result<()> {
        let Some(folder) = Arc::get_mut(folder) else { return Ok(()) };
        let each = |node: &mut Node| {
            if let Some(inside) = &mut node.inside {
                return self.folder(&path.join(&node.name), inside, old_inside(old, &node.name));
            }
            if wanted(node, old, self.limits).is_some_and(|size| size < self.below) {
                keep(self.store, &path.join(&node.name), &mut node.entry)?;
            }
            Ok(())
        };
        if self.wide {
            folder.nodes.par_iter_mut().try_for_each(each)
        } else {
            folder.nodes.iter_mut().try_for_each(each)
        }
    }
}

/// Keeps the bytes and attributes of a file that `entry` knows by `stat` alone. One that cannot be opened stays as it is.
pub(super) fn keep(store: &Store, path: &Path, entry: &mut Entry) -> io::Result<()> {
    if let (Entry::File { content, extras, .. }, Ok((file, _))) = (entry, open_regular(path)) {
        extras.attributes = Attributes::held_of(&file);
        *content = store.keep(file, content.size())?;
    }
    Ok(())
}
