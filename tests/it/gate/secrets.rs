//! Secret files need the user's yes, and secret values stay out of what the model reads.

use planwright::protocol::ToolResult;
use serde_json::json;

use super::story::*;
use crate::support::{Project, bash, call, write};

const TOKEN: &str = "made-up-token-1234";

fn project() -> Project {
    let project = Project::new();
    project.write(".env", format!("API_TOKEN={TOKEN}\nPORT=8080\n")).write("../user/.ssh/id_test", "made-up key");
    project
}

#[track_caller]
fn assert_hides(result: &ToolResult, values: &[&str]) {
    let all = format!("{result:?}");
    assert!(!values.iter().any(|value| all.contains(value)), "{result:#?}");
}

#[test]
fn naming_a_secret_file_in_any_way_asks() {
    let mut project = project();
    project.write("app/.ENV.local", "A=1").write("dotfiles/aws/credentials", "key").write("prod.vars", "A=1");
    let link =
        |target: &str, link: &str| std::os::unix::fs::symlink(project.root.join(target), project.root.join(link));
    link(".env", "innocent.txt").and(link("dotfiles/aws", "../user/.aws")).and(link("prod.vars", ".env.prod")).unwrap();
    let commands = [
        "cat .e'n'v",
        "cat < .env",
        "cat .e*",
        "cat .en{v,x}",
        "cat innocent.txt",
        "cat .env.prod",
        "cd app && head .ENV.local",
        "f=.env; grep . \"$PWD/$f\"",
        "echo \"$(<.env)\"",
        "grep --file=.env x",
        "git show HEAD:.env",
        "python3 -c \"print(open('.env').read())\"",
        "python3 <<END\nprint(open('.env').read())\nEND",
        "sed 'r .env' prod.vars",
        "cat ~/.ssh/id_test",
        "cat \"$HOME\"/.s*/*",
        "cd ~/.ssh; cat id_test",
        "cat ~/.aws/credentials",
    ];
    let tools = [".env", "innocent.txt", ".env.prod", "app/../.env", "~/.ssh/id_test", "~/.aws/credentials"].map(read);
    let others = [
        call("grep", json!({ "pattern": ".", "path": ".env" })),
        call("ls", json!({ "path": "../user/.ssh" })),
        call("code_exec", json!({ "language": "python", "code": "print(open('.env').read())" })),
        call("bash", json!({ "command": "cat .env", "scratch": true })),
    ];
    for result in unattended(&mut project, BUILD, commands.map(bash).into_iter().chain(tools).chain(others)) {
        assert_eq!(outcome(&result), "nobody to ask", "{result:#?}");
    }
}

#[test]
fn what_only_resembles_a_secret_file_does_not_ask() {
    let mut project = project();
    project.write(".env.example", "API_TOKEN=put-yours-here\n").write("app/.env/pyvenv.cfg", "process.env.X");
    let calls = [
        read(".env.example"),
        bash("ls app/.env && grep -rl process.env app && grep -c '.*' app/.env/pyvenv.cfg"),
        bash("echo .env >> .gitignore"),
        bash("cp .env.example .env.new"),
        bash("ls -a; du -s *; grep -r API --exclude=.env --exclude=.env.new ."),
    ];
    let results = unattended(&mut project, BUILD, calls);
    assert_outcomes(&results, &["ok"; 5]);
    assert_says(&results[0], "put-yours-here");
}

#[test]
fn an_allowed_read_is_whole_and_holds_for_that_call_alone() {
    let mut chat = Chat::new(project());
    enter_plan_mode(&mut chat.engine);
    for call in [read(".env"), bash("cat .env")] {
        let (question, result) = chat.asked(call, "Yes, once");
        assert_eq!(labels(&question), ["Yes, once", "No"]);
        assert_says(&result, TOKEN);
    }
    let searched = chat.unasked(bash("grep -r API_TOKEN ."));
    assert_says(&searched, "./.env: Permission denied");

    let key = chat.project.user.join(".ssh/id_test");
    assert_says(&chat.asked(bash(&format!("cat {}", key.display())), "Yes, once").1, "made-up key");
    assert_hides(&chat.unasked(bash("grep -r made-up ../user")), &["made-up key"]);
}

#[test]
fn values_are_masked_however_the_file_is_saved() {
    let mut project = Project::new();
    project.write(
        "services/api/.env.local",
        "\u{feff}first_secret=made-up-one\r\n\r\nexport STRIPE_KEY = \"made$up#two\" # live\r\n# OLD_TOKEN=made-up-three\r\n\
         DATABASE_URL=postgres://app:made-up-four@db/app\r\nBROKEN_KEY=\"made-up-five\r\nDB_PASS='hunter2'\r\n\
         SIGNING_KEY=\"-----BEGIN KEY-----\r\nbWFkZS11cC1zaXg=\r\n-----END KEY-----\"\r\nDB_PASSWORD=postgres\r\n\
         MAX_TOKENS=12345678\r\nAUTH_MODE=single-sign-on\r\n",
    );
    project.write("copy.txt", "made-up-one made-up-five uses postgres 12345678 single-sign-on");
    let results = unattended(&mut project, YOLO, [bash("grep -rh '' services"), read("copy.txt")]);
    assert_hides(&results[0], &["made-up", "made$up", "hunter2", "bWFkZS11cC1zaXg", "=postgres\\r"]);
    assert_says(&results[0], "postgres://app:[masked DATABASE_URL]@db/app");
    assert_says(&results[1], "[masked first_secret] [masked BROKEN_KEY] uses postgres 12345678 single-sign-on");
}

