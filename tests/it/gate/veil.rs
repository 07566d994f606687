//! The kernel closes secret and denied files to commands that do not name them, and an encoded value is still masked.

use std::{fs::File, os::unix::fs::symlink, time::SystemTime};

use base64::{Engine, prelude::BASE64_STANDARD};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use super::story::*;
use crate::support::{Model, Project, bash, call, say};

const TOKEN: &str = "made-up-token-1234";

/// `rev` stands for any encoding that masking does not know.
#[track_caller]
fn assert_no_trace(results: &[planwright::protocol::ToolResult], values: &[&str]) {
    for (result, value) in results.iter().flat_map(|result| values.iter().map(move |value| (result, value))) {
        let reversed: String = value.chars().rev().collect();
        assert!(!result.content.contains(value) && !result.content.contains(&reversed), "{result:#?}");
    }
}

fn project() -> Project {
    let project = Project::new();
    project.write(".env", format!("API_TOKEN={TOKEN}\nPORT=8080\n")).write("notes.txt", "PORT is set\n");
    project.write("show.sh", "cat .env | rev\n");
    project
}

/// Runs `story` as it is, and again where no namespace can be made.
fn with_and_without_mounts(story: fn()) {
    story();
    let without = move || {
        let (rules, machine) = ([(libc::SYS_unshare, Vec::new())].into(), std::env::consts::ARCH.try_into().unwrap());
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(libc::EPERM as u32), machine);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        story();
    };
    std::thread::spawn(without).join().unwrap();
}

fn experiment(command: &str) -> crate::support::Reply {
    call("bash", json!({ "command": command, "scratch": true }))
}

