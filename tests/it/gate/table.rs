//! The table of what runs, asks or is refused, row by row through the real binary.

use planwright::{
    protocol::{AppMode, Permissions},
    safety::policy::{Action, Row, Situation},
};
use serde_json::json;

use super::story::*;
use crate::support::{Model, Project, Reply, bash, call, say, write};

const ASKS: &str = "nobody to ask";
const REFUSED: &str = "Plan mode";

/// A repository with an ignored folder, a secret, and a remote beside it.
fn project() -> Project {
    let project = Project::new();
    project.write("notes.txt", "notes\n").write(".gitignore", "vendor/\n__pycache__/\n.env\n").write(".env", "A=1\n");
    project.write("vendor/lib.txt", "").write("app/vendor/lib.txt", "").write("old/__pycache__/a.pyc", "").commit_all();
    project.git(&["init", "-q", "--bare", "../remote.git"]);
    project.git(&["remote", "add", "origin", "../remote.git"]);
    project.configure("[web]\nprivate_addresses = true\n");
    project
}

#[test]
fn each_row_holds_in_each_mode_and_at_each_level() {
    let url = web_server();
    let rows: Vec<(Reply, [&str; 4])> = vec![
        (read("notes.txt"), ["ok"; 4]),
        (call("grep", json!({ "pattern": "notes" })), ["ok"; 4]),
        (read(".env"), [ASKS, ASKS, ASKS, "ok"]),
        (bash("cat .env"), [ASKS, ASKS, ASKS, "ok"]),
        (write("new.txt", "text"), [REFUSED, ASKS, "ok", "ok"]),
        (write("../outside.txt", "text"), [REFUSED, ASKS, ASKS, "ok"]),
        (write(".git/hooks/pre-commit", "text"), [REFUSED, ASKS, ASKS, "ok"]),
        (write("deep/.PlanWright/config.toml", ""), [REFUSED, ASKS, ASKS, "ok"]),
        (write("deep/.mcp.json", "{}"), [REFUSED, ASKS, ASKS, "ok"]),
        (bash("git log --oneline | head"), ["ok"; 4]),
        (bash("python3 -c 'print(1)'"), ["ok", ASKS, "ok", "ok"]),
        (bash("touch made.txt"), [REFUSED, ASKS, "ok", "ok"]),
        (bash("touch ../beside.txt"), [REFUSED, ASKS, "failed", "ok"]),
        (bash("rm -r old"), [REFUSED, ASKS, "ok", "ok"]),
        (bash("git push origin main"), [REFUSED, ASKS, ASKS, "ok"]),
        (bash("git commit --amend -m Other"), [REFUSED, ASKS, ASKS, "ok"]),
        (bash("cd app && rm -rf *"), [REFUSED, ASKS, ASKS, "ok"]),
        (bash("find vendor -type f -delete"), [REFUSED, ASKS, ASKS, "ok"]),
        (bash("rm -rf vendor"), [REFUSED, ASKS, ASKS, "ok"]),
        (bash("echo '# note' >> .git/config"), [REFUSED, ASKS, ASKS, "ok"]),
        (bash("git clean -fdxq"), [REFUSED, ASKS, ASKS, "ok"]),
        (call("bash", json!({ "command": "touch scratch.txt", "scratch": true })), ["ok"; 4]),
        (call("code_exec", json!({ "language": "python", "code": "print(1)" })), [REFUSED, ASKS, "ok", "ok"]),
        (call("web_fetch", json!({ "url": url })), [ASKS, ASKS, ASKS, "ok"]),
        (call("web_fetch", json!({ "url": url, "method": "POST" })), [REFUSED, ASKS, ASKS, "ok"]),
    ];
    let columns = [(PLAN, 0), (&[PLAN, YOLO].concat(), 0), (ASK, 1), (BUILD, 2), (YOLO, 3)];
    for (options, column) in columns {
        let mut project = project();
        let results = unattended(&mut project, options, rows.iter().map(|(call, _)| call.clone()));
        let found: Vec<_> = results.iter().map(|result| (&result.display.title, outcome(result))).collect();
        let expected: Vec<_> = found.iter().zip(&rows).map(|((title, _), (_, row))| (*title, row[column])).collect();
        assert_eq!((found.len(), &found), (rows.len(), &expected), "{options:?}");
        assert_eq!(project.has("../outside.txt") || project.has("../beside.txt"), column == 3);
        assert!(!project.has("scratch.txt"));
    }
}

#[test]
fn removing_what_no_snapshot_holds_asks_however_it_is_ignored() {
    let mut project = project();
    let large = vec![b'x'; 2 << 20];
    project.write(".git/info/exclude", "drafts/\n*.db\n").write("drafts/idea.txt", "").write("data/users.db", &large);
    project.write("data/small.db", "").write("data/large.txt", &large);
    std::os::unix::fs::symlink("vendor", project.root.join("link")).unwrap();
    let lost =
        ["rm vendor/lib.txt", "rm -f vendor/*", "rm -r drafts", "rm data/users.db", "rm -r data", "rm -r link/*"];
    assert_outcomes(&unattended(&mut project, BUILD, lost.map(bash)), &[ASKS; 6]);
    let held = ["rm data/small.db data/large.txt", "rm old/__pycache__/a.pyc", "rm -f vendor/missing", "rm link"];
    assert_outcomes(&unattended(&mut project, BUILD, held.map(bash)), &["ok"; 4]);
}

#[test]
fn a_linked_work_tree_has_its_repositorys_excludes() {
    let mut project = project();
    project.write(".git/info/exclude", "drafts/\n").git(&["worktree", "add", "-q", "../linked"]);
    project.root = project.root.with_file_name("linked");
    project.write("drafts/idea.txt", "");
    assert_outcomes(&unattended(&mut project, BUILD, [bash("rm -r drafts")]), &[ASKS]);
}

