//! Reading and writing files, as the model does.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use planwright::{
    protocol::{AppMode, FileChangeKind},
    safety::Access,
};
use serde_json::json;

use super::desk::Desk;

#[test]
fn plan_mode_offers_only_the_reading_tools() {
    let tools = Desk::with("").tools();
    let offered =
        |mode| tools.iter().filter(|tool| tool.offered(mode)).map(|tool| &*tool.spec().name).collect::<Vec<_>>();
    assert_eq!(offered(AppMode::Plan), ["read_file", "ls", "glob", "grep"]);
    assert_eq!(offered(AppMode::Chat).len(), 9);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let desk = Desk::with(r"printf 'a\nb\n' > plain; printf '\xEF\xBB\xBFa\r\nb\r\n' > windows; : > empty");
    let plain = desk.call("read_file", json!({"path": "plain"}));
    assert_eq!((&*plain.content, &*plain.summary), ("a\nb\n", "2 lines"));
    assert_eq!(desk.call("read_file", json!({"path": "windows"})), plain);
    assert_eq!(desk.call("read_file", json!({"path": "empty"})).summary, "empty");
}

#[test]
fn a_long_file_is_read_a_window_at_a_time() {
    let desk = Desk::with("seq 100000 > numbers; printf 'a\nb' > short");
    let read = |arguments| desk.call("read_file", arguments).content;
    assert!(
        read(json!({"path": "numbers"}))
            .ends_with("\n2000\n[Showing lines 1-2000 of 100000. Use offset 2001 for more.]")
    );
    assert!(
        read(json!({"path": "numbers", "offset": 70000, "limit": 2}))
            .starts_with("70000\n70001\n[Showing lines 70000-70001 ")
    );
    assert_eq!(read(json!({"path": "numbers", "offset": 100000})), "100000\n");
    assert!(read(json!({"path": "short", "limit": 1})).contains("lines 1-1 of 2"));
    assert!(desk.failure("read_file", json!({"path": "short", "offset": 3})).contains("it has 2 lines"));
}

#[test]
fn of_one_huge_line_the_model_gets_head_and_tail() {
    let desk = Desk::with("");
    fs::write(desk.root.join("huge"), ["HEAD", &"x".repeat(50 << 20), "TAIL\nnext\n"].concat()).unwrap();
    let text = desk.call("read_file", json!({"path": "huge"})).content;
    assert!(text.len() < 5000 && text.starts_with("HEADxx") && text.ends_with("xxTAIL\nnext\n"), "{text}");
    assert!(text.contains("bytes of this line left out"));
}

#[test]
fn an_image_is_attached_unless_a_vendor_would_refuse_it() {
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
    let (desk, png) = (Desk::with(""), BASE64_STANDARD.decode(PIXEL).unwrap());
    fs::write(desk.root.join("shot.jpg"), &png).unwrap();
    let image = &desk.call("read_file", json!({"path": "shot.jpg"})).images[0];
    assert_eq!((&*image.media_type, &*image.data), ("image/png", PIXEL));

    let with_height = |height: u32| [&png[..20], &height.to_be_bytes(), &png[24..]].concat();
    let jpeg = b"\xFF\xD8\xFF\xC0\0\x0B\x08\0\x01\0\x01\x01\x01\x11\0\xFF\xD9";
    let webp = b"RIFF\x1A\0\0\0WEBPVP8L\x0D\0\0\0\x2F\0\0\0\x10\x07\x10\x11\x11\x88\x88\xFE\x07\0";
    for whole in [&png[..], jpeg, webp] {
        fs::write(desk.root.join("image"), whole).unwrap();
        assert_eq!(desk.call("read_file", json!({"path": "image"})).images.len(), 1);
        fs::write(desk.root.join("image"), &whole[..whole.len() - 5]).unwrap();
        assert!(desk.failure("read_file", json!({"path": "image"})).contains("cut short"));
    }
    for (bytes, reason) in [
        (with_height(0), "damaged"),
        (with_height(8001), "1 by 8001 pixels"),
        ([png.clone(), vec![0; 4 << 20]].concat(), "3750000 bytes"),
    ] {
        fs::write(desk.root.join("image"), bytes).unwrap();
        assert!(desk.failure("read_file", json!({"path": "image"})).contains(reason), "{reason}");
    }
}

