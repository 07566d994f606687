//! Extended attributes and ACLs outlive edits, undo and merges.

use std::{collections::BTreeMap, path::Path, slice};

use bstr::BString;
use planwright::workspace::{Copies, Direction, Snapshots};
use rustix::fs::{XattrFlags, getxattr, listxattr, removexattr, setxattr};
use serde_json::json;

use super::desk::{Desk, sh};

const ACL: &str = "system.posix_acl_access";

/// `u::rw,u:1234:rw,g::-,m::rw,o::-`, as the kernel takes it: a version, then each entry's tag, rights and id.
fn shared_with_one_user() -> Vec<u8> {
    let entries = [(1_u16, 6_u16, !0_u32), (2, 6, 1234), (4, 0, !0), (0x10, 6, !0), (0x20, 0, !0)];
    let packed =
        entries.map(|(tag, rights, id)| [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    [&2_u32.to_le_bytes()[..], &packed.concat()].concat()
}

fn set(path: &Path, name: &str, value: &[u8]) -> bool {
    setxattr(path, name, value, XattrFlags::empty()).is_ok()
}

fn attributes(path: &Path) -> BTreeMap<String, BString> {
    let mut names = [0; 1024];
    let length = listxattr(path, &mut names[..]).unwrap();
    let read = |name: &str| {
        let mut value = [0; 1024];
        let length = getxattr(path, name, &mut value[..]).unwrap();
        (name.to_owned(), value[..length].into())
    };
    str::from_utf8(&names[..length]).unwrap().split_terminator('\0').map(read).collect()
}

/// A workspace whose `file` has a tag and an ACL, if the file system has such things.
fn desk_with_marked_file() -> Option<Desk> {
    let desk = Desk::with("seq 3 > file; seq 3 > plain");
    let file = desk.root.join("file");
    let is_marked = set(&file, "user.tag", b"red") && set(&file, ACL, &shared_with_one_user());
    if !is_marked {
        println!("skipped: this file system has no extended attributes or no ACLs");
    }
    is_marked.then_some(desk)
}

#[test]
fn an_edit_keeps_them_and_adds_none_from_the_folder() {
    let Some(desk) = desk_with_marked_file() else { return };
    assert!(set(&desk.root, "system.posix_acl_default", &shared_with_one_user()));
    for name in ["file", "plain"] {
        let path = desk.root.join(name);
        let state = || (attributes(&path), path.metadata().unwrap().permissions());
        let before = state();
        desk.call("edit_file", json!({"path": name, "old": "2", "new": "two"}));
        desk.call("write_file", json!({"path": name, "content": "new\n"}));
        assert_eq!((state(), desk.read(name)), (before, "new\n".into()));
    }
}

#[test]
fn undo_brings_them_back_however_the_task_lost_them() {
    for task in ["echo 4 >> file", "rm file", "mv file moved", "seq 4 > new; mv new file"] {
        let Some(mut desk) = desk_with_marked_file() else { return };
        let file = desk.root.join("file");
        let before = (attributes(&file), desk.picture());
        // The task's first snapshot then comes from the disk, as in a later process.
        super::snapshots::settle(&desk);
        desk.snapshots = Snapshots::new(&desk.home, &desk.root);
        desk.undo(&desk.step(task));
        assert_eq!((attributes(&file), desk.picture()), before, "{task}");
    }
}

#[test]
fn undo_keeps_what_the_user_has_done_to_them_since() {
    let Some(desk) = desk_with_marked_file() else { return };
    let (file, step) = (desk.root.join("file"), desk.step("echo 4 >> file"));
    removexattr(&file, "user.tag").unwrap();
    assert!(set(&file, "user.note", b"mine"));
    let today = attributes(&file);
    desk.undo(&step);
    assert_eq!((attributes(&file), desk.read("file")), (today, "1\n2\n3\n".into()));
}

#[test]
fn a_merge_from_a_copy_and_its_undo_keep_them() {
    let Some(desk) = desk_with_marked_file() else { return };
    let before = attributes(&desk.root.join("file"));
    let copy = Copies::new(&desk.home, &desk.root).acquire(true).unwrap();
    let watcher = desk.snapshots.of_copy(&copy);
    let pending = watcher.begin(None).unwrap();
    sh(copy.root(), "echo 4 >> file");
    let step = watcher.changes(&pending).unwrap();
    for (direction, text) in [(Direction::Apply, "1\n2\n3\n4\n"), (Direction::Undo, "1\n2\n3\n")] {
        desk.merge(slice::from_ref(&step), direction);
        assert_eq!((attributes(&desk.root.join("file")), desk.read("file")), (before.clone(), text.into()));
    }
}
