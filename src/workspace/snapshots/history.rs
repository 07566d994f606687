//! Follows each path through a list of steps, to show or replay their net effect.

use std::{collections::BTreeMap, io, path::Path};

use bstr::ByteSlice;

use super::{
    ChangeSet, SnapshotError, Snapshots,
    change::{Content, Entry},
    extras::Extras,
    store::Store,
};
use crate::{
    protocol::FileDiff,
    workspace::text::{diff_bytes, line_end_at, merge_text, note},
};

/// Diffs and merges need the whole text in memory, so larger files get neither.
const MAX_TEXT_BYTES: u64 = 32 << 20;

/// A stretch of one path's history in which only the steps changed it.
#[derive(Clone)]
pub(super) struct Stretch {
    pub from: Option<Entry>,
    pub to: Option<Entry>,
    pub ignored: bool,
}

/// Each path's stretches, in order. A new one starts wherever somebody else changed the file between two steps.
pub(super) fn stretches(steps: &[ChangeSet]) -> BTreeMap<&Path, Vec<Stretch>> {
    let mut paths = BTreeMap::<&Path, Vec<Stretch>>::new();
    for change in steps.iter().flat_map(|step| &step.files) {
        let history = paths.entry(&change.path).or_default();
        match history.last_mut() {
            Some(last) if last.to == change.before => last.to.clone_from(&change.after),
            _ => {
                history.push(Stretch { from: change.before.clone(), to: change.after.clone(), ignored: change.ignored })
            }
        }
    }
    paths.retain(|_, history| {
        history.retain(|stretch| stretch.from != stretch.to);
        !history.is_empty()
    });
    paths
}

/// A file's bytes, if they were kept and are not too many.
pub(super) fn text_of(store: &Store, entry: &Entry) -> Option<Vec<u8>> {
    match entry.content()? {
        Content::Kept { hash, size } if *size <= MAX_TEXT_BYTES => store.read(*hash).ok(),
        _ => None,
    }
}

/// What `ours` becomes under the stretch's change, or `None` if the two conflict. Merged text is put in the store.
pub(super) fn replay(store: &Store, stretch: &Stretch, ours: &Option<Entry>) -> io::Result<Option<Option<Entry>>> {
    use Entry::{File, Folder};
    let (from, to) = (&stretch.from, &stretch.to);
    Ok(match (from, ours, to) {
        (Some(base @ File { .. }), Some(ours @ File { .. }), Some(theirs @ File { .. })) => {
            merge_files(store, base, ours, theirs)?.map(Some)
        }
        _ if let Some(clean) = either(from, ours, to) => Some(clean.clone()),
        (Some(Folder { .. }), None, Some(Folder { .. })) | (_, Some(Folder { .. }), Some(Folder { .. })) => {
            Some(ours.clone())
        }
        (Some(Folder { .. }), Some(Folder { .. }), _) => Some(to.clone()),
        _ => None,
    })
}

/// Merges each part of three versions of a file on its own. Only their bytes can conflict.
fn merge_files(store: &Store, base: &Entry, ours: &Entry, theirs: &Entry) -> io::Result<Option<Entry>> {
    let (
        Entry::File { mode: base_mode, content: base_content, extras: base_extras },
        Entry::File { mode: our_mode, content: our_content, extras: our_extras },
        Entry::File { mode: their_mode, content: their_content, extras: their_extras },
    ) = (base, ours, theirs)
    else {
        return Ok(None);
    };
    let by_lines = || merge_text(&text_of(store, base)?, &text_of(store, ours)?, &text_of(store, theirs)?);
    let content = match either(base_content, our_content, their_content) {
        Some(content) => *content,
        None if let Some(text) = by_lines() => Content::Kept { hash: store.put(&text)?, size: text.len() as u64 },
        None => return Ok(None),
    };
    // Links and attributes that the step left alone, or never saw since it was made in a copy, stay as they are today.
    let all = [base_extras, our_extras, their_extras];
    let extras = Extras {
        shared_inode: ours_in_doubt(all.map(|extras| &extras.shared_inode)),
        attributes: ours_in_doubt(all.map(|extras| &extras.attributes)),
    };
    let flipped = base_mode ^ their_mode;
    Ok(Some(Entry::File { mode: (our_mode & !flipped) | (their_mode & flipped), content, extras }))
}

fn ours_in_doubt<T: PartialEq + Clone>([base, ours, theirs]: [&T; 3]) -> T {
    either(base, ours, theirs).unwrap_or(ours).clone()
}

