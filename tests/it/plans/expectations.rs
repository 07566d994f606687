//! A check with prose around its command passes only if what the prose says is true.

use std::process::Command;

use planwright::plan::PlanEdit;

use super::*;
use crate::support::{Model, Project, say};

fn plan_with(lines: &str) -> PlanDocument {
    document(&format!("## Tasks\n### 1. Do it\n{lines}\n"))
}

fn check_of(lines: &str) -> Option<String> {
    plan_with(lines).tasks.remove(0).check
}

/// Whether the check passes, and what it prints, where the file `a` holds `text`.
fn run(check: &str, text: Option<&str>) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    if let Some(text) = text {
        std::fs::write(folder.path().join("a"), text).unwrap();
    }
    let output = Command::new("bash").args(["-c", check]).current_dir(&folder).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The lines, a file `a` of which they are true, and one of which they are false.
const STATED: &[(&str, &str, &str)] = &[
    ("Check: `cat a` prints `hello`", "hello\n", "othello\n"),
    ("Check: running `cat a` should output \"it's $HOME\".", "it's $HOME\n", "it's /root\n"),
    ("Check: `cat a` prints hello", "Hello, you\n", "goodbye\n"),
    ("Check: `cat a` → `-n`", "-n x\n-n\n", "n\n"),
    ("Check: `cat a` -> 5", "5\n", "15\n"),
    ("Check: `cat a` returns 0", "0\n", "1\n"),
    ("Check: `cat a` (should print 'a.b')", "a.b\n", "axb\n"),
    ("Check: `cat a` prints exactly `x`", "x\n", "x\ny\n"),
    ("Check: `cat a` prints `x` and `y z`", "x\ny z\n", "x\n"),
    ("Check: the output of `cat a` contains `ell`, but does not contain `bye`", "hello\n", "hello bye\n"),
    ("Check: `cat a` exits 0 and shows `*`", "a*\n", "a\n"),
    ("Check: `cat a` no longer mentions `old`", "new\n", "old\n"),
    ("Check: `cat a` prints nothing", "", "x\n"),
    ("Check: `cat a` output is empty", "", "x\n"),
    ("Check: `cat a # all of it` prints `x`", "x\n", "y\n"),
    ("Check: `(cat a; echo z)` prints 2 lines", "x\n", "x\ny\n"),
    ("Check: `grep -r old a` returns **nothing** (all were renamed).", "new\n", "old\n"),
    ("Check: `grep -q 'old\\|older' a` → no matches", "new\n", "old\n"),
    ("Check: `grep old a` should not find anything", "new\n", "old\n"),
    ("Check: `grep old a` returns zero results after the rename", "new\n", "old\n"),
    ("Check: `grep x a` and `grep y a` find nothing", "z\n", "x\n"),
    ("Check: grep -r old a returns nothing", "new\n", "old\n"),
    ("Check: `grep -c old a` → `0`", "new\n", "old\n"),
    ("Check: `grep -c x a` returns at least 2", "x\nx\nx\n", "x\n"),
    ("Check: `grep -n x a` returns exactly one match", "x\n", "x\nx\n"),
    ("Check: `grep x a | wc -l` ≥ 2", "x\nx\n", "x\n"),
    ("Check: `wc -l a` is 2", "x\ny\n", "x\n"),
    ("Check: Run `cat a` and confirm it prints `x`", "x\n", "y\n"),
    ("Check: `cat a` (expected output: `x`)", "x\n", "y\n"),
    ("Check: `sh a` should not succeed", "exit 3", "exit 0"),
    ("Check: `sh a` raises `KeyError`", "echo KeyError: x >&2; exit 1", "echo KeyError"),
    ("Check: `sh a` should fail", "exit 3", "exit 0"),
    ("Check: `sh a` exits non-zero", "exit 3", "no-such-program"),
    ("Check: `sh a` exits with code 2", "exit 2", "exit 1"),
    ("Check: `sh a` returns 1", "exit 1", "exit 0"),
    ("Check: `sh a` fails with `bad input`", "echo bad input >&2; exit 1", "exit 1"),
    ("Check: `sh a` prints `x`", "echo x", "echo x; exit 1"),
    ("Check: `test -f a` passes and `cat a` prints `x`", "x\n", "y\n"),
    ("- Check: `test -f a`\n- Check: `cat a` prints `x`", "x\n", "y\n"),
    ("- Check:\n  - `grep y a` finds nothing\n  - `cat a` prints `x`", "x\n", "x\ny\n"),
    ("- Check: `cat a`\n  prints\n  `x`\n- Files: a", "x\n", "y\n"),
    ("- Check: `cat a`\n- Files: a\n- Expected output: `x`", "x\n", "y\n"),
    ("- Check: `cat a`\n- Expected: `x`", "x\n", "y\n"),
    ("Check:\n```sh\ngrep y a\n```\n\nExpected: no output", "x\n", "y\n"),
    ("**Verify**: `grep -c x a` → `1`", "x\n", "x\nx\n"),
    ("Run: `sh a`\nExpected: succeeds and prints `x`", "echo x", "echo y"),
];

