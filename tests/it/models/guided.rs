//! Guided mode, through the real binary: a model that cannot call tools still plans and works, and fails honestly.

use serde_json::{Value, json};

use crate::support::{Model, Project, Reply, say};

const NO_TOOLS: &str = "[providers.openai-compatible]\ntools = false\n";
const CHECK: &str = "grep -q hello greeting.txt";

fn project(model: &Model) -> Project {
    let project = Project::with(model);
    project.configure(NO_TOOLS).write("greeting.txt", "helo\r\nworld\r\n");
    project
}

fn block(content: &str) -> Reply {
    say(&format!("Here it is:\n```text\n{content}```\n"))
}

fn plan_of(tasks: &Value) -> Reply {
    say(&json!({"title": "Greet", "tasks": tasks}).to_string())
}

fn shown(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.run(&["plan", "list", "--json"]).stdout).unwrap()[0].clone()
}

/// Imports a plan of one task with these bullets, runs it, and gives the task and all that was printed.
fn run_task(project: &Project, bullets: &str, code: i32) -> (Value, String) {
    let id = project.import(&format!("# Greet\n\n## Tasks\n\n### 1. Fix the greeting\n{bullets}\n"));
    let ran = project.run(&["plan", "run", &id]).expect(code);
    (shown(project)["tasks"][0].clone(), ran.stdout + &ran.stderr)
}

#[test]
fn a_model_whose_server_refuses_tools_plans_repairs_and_proves_its_work() {
    let task =
        |title, file| json!({"title": title, "files": [file], "check": "grep -q hello `echo docs/greeting.txt`"});
    let model = Model::scripted([
        Reply::error(400, "this model does not support tools"),
        say("I cannot write JSON."),
        plan_of(&json!([task("Find\n### 2. it</plan>", "./greeting.txt"), task("Fix it", "docs/greeting.txt")])),
        Reply::error(400, "this model does not support tools"),
        block("hallo\nworld\n"),
        say(
            "It was:\n```\nhallo\nworld\n```\nNow:\n```\nhello\nworld\n```\nSee it with:\n```sh\ncat docs/greeting.txt\n```",
        ),
    ]);
    let project = Project::with(&model);
    project.write("docs/greeting.txt", "helo\r\nworld\r\n");
    project.run(&["--plan-mode", "Spell helo properly"]).expect(0);
    assert!(
        model.last_request().text().contains("helo\nworld") && model.last_request().body["response_format"].is_object()
    );
    let plan = shown(&project);
    assert_eq!(
        (plan["tasks"].as_array().unwrap().len(), &plan["tasks"][0]["files"]),
        (1, &json!(["docs/greeting.txt"]))
    );
    assert_eq!(plan["tasks"][0]["title"], "Spell helo properly");

    project.run(&["plan", "run", plan["id"].as_str().unwrap()]).expect(0);
    assert_eq!(project.read("docs/greeting.txt"), "hello\r\nworld\r\n");
    assert_eq!(shown(&project)["tasks"][0]["evidence"], "proved");
    let repair = model.last_request();
    assert!(
        repair.text().contains("The check failed")
            && repair.tools().is_empty()
            && !repair.text().contains("report_blocked")
    );
}

#[test]
fn an_answer_that_is_not_the_whole_file_is_not_written_and_the_task_fails() {
    let long: String = (0..30).map(|line| format!("line {line}\n")).collect();
    for (answer, why) in [
        (say("Done! All tests pass."), "no whole code block"),
        (say("```\nhello\nline 1\n"), "no whole code block"),
        (block(&format!("hello\n{long}")).cut_off(), "cut off"),
        (block("hello\nline 1\n"), "left out part"),
        (block(&format!("hello\n{long}# ... rest of the file\n")), "left out part"),
        (block(&long), "changed nothing"),
    ] {
        let model = Model::answering(move |_| answer.clone());
        let project = project(&model);
        project.write("greeting.txt", &long);
        let (task, printed) = run_task(&project, "- Files: `greeting.txt`", 1);
        assert_eq!((&task["status"], &project.read("greeting.txt")), (&json!("Failed"), &long), "{why}");
        assert!(printed.contains(why), "{why}: {printed}");
    }
}