/// The merge of a value that only one side changed, or both in the same way.
fn either<'a, T: PartialEq>(base: &T, ours: &'a T, theirs: &'a T) -> Option<&'a T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

impl Snapshots {
    /// The steps' net effect on files and links, without what others changed between them.
    pub fn diff(&self, steps: &[ChangeSet]) -> Result<Vec<FileDiff>, SnapshotError> {
        let store = self.open()?;
        let mut diffs = Vec::new();
        for (path, history) in stretches(steps) {
            // Stretches that cannot be told apart from the others' changes are shown one after the other.
            let mut net: Vec<Stretch> = Vec::new();
            for stretch in history {
                let joined = net.last().map(|last| replay(&store, &stretch, &last.to)).transpose();
                match (joined.map_err(|error| self.store_error(error))?.flatten(), net.last_mut()) {
                    (Some(to), Some(last)) => last.to = to,
                    _ => net.push(stretch),
                }
            }
            diffs.extend(net.iter().filter_map(|stretch| describe(&store, path, stretch)).reduce(|mut all, next| {
                all.patch += &next.patch;
                all.added += next.added;
                all.removed += next.removed;
                all
            }));
        }
        Ok(diffs)
    }

    /// Whether a file's bytes, or a link's target, are these.
    pub fn has_bytes(&self, entry: &Entry, bytes: &[u8]) -> Result<bool, SnapshotError> {
        let may_have = entry.content().is_none_or(|content| content.size() == bytes.len() as u64);
        Ok(may_have && shown(&self.open()?, entry).is_some_and(|own| own == bytes))
    }

    /// The steps' change to one file, merged onto another version of it, such as the one in git's HEAD. The outer
    /// `None` is a conflict, and the inner one a file that is not there. A link's bytes are its target.
    pub fn onto(
        &self,
        steps: &[ChangeSet],
        path: &Path,
        base: Option<&[u8]>,
    ) -> Result<Option<Option<Vec<u8>>>, SnapshotError> {
        let store = self.open()?;
        let history = stretches(steps).remove(&*self.key(path)).unwrap_or_default();
        // With `core.autocrlf`, git's version has LF where the file has CRLF.
        let is_lf = base.is_some_and(|base| base.contains(&b'\n') && !base.contains(&b'\r'));
        let was_crlf = |text: Vec<u8>| line_end_at(&text, 0) == b"\r\n";
        let converts =
            is_lf && history.first().and_then(|first| text_of(&store, first.from.as_ref()?)).is_some_and(was_crlf);
        let version = |entry: &Option<Entry>| match without_folder(entry) {
            Some(entry) => {
                shown(&store, entry).map(|text| Some(if converts { text.replace("\r\n", "\n") } else { text }))
            }
            None => Some(None),
        };
        Ok(history.iter().try_fold(base.map(Vec::from), |ours, stretch| {
            let (from, to) = (version(&stretch.from)?, version(&stretch.to)?);
            either(&from, &ours, &to)
                .cloned()
                .or_else(|| merge_text(from.as_ref()?, ours.as_ref()?, to.as_ref()?).map(Some))
        }))
    }
}

fn without_folder(entry: &Option<Entry>) -> Option<&Entry> {
    entry.as_ref().filter(|entry| !entry.is_folder())
}

fn shown(store: &Store, entry: &Entry) -> Option<Vec<u8>> {
    match entry {
        Entry::Link(target) => Some(target.as_os_str().as_encoded_bytes().into()),
        _ => text_of(store, entry),
    }
}

fn describe(store: &Store, path: &Path, stretch: &Stretch) -> Option<FileDiff> {
    let (old, new, path) = (without_folder(&stretch.from), without_folder(&stretch.to), path.display().to_string());
    let words = match (old, new) {
        _ if old == new => return None,
        (_, Some(Entry::Link(target))) => format!("A link to {}\n", target.display()),
        (Some(Entry::Link(target)), None) => format!("A link to {}\n", target.display()),
        (Some(Entry::File { mode: from, content, .. }), Some(new @ Entry::File { mode: to, .. }))
            if new.content() == Some(content) =>
        {
            format!("Mode changed from {from:o} to {to:o}\n")
        }
        _ => match [old, new].map(|side| side.map(|entry| shown(store, entry))) {
            [Some(None), _] | [_, Some(None)] => "Too large to show, or no longer kept\n".into(),
            [old, new] => return Some(diff_bytes(path, old.flatten().as_deref(), new.flatten().as_deref())),
        },
    };
    Some(note(path, old.is_some(), new.is_some(), &words))
}
