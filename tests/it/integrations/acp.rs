//! `planwright acp`, as an editor uses it.

use serde_json::{Value, json};

use super::{
    Trial, assert_says,
    editor::{Editor, of_kind, said},
    npm, test_server,
};
use crate::support::{Hold, Model, Project, Ran, Reply, bash, call, say, wait_until, write};

const PLAN: &str = "<plan>\n# Greet\n\n## Tasks\n\n### 1. Write it\n- Files: `hello.txt`\n- Check: `grep -q hello hello.txt`\n\n\
    ### 2. Sign it\n- Files: `name.txt`\n- Check: `test -f name.txt`\n</plan>\n";

fn the_work() -> [Reply; 4] {
    [write("hello.txt", "hello\n"), say("Written."), write("name.txt", "me\n"), say("Signed.")]
}

fn open(trial: &Trial) -> Editor {
    Editor::open(&trial.project, json!([]))
}

#[test]
fn the_official_client_has_a_plan_proposed_approved_and_run() {
    let Some(npm) = npm() else { return };
    let trial = Trial::of([write("early.txt", "x"), say(PLAN)].into_iter().chain(the_work()));
    let project = &trial.project;
    let mut node = project.program("node");
    node.arg(npm.join("editor.js")).arg(Project::BINARY).args(project.model_arguments()).arg("acp");
    let seen = Ran::from(node.output().unwrap()).expect(0).json();

    assert_eq!((&seen["faults"], &seen["stopReason"], &seen["listed"]), (&json!([]), &json!("end_turn"), &json!(1)));
    assert!(project.read("hello.txt") == "hello\n" && project.has("name.txt") && !project.has("early.txt"));
    let [approval] = seen["requests"].as_array().unwrap().as_slice() else { panic!("{seen}") };
    assert_says(approval.to_string(), &["switch_mode", "task 1: grep -q hello hello.txt"]);

    let statuses =
        |plan: &Value| format!("{} {}", plan["entries"][0]["status"], plan["entries"][1]["status"]).replace('"', "");
    let updates = seen["updates"].as_array().unwrap();
    let shown: Vec<String> = of_kind(updates, "plan").into_iter().map(statuses).collect();
    assert_says(shown.join("\n"), &["pending pending", "in_progress pending", "completed in_progress"]);
    assert_eq!(shown.last().unwrap(), "completed completed");
    assert!(!said(updates).contains("plan>"));

    let replayed = seen["replayed"].as_array().unwrap();
    assert_eq!(of_kind(replayed, "user_message_chunk")[0]["content"]["text"], "Add a greeting");
    assert_says(said(replayed), &["Signed."]);
    assert_eq!(of_kind(replayed, "plan").last().unwrap()["entries"][0]["content"], "Write it (proved)");
}

#[test]
fn a_plan_that_is_not_approved_waits_and_can_be_run_and_undone_by_command() {
    let trial = Trial::of([say(PLAN), say("Because.")].into_iter().chain(the_work()));
    let mut editor = open(&trial);
    editor.prompt("/plan greet").choose("Keep planning");
    editor.ends("end_turn");
    editor.prompt("why two files?").ends("end_turn");
    assert!(!trial.project.has("hello.txt"));

    editor.prompt("/approve").ends("end_turn");
    let modes: Vec<_> =
        of_kind(&editor.updates, "current_mode_update").iter().map(|it| it["currentModeId"].clone()).collect();
    assert_eq!((modes.first().unwrap(), modes.last().unwrap()), (&json!("plan"), &json!("ask")));
    editor.prompt("/undo 2").ends("end_turn");
    assert!(trial.project.has("hello.txt") && !trial.project.has("name.txt"));
    assert_says(editor.prompt("/undo 9").next()["error"]["message"].to_string(), &["9"]);
}