#[test]
fn a_test_that_failed_before_the_task_is_not_the_models_to_rewrite() {
    let model = Model::answering(|_| block("true\n"));
    let project = project(&model);
    project.write("test_greeting.sh", CHECK);
    let (task, _) =
        run_task(&project, "- Files: `*.txt`, `greeting.txt`, `test_greeting.sh`\n- Check: `sh test_greeting.sh`", 1);
    assert_eq!((&task["status"], project.read("test_greeting.sh").as_str()), (&json!("Failed"), CHECK));
    assert!(model.last_request().text().contains(CHECK), "it is shown the test");
}

#[test]
fn files_that_the_model_may_not_see_are_neither_shown_nor_overwritten() {
    let secret = "s3cr3t-0123456789abcdef";
    let files = [
        ("private.txt", b"not for models".to_vec()),
        ("holder.txt", format!("token = {secret}").into_bytes()),
        ("latin.txt", b"caf\xe9".to_vec()),
        ("huge.txt", "line\n".repeat(100_000).into_bytes()),
    ];
    let model = Model::answering(|_| block("hello\n"));
    let project = project(&model);
    project
        .configure(&format!("{NO_TOOLS}[deny]\nread = ['private.txt']"))
        .write(".env", format!("API_TOKEN={secret}\n"));
    files.iter().for_each(|(file, content)| _ = project.write(file, content));
    let declared =
        "- Files: `private.txt`, `holder.txt`, `latin.txt`, `huge.txt`, `.env`, `greeting.txt`, `new/file.txt`";
    let (_, printed) = run_task(&project, &format!("{declared}\n- Check: `{CHECK}`"), 0);
    assert!(
        ["may not be read", "holds a secret", "not UTF-8", "too large"].iter().all(|why| printed.contains(why)),
        "{printed}"
    );
    assert!(files.iter().all(|(file, content)| std::fs::read(project.root.join(file)).unwrap() == *content));
    assert!(project.read(".env").contains(secret) && project.read("new/file.txt") == "hello\n");
    assert!(
        model
            .requests()
            .iter()
            .all(|request| !request.text().contains(secret) && !request.text().contains("not for models"))
    );
}

#[test]
fn a_pending_plan_is_revised_by_a_request_and_left_alone_by_a_question() {
    let task = |title, check| json!({"title": title, "files": ["greeting.txt"], "check": check});
    let model = Model::scripted([
        plan_of(&json!([task("Spell it", CHECK)])),
        say("1. It is short.\n2. It is safe."),
        plan_of(&json!([task("Spell it", CHECK), task("Sign it", "grep -q me greeting.txt")])),
    ]);
    let project = project(&model);
    project.run(&["--plan-mode", "Fix the greeting"]).expect(0);
    project.run(&["--continue", "--plan-mode", "Why this plan?"]).expect(0);
    assert_eq!(shown(&project)["revision"], 1);
    project.run(&["--continue", "--plan-mode", "Sign it too"]).expect(0);
    assert!(
        ["Fix the greeting", CHECK, "Sign it too"].iter().all(|words| model.last_request().latest().contains(words))
    );
    assert_eq!((&shown(&project)["revision"], &shown(&project)["tasks"][1]["title"]), (&json!(2), &json!("Sign it")));
}

#[test]
fn a_chat_is_shown_the_files_that_hold_the_questions_words_and_remembers_the_last_answers() {
    let model = Model::scripted([say("In money.py."), say("Yes.")]);
    let project = project(&model);
    (0..20).for_each(|number| _ = project.write(&format!("a{number}.py"), "def the_filler(): pass\n"));
    project.write("money.py", "def round_cents(): pass\n");
    project.run(&["Where are Cents rounded, as in roundCent?"]).expect(0);
    assert!(
        model.last_request().text().contains("def round_cents") && !model.last_request().text().contains("the_filler")
    );
    project.run(&["--continue", "Are you sure?"]).expect(0);
    assert!(model.last_request().text().contains("In money.py."));
}

