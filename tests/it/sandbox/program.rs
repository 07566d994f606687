//! The shell as the real program runs it: real toolchains, floods of output, a terminal, and `kill -9`.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::Path,
    process::Command,
};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::site::{HOLDERS, fingerprint, has};
use crate::support::{Hold, Model, Project, Ran, bash, call, say, wait_until};

/// What the model hears back from a command under `build`. Nobody is there to ask, so a question would be a refusal.
fn under_build(project: &mut Project, command: &str) -> String {
    let model = Model::scripted([bash(command), say("Done.")]);
    project.use_model(&model);
    let mut planwright = project.command(&["--permissions", "build", "Go"]);
    // Version managers find their toolchains through the real home.
    for (variable, folder) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        let usual = || std::env::home_dir().unwrap_or_default().join(folder).into();
        planwright.env(variable, std::env::var_os(variable).unwrap_or_else(usual));
    }
    Ran::from(planwright.output().unwrap()).expect(0);
    model.last_request().tool_results().remove(0)
}

#[track_caller]
fn works(project: &mut Project, command: &str, prints: &str) {
    let result = under_build(project, command);
    assert!(result.contains(prints) && !result.contains("[exit") && !result.contains("sandbox"), "{result}");
}

#[test]
fn cargo_test_works_under_build() {
    let mut project = Project::new();
    project.write("Cargo.toml", "[package]\nname = \"demo\"\nedition = \"2021\"\n[workspace]\n");
    project.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n");
    works(&mut project, "cargo test --lib", "1 passed");
}

#[test]
fn pytest_in_a_venv_with_a_loopback_server_works_under_build() {
    let found = Command::new("python3").args(["-c", "import pytest; print(pytest.__path__[0] + '/..')"]).output();
    let Some(packages) = found.ok().filter(|found| found.status.success()) else {
        return eprintln!("skipped: pytest is not installed");
    };
    let mut project = Project::new();
    project.write("packages.pth", packages.stdout).write(".gitignore", ".venv\n");
    project.write(
        "test_server.py",
        "import http.server, threading, urllib.request\n\
         def test_serves(tmp_path):\n    \
             server = http.server.HTTPServer(('localhost', 0), http.server.SimpleHTTPRequestHandler)\n    \
             threading.Thread(target=server.serve_forever, daemon=True).start()\n    \
             assert urllib.request.urlopen(f'http://localhost:{server.server_port}/').status == 200\n",
    );
    let install = "python3 -m venv --without-pip .venv && cp packages.pth .venv/lib/*/site-packages/";
    works(&mut project, &format!("{install} && .venv/bin/python -m pytest"), "1 passed");
}

