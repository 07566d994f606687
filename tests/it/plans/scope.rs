//! Which files a task may change.

use planwright::plan::{FileScope, is_cache};

fn scope(file: &str) -> FileScope {
    FileScope::new(&[file.to_owned()])
}

#[test]
fn a_scope_allows_its_paths_folders_globs_and_lock_files() {
    let cases = [
        ("./src/a.rs", "src/a.rs", "src/a.rs.bak"),
        ("src", "src/deep/a.rs", "src2/a.rs"),
        ("tests/**", "tests/a/b.py", "src/tests/b.py"),
        ("src/*.rs", "src/a.rs", "src/deep/a.rs"),
        ("*.md", "a.md", "docs/a.md"),
        ("**/*.md", "a.md", "a.mdx"),
        ("**/*.md", "docs/deep/a.md", "docs/a.py"),
        ("src/*", "src/a.rs", "src/deep/a.rs"),
        ("crates/*/src", "crates/a/src/deep/b.rs", "crates/a/b/src/c.rs"),
        ("crates/*/", "crates/a/src/b.rs", "src/b.rs"),
        ("src/{a,b}.rs", "src/b.rs", "src/c.rs"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/id/page.tsx"),
        ("web/package.json", "pnpm-lock.yaml", "api/yarn.lock"),
        ("caf\u{e9}/*.md", "cafe\u{301}/a.md", "cafe/a.md"),
        ("Cargo.toml", "Cargo.lock", "uv.lock"),
        (".", "any/thing", "../outside"),
        ("src", "src/a", "src/../secret"),
    ];
    for (declared, allowed, refused) in cases {
        assert!(scope(declared).allows(allowed) && !scope(declared).allows(refused), "{declared}");
    }
    assert!(
        FileScope::new(&[]).allows("anything") && !scope("/etc/hosts").is_unlimited() && !scope("../a").allows("a")
    );
}

#[test]
fn scopes_overlap_when_some_file_could_be_in_both() {
    let overlapping = [
        ("src", "src/a.rs"),
        ("src/**", "src/*.rs"),
        ("*.py", "lib"),
        ("*.py", "a.py"),
        ("a*.py", "**/*.py"),
        ("**/*.py", "lib/a.py"),
        ("src/a/*.rs", "src"),
        ("a/Cargo.toml", "b/Cargo.toml"),
    ];
    let apart = [("a.py", "b.py"), ("src/**", "tests/**"), ("src/*.rs", "src/a.py"), ("src", "src2")];
    for (pairs, expected) in [(&overlapping[..], true), (&apart[..], false)] {
        for (a, b) in pairs {
            assert_eq!([scope(a).overlaps(&scope(b)), scope(b).overlaps(&scope(a))], [expected; 2], "{a} {b}");
        }
    }
    assert!(FileScope::new(&[]).overlaps(&scope("a")));
}

#[test]
fn scopes_too_large_to_compare_are_taken_to_overlap() {
    let files = |folder: &str, count| FileScope::new(&(0..count).map(|n| format!("{folder}/{n}")).collect::<Vec<_>>());
    assert!(!files("a", 100).overlaps(&files("b", 100)));
    assert!(files("a", 20_000).overlaps(&files("b", 20_000)));
}

#[test]
fn caches_are_told_from_sources() {
    assert!(
        [
            "a/__pycache__/b.pyc",
            "target/debug/x",
            "target/app-1.0.jar",
            "target/surefire-reports/T.txt",
            "crates/a/target/release/x",
            "web/node_modules/a/b.js"
        ]
        .into_iter()
        .all(is_cache)
    );
    assert!(!["src/target/mod.rs", "target/arm/cpu.c", "src/cache.py", "build/make.sh", ""].into_iter().any(is_cache));
}

#[test]
fn a_glob_that_cannot_be_compiled_is_a_plain_name() {
    for name in [format!("{}b{}", "x{a,".repeat(99), "}".repeat(99)), "?a".repeat(200_000)] {
        assert!(scope(&name).allows(&name) && !scope(&name).allows("c"));
    }
}