#[test]
fn an_edit_is_asked_for_with_its_diff_and_a_no_is_kept() {
    let edit = call("edit_file", json!({"path": "a.txt", "old": "line 20\n", "new": "twenty\n"}));
    let trial = Trial::of([call("read_file", json!({"path": "a.txt"})), edit, bash("touch ran")]);
    let before: String = (0..40).map(|number| format!("line {number}\n")).collect();
    trial.project.write("a.txt", &before);
    let mut editor = open(&trial);
    let asked = editor.prompt("go").choose("allow_once");
    let command = editor.choose("reject_once");
    editor.ends("end_turn");

    let after = before.replace("line 20", "twenty");
    let diff = json!({"type": "diff", "path": trial.project.root.join("a.txt"), "oldText": before, "newText": after});
    let last = |call: &Value| editor.updates.iter().rfind(|it| it["toolCallId"] == call["toolCallId"]).unwrap();
    assert_eq!((&asked["content"][0], &last(&asked)["content"][0]), (&diff, &diff));
    assert_eq!((&last(&asked)["status"], &last(&command)["status"]), (&json!("completed"), &json!("failed")));
    assert!(trial.project.read("a.txt") == after && !trial.project.has("ran"));
}

#[test]
fn cancel_ends_a_reply_and_a_question_and_the_session_goes_on() {
    let hold = Hold::default();
    let trial = Trial::of([say("So\n").hold(&hold), write("a.txt", "x"), say("Still here.")]);
    let mut editor = open(&trial);
    editor.prompt("one");
    hold.wait_until_reached();
    assert_says(editor.prompt("too soon").next().to_string(), &["still running"]);
    editor.send("session/cancel", json!({})).ends("cancelled");

    let request = editor.prompt("two").next();
    editor.send("session/cancel", json!({})).reply(&request, json!({"outcome": "cancelled"}));
    editor.ends("cancelled");
    editor.prompt("three").ends("end_turn");
    assert!(said(&editor.updates).ends_with("Still here.") && !trial.project.has("a.txt"));
}

#[test]
fn an_editor_that_stops_reading_holds_nothing_up_and_is_then_told_only_the_latest() {
    const TASKS: usize = 40;
    let steps: String = (1..=TASKS).map(|number| format!("### {number}. Step {number}\n\n")).collect();
    let long: String = (0..2_000).map(|line| format!("{line:099}\n")).collect();
    let replies = [say(&format!("<plan>\n# Many\n\n## Tasks\n\n{steps}</plan>\n")), say(&long)];
    let hold = Hold::default();
    let rest = std::iter::repeat_n(say("Next."), TASKS - 2).chain([say("Last.").hold(&hold)]);
    let trial = Trial::of(replies.into_iter().chain(rest));
    let mut editor = open(&trial);
    editor.prompt("/plan many").choose("Keep planning");
    editor.ends("end_turn");
    editor.updates.clear();

    let reading = editor.reading.clone();
    let stalled = reading.lock();
    editor.prompt("/approve");
    hold.wait_until_reached();
    drop(stalled);
    editor.sees("Last.");
    hold.release();
    editor.ends("end_turn");

    let (text, plans) = (said(&editor.updates), of_kind(&editor.updates, "plan"));
    assert!(text.contains(&long) && text.matches("Next.").count() == TASKS - 2);
    assert!(plans.len() < TASKS, "each task changed twice, and {} lists were sent", plans.len());
    assert_eq!(plans.last().unwrap().to_string().matches("completed").count(), TASKS);
}

#[test]
fn a_reply_that_begins_beside_another_task_and_ends_alone_arrives_whole() {
    let plan = "<plan>\n# Two\n\n## Tasks\n\n### 1. First\n- Files: `a.txt`\n\n\
        ### 2. Second\n- Depends on: none\n- Files: `b.txt`\n</plan>\n";
    let holds = [Hold::default(), Hold::default()];
    let [first, second] = holds.clone();
    let trial = Trial::with(Model::answering(move |request| match request.new_task() {
        Some(1) => write("a.txt", "a").hold(&first),
        Some(_) => say("It starts here\n").hold(&second).say("and it ends here, a good deal later.\n"),
        None if request.tool_results().is_empty() => say(plan),
        None => say("Done."),
    }));
    std::fs::create_dir_all(&trial.project.home).unwrap();
    std::fs::write(trial.project.home.join("config.toml"), "jobs = 2").unwrap();
    let mut editor = open(&trial);
    editor.prompt("/plan two").choose("Approve and run");
    holds[1].wait_until_reached();
    holds[0].release();
    editor.sees("First (unchecked)");
    holds[1].release();
    editor.ends("end_turn");
    let text = said(&editor.updates);
    assert_says(&text, &["It starts here\nand it ends here, a good deal later.\n"]);
    assert_eq!(text.matches("later").count(), 1);
}