#[test]
fn npm_test_works_under_build() {
    if has(&["npm"]) {
        let mut project = Project::new();
        project.write("package.json", r#"{"scripts": {"test": "node test.js"}}"#);
        project.write(".npmrc", "update-notifier=false\n");
        project.write("test.js", "require('fs').writeFileSync('out', ''); console.log(6 * 7 + ' passed')");
        works(&mut project, "npm test", "42 passed");
    }
}

#[test]
fn make_and_git_commit_work_under_build_and_a_write_outside_does_not() {
    if has(&["make", "cc"]) {
        let mut project = Project::new();
        project.write("hello.c", "#include <stdio.h>\nint main(void) { printf(\"%d\\n\", 6 * 7); }\n");
        project.write("Makefile", "run: hello\n\t./hello\ninstall: hello\n\tcp hello ~/hello\n").commit_all();
        works(&mut project, "make", "42");
        works(&mut project, "git add -A && git commit -m Built", "1 file changed");
        assert!(under_build(&mut project, "make install").contains("The sandbox stopped it from writing"));
        assert!(!project.user.join("hello").exists());
    }
}

#[test]
fn an_experiment_reproduces_a_failure_in_plan_mode_and_changes_nothing() {
    let experiment = call("bash", json!({ "command": "sh test.sh", "scratch": true }));
    let model = Model::scripted([experiment, say("It fails.")]);
    let project = Project::with(&model);
    project.write("test.sh", "mkdir out && rm test.sh && echo reproduced && exit 1\n").commit_all();
    let before = fingerprint(&project.root);
    project.run(&["--plan-mode", "Why does it fail?"]).expect(0);
    assert!(model.last_request().tool_results()[0].starts_with("reproduced\n[exit 1]"));
    assert!(fingerprint(&project.root) == before);
}

#[test]
fn nothing_is_left_after_kill_9_of_planwright_and_its_group() {
    for level in ["build", "yolo"] {
        let model = Model::scripted([bash(&format!("{HOLDERS}; echo \"$TMPDIR\" >temp; mv temp ready; sleep 600"))]);
        let project = Project::with(&model);
        project.write("file.txt", "");
        let mut planwright = project.command(&["--permissions", level, "Go"]).process_group(0).spawn().unwrap();
        wait_until("the command's start", || project.has("ready"));
        assert!(Path::new(project.read("ready").trim()).is_dir());
        let lock = File::open(project.root.join("file.txt")).unwrap();
        assert!(lock.try_lock().is_err());
        kill_process_group(Pid::from_child(&planwright), Signal::KILL).unwrap();
        planwright.wait().unwrap();
        wait_until("the end of every child", || lock.try_lock().is_ok());
        wait_until("the temp folder's removal", || !Path::new(project.read("ready").trim()).exists());
    }
}

#[test]
fn a_flood_of_output_takes_little_memory_and_disk() {
    let hold = Hold::default();
    let lines = bash("echo first; yes 'a line of output' | head -c 500000000; echo; echo last");
    let one_line = bash("printf first; head -c 50000000 /dev/zero | tr '\\0' x; echo last");
    let model = Model::scripted([lines, one_line, say("Done.").hold(&hold)]);
    let project = Project::with(&model);
    let planwright = project.spawn(&["--permissions", "build", "Go"]);
    hold.wait_until_reached();
    let status = fs::read_to_string(format!("/proc/{}/status", planwright.id())).unwrap();
    hold.release();
    Ran::from(planwright.wait_with_output().unwrap()).expect(0);

    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    assert!(peak.is_some_and(|kilobytes: u64| kilobytes < 100_000), "{peak:?}");
    for result in model.last_request().tool_results() {
        assert!(result.starts_with("first") && result.trim_end().ends_with("last") && result.len() < 30_000);
    }
    let sizes = fingerprint(&project.home).into_keys().map(|file| file.metadata().unwrap().len());
    assert!(sizes.sum::<u64>() < 40_000_000);
}

#[test]
fn a_command_gets_neither_the_terminal_nor_a_providers_key() {
    let command = "read -rsp Password: </dev/tty; echo \"key=${ANTHROPIC_API_KEY:+set} other=$OTHER\"";
    let model = Model::scripted([bash(command), say("Done.")]);
    let project = Project::with(&model);
    let mut planwright = CommandBuilder::new(Project::BINARY);
    planwright.env_clear();
    project.environment().into_iter().for_each(|(name, value)| planwright.env(name, value));
    planwright.env("ANTHROPIC_API_KEY", "made-up-key-1234");
    planwright.env("OTHER", "kept");
    planwright.cwd(&project.root);
    planwright.args(project.model_arguments());
    planwright.args(["--permissions", "yolo", "Go"]);
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    assert!(terminal.slave.spawn_command(planwright).unwrap().wait().unwrap().success());
    let result = &model.last_request().tool_results()[0];
    assert!(result.contains("/dev/tty") && result.contains("key= other=kept"), "{result}");
}

#[test]
fn doctor_reports_what_it_tried() {
    Project::new().run(&["doctor"]).prints("Landlock").prints("Read-only: files").prints("Stray processes");
}