/// Git must read a file again if its time has changed.
fn touch(project: &Project, path: &str) {
    File::open(project.root.join(path)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

#[test]
fn an_untracked_secret_file_is_closed_to_a_read_only_command() {
    with_and_without_mounts(|| {
        let mut project = project();
        project.write("app/.env.local", "A_KEY=made-up-below").write("prod.vars", "B_KEY=made-up-linked");
        symlink("prod.vars", project.root.join(".env.prod")).unwrap();
        let commands = [
            "sh show.sh",
            "python3 -c \"print(open('.e' + 'nv').read()[::-1])\"",
            "cd app && grep -rh = . | rev",
            "find . -type f -exec cat {} + | rev",
            "tar cf - . | tar xOf - | rev",
        ];
        let results = unattended(&mut project, PLAN, commands.map(bash));
        assert_no_trace(&results, &["made-up"]);
        for result in &results {
            assert_says(result, "is secret or denied, and so closed");
            assert!(!result.content.contains("writing"), "{result:#?}");
        }
    });
}

#[test]
fn a_search_that_passes_a_closed_file_asks_nothing() {
    let project = project();
    project.write("app/.env.local", "PORT=1").write("key.pem", "PORT");
    project.configure("permissions = 'build'\n[deny]\nread = ['*.pem']");
    let mut chat = Chat::new(project);
    assert_says(&chat.unasked(bash("grep -r PORT .")), "./notes.txt:PORT is set");
    assert_says(&chat.unasked(bash("cd app; grep -r PORT .")), ".env.local is secret or denied");
    assert_says(&chat.unasked(bash("touch made; grep -r PORT .")), "./notes.txt:PORT is set");
}

#[test]
fn tracked_and_vendored_files_stay_open_and_listings_are_right() {
    let mut project = Project::new();
    project.write(".env.test", "DB_PW=made-up-tracked\n").write(".gitignore", ".env*\n!.env.test\n").commit_all();
    project.write(".env", format!("API_TOKEN={TOKEN}\n")).write("vendor/dep/.envrc", "use flake\n");
    touch(&project, ".env.test");
    let commands =
        ["git status --short; git diff", "ls -l; find . -name '.e*' -size 29c", "git grep _PW", "grep -r flake vendor"];
    let results = unattended(&mut project, PLAN, commands.map(bash));
    assert_outcomes(&results, &["ok"; 4]);
    assert_eq!(results[0].content, "[exit 0]");
    assert!(results[1].content.ends_with(" vendor\n./.env\n"), "{results:#?}");
    assert_eq!(results[2].content, ".env.test:DB_PW=[masked DB_PW]\n");
    assert_eq!(results[3].content, "vendor/dep/.envrc:use flake\n");
}

#[test]
fn a_read_that_the_user_allowed_holds_in_a_rehearsal() {
    let model = Model::scripted([bash("cat .env"), say("Done.")]);
    let mut project = project();
    project.use_model(&model);
    project.configure("[allow]\nread = ['.env']");
    let plan = project.import("# Look\n\n## Tasks\n\n### 1. Look\n- Files: `a`\n");
    project.run(&["plan", "run", &plan, "--rehearse"]);
    assert!(model.last_request().text().contains(TOKEN), "{}", model.last_request().text());
}

#[test]
fn an_experiment_backs_up_the_real_file_and_prints_it_masked() {
    let mut project = project();
    let before = project.read(".env");
    let calls = [experiment("tar cf $TMPDIR/all.tar .; grep -r API_ ."), bash("tar xf $TMPDIR/all.tar")];
    let results = unattended(&mut project, BUILD, calls);
    assert_outcomes(&results, &["ok"; 2]);
    assert_says(&results[0], "API_TOKEN=[masked API_TOKEN]");
    assert_eq!(project.read(".env"), before);
}

#[test]
fn a_job_that_misses_a_file_saved_beside_a_closed_one_is_told_so() {
    let project = project();
    project.write("watch.sh", "while sleep 0.05; do cat notes.txt >/dev/null || exit; done");
    let mut chat = Chat::new(project);
    enter_plan_mode(&mut chat.engine);
    chat.unasked(call("bash", json!({ "command": "sh watch.sh", "background": true })));
    chat.project.write("saved", "new");
    std::fs::rename(chat.project.root.join("saved"), chat.project.root.join("notes.txt")).unwrap();
    let result = chat.unasked(call("job", json!({ "id": 1, "wait": 60 })));
    assert_says(&result, "notes.txt, which was saved after it started. Run it again.");
}

#[test]
fn a_build_reads_the_real_file_and_its_encodings_are_masked() {
    let mut project = project();
    let value = "made?up>>p@ss/w\"rd é+12~~~34567";
    project.write(".env", format!("PORT=8080\nDB_PASSWORD={value}\nNEXT=after-the-secret\n")).write("value", value);
    let python = |code: &str| {
        format!("python3 -c 'import base64, json, urllib.parse as u; v = open(\"value\").read(); print({code})'")
    };
    let mut encoders: Vec<String> = [
        "base64 .env",
        "(printf 1; cat .env) | base64 -w 20",
        "(printf 12; cat .env) | base64 | tr +/ -_",
        "od -An -tx1 .env",
        "od -Ax -tx1z .env",
        "od -x .env",
        "printenv GITHUB_TOKEN | od -An -c",
        "(printf 1; cat .env) | od -x",
        "printenv GITHUB_TOKEN | base64",
        "printenv GITHUB_TOKEN | od -c",
    ]
    .map(String::from)
    .into();
    encoders.extend(
        [
            "u.quote(v)",
            "u.quote_plus(v)",
            "json.dumps(v)",
            "v.encode()",
            "v.encode().hex().upper()",
            "json.dumps(base64.encodebytes(b\"-\" * 40 + v.encode()).decode())",
        ]
        .map(python),
    );
    let is_installed =
        |line: &&str| project.program("which").arg(line.split(' ').next().unwrap()).output().unwrap().status.success();
    encoders.extend(
        ["xxd .env", "xxd -p .env", "xxd -i .env", "hexdump -C .env", "hexdump .env"]
            .into_iter()
            .filter(is_installed)
            .map(String::from),
    );
    for (number, encoder) in encoders.iter().enumerate() {
        project.write(&format!("{number}.sh"), encoder);
    }
    let plain = BASE64_STANDARD.encode("nothing to hide in here");
    let calls =
        (0..encoders.len()).map(|number| format!("sh {number}.sh")).chain([format!("echo {plain} MADE_UP_TOKEN_1234")]);
    let mut results = unattended_with(&mut project, BUILD, &[("GITHUB_TOKEN", TOKEN)], calls.map(|it| bash(&it)));
    assert_eq!(results.pop().unwrap().content, format!("{plain} MADE_UP_TOKEN_1234\n"));
    for (result, encoder) in results.iter().zip(&encoders) {
        let is_masked = result.content.contains("[masked ");
        assert!(
            is_masked && !["made", "p@ss", "3456"].iter().any(|part| result.content.contains(part)),
            "{encoder}: {result:#?}"
        );
    }
}

#[test]
fn denied_files_are_closed_to_a_read_only_command_and_git_is_right_or_says_so() {
    with_and_without_mounts(|| {
        let mut project = Project::new();
        project.configure("[deny]\nread = ['*.pem', 'private', '~/diary']");
        project.write("deep/Key.PEM", "made-up").write("private/a.txt", "made-up").write("../user/diary/a", "made-up");
        project.write("open.txt", "made-open").write("env/site-packages/cacert.pem", "made-public");
        project.write("status.sh", "git status --short").commit_all();
        touch(&project, "deep/Key.PEM");
        let calls = ["grep -rh made- . ~", "git grep -h made-", "git status --short; git diff", "sh status.sh"];
        let results = unattended(&mut project, PLAN, calls.map(bash));
        assert_no_trace(&results, &["made-up"]);
        for text in ["made-open", "made-public", "is secret or denied"] {
            results[..2].iter().for_each(|result| assert_says(result, text));
        }
        assert_eq!(results[2].content, "[exit 0]");
        assert_says(&results[3], "git may wrongly list it as changed");
    });
}

#[test]
fn a_build_is_kept_from_the_denied_files_that_git_does_not_see() {
    let mut project = Project::new();
    project.configure("[deny]\nread = ['*.pem', 'private', '~/diary']");
    project.write(".gitignore", "local.pem\nprivate\n").write("tracked.pem", "one").commit_all();
    project.write("local.pem", "made-up").write("private/a", "made-up").write("../user/diary/a", "made-up");
    project.write("new.pem", "two").write("show.sh", "cat local.pem private/a ~/diary/a");
    let calls = [bash("sh show.sh"), experiment("sh show.sh"), bash("git add -A && git commit -qm More")];
    let results = unattended(&mut project, BUILD, calls);
    assert_outcomes(&results, &["failed", "failed", "ok"]);
    assert_says(&results[0], "diary/a: Permission denied");
    if planwright::safety::sandbox::can_mount() {
        assert_no_trace(&results, &["made-up"]);
    }
    assert_eq!(project.git(&["show", "HEAD:tracked.pem", "HEAD:new.pem"]).trim(), "onetwo");
    assert_eq!(project.read("local.pem"), "made-up");
}

#[test]
fn a_deny_rule_matches_the_name_of_a_link() {
    let mut project = Project::new();
    project.configure("[deny]\nread = ['secrets', 'keys/db.txt']");
    project.write("../vault/db.txt", "made-up").write("../other/db.txt", "made-up").write("../other/open.txt", "");
    symlink("../vault", project.root.join("secrets")).and(symlink("../other", project.root.join("keys"))).unwrap();
    let named = ["secrets/db.txt", "../vault/db.txt", "keys/db.txt"];
    let calls = named.into_iter().flat_map(|path| [read(path), bash(&format!("cat {path}"))]);
    assert_outcomes(&unattended(&mut project, PLAN, calls), &["deny rule"; 6]);
    let results = unattended(&mut project, PLAN, [read("keys/open.txt"), bash("grep -R made --exclude-dir=k* .")]);
    assert_outcomes(&results, &["ok", "failed"]);
    assert_says(&results[1], "is secret or denied");
    assert_no_trace(&results, &["made-up"]);
}

#[test]
fn instructions_include_neither_a_denied_file_nor_a_secret_one() {
    let model = Model::scripted([read("src/a.txt"), say("Done.")]);
    let project = Project::with(&model);
    project.configure("[deny]\nread = ['private']").write("private/plan.md", "made-up").write("open.md", "Be brief.");
    project.write("vault/plan.md", "made-up").write("docs/a.txt", "");
    symlink("../vault", project.root.join("docs/private")).unwrap();
    project.write("AGENTS.md", "@private/plan.md @docs/private/plan.md @open.md").write("src/a.txt", "");
    project.write("src/AGENTS.md", "Be kind. @../private/plan.md").write("../user/.ssh/notes.md", "made-up");
    project.write("../planwright/AGENTS.md", "@~/.ssh/notes.md");
    project.run(&["hello"]).expect(0).says("`deny.read` forbids it").says("may hold secrets");
    let text = model.last_request().text();
    assert!(text.contains("Be brief.") && text.contains("Be kind.") && !text.contains("made-up"), "{text}");
}
