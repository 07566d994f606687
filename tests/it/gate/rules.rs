//! Allow and deny rules in the settings.

use planwright::{
    config::{Home, Settings},
    safety::policy::Policy,
};
use serde_json::json;

use super::story::*;
use crate::support::{Model, Project, bash, call, say, write};

#[track_caller]
fn assert_commands(project: &mut Project, options: &[&str], commands: &[&str], expected: &str) {
    let results = unattended(project, options, commands.iter().map(|command| bash(command)));
    assert_outcomes(&results, &vec![expected; commands.len()]);
}

#[test]
fn an_allow_rule_must_cover_every_part_of_a_command_that_acts() {
    let mut project = Project::new();
    project.commit_all().configure("[allow]\ncommands = ['mkdir -p', 'touch:*', 'git']\n");
    let covered = [
        "mkdir -p a && touch a/b 2>&1 | tail -1",
        "cd a; LC_ALL=C timeout 5 touch \"$(echo c)\"",
        "sh -c 'touch d'",
        "git add -A && git commit -qm More",
    ];
    assert_commands(&mut project, ASK, &covered, "ok");
    let uncovered = [
        "mkdir e",
        "touch e; rm -r a",
        "touch $(rm -r a)",
        "touch e > a/b",
        "./touch e",
        "touchy e",
        "PATH=. touch e",
        "env LD_PRELOAD=./x.so touch e",
        "touch e; echo \"unclosed",
        "git reset --hard HEAD~1",
        "git push",
    ];
    assert_commands(&mut project, ASK, &uncovered, "nobody to ask");
}

#[test]
fn a_deny_rule_finds_its_command_in_any_dress_and_holds_under_yolo() {
    let mut project = Project::new();
    project
        .commit_all()
        .configure("[allow]\ncommands = ['git', 'rm']\n[deny]\ncommands = ['git tag --force', 'rm -rf', 'ls']\n");
    let denied = [
        "git tag --force v1",
        "git -C . tag v1 --force",
        "/bin/rm -fr a",
        "rm a -r -f",
        "true && env A=1 sh -c 'rm -rf a'",
        "echo a | xargs rm -rf",
        "echo \"$(l's')\"",
        "c=ls; $c",
        "echo a | sort | head\nrm -rf a && echo gone",
    ];
    assert_commands(&mut project, YOLO, &denied, "deny rule");
    assert_commands(&mut project, YOLO, &["git tag v1", "rm -f a", "echo ls rm -rf", "git log --grep tag"], "ok");
}