#[test]
fn the_models_questions_are_answered_by_choice_or_by_the_next_message() {
    let questions = json!([{"question": "Which store?", "choices": ["SQLite", "Files"]}, {"question": "What name?"}]);
    let trial = Trial::of([call("ask_user", json!({ "questions": questions }))]);
    let mut editor = open(&trial);
    editor.prompt("go").choose("Files");
    editor.ends("end_turn");
    assert_says(said(&editor.updates), &["What name?"]);
    editor.prompt("rates.db").ends("end_turn");
    assert_says(trial.model.last_request().tool_results().concat(), &["Files", "rates.db"]);
}

#[test]
fn a_loaded_session_shows_each_call_once_as_it_ended() {
    let read = |path| call("read_file", json!({ "path": path }));
    let trial = Trial::of([read("a.txt"), read("missing.txt")]);
    trial.project.write("a.txt", "ITS TEXT");
    let mut editor = open(&trial);
    editor.prompt("go").ends("end_turn");
    editor.updates.clear();
    editor.call("session/load", json!({"cwd": trial.project.root, "mcpServers": []}));
    let [found, missing] = of_kind(&editor.updates, "tool_call")[..] else { panic!("{:#?}", editor.updates) };
    assert_says(found.to_string(), &["completed", "read a.txt", "ITS TEXT"]);
    assert_eq!(missing["status"], "failed");
    assert!(of_kind(&editor.updates, "tool_call_update").is_empty() && said(&editor.updates) == "Done.");
}

#[test]
fn a_long_session_is_loaded_whole_and_in_order() {
    let read = |number| call("read_file", json!({ "path": "a.txt", "limit": number }));
    let trial = Trial::of((1..=350).map(read));
    trial.project.write("a.txt", "ITS TEXT");
    let mut editor = open(&trial);
    editor.prompt("go").ends("end_turn");
    editor.updates.clear();
    editor.call("session/load", json!({"cwd": trial.project.root, "mcpServers": []}));
    let calls = of_kind(&editor.updates, "tool_call");
    assert!(calls.iter().map(|call| call["rawInput"]["limit"].as_u64().unwrap()).eq(1..=350));
    assert!(calls.iter().all(|call| call["status"] == "completed"));
    assert_eq!(said(&editor.updates), "Done.");
}

#[test]
fn a_limit_is_a_stop_reason_and_no_error() {
    let trial = Trial::of([say("Half of").cut_off(), bash("ls"), bash("pwd")]);
    trial.project.configure("max_turns = 2");
    let mut editor = open(&trial);
    editor.prompt("go").ends("max_tokens");
    editor.prompt("go on").ends("max_turn_requests");
    assert_says(said(&editor.updates), &["cut off", "raise --max-turns"]);
}

#[test]
fn a_cancelled_run_goes_on_asking_and_a_bare_undo_asks_what() {
    let trial = Trial::of([say(PLAN), write("hello.txt", "hello\n"), write("hello.txt", "hello\n"), say("Written.")]);
    let mut editor = open(&trial);
    editor.prompt("/plan greet").choose("Approve and run, asking before each edit");
    let request = editor.next();
    editor.reply(&request, json!({"outcome": "cancelled"}));
    editor.ends("cancelled");
    let request = editor.prompt("/approve").next();
    assert_says(request.to_string(), &["request_permission", "hello.txt"]);
    editor.reply(&request, json!({"outcome": "cancelled"}));
    editor.ends("cancelled");
    assert_says(editor.prompt("/undo").next().to_string(), &["say what to undo"]);
}

