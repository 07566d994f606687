//! After random changes by a task and by the user, undo removes just the task's part or changes nothing.

use std::{
    collections::BTreeSet,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use bstr::ByteSlice;
use proptest::{prelude::*, test_runner::RngSeed};

use super::desk::{Desk, Picture};

const PATHS: [&str; 7] = ["a", "b", "d", "d/a", "d/e", "d/e/a", "new/a"];

#[derive(Debug, Clone)]
enum Act {
    Write { binary: bool },
    Remove,
    Folder,
    Link,
    RunBit,
}

fn acts() -> impl Strategy<Value = Vec<(usize, Act)>> {
    let write = any::<bool>().prop_map(|binary| Act::Write { binary });
    let act = prop_oneof![3 => write, 2 => Just(Act::Remove), 1 => Just(Act::Folder), 1 => Just(Act::Link), 1 => Just(Act::RunBit)];
    prop::collection::vec((0..PATHS.len(), act), 0..5)
}

fn clear(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

fn perform(root: &Path, acts: &[(usize, Act)], who: &str) {
    for (number, (at, act)) in acts.iter().enumerate() {
        let path = root.join(PATHS[*at]);
        match act {
            Act::RunBit if path.is_file() => fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap(),
            Act::RunBit => {}
            Act::Remove => clear(&path),
            _ => {
                path.ancestors().skip(1).filter(|above| !above.is_dir()).for_each(clear);
                clear(&path);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                match act {
                    Act::Write { binary } => {
                        fs::write(&path, format!("{who} {number}{}", if *binary { '\0' } else { '\n' }))
                    }
                    Act::Link => symlink(format!("{who}-{number}"), &path),
                    _ => fs::create_dir(&path),
                }
                .unwrap();
            }
        }
    }
}

/// The files and links. Which folders are left depends on what is in them.
fn without_folders(mut picture: Picture) -> Picture {
    picture.retain(|_, (mode, _)| !mode.starts_with('4'));
    picture
}

#[derive(Debug, Clone, Copy)]
enum LineEdit {
    Replace,
    Insert,
    Delete,
}

/// Edits lines that are all different, so that whose line is whose is never in doubt.
fn edit(lines: &[String], edits: &[(usize, LineEdit)], who: &str) -> Vec<String> {
    let mut lines = lines.to_vec();
    for (number, (at, edit)) in edits.iter().enumerate() {
        let (at, new) = (at % lines.len(), format!("{who} {number}"));
        match edit {
            LineEdit::Replace => lines[at] = new,
            LineEdit::Insert => lines.insert(at + 1, new),
            LineEdit::Delete => drop(lines.remove(at)),
        }
    }
    lines
}

fn line_edits() -> impl Strategy<Value = Vec<(usize, LineEdit)>> {
    prop::collection::vec(
        (0..40_usize, prop::sample::select(&[LineEdit::Replace, LineEdit::Insert, LineEdit::Delete][..])),
        0..4,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn of_files_links_and_folders(first in acts(), task in acts(), user in acts()) {
        let desk = Desk::with("");
        perform(&desk.root, &first, "first");
        let before = desk.picture();
        let step = desk.step_on(None, || perform(&desk.root, &task, "task"));
        let after = desk.picture();
        perform(&desk.root, &user, "user");
        let today = desk.picture();

        let undone = desk.undo(&step);
        let result = desk.picture();
        if today == after {
            prop_assert_eq!(&result, &before);
        }
        if !undone.conflicts.is_empty() {
            let meets = |path: &Path| step.files.iter().any(|it| it.path.starts_with(path) || path.starts_with(&it.path));
            prop_assert!(today.keys().chain(after.keys()).any(|path| today.get(path) != after.get(path) && meets(path)));
            prop_assert_eq!(result, today);
            return Ok(());
        }
        let [before, after, now, result] = [before, after, today.clone(), result].map(without_folders);
        for path in PATHS.map(Path::new) {
            let [before, after, now, result] = [&before, &after, &now, &result].map(|picture| picture.get(path));
            // Whatever the user changed is as they left it, and the rest as it was before the task.
            let bytes = |entry: Option<&(String, bstr::BString)>| entry.map(|(_, bytes)| bytes.clone());
            prop_assert_eq!(bytes(result), bytes(if bytes(now) == bytes(after) { before } else { now }), "{:?}", path);
            if now == after || before == after {
                prop_assert_eq!(result, if now == after { before } else { now });
            }
        }
        desk.undo(&undone.changes);
        prop_assert_eq!(desk.picture(), today);
    }

    #[test]
    fn of_lines(task in line_edits(), user in line_edits(), line_end in "\r?\n", finished in any::<bool>()) {
        let desk = Desk::with("");
        let text = |lines: &[String]| lines.join(&line_end) + if finished { &line_end } else { "" };
        let save = |lines: &[String]| fs::write(desk.root.join("file"), text(lines)).unwrap();
        let before: Vec<_> = (0..12).map(|number| format!("line {number}")).collect();
        let after = edit(&before, &task, "task");
        let today = edit(&after, &user, "user");
        save(&before);
        let step = desk.step_on(None, || save(&after));
        save(&today);

        let undone = desk.undo(&step);
        let set = |lines: &[String]| BTreeSet::from_iter(lines.iter().cloned());
        if !undone.conflicts.is_empty() {
            prop_assert!(before != after && after != today);
            prop_assert_eq!(desk.read("file"), text(&today));
            return Ok(());
        }
        let result: Vec<_> = desk.read("file").lines().map(|line| line.as_bstr().to_string()).collect();
        prop_assert_eq!(desk.read("file"), text(&result));
        let expected = &(&set(&before) - &(&set(&after) - &set(&today))) | &(&set(&today) - &set(&after));
        prop_assert_eq!((set(&result), result.len()), (expected.clone(), expected.len()));
        for order in [&before, &today] {
            let shared = |lines: &[String], other: &[String]| lines.iter().filter(|line| other.contains(line)).cloned().collect::<Vec<_>>();
            prop_assert_eq!(shared(&result, order), shared(order, &result));
        }
        desk.undo(&undone.changes);
        prop_assert_eq!(desk.read("file"), text(&today));
    }
}
