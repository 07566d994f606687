//! `grep`, `glob` and the list of a project's files.

use planwright::{config::Home, safety::Access, workspace::list_files};
use serde_json::json;

use super::desk::Desk;

const PROJECT: &str = r"
    mkdir -p src/deep .github built node_modules/x
    for file in a.rs src/b.rs src/deep/c.rs src/notes.md .github/ci.yml built/d.rs node_modules/x/e.js .env src/x.log; do
        echo needle > $file
    done
    printf 'needle\0' > data.bin; printf 'built/\n*.log\n' > .gitignore; mkfifo pipe; ln -s .env link";

#[test]
fn grep_searches_hidden_files_but_not_ignored_binary_or_secret_ones() {
    let outside_git =
        ".github/ci.yml:1:needle\na.rs:1:needle\nsrc/b.rs:1:needle\nsrc/deep/c.rs:1:needle\nsrc/notes.md:1:needle\n";
    let desk = Desk::with(PROJECT);
    let grep = |arguments| desk.call("grep", arguments).content;
    assert_eq!(grep(json!({"pattern": "ne+dle"})), outside_git);
    assert_eq!(grep(json!({"pattern": "needle", "path": "src"})).lines().count(), 3);
    assert_eq!(grep(json!({"pattern": "needle", "path": "built"})), "built/d.rs:1:needle\n");
    assert_eq!(grep(json!({"pattern": "needle", "glob": "*.{md,yml}"})).lines().count(), 2);
    assert_eq!(grep(json!({"pattern": "needle", "path": "a.rs"})), "a.rs:1:needle\n");
    assert!(grep(json!({"pattern": "needle", "path": "pipe"})).starts_with("No matches"));
    desk.sh("git init -q; echo node_modules >> .git/info/exclude; echo needle > .git/description");
    assert_eq!(grep(json!({"pattern": "needle"})), outside_git);
}

#[test]
fn in_git_a_cache_that_nobody_has_ignored_is_searched_only_if_it_is_tracked() {
    let desk = Desk::with(
        "git init -q; mkdir -p .venv venv node_modules vendor/node_modules env; touch venv/pyvenv.cfg
         echo needle | tee .venv/a venv/a node_modules/a vendor/node_modules/a env/a; git add vendor",
    );
    let found = "env/a\nvendor/node_modules/a\n";
    assert_eq!(desk.call("glob", json!({"pattern": "a"})).content, found);
    assert_eq!(desk.call("grep", json!({"pattern": "needle"})).content.replace(":1:needle", ""), found);
    assert_eq!(desk.call("grep", json!({"pattern": "needle", "path": ".venv"})).summary, "1 match");
}

#[test]
fn search_stays_out_of_planwrights_data_and_the_users_credentials() {
    let mut desk = Desk::with("mkdir data .ssh; echo needle | tee data/keys .ssh/id a");
    desk.home = Home { user: Some(desk.root.clone()), ..Home::at(&desk.root.join("data")) };
    assert_eq!(desk.call("grep", json!({"pattern": "needle"})).content, "a:1:needle\n");
    assert_eq!(desk.call("glob", json!({"pattern": "**"})).content, "a\n");
    let named = desk.prepare("glob", json!({"pattern": "~/.ssh/*"})).unwrap();
    assert_eq!(named.access, Access::Read(desk.root.join(".ssh")));
}

#[test]
fn a_project_below_a_repository_that_ignores_everything_is_still_searched() {
    let desk = Desk::with("git init -q ..; echo '*' > ../.gitignore; mkdir src; echo needle > src/a");
    for path in [".", "src"] {
        assert_eq!(desk.call("grep", json!({"pattern": "needle", "path": path})).content, "src/a:1:needle\n");
    }
}

#[test]
fn grep_reads_windows_files_like_any_other() {
    let desk = Desk::with(r"printf '\xEF\xBB\xBFone\r\ntwo\r\nthree\r\nfour\r\n' > file");
    assert_eq!(desk.call("grep", json!({"pattern": "^one$"})).content, "file:1:one\n");
    assert_eq!(
        desk.call("grep", json!({"pattern": "(?i)TWO$", "context": 1})).content,
        "file-1-one\nfile:2:two\nfile-3-three\n"
    );
}