#[test]
fn plan_mode_is_entered_even_by_the_answer_to_a_question() {
    let trial = Trial::of([call("ask_user", json!({"questions": [{"question": "What name?"}]})), write("made", "")]);
    let mut editor = open(&trial);
    editor.call("session/set_mode", json!({"modeId": "build"}));
    editor.prompt("go").ends("end_turn");
    editor.prompt("/plan think first").ends("end_turn");
    assert!(!trial.project.has("made"));
}

#[test]
fn trust_is_asked_at_the_first_prompt() {
    let trial = Trial::of([write("made", "x")]);
    trial.project.write(".planwright/config.toml", "permissions = \"build\"");
    let mut editor = open(&trial);
    assert_says(editor.prompt("go").choose("Trust").to_string(), &["permissions = "]);
    editor.ends("end_turn");
    assert!(trial.project.has("made"));
}

#[test]
fn the_editors_servers_attachments_and_commands_reach_the_model() {
    let model = Model::answering(|request| match request.latest() {
        text if text.contains("Check this") => call("mcp__theirs__look", json!({})),
        _ => say("Done."),
    });
    let trial = Trial::with(model);
    trial.project.write(".claude/commands/check.md", "Check this").write("a b.txt", "LINKED TEXT");
    let mut server = test_server(0);
    (server["name"], server["env"]) = (json!("theirs"), json!([{"name": "GREETING", "value": "${as is}"}]));
    let mut editor = Editor::open(&trial.project, json!([server]));
    wait_until("the server is up", || {
        editor.prompt("hello").ends("end_turn");
        !trial.mcp_tools().is_empty()
    });
    assert_says(of_kind(&editor.updates, "available_commands_update")[0].to_string(), &["\"approve\"", "\"check\""]);
    editor.prompt("/check").choose("allow_once");
    editor.ends("end_turn");
    assert_says(trial.model.last_request().latest(), &["${as is}"]);

    let link = url::Url::from_file_path(trial.project.root.join("a b.txt")).unwrap();
    let prompt = json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "a b.txt", "uri": link.as_str()},
        {"type": "resource", "resource": {"uri": "file:///unsaved.rs", "text": "SELECTED TEXT"}},
        {"type": "image", "mimeType": "image/png", "data": "R0lGODlhAQABAAAAACw="},
    ]);
    editor.send("session/prompt", json!({ "prompt": prompt })).ends("end_turn");
    assert_says(trial.model.last_request().body.to_string(), &["LINKED TEXT", "SELECTED TEXT", "data:image/gif"]);
}

#[test]
fn mistakes_get_errors_and_the_connection_lives() {
    let trial = Trial::of([Reply::error(401, "the key is wrong")]);
    let mut editor = Editor::connect(&trial.project);
    let mut fails = |method: &str, params: Value, cause: &str| {
        assert_says(editor.call(method, params)["error"].to_string(), &[cause])
    };
    fails("session/new", json!({"cwd": "relative", "mcpServers": []}), "absolute");
    fails("session/new", json!({"cwd": trial.project.root.join("gone"), "mcpServers": []}), "gone");
    fails("session/load", json!({"sessionId": "unknown", "cwd": trial.project.root, "mcpServers": []}), "unknown");
    fails("session/prompt", json!({"sessionId": "unknown", "prompt": []}), "not open");
    fails("no/such_method", json!({}), "-32601");
    editor.write("{ not JSON");
    assert_eq!(editor.next()["error"]["code"], -32700);

    let mut editor = open(&trial);
    assert_says(editor.call("session/set_mode", json!({"modeId": "wild"})).to_string(), &["ask, plan, build, yolo"]);
    assert_says(editor.prompt("go").next()["error"]["message"].to_string(), &["the key is wrong"]);
    editor.prompt("again").ends("end_turn");
}

#[test]
fn hanging_up_ends_a_running_command() {
    let trial = Trial::of([bash("echo $$ > pid; exec sleep 600")]);
    let mut editor = open(&trial);
    editor.call("session/set_mode", json!({"modeId": "yolo"}));
    editor.prompt("go");
    let pid = super::written_pid(&trial.project);
    assert_eq!(editor.close(), Some(0));
    wait_until("the command has ended", || rustix::process::test_kill_process(pid).is_err());
}