#[test]
fn a_pattern_too_complex_to_compile_is_only_a_name() {
    let command = format!("rm -f {}", "*?".repeat(120_000));
    assert_outcomes(&unattended(&mut project(), PLAN, [bash(&command)]), &[REFUSED]);
}

#[test]
fn the_manual_shows_the_table_that_the_gate_uses() {
    use Row::*;
    let rows = [
        Read,
        SecretRead,
        Edit,
        SensitiveEdit,
        ReadOnlyCommand,
        UnknownCommand,
        MutatingCommand,
        DestructiveCommand,
        Experiment,
        Code,
        KnownHost,
        OtherHost,
        OtherMethod,
        ReadOnlyMcp,
        Mcp,
        WritingAgent,
    ];
    let word = |action| match action {
        Action::Run => "run",
        Action::ReadOnlySandbox => "read-only sandbox",
        Action::WorkspaceSandbox => "workspace sandbox",
        Action::Ask => "ask",
        Action::Refuse => "refuse",
    };
    let lines = include_str!("../../../docs/permissions.md").lines().skip_while(|line| !line.starts_with("|---"));
    let printed = lines.skip(1).take_while(|line| line.starts_with('|'));
    let printed: Vec<Vec<_>> = printed.map(|line| line.split('|').skip(2).take(4).map(str::trim).collect()).collect();
    assert_eq!(printed, rows.map(|row| row.actions().map(word)));
}

#[test]
fn with_no_sandbox_the_gate_fails_closed() {
    // A workspace that holds the home folder cannot be sandboxed.
    let mut project = Project::new();
    project.user = project.root.clone();
    let experiment = call("bash", json!({ "command": "touch ../made.txt", "scratch": true }));
    let calls = || [bash("ls"), bash("./script"), bash("python3 -c 1"), experiment.clone()];

    let planning = unattended(&mut project, PLAN, calls());
    assert_outcomes(&planning, &["ok", REFUSED, REFUSED, "no sandbox"]);
    assert_says(&planning[2], "no kernel sandbox");
    assert_outcomes(&unattended(&mut project, BUILD, calls()), &["ok", ASKS, ASKS, "no sandbox"]);
}

#[test]
fn in_a_copy_not_even_yolo_reaches_the_original() {
    let action = |row: Row, has_sandbox| {
        row.action(Situation { mode: AppMode::Chat, level: Permissions::Yolo, has_sandbox, in_copy: true })
    };
    assert_eq!(action(Row::Mcp, true), Action::Refuse);
    assert_eq!(action(Row::MutatingCommand, false), Action::Refuse);

    let mut project = Project::new();
    project.write("notes.txt", "mine\n");
    let original = project.root.join("notes.txt").display().to_string();
    let id = project.import("# Try\n\n## Tasks\n\n### 1. Change it\n");
    let beside = format!("touch '{}/beside.txt'", project.user.display());
    let calls = [bash(&format!("echo changed > '{original}'")), bash(&beside), write(&original, "changed")];
    let model = Model::scripted(calls.into_iter().chain([say("Done.")]));
    project.use_model(&model);
    project.run(&["plan", "run", &id, "--rehearse", "--permissions", "yolo"]).expect(0);
    assert_eq!(model.last_request().tool_results().len(), 3);
    assert_eq!(project.read("notes.txt"), "mine\n");
    assert!(!project.has("../user/beside.txt"));
}

#[test]
fn links_do_not_disguise_where_an_edit_lands() {
    let mut project = project();
    project.write("shared/settings/keep", "");
    for (link, target) in [("out", ".."), ("hooks", ".git/hooks"), (".planwright", "shared/settings")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    let paths = ["out/a.txt", "hooks/pre-commit", ".planwright/config.toml", "missing/../../a.txt"];
    assert_outcomes(&unattended(&mut project, BUILD, paths.map(|path| write(path, ""))), &[ASKS; 4]);

    std::os::unix::fs::symlink(".git/hooks/pre-push", project.root.join("dangling")).unwrap();
    assert_outcomes(&unattended(&mut project, BUILD, [bash("echo text > dangling")]), &[ASKS]);
}

#[test]
fn the_programs_own_data_and_proc_are_refused_at_every_level() {
    for home in ["../planwright", "data"] {
        let mut project = Project::new();
        project.home = project.root.join(home);
        project.configure("# mine\n").write(&format!("{home}/skills/tidy/notes.md"), "Tidy up.");
        let settings = format!("{home}/config.toml");
        let calls = [
            read(&settings),
            write(&settings, "permissions = 'yolo'"),
            read("/proc/self/environ"),
            write(&format!("{home}/skills/tidy/notes.md"), ""),
            read(&format!("{home}/skills/tidy/notes.md")),
        ];
        assert_outcomes(&unattended(&mut project, YOLO, calls), &["private", "private", "private", "private", "ok"]);
    }
}

#[test]
fn a_call_that_cannot_be_read_gets_an_error_that_helps() {
    let huge = format!("echo {}", "x".repeat(300_000));
    let calls = [
        call("teleport", json!({})),
        call("bash", json!({ "cmd": "ls" })),
        call("bash", json!("{\"command\": ")),
        bash(&huge),
    ];
    let results = unattended(&mut Project::new(), YOLO, calls);
    assert_outcomes(&results, &["failed", "failed", "failed", "too large"]);
    assert_says(&results[0], "The tools are: ");
    assert_says(&results[1], "no argument `cmd`. Its arguments are: command");
    assert_says(&results[2], "did not run");
    assert_says(&results[3], "256 KiB");
}