#[test]
fn many_matches_give_the_first_ones_in_order_every_time() {
    let desk = Desk::with(
        "for folder in $(seq 10 39); do mkdir $folder; for file in $(seq 10 39); do echo x > $folder/$file; done; done",
    );
    for _ in 0..5 {
        let found = desk.call("grep", json!({"pattern": "x"}));
        assert!(found.content.starts_with("10/10:1:x\n") && found.content.contains("\n19/39:1:x\n[There is more"));
        assert_eq!(found.summary, "300 matches and more");
        assert!(desk.call("glob", json!({"pattern": "*/*"})).content.contains("\n26/29\n[And 400 more"));
    }
}

#[test]
fn of_a_long_line_grep_shows_the_part_that_matches() {
    let desk = Desk::with("printf '%050000dneedle%050000d' 0 0 > bundle.js");
    let text = desk.call("grep", json!({"pattern": "needle"})).content;
    assert!(text.len() < 400 && text.contains("0needle0"), "{text}");
}

#[test]
fn glob_matches_names_at_any_depth_and_paths_from_the_root() {
    let desk = Desk::with(PROJECT);
    let glob = |pattern: &str| desk.call("glob", json!({"pattern": pattern})).content;
    assert_eq!(glob("*.rs"), "a.rs\nsrc/b.rs\nsrc/deep/c.rs\n");
    assert_eq!(glob("./*.rs"), "a.rs\n");
    assert_eq!(glob("src/*.rs"), "src/b.rs\n");
    assert_eq!(glob("src/**/*.rs"), "src/b.rs\nsrc/deep/c.rs\n");
    assert_eq!(glob(&format!("{}/*/b.rs", desk.root.display())), "src/b.rs\n");
    assert_eq!(glob("node_modules/**/*.js"), "node_modules/x/e.js\n");
    assert!(glob("*.py").starts_with("No files match"));
}

#[test]
fn a_broken_pattern_says_what_is_wrong() {
    let desk = Desk::with("");
    assert!(desk.failure("grep", json!({"pattern": "call("})).contains("unclosed group"));
    assert!(desk.failure("grep", json!({"pattern": "a".repeat(50_000) + "("})).len() < 2000);
    assert!(desk.failure("glob", json!({"pattern": "{a"})).contains("unclosed"));
    assert!(desk.failure("grep", json!({"pattern": "x", "path": "gone"})).contains("no such file"));
}

#[test]
fn a_short_list_of_files_keeps_those_near_the_root() {
    let desk = Desk::with("mkdir -p a/b; touch z y a/x a/b/w");
    assert_eq!(list_files(&desk.root, 10), ["a/b/w", "a/x", "y", "z"]);
    assert_eq!(list_files(&desk.root, 3), ["a/x", "y", "z"]);
}

#[test]
fn a_glob_selects_the_same_files_for_both_tools_however_it_is_written() {
    let desk = Desk::with("mkdir -p 'app/[user-id]' lib; echo x | tee a.txt b.md lib/c.txt 'app/[user-id]/p.tsx'");
    let page = "app/[user-id]/p.tsx";
    let cases: [(&str, &str, &[&str]); 10] = [
        ("", "./*.txt", &["a.txt"]),
        ("", "!*.txt", &[page, "b.md"]),
        ("", "*.txt,!lib", &["a.txt"]),
        ("", "*.txt, *.{md,rst}", &["a.txt", "b.md", "lib/c.txt"]),
        ("", "lib/*.txt,app/**", &[page, "lib/c.txt"]),
        ("", "[ab].*", &["a.txt", "b.md"]),
        ("", "app/[user-id]/**", &[page]),
        ("", "app/[user-id]/*.[jt]sx", &[page]),
        ("app", "app/**/*.tsx", &[page]),
        ("app", &format!("{}/app/*/*.tsx", desk.root.display()), &[page]),
    ];
    for (path, glob, files) in cases {
        let listed = desk.call("glob", json!({"pattern": glob, "path": path})).content;
        assert_eq!(listed.lines().collect::<Vec<_>>(), files, "{glob}");
        let found = desk.call("grep", json!({"pattern": "x", "glob": glob, "path": path})).content;
        assert_eq!(found.replace(":1:x", ""), listed, "{glob}");
    }
    assert!(desk.call("grep", json!({"pattern": "x", "glob": "*.py"})).content.contains("selects no file"));
    assert!(desk.call("grep", json!({"pattern": "y", "glob": "*.md"})).content.starts_with("No matches"));
}