#[test]
fn the_environments_secrets_are_masked_and_a_providers_key_is_not_even_inherited() {
    let mut project = Project::new();
    project.write("log.txt", "sent made-up-provider-key");
    let variables =
        [("GITHUB_TOKEN", TOKEN), ("ANTHROPIC_API_KEY", "made-up-provider-key"), ("EDITOR_THEME", "solarized-dark")];
    let results = unattended_with(&mut project, YOLO, &variables, [bash("env"), read("log.txt")]);
    assert_hides(&results[0], &[TOKEN, "ANTHROPIC_API_KEY"]);
    assert_says(&results[0], "EDITOR_THEME=solarized-dark");
    assert_says(&results[1], "sent [masked ANTHROPIC_API_KEY]");
}

#[test]
fn a_read_only_command_is_told_that_it_got_a_mask() {
    let search = bash("grep -rlF \"$GITHUB_TOKEN\" .");
    let results = unattended_with(&mut Project::new(), &["--plan-mode"], &[("GITHUB_TOKEN", TOKEN)], [search]);
    assert_says(&results[0], "$GITHUB_TOKEN holds a mask");
}

#[test]
fn a_secret_that_is_added_during_the_session_is_masked_at_once() {
    let mut chat = Chat::new(Project::new());
    chat.unasked(bash("echo hello"));
    chat.project.write(".env", format!("API_TOKEN={TOKEN}")).write("copy.txt", format!("API {TOKEN}"));
    assert_says(&chat.unasked(bash("grep -r API .")), "[masked API_TOKEN]");
    chat.project
        .write(".env", "API_TOKEN=a-longer-made-up-replacement")
        .write("copy.txt", "API a-longer-made-up-replacement");
    assert_says(&chat.unasked(bash("grep -r API .")), "[masked API_TOKEN]");
}

#[test]
fn a_mask_is_never_written_over_the_real_value() {
    let mut project = project();
    project.write("deploy.cfg", format!("token = {TOKEN}\nport = 1\n"));
    let calls = [
        read("deploy.cfg"),
        write("deploy.cfg", "token = [masked API_TOKEN]\nport = 2\n"),
        bash("echo 'token = [masked API_TOKEN]' > deploy.cfg"),
        call("edit_file", json!({ "path": "deploy.cfg", "old": "port = 1", "new": "port = 2" })),
    ];
    let results = unattended(&mut project, BUILD, calls);
    assert_outcomes(&results, &["ok", "failed", "failed", "ok"]);
    results.iter().for_each(|result| assert_hides(result, &[TOKEN]));
    assert_eq!(project.read("deploy.cfg"), format!("token = {TOKEN}\nport = 2\n"));
}

#[test]
fn a_mask_from_an_earlier_session_is_not_written_either() {
    let mut project = project();
    let results = unattended(&mut project, BUILD, [bash("echo 'token = [masked API_TOKEN]' > deploy.cfg")]);
    assert_says(&results[0], "stands for a secret");
}

#[test]
fn a_search_of_another_project_shows_none_of_its_secrets() {
    let mut project = Project::new();
    project.write("../other project/.env", format!("API_TOKEN={TOKEN}\n"));
    let results = unattended(&mut project, PLAN, [bash("grep -rn API_ '../other project'")]);
    assert_says(&results[0], "API_TOKEN=[masked API_TOKEN]");
}

#[test]
fn a_read_only_command_has_no_secret_to_encode_and_a_build_has_the_real_ones() {
    let variables = [("GITHUB_TOKEN", TOKEN), ("DATABASE_URL", "postgres://app:hunter2@db/app")];
    let shout = "printenv GITHUB_TOKEN DATABASE_URL | tr a-z A-Z";
    let calls = [bash(shout), bash(&format!("touch made; {shout}")), bash("echo postgres://app:masked@db/app >copy")];
    let results = unattended_with(&mut Project::new(), BUILD, &variables, calls);
    assert_eq!(results[0].content, "[MASKED GITHUB_TOKEN]\nPOSTGRES://APP:MASKED@DB/APP\n");
    assert_eq!(results[1].content, "MADE-UP-TOKEN-1234\nPOSTGRES://APP:HUNTER2@DB/APP\n");
    assert_says(&results[2], "stands for a secret");
}

#[test]
fn with_no_sandbox_a_search_that_would_pass_a_credential_asks() {
    // A workspace that holds the home folder cannot be sandboxed.
    let mut project = Project::new();
    project.user = project.root.clone();
    project.write(".ssh/id_test", "made-up key").write("src/a.txt", "key");
    let wide = ["grep -r key", "grep -R key ~", "find . -type f | xargs cat", "cd src; grep -r key .."];
    assert_outcomes(&unattended(&mut project, PLAN, wide.map(bash)), &["nobody to ask"; 4]);
    let narrow = ["grep -r key src", "find . -name a.txt", "grep key src/a.txt"];
    assert_outcomes(&unattended(&mut project, PLAN, narrow.map(bash)), &["ok"; 3]);
}