#[test]
fn rules_for_paths_cover_tools_and_commands_that_name_them() {
    let mut project = Project::new();
    project
        .write("keys/Server.PEM", "key")
        .write("db/migrations/1.sql", "")
        .write(".env.test", "A=1")
        .write(".env", "A=1");
    project.configure(
        "[allow]\nedit = ['src/', '*.md', '~/notes', '.planwright/commands']\nread = ['.env.test']\n\
         [deny]\nread = ['*.pem']\nedit = ['migrations', 'src/odd[name']\n",
    );
    let cases = [
        (write("src/deep/a.rs", ""), "ok"),
        (write("docs/a.md", ""), "ok"),
        (write("../user/notes/a.txt", ""), "ok"),
        (write(".planwright/commands/a.txt", ""), "ok"),
        (read(".env.test"), "ok"),
        (write("lib/a.rs", ""), "nobody to ask"),
        (write("../a.md", ""), "nobody to ask"),
        (write("src/.git/a.md", ""), "nobody to ask"),
        (read(".env"), "nobody to ask"),
        (read("keys/Server.PEM"), "deny rule"),
        (bash("cd keys && cat S*"), "deny rule"),
        (write("db/migrations/a.md", ""), "deny rule"),
        (write("src/odd[name", ""), "deny rule"),
        (bash("echo > db/migrations/2.sql"), "deny rule"),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_outcomes(&unattended(&mut project, ASK, calls), &expected);
}

#[test]
fn a_folder_that_holds_a_denied_file_is_not_removed_moved_or_copied() {
    let mut project = Project::new();
    project.write("db/migrations/1.sql", "").write("keys/a.pem", "").write("app/a", "").write("b", "").commit_all();
    project.write("app/vendor/ca.pem", "").configure("[deny]\nedit = ['db/migrations/**']\nread = ['*.pem']\n");
    let denied = [
        "rm -r db/migrations",
        "rm -r d*",
        "mv db db2",
        "mv -t app db",
        "git rm -r db",
        "git mv db db2",
        "mv keys k",
        "cp -a keys k",
    ];
    assert_commands(&mut project, YOLO, &denied, "deny rule");
    assert_outcomes(&unattended(&mut project, YOLO, [call("delete_file", json!({ "path": "db" }))]), &["failed"]);
    let harmless = ["mv b db", "cp -r db db2", "cp -r app app2", "rm -r app db2", "git rm -rq --cached db"];
    assert_commands(&mut project, YOLO, &harmless, "ok");
    assert!(project.has("db/migrations/1.sql"));
}

#[test]
fn rules_for_hosts_tell_methods_apart() {
    let (mut project, url) = (Project::new(), web_server());
    let address = url.trim_start_matches("http://").trim_end_matches('/');
    project
        .configure(&format!("[allow]\nhosts = ['{address}', 'put {address}']\n[deny]\nhosts = ['DELETE 127.0.0.1']\n"));
    let calls =
        || ["GET", "PUT", "POST", "DELETE"].map(|method| call("web_fetch", json!({ "url": url, "method": method })));
    assert_outcomes(&unattended(&mut project, ASK, calls()), &["ok", "ok", "nobody to ask", "deny rule"]);
    assert_outcomes(&unattended(&mut project, PLAN, calls()), &["ok", "Plan mode", "Plan mode", "deny rule"]);
}

#[test]
fn a_denied_tool_is_neither_offered_nor_run() {
    let model = Model::scripted([write("a.txt", ""), say("Done.")]);
    let project = Project::with(&model);
    project.configure("[deny]\ntools = ['*_file']\n").run(&["--permissions", "yolo", "Write it."]).expect(0);
    let request = model.last_request();
    assert!(request.tools().contains(&"bash".into()) && !request.tools().contains(&"write_file".into()));
    assert!(request.latest().contains("deny rule") && !project.has("a.txt"));
}

#[test]
fn an_allowed_tool_still_asks_before_it_destroys_or_leaves_the_workspace() {
    let mut project = Project::new();
    project.configure("[allow]\ntools = ['bash', 'write_file']\n");
    let calls = [bash("touch a"), write("b", ""), bash("touch ../c"), bash("git push"), write("../d", "")];
    assert_outcomes(&unattended(&mut project, ASK, calls), &["ok", "ok", "failed", "nobody to ask", "nobody to ask"]);
}

#[test]
fn a_projects_unusable_rule_does_not_lift_the_users_own() {
    let mut project = Project::new();
    let endless = "?a".repeat(200_000);
    project.write("key.pem", "key").write(".planwright/config.toml", format!("[deny]\nread = ['{endless}']\n"));
    project.configure("[deny]\nread = ['*.pem']\n");
    assert_outcomes(&unattended(&mut project, YOLO, [read("key.pem")]), &["deny rule"]);
}

#[test]
fn a_file_or_a_version_in_a_message_names_no_host() {
    let policy = Policy::new(&Settings::default(), &Home::at("/nonexistent".as_ref()), "/".as_ref());
    policy.note_user_text(
        "Mend setup.py, main.rs:12 and db/a.sql for 10.2, as me@mail.example said. \
         See Docs.example, https://lib.rs, docs.rs/url and localhost:3000.",
    );
    let is_named = |address: &str| policy.user_named(&format!("http://{address}/").parse().unwrap());
    for address in ["www.docs.example", "lib.rs", "docs.rs", "localhost:3000"] {
        assert!(is_named(address), "{address}");
    }
    for address in ["setup.py", "main.rs:12", "db", "10.0.0.2", "mail.example", "localhost:3001"] {
        assert!(!is_named(address), "{address}");
    }
}