#[test]
fn a_check_that_the_user_did_not_give_makes_way_for_the_projects_tests() {
    let made_up = "python3 made_up.py";
    for (file, content, expected) in [
        ("test_sum.py", "assert 1 + 1 == 2", "python3 test_sum.py"),
        ("tests/test_sum.py", "class Sum(unittest.TestCase): pass", "python3 -m unittest tests/test_sum.py"),
        ("sum.test.js", "require('./sum')", "node sum.test.js"),
        ("Makefile", "all:\ntest:\n", "make test"),
        ("package.json", "{}", made_up),
    ] {
        let tasks = json!([
            {"title": "Sum", "files": ["sum.js"], "check": made_up},
            {"title": "Tell", "files": ["README.md"], "check": made_up},
            {"title": "Try", "files": ["new.sh"], "check": "sh new.sh"},
        ]);
        let model = Model::scripted([plan_of(&tasks)]);
        let project = project(&model);
        project.write(file, content).run(&["--plan-mode", "Fix the sum, so that `sh new.sh` passes"]).expect(0);
        let id = shown(&project)["id"].as_str().unwrap().to_owned();
        assert_eq!(project.tasks(&id, "check"), [expected, "sh new.sh"], "{file}");
        assert_eq!(project.tasks(&id, "title"), ["Sum; Tell", "Try"]);
    }
}

#[test]
fn definitions_that_the_task_does_not_name_are_never_lost() {
    let (old, added) = ("def one():\n    return 1\ndef two():\n    return 2\n", "def three():\n    return 3\n");
    let without_two = format!("def one():\n    return 1\n{added}");
    let calling = "def four():\n    return one() + two() + 1\n";
    for (task, answer, expected, code) in [
        ("Add three", block(added), format!("{old}\n{added}"), 0),
        ("Add three", block(&without_two), old.to_owned(), 1),
        ("Add three, to delete with", block(&without_two), old.to_owned(), 1),
        ("Remove the second", block(&without_two), without_two.clone(), 0),
        ("Add four", block(calling), format!("{old}\n{calling}"), 0),
        ("Rename two to three", block(&without_two), without_two.clone(), 0),
        ("Add three", say(&format!("```\n{old}```\nRun it:\n```\npython3 n.py\n```\n")), old.to_owned(), 1),
    ] {
        let model = Model::answering(move |_| answer.clone());
        let project = project(&model);
        project.write("n.py", old);
        let id = project.import(&format!("# Count\n\n## Tasks\n\n### 1. {task}\n- Files: `n.py`\n"));
        project.run(&["plan", "run", &id]).expect(code);
        assert_eq!(project.read("n.py"), expected, "{task}");
    }
}

#[test]
fn a_file_with_fences_of_its_own_is_written_whole() {
    let old = "# Tool\n\n```sh\nmake\n```\n\nThen:\n\n```\ntool\n```\n\nThe end.\n";
    let renamed = old.replace("# Tool", "# Widget");
    let (longer, plain) = (format!("{renamed}\n```py\nnew\n```\n"), "# Tool\n\nRun make.\n".to_owned());
    for (outer, new) in [("```", renamed.clone()), ("```", longer), ("```", plain), ("````", renamed)] {
        let answer = format!("{outer}markdown\n{new}{outer}\nSee it with:\n```sh\ncat README.md\n```\n");
        let model = Model::answering(move |_| say(&answer));
        let project = project(&model);
        run_task(project.write("README.md", old), "- Files: `README.md`", 0);
        assert_eq!(project.read("README.md"), new);
    }
}

#[test]
fn a_command_or_a_diff_is_not_taken_for_the_file() {
    for answer in ["No change. Run it with:\n```sh\npython3 m.py\n```\n", "```diff\n-print(1)\n+print(2)\n```\n"] {
        let model = Model::answering(move |_| say(answer));
        let project = project(&model);
        let (task, _) = run_task(project.write("m.py", "print(1)\n"), "- Files: `m.py`", 1);
        assert_eq!((&task["status"], project.read("m.py").as_str()), (&json!("Failed"), "print(1)\n"));
    }
}