#[test]
fn a_check_passes_only_if_what_it_says_is_true() {
    let wrong: Vec<_> = STATED
        .iter()
        .map(|&(lines, right, wrong)| (lines, check_of(lines).unwrap_or_default(), right, wrong))
        .filter(|(lines, check, right, wrong)| {
            !run(check, Some(right)).0
                || run(check, Some(wrong)).0
                || !plan::lint(&plan_with(lines), &|_| true).is_empty()
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_search_that_could_not_look_has_not_found_nothing() {
    for lines in ["Check: `grep -r old a` finds nothing", "Check: `grep -c old a` is 0", "Check: `cat a` has no `old`"]
    {
        assert!(!run(&check_of(lines).unwrap(), None).0, "{lines}");
    }
}

#[test]
fn a_check_that_fails_shows_the_output() {
    assert_eq!(run(&check_of("Check: `cat a` prints `hello`").unwrap(), Some("bye\n")), (false, "bye\n".into()));
}

#[test]
fn the_composed_check_survives_edits_and_exports() {
    for (lines, ..) in STATED {
        let plan = plan_with(lines);
        let (id, check) = (plan.tasks[0].id, &plan.tasks[0].check);
        for text in [plan.export(), plan.content().unwrap().render(), serde_json::to_string(&plan).unwrap()] {
            assert_eq!(&parse(&text).tasks[0].check, check, "{text}");
        }
        for typed in [Some("make".to_owned()), None] {
            assert_eq!(plan.edited(&PlanEdit::SetCheck(id, typed.clone())).unwrap().tasks[0].check, typed, "{lines}");
        }
    }
}

#[test]
fn words_that_only_ask_for_success_leave_the_command_alone() {
    let remarks = [
        "passes",
        "exits 0.",
        "→ exit 0",
        "returns 0",
        "— all 12 parser tests green",
        "builds cleanly",
        "succeeds with no errors",
        "runs without errors",
        "does not fail",
        "should still pass (319 tests, 0 failures)",
        "-> 2 passed",
        "fails now, passes afterwards",
        "(fails until `a` exists)",
        "— verifies that `a` contains `b`",
        "(takes a minute)",
    ];
    let wrong = remarks.into_iter().filter(|remark| {
        let plan = plan_with(&format!("Check: `make all` {remark}"));
        plan.tasks[0].check.as_deref() != Some("make all") || !plan::lint(&plan, &|_| true).is_empty()
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn what_no_shell_can_test_is_reported() {
    let claims = [
        ("Check: `./hello.sh` prints a greeting", Some("./hello.sh"), "prints a greeting"),
        ("Check: `make` passes and the page loads successfully", Some("make"), "the page loads successfully"),
        ("Check: `make` passes with coverage above 90%", Some("make"), "coverage above 90%"),
        ("Check: `cargo clippy` — zero warnings", Some("cargo clippy"), "zero warnings"),
        ("Check: `make demo` — the window stays open", Some("make demo"), "the window stays open"),
        ("Check: `git diff a` is clean", Some("git diff a"), "is clean"),
        ("Check: `curl -s localhost` returns 200", Some("curl -s localhost"), "returns 200"),
        ("Check: `sh a` prints `Hello, <name>`", Some("sh a"), "`Hello, <name>`"),
        ("Check: `sh a` prints `x` or `y`", Some("sh a"), "`x` or `y`"),
        ("Check: `sh a` 输出问候语", Some("sh a"), "输出问候语"),
        ("Check: `sh a`\nExpected: a tidy table", Some("sh a"), "a tidy table"),
        ("Check: `grep -r old .` finds nothing outside the changelog", None, "outside the changelog"),
        ("Check: `sh a` fails when the input is missing", None, "fails when"),
        ("Check: `pytest` should fail", None, "should fail"),
    ];
    for (lines, check, claim) in claims {
        let plan = plan_with(lines);
        assert_eq!(plan.tasks[0].check.as_deref(), check, "{lines}");
        let found = plan::lint(&plan, &|_| true);
        assert!(found.iter().any(|finding| finding.message.contains(claim)), "{lines}: {found:?}");
    }
    let plan = plan_with("Check: `make`\n## Validation\n- Check: `make demo` looks right");
    assert!(plan::lint(&plan, &|_| true)[0].message.starts_with("The validation expects \"looks right\""));
}

#[test]
fn a_check_typed_at_review_ends_the_warning() {
    let mut plan = plan_with("Check: `./hello.sh` prints a greeting");
    let edited = plan.edited(&PlanEdit::SetCheck(plan.tasks[0].id, Some("./hello.sh | grep Hello".into()))).unwrap();
    plan.revise(edited, plan.updated_at).unwrap();
    assert_eq!(plan::lint(&plan, &|_| true), []);
}

#[test]
fn a_planner_is_sent_back_once_for_a_check_that_no_shell_can_test() {
    let model =
        Model::answering(|_| say("<plan>\n## Tasks\n### 1. Greet\n- Check: `sh hi.sh` greets politely\n</plan>"));
    let project = Project::with(&model);
    project.run(&["--plan-mode", "greet"]).expect(0).says("which no check tests");
    assert_eq!(model.requests().len(), 2);
    assert!(model.last_request().latest().contains("Task 1 expects \"greets politely\""));
}

#[test]
fn a_task_is_done_only_when_its_command_prints_what_the_plan_says() {
    let model = Model::answering(|_| say("Done."));
    let project = Project::with(&model);
    project.write("a", "goodbye\n").write("b", "hello\n");
    let id = project.import(
        "## Tasks\n### 1. Write b\n- Check: `cat b` prints `hello`, and `grep bye b` finds nothing\n\
         ### 2. Write a\n- Check: `cat a` prints `hello`\n",
    );
    project.run(&["plan", "run", &id]).expect(1);
    assert_eq!(project.tasks(&id, "status"), ["Completed", "Failed"]);
    assert!(model.last_request().latest().contains("goodbye"));
}
