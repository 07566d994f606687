//! Names that look the same and are not: a model cannot tell how one is spelt on disk.

use std::path::{Path, PathBuf};

use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};

/// The path with each missing name replaced by the one beside it that looks the same, if there is just one.
pub(super) fn as_on_disk(path: PathBuf) -> PathBuf {
    if !path.to_str().is_some_and(has_other_spellings) {
        return path;
    }
    path.components().fold(PathBuf::new(), |folder, name| {
        let next = folder.join(name);
        twin_of(&next).unwrap_or(next)
    })
}

/// The text with its accents composed, and decomposed.
pub(super) fn spellings(text: &str) -> [String; 2] {
    let (composed, decomposed) = (ComposingNormalizer::new_nfc(), DecomposingNormalizer::new_nfd());
    [composed.normalize(text).into(), decomposed.normalize(text).into()]
}

fn twin_of(missing: &Path) -> Option<PathBuf> {
    let name = missing.file_name()?.to_str().filter(|name| has_other_spellings(name))?;
    missing.symlink_metadata().err()?;
    let wanted = look_of(name);
    let siblings = missing.parent()?.read_dir().ok()?.flatten();
    let mut twins = siblings.filter(|entry| entry.file_name().to_str().is_some_and(|name| look_of(name) == wanted));
    twins.next().filter(|_| twins.next().is_none()).map(|entry| entry.path())
}

fn has_other_spellings(text: &str) -> bool {
    !text.is_ascii() || text.contains(' ')
}

/// Files from macOS often have decomposed accents, and its screenshots a narrow no-break space.
fn look_of(name: &str) -> String {
    let is_space = |letter: char| letter.is_whitespace() && !letter.is_control();
    ComposingNormalizer::new_nfc().normalize(name).replace(is_space, " ")
}