#[test]
fn what_is_not_text_is_refused() {
    let desk = Desk::with(r"printf 'a\0b' > data; mkfifo pipe; mkdir src; : > README.md");
    for (path, reason) in
        [("data", "binary"), ("pipe", "a pipe"), ("src", "Use ls"), ("nothing", "no such"), ("readme.m", "README.md")]
    {
        let message = desk.failure("read_file", json!({"path": path}));
        assert!(message.starts_with(path) && message.contains(reason), "{message}");
    }
    assert!(desk.failure("write_file", json!({"path": "pipe", "content": "x"})).contains("a pipe"));
}

#[test]
fn an_edit_keeps_the_mode_and_the_links() {
    let desk = Desk::with("echo one > run.sh; chmod 751 run.sh; ln -s run.sh link; echo one > twin; ln twin other");
    let mut expected = desk.picture();
    for name in ["run.sh", "twin", "other"] {
        expected.get_mut(std::path::Path::new(name)).unwrap().1 = "1\n".into();
    }
    let diff = desk.call("edit_file", json!({"path": "link", "old": "one", "new": "1"})).diff.unwrap();
    desk.call("edit_file", json!({"path": "twin", "old": "one", "new": "1"}));
    assert_eq!((&*diff.path, &*diff.patch), ("run.sh", "@@ -1 +1 @@\n-one\n+1\n"));
    assert_eq!(desk.picture(), expected);
}

#[test]
fn a_file_that_changed_since_it_was_read_must_be_read_again() {
    let desk = Desk::with("echo one > file");
    desk.call("read_file", json!({"path": "file"}));
    desk.call("edit_file", json!({"path": "file", "old": "one", "new": "two"}));
    desk.call("edit_file", json!({"path": "./file", "old": "two", "new": "three"}));
    desk.sh("echo mine >> file");
    let arguments = json!({"path": "file", "old": "three", "new": "four", "content": "four"});
    for tool in ["edit_file", "write_file", "delete_file"] {
        assert!(desk.failure(tool, arguments.clone()).contains("changed since you read it"));
    }
    desk.call("read_file", json!({"path": "file"}));
    desk.call("edit_file", arguments);
    assert_eq!(desk.read("file"), "four\nmine\n");
}

#[test]
fn a_preview_shows_the_diff_and_changes_nothing() {
    let desk = Desk::with("");
    let prepared = desk.prepare("write_file", json!({"path": "a/b/new.txt", "content": "x\n"})).unwrap();
    let preview = prepared.preview.as_ref().unwrap()().unwrap();
    assert_eq!((preview.kind, desk.has("a")), (FileChangeKind::Created, false));
    assert_eq!(desk.run(prepared).unwrap().diff, Some(preview));
    assert_eq!(desk.read("a/b/new.txt"), "x\n");
}

#[test]
fn the_gate_is_told_where_a_path_really_leads() {
    let desk =
        Desk::with("mkdir -p ../away/deep; ln -s ../away/deep out; ln -s ../away/missing dangling; ln -s loop loop");
    let access = |tool, path| desk.prepare(tool, json!({"path": path, "content": ""})).unwrap().access;
    assert_eq!(access("write_file", "dangling"), Access::Edit(desk.top.join("away/missing")));
    assert_eq!(access("write_file", "out/../x"), Access::Edit(desk.top.join("away/x")));
    assert_eq!(access("read_file", "missing/../out/x"), Access::Read(desk.top.join("away/deep/x")));
    assert_eq!(access("delete_file", "out"), Access::Edit(desk.root.join("out")));
    assert!(desk.failure("read_file", json!({"path": "loop"})).contains("symbolic links"));
}

#[test]
fn a_link_made_while_the_user_decides_is_not_followed() {
    let desk = Desk::with("mkdir src ../away");
    let prepared = desk.prepare("write_file", json!({"path": "src/a", "content": "x"})).unwrap();
    desk.sh("rmdir src; ln -s ../away src");
    assert!(desk.run(prepared).is_err() && !desk.has("../away/a"));
}

#[test]
fn in_a_copy_the_originals_paths_mean_the_copy_and_no_link_leads_out() {
    let mut desk =
        Desk::with("mkdir ../original; echo theirs > ../original/a; echo ours > a; ln -s ../original/a back");
    desk.context.original = Some(desk.top.join("original"));
    assert_eq!(desk.call("read_file", json!({"path": desk.top.join("original/a")})).content, "ours\n");
    assert!(desk.failure("write_file", json!({"path": "back", "content": ""})).contains("out of the copy"));
    assert_eq!(desk.read("../original/a"), "theirs\n");
}

