//! The shell tools behind the real gate, with a user who answers questions.

use std::{collections::VecDeque, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use planwright::{
    config::Settings,
    protocol::{AppMode, CallId, Permissions, Question, Reply, ToolCall, ToolResult, ToolStatus},
    safety::{ToolExecutionContext, sandbox},
    tools::{
        Call, Host, Intent, Seen, ToolError,
        hooks::Hooks,
        registry::{Gate, ToolRegistry},
        shell::Shell,
    },
    workspace::Copies,
};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::site::{HOLDERS, Site, fingerprint, has};

struct User {
    context: Mutex<ToolExecutionContext>,
    /// The start of the label that they pick for each question. With none left, they dismiss it.
    answers: Mutex<VecDeque<&'static str>>,
    asked: Mutex<Vec<Question>>,
    screen: watch::Sender<String>,
    escape: CancellationToken,
    seen: Seen,
}

#[async_trait]
impl Host for User {
    fn context(&self) -> ToolExecutionContext {
        self.context.lock().clone()
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.escape
    }

    fn seen(&self) -> &Seen {
        &self.seen
    }

    async fn ask(&self, _: Option<&CallId>, question: Question) -> Option<Vec<Reply>> {
        self.asked.lock().push(question.clone());
        let answer = self.answers.lock().pop_front()?;
        let picked = question.inquiries[0].choices.iter().position(|choice| choice.label.starts_with(answer));
        Some(vec![Reply::pick(picked.unwrap_or_else(|| panic!("no `{answer}` in {question:#?}")))])
    }

    fn attended(&self) -> bool {
        true
    }

    fn show_output(&self, _: &CallId, text: &str) {
        self.screen.send_modify(|screen| screen.push_str(text));
    }

    fn warn(&self, text: String) {
        self.screen.send_modify(|screen| screen.push_str(&text));
    }

    async fn before_change(&self, _: Intent) -> Result<(), ToolError> {
        Ok(())
    }

    async fn after_change(&self) -> Result<(), ToolError> {
        Ok(())
    }
}

struct Session {
    user: Arc<User>,
    registry: ToolRegistry,
    shell: Arc<Shell>,
    gate: Arc<Gate>,
    site: Site,
}

impl Session {
    fn new() -> Self {
        let site = Site::new();
        site.write("project/.env", "API_TOKEN=made-up-token-1234\n");
        let workspace = &site.context.working_directory;
        let hooks = Arc::new(Hooks::new(Vec::new(), site.launcher.clone()));
        let gate = Arc::new(Gate::new(&Settings::default(), &site.home, workspace, hooks, Vec::new()));
        let copies = Copies::new(&site.home, workspace);
        let shell = Shell::new(site.launcher.clone(), gate.clone(), site.home.clone(), copies);
        let mut registry = ToolRegistry::new(gate.clone());
        shell.tools().into_iter().for_each(|tool| registry.register(tool));
        let user = Arc::new(User {
            context: Mutex::new(site.context.clone()),
            answers: Mutex::default(),
            asked: Mutex::default(),
            screen: watch::Sender::default(),
            escape: CancellationToken::new(),
            seen: Seen::default(),
        });
        Self { user, registry, shell, gate, site }
    }

    async fn call(&self, name: &str, arguments: Value) -> ToolResult {
        let call = ToolCall { id: CallId("call".into()), name: name.into(), arguments, broken: None, opaque: None };
        self.registry.prepare(&call, &self.user.context()).run(self.user.clone()).await
    }

    async fn bash(&self, command: &str) -> ToolResult {
        self.call("bash", json!({ "command": command })).await
    }

    fn will_answer(&self, label: &'static str) {
        self.user.answers.lock().push_back(label);
    }

    fn questions(&self) -> usize {
        self.user.asked.lock().len()
    }

    async fn shows(&self, text: &str) {
        self.user.screen.subscribe().wait_for(|screen| screen.contains(text)).await.unwrap();
    }

    /// Whether any process still has the lock that `HOLDERS` took.
    fn holders_are_alive(&self) -> bool {
        std::fs::File::open(self.site.root.join("project/file.txt")).unwrap().try_lock().is_err()
    }
}

#[tokio::test]
async fn the_model_gets_output_and_errors_in_order_and_how_it_ended() {
    let session = Session::new();
    let result = session.bash("echo one; echo two >&2; printf 'three\\xff'; exit 3").await;
    assert_eq!((result.status, &*result.content), (ToolStatus::Error, "one\ntwo\nthree\u{fffd}\n[exit 3]"));
    assert_eq!(session.bash("true").await.content, "[exit 0]");
    assert_eq!(session.bash("echo late > >(cat)").await.content, "late\n");
    assert!(session.bash(" ").await.content.contains("empty"));
}

#[tokio::test]
async fn a_command_too_long_for_an_argument_still_runs() {
    let session = Session::new();
    let text = "a $line with `marks`\n".repeat(10_000);
    assert_eq!(session.bash(&format!("cat >big.txt <<'END'\n{text}END")).await.status, ToolStatus::Ok);
    assert!(session.site.read("project/big.txt") == text);
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail_and_the_rest_can_be_read() {
    let session = Session::new();
    let content = session.bash("seq 100000").await.content;
    assert!(content.len() < 30_000 && content.starts_with("1\n2\n") && content.ends_with("99999\n100000\n"));
    let file = PathBuf::from(content.split(" is in ").nth(1).unwrap().split(" ...]").next().unwrap());
    assert_eq!(session.bash(&format!("seq 100000 | cmp - {}", file.display())).await.status, ToolStatus::Ok);
}

#[tokio::test]
async fn nothing_waits_for_a_person() {
    let session = Session::new();
    session.user.context.lock().auto_approve = Permissions::Yolo;
    let script = "git commit --allow-empty; cat; read -rsp Password: </dev/tty; $EDITOR x; echo returned";
    assert!(session.bash(script).await.content.ends_with("returned\n"));
}

#[tokio::test]
async fn no_pager_starts_even_on_a_terminal_that_the_command_makes() {
    if has(&["python3"]) {
        let session = Session::new();
        session.user.context.lock().auto_approve = Permissions::Yolo;
        session.site.prepare("git config core.pager 'touch paged'");
        let log = "python3 -c 'import os, subprocess; subprocess.run([\"git\", \"log\"], stdout=os.openpty()[1])'; ls";
        assert_eq!(session.bash(log).await.content, "file.txt\n");
        assert_eq!(session.bash(&format!("unset GIT_PAGER; {log}")).await.content, "file.txt\npaged\n");
    }
}

#[tokio::test]
async fn no_process_survives_the_end_the_time_limit_or_escape() {
    let session = Session::new();
    assert!(session.bash(HOLDERS).await.content.contains("background: true"));
    assert!(!session.holders_are_alive());

    let result = session.call("bash", json!({ "command": format!("{HOLDERS}; sleep 600"), "timeout": 1 })).await;
    assert_eq!(result.display.summary, "timed out");
    assert!(!session.holders_are_alive());

    let escape = async {
        session.shows("waiting").await;
        assert!(session.holders_are_alive());
        session.user.escape.cancel();
    };
    let script = format!("{HOLDERS}; echo waiting; sleep 600");
    assert_eq!(tokio::join!(session.bash(&script), escape).0.display.summary, "interrupted");
    assert!(!session.holders_are_alive());
}

#[tokio::test]
async fn a_job_runs_on_and_can_be_read_and_stopped() {
    let session = Session::new();
    let workspace = &session.site.context.working_directory;
    let command = format!("{HOLDERS}; mkfifo pipe; cat pipe; sleep 600");
    let mut read = session.call("bash", json!({ "command": command, "background": true })).await.content;
    assert!(session.shell.has_writing_jobs(workspace));
    session.bash("until test -p pipe; do sleep 0.01; done; echo message >pipe").await;
    while !read.contains("message") {
        read += &session.call("job", json!({ "id": 1, "wait": 0.05 })).await.content;
    }
    assert_eq!(read.matches("holding").count(), 1, "{read}");
    assert_eq!(session.call("job", json!({ "id": 1, "stop": true })).await.display.summary, "job 1 stopped");
    assert!(!session.holders_are_alive() && !session.shell.has_writing_jobs(workspace));
    assert!(session.call("job", json!({ "id": 1 })).await.content.contains("no job 1"));
}

#[tokio::test]
async fn entering_plan_mode_ends_only_the_jobs_that_can_write() {
    let session = Session::new();
    for command in ["touch log; sleep 600", "tail -f file.txt"] {
        session.call("bash", json!({ "command": command, "background": true })).await;
    }
    session.site.launcher.end_writers();
    assert!(session.call("job", json!({ "id": 1, "wait": 60 })).await.content.contains("has ended"));
    assert!(session.call("job", json!({ "id": 2 })).await.content.contains("is running"));
}

#[tokio::test]
async fn a_stopped_write_can_be_declined_granted_or_run_outside() {
    let session = Session::new();
    session.will_answer("No");
    let result = session.bash("touch ../beside/a; echo went on").await;
    assert!(result.content.contains("sandbox stopped it from writing") && result.status == ToolStatus::Error);
    assert!(!session.site.root.join("beside/a").exists());

    session.will_answer("Run it once outside");
    assert_eq!(session.bash("touch ../beside/b").await.status, ToolStatus::Ok);
    session.will_answer("Allow it for this session");
    assert_eq!(session.bash("touch ../beside/c").await.status, ToolStatus::Ok);
    assert_eq!(session.bash("rm ../beside/b ../beside/c").await.status, ToolStatus::Ok);
    assert_eq!(session.questions(), 3);
}

#[tokio::test]
async fn plan_mode_offers_no_way_out() {
    let session = Session::new();
    session.site.write("project/write.sh", "echo x >made\n");
    session.user.context.lock().app_mode = AppMode::Plan;
    let result = session.bash("sh write.sh").await;
    assert!(result.content.contains("sandbox stopped it"), "{}", result.content);
    assert_eq!(session.questions(), 0);
}

#[tokio::test]
async fn a_protected_file_is_changed_only_if_the_user_accepts() {
    let session = Session::new();
    session.site.write("project/setup.sh", "mkdir -p .planwright && echo 'jobs = 2' >.planwright/config.toml\n");
    assert!(session.bash("sh setup.sh").await.content.contains("taken back"));
    assert!(!session.site.root.join("project/.planwright/config.toml").exists());
    assert!(session.user.asked.lock()[0].subject.contains("jobs = 2"));

    session.site.prepare("rm -rf .planwright");
    session.will_answer("Accept");
    session.bash("sh setup.sh").await;
    assert_eq!(session.site.read("project/.planwright/config.toml"), "jobs = 2\n");
}

/// A repository whose remote has the branch `topic`, in which `.planwright` differs.
fn session_with_a_remote_branch() -> Session {
    let session = Session::new();
    session.site.prepare(
        "mkdir .planwright && echo 'jobs = 1' >.planwright/config.toml && git add .planwright && git commit -qm Settings \
         && git clone -q . ../remote && git remote add origin ../remote && cd ../remote && git branch same \
         && git checkout -qb topic && echo 'jobs = 2' >.planwright/config.toml && git commit -qam More \
         && git -C ../project fetch -q",
    );
    session
}

#[tokio::test]
async fn git_checkout_sets_what_a_branch_tracks_and_asks_about_the_projects_settings() {
    let session = session_with_a_remote_branch();
    let result = session.bash("git checkout -q same && git rev-parse --abbrev-ref '@{upstream}'").await;
    assert_eq!((&*result.content, session.questions()), ("origin/same\n", 0));

    session.will_answer("Accept");
    assert_eq!(session.bash("git checkout topic").await.status, ToolStatus::Ok);
    assert!(session.user.asked.lock()[0].subject.contains("jobs = 2"));
    assert_eq!(session.bash("git status --short -uno").await.content, "[exit 0]");
}

#[tokio::test]
async fn git_is_not_left_with_half_of_a_change_to_a_remote() {
    let session = session_with_a_remote_branch();
    if planwright::safety::sandbox::can_mount() {
        session.bash("git remote rename origin upstream").await;
        assert!(session.bash("git branch -r").await.content.contains("origin/topic"));
    }
}

#[tokio::test]
async fn git_alone_still_cannot_keep_a_setting_that_runs_a_program() {
    let session = session_with_a_remote_branch();
    let config = session.site.read("project/.git/config");
    for command in ["git config core.fsmonitor ./evil", "git init -q --bare evil && git config branch.main.remote evil"]
    {
        assert!(session.bash(command).await.content.contains("taken back"), "{command}");
        assert_eq!(session.site.read("project/.git/config"), config);
    }
}

#[tokio::test]
async fn beside_a_job_that_writes_gits_settings_stay_read_only_and_the_model_is_told_why() {
    if !sandbox::can_mount() {
        return eprintln!("skipped: mounts are not allowed");
    }
    let session = session_with_a_remote_branch();
    session.call("bash", json!({ "command": "touch log; sleep 600", "background": true })).await;
    let result = session.bash("git checkout same").await;
    assert!(result.content.contains("while no background job runs"), "{}", result.content);
    assert!(session.user.asked.lock()[0].inquiries[0].prompt.contains(".git/config, which is protected"));
}

#[tokio::test]
async fn an_experiment_in_plan_mode_builds_and_leaves_every_byte_as_it_was() {
    let session = Session::new();
    session.user.context.lock().app_mode = AppMode::Plan;
    let workspace = &session.site.context.working_directory;
    let before = fingerprint(workspace);
    let command =
        format!("echo new >file.txt && git commit -qam Try && cat file.txt; touch {}/made", workspace.display());
    assert!(session.call("bash", json!({ "command": command, "scratch": true })).await.content.starts_with("new\n"));
    let again = session.call("bash", json!({ "command": "cat file.txt; git log --format=%s", "scratch": true })).await;
    assert!(again.content.starts_with("textFirst\n"), "{}", again.content);
    assert!(fingerprint(workspace) == before);
}

#[tokio::test]
async fn a_check_says_what_was_denied_and_masks_secrets() {
    let session = Session::new();
    let context = session.user.context();
    let confinement = session.gate.check_confinement(&context);
    let call = Call { id: CallId("check".into()), context, confinement, host: session.user.clone() };
    let finished = session.shell.run("cat .env; touch ../beside/a", &call, false).await.unwrap();
    assert!(finished.code == Some(1) && finished.denied.unwrap().ends_with("beside/a"));
    assert!(finished.output.contains("API_TOKEN") && !finished.output.contains("made-up-token"));
    assert_eq!(session.shell.run("touch ../beside/a; true", &call, true).await.unwrap().denied, None);
    assert_eq!(session.questions(), 0);
}

#[tokio::test]
async fn code_runs_at_the_workspace_root_and_leaves_nothing_there() {
    let session = Session::new();
    session.site.write("project/answer.py", "VALUE = 42\n");
    let before = fingerprint(&session.site.context.working_directory);
    for (language, program, code) in [
        ("Python", "python3", "import answer; print(answer.VALUE)"),
        ("javascript", "node", "import fs from 'fs';\nconsole.log(fs.readFileSync('file.txt').length + 38)"),
        ("bash", "bash", "cat; echo 42"),
    ] {
        if has(&[program]) {
            assert_eq!(session.call("code_exec", json!({ "language": language, "code": code })).await.content, "42\n");
        }
    }
    assert!(fingerprint(&session.site.context.working_directory) == before);
    let unknown = session.call("code_exec", json!({ "language": "cobol", "code": "" })).await;
    assert!(unknown.content.contains("python, javascript"));
}