#[test]
fn deleting_takes_a_file_a_link_or_an_empty_folder() {
    let desk = Desk::with("mkdir full; echo x > full/a; ln -s full link");
    desk.call("create_directory", json!({"path": "made/deep"}));
    assert_eq!(desk.call("ls", json!({})).content, "full/\nlink -> full\nmade/\n");
    assert!(desk.failure("delete_file", json!({"path": "full"})).contains("not empty"));
    for path in ["link/", "made/deep", "full/a"] {
        desk.call("delete_file", json!({"path": path}));
    }
    assert_eq!(desk.sh("find . | sort"), ".\n./full\n./made\n");
}

#[test]
fn python_never_runs_the_bytecode_of_the_version_before_an_edit() {
    let desk = Desk::with("echo 'print(0)' > module.py");
    if desk.sh("command -v python3 || true").is_empty() {
        return println!("skipped: there is no python3");
    }
    for number in 0..3 {
        assert_eq!(desk.sh("PYTHONDONTWRITEBYTECODE= python3 -c 'import module'"), format!("{number}\n"));
        desk.call(
            "edit_file",
            json!({"path": "module.py", "old": number.to_string(), "new": (number + 1).to_string()}),
        );
    }
}

#[test]
fn a_plain_space_stands_for_an_odd_one_if_only_one_name_fits() {
    let desk = Desk::with("mkdir 'my\u{a0}shots'; echo seen | tee 'my\u{a0}shots/9\u{202f}PM' 'a\u{a0}b' 'a\u{202f}b'");
    assert!(desk.call("read_file", json!({"path": "my shots/9 PM"})).content.contains("seen"));
    assert!(desk.failure("read_file", json!({"path": "a b"})).contains("no such file"));
}

#[test]
fn composed_and_decomposed_accents_name_the_same_file() {
    let (composed, decomposed) = ("caf\u{e9}/\u{d55c}.txt", "cafe\u{301}/\u{1112}\u{1161}\u{11ab}.txt");
    for (on_disk, written) in [(composed, decomposed), (decomposed, composed)] {
        let desk = Desk::with(&format!("mkdir $(dirname {on_disk}); echo one > {on_disk}"));
        assert_eq!(desk.call("read_file", json!({"path": written})).content, "one\n");
        desk.call("write_file", json!({"path": written, "content": "two\n"}));
        assert_eq!(desk.sh("cat */*"), "two\n");
        for pattern in [written.to_owned(), format!("**/{written}")] {
            assert_eq!(desk.call("glob", json!({"pattern": pattern})).summary, "1 file");
            assert_eq!(desk.call("grep", json!({"pattern": "two", "glob": pattern})).summary, "1 match");
        }
    }
}

#[test]
fn several_matches_are_replaced_only_if_the_call_says_so() {
    let desk = Desk::with("echo old old > file");
    let edit = |all: bool| json!({"path": "file", "old": "old", "new": "new", "replace_all": all});
    assert!(desk.failure("edit_file", edit(false)).contains("Or set `replace_all`"));
    desk.call("edit_file", edit(true));
    assert_eq!(desk.read("file"), "new new\n");
}

#[test]
fn a_change_that_would_garble_another_encoding_is_refused() {
    let desk = Desk::with(r"printf 'caf\xE9\n' > latin; printf '\xFF\xFEa\0' > wide");
    let before = desk.picture();
    let as_read = desk.call("read_file", json!({"path": "latin"})).content;
    assert!(
        desk.failure("write_file", json!({"path": "latin", "content": as_read + "more\n"})).contains("Use edit_file")
    );
    assert!(desk.failure("edit_file", json!({"path": "wide", "old": "a", "new": "bc"})).contains("UTF-16"));
    assert_eq!(desk.picture(), before);
}

#[test]
fn a_path_with_the_wrong_folder_is_answered_with_the_right_ones() {
    let mut desk =
        Desk::with("mkdir -p a/b c d .ssh; touch shapes.py a/b/shapes.py c/shapes.py d/shapes.py .ssh/config");
    desk.home.user = Some(desk.root.clone());
    for tool in ["read_file", "edit_file", "grep"] {
        let message = desk.failure(tool, json!({"path": "src/shapes.py", "old": "a", "new": "b", "pattern": "a"}));
        assert!(message.ends_with("You may mean shapes.py or c/shapes.py or d/shapes.py."), "{message}");
    }
    assert!(desk.failure("glob", json!({"pattern": "config/*"})).ends_with("Use ls to see what there is."));
}
