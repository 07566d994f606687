//! The labelled lines of a task.

use planwright::plan::{Severity, TaskType};

use super::*;

fn task(lines: &str) -> PlanTask {
    parse(&format!("## Tasks\n### 1. Do it\n{lines}\n")).tasks.remove(0)
}

#[test]
fn a_command_becomes_the_check() {
    let checks = [
        ("- Check: `my-tool`", "my-tool"),
        ("Check: python3 -m unittest tests.a", "python3 -m unittest tests.a"),
        ("- Check: test -f a.txt", "test -f a.txt"),
        ("- Check: make all", "make all"),
        ("- Check: false", "false"),
        ("- Check: `false`", "false"),
        ("- Check: grep -q \"it is the end\" a.txt", "grep -q \"it is the end\" a.txt"),
        ("- Check: ``echo `date` | wc``", "echo `date` | wc"),
        ("- Check: `ls *.py **/*.rs | grep -c _a_`", "ls *.py **/*.rs | grep -c _a_"),
        ("- Check: `grep 'a, type: b' c`", "grep 'a, type: b' c"),
        ("- Check: run `cargo test` and it should pass", "cargo test"),
        ("- Check: `cargo test` (covers `Cache`)", "cargo test"),
        ("- Check: `a`\n- Check: `b || c`", "a && (b || c)"),
        ("- Check:\n  - `a`\n  - `b`", "a && b"),
        ("- Check:\n  ```sh\n  # unit\n  make\n  make test\n  ```", "make && make test"),
        ("**Check**\n\n```bash\nfor f in *; do\n  sh -n $f\ndone\n```", "for f in *; do\n  sh -n $f\ndone"),
        ("- Check: `test -f a` (fails until `a` exists)", "test -f a"),
        ("- Check: `test -f a` — verifies `a`", "test -f a"),
        ("- Check: `./hello.sh` prints a greeting", "./hello.sh"),
        ("- Check: `mytool verify` and `pytest` cover it", "mytool verify && pytest"),
        ("- Check:\n  ```\n  mytool verify all\n  ```", "mytool verify all"),
        ("- Check:\n```\nfor f in *; do\n  sh -n $f\ndone\n```", "for f in *; do\n  sh -n $f\ndone"),
        ("- Check: mytool verify --all", "mytool verify --all"),
        ("- Check: mytool list | grep 3", "mytool list | grep 3"),
        ("- Check: bin/check all", "bin/check all"),
        ("- Check: mvn clean test", "mvn clean test"),
        ("- Check: make lint (takes a minute)", "make lint"),
        ("- Check: if true; then false; fi", "if true; then false; fi"),
        ("- Check: for f in a b; do test -f $f; done", "for f in a b; do test -f $f; done"),
        ("**Verify:** `npm test`", "npm test"),
        ("Run: `pytest a`\nExpected: FAIL\n\nRun: `pytest b`\nExpected: PASS", "pytest b"),
        ("1. Do this. Check: `x`\n- Check: `sh t.sh`", "sh t.sh"),
    ];
    for (lines, command) in checks {
        assert_eq!(task(lines).check.as_deref(), Some(command), "{lines}");
    }
}

#[test]
fn prose_never_becomes_a_check_and_is_kept() {
    let sentences = [
        "- Check: the page loads",
        "- Check: the page loads without errors",
        "- Check: page loads without errors",
        "- Check: manual review",
        "- Check: lint clean",
        "- Check: sort order preserved",
        "- Check: clippy clean",
        "- Check: cargo test green",
        "- Check: dashboard healthy",
        "- Check: review --help output",
        "- Check: all tests pass",
        "- Check: config.json updated",
        "- Check: if it builds, ship it",
        "- Check: 页面正常加载",
        "- Check: `load_rates` returns a list",
        "- Check: `go.mod` lists the module",
        "- Check: `timeout` is 30",
        "- Check: `GET /rates` returns 200",
        "- Verify: mytool verify all",
        "- Check: make sure that the build is green",
        "- Check: Test the login by hand.",
        "- Check: test login flow",
        "- Check: pytest passes",
        "- Check: find no stale entries",
        "- Check: `README.md` mentions the cache",
        "- Check: `pytest` (should fail)",
        "- Check:\n  ```python\n  assert cache\n  ```",
        "- Verify: `npm run dev`",
        "- Verify: `./server &`",
        "- Verify: `npx tsc` should now fail",
        "- Test: `tests/test_cache.py`",
        "Run: `rm -rf build`",
    ];
    for lines in sentences {
        let task = task(lines);
        assert_eq!((task.check, task.description.as_str()), (None, lines));
    }
    assert_eq!(task("```\n- Check: `in code`\n```").check, None);
}

#[test]
fn files_are_read_from_lines_and_lists() {
    let files = [
        "- Files: a.py, src/**/*.rs",
        "- **files**: `a.py` and `src/**/*.rs`",
        "- Files: a.py (new), src/**/*.rs",
        "- Files:\n  - `a.py`\n  - src/**/*.rs",
        "**Files:**\n\n- Modify: `a.py:10-20` (the `load` function)\n- Test: `src/**/*.rs`\n- Check: `x`",
        "File: `a.py`\ntext\nFile: `src/**/*.rs`",
    ];
    for lines in files {
        assert_eq!(task(lines).files, ["a.py", "src/**/*.rs"], "{lines}");
    }
    assert_eq!(task("- Files: `my notes.txt`, `Makefile`").files, ["my notes.txt", "Makefile"]);
    assert_eq!(task("- Files: README").files, ["README"]);
    assert_eq!(task("- Files: src").files, ["src"]);
    assert_eq!(task("- Files: none").files, [""; 0]);
    assert_eq!(task("- Files: various").files, [""; 0]);
    assert_eq!(document("1. Do it\n   Files: /project/src/a.rs\n").tasks[0].files, ["src/a.rs"]);
}

#[test]
fn files_may_be_quoted_in_any_mixture() {
    let lists: [(&str, &[&str]); 14] = [
        ("``a.py, b.py``", &["a.py, b.py"]),
        ("`a.py`, b.py", &["a.py", "b.py"]),
        ("a.py, `b.py`.", &["a.py", "b.py"]),
        ("a.py and `b.py`", &["a.py", "b.py"]),
        ("`a.py, b.py`", &["a.py", "b.py"]),
        ("`a.py` (new, small), b.py (new)", &["a.py", "b.py"]),
        ("create a.py, modify b.py", &["a.py", "b.py"]),
        ("a.py b.py", &["a.py", "b.py"]),
        ("`a b.txt`, c.txt", &["a b.txt", "c.txt"]),
        ("`a b.txt` (new), docs", &["a b.txt", "docs"]),
        ("my file.txt", &["my file.txt"]),
        ("src/{a,b}.rs, `src/{c,d}.rs`", &["src/{a,b}.rs", "src/{c,d}.rs"]),
        ("`a.py` — use os.path in `load`", &["a.py"]),
        ("to be decided", &[]),
    ];
    for (value, files) in lists {
        assert_eq!(task(&format!("- Files: {value}")).files, files, "{value}");
    }
}

#[test]
fn fields_in_paragraphs_of_their_own_reach_their_task() {
    let item = |number: usize| {
        format!(
            "{number}. Create hello{number}.sh\n\nFiles: hello.sh\n\nContext: words\n\n\
             Check: sh hello.sh | grep hello\n\nRisks: None\n\n"
        )
    };
    for count in [1, 2] {
        let tasks = parse(&(1..=count).map(item).collect::<String>()).tasks;
        assert_eq!(tasks.len(), count);
        for task in tasks {
            assert_eq!(task.check.as_deref(), Some("sh hello.sh | grep hello"));
            assert_eq!(task.files, ["hello.sh"]);
        }
    }
    assert_eq!(parse("1. Add it\n\nNote: a\n\nCheck:\n```\nmytool\n```\n").tasks[0].check.as_deref(), Some("mytool"));
    let plan = parse("1. Add it\n\nContext: words\n\nFiles: a.py\n\nValidation:\n\nCheck: `make`\n");
    assert_eq!((&plan.tasks[0].check, plan.tasks[0].files.len(), plan.validation), (&None, 0, vec!["make".to_owned()]));
    assert_eq!(parse("1. Add a Health Check: endpoint handler\n").tasks[0].check, None);
}

#[test]
fn dependencies_are_read_as_people_write_them() {
    let last = |line: &str| {
        let earlier: String = (1..=6).map(|n| format!("{n}. Build part {}\n", char::from(b'a' + n))).collect();
        let tasks = parse(&format!("{earlier}7. Finish\n   {line}\n")).tasks;
        (dependencies(&tasks).remove(6), tasks[6].unknown_dependencies.clone())
    };
    let known: [(&str, &[u32]); 12] = [
        ("Dependencies: Task 4 (schema), #6", &[4, 6]),
        ("**Depends on:** Steps 2-4", &[2, 3, 4]),
        ("depends on: 1 and 3", &[1, 3]),
        ("Depends on: tasks 1, 2, and 5.", &[1, 2, 5]),
        ("Blocked by: 2 to 3", &[2, 3]),
        ("Depends on: [1, 2]", &[1, 2]),
        ("Depends on: Build part c", &[2]),
        ("Dependencies: all previous steps", &[1, 2, 3, 4, 5, 6]),
        ("Dependencies: None (can start at once)", &[]),
        ("依赖：任务1、任务3", &[1, 3]),
        ("Dependencies: serde, React 18", &[6]),
        ("No label here.", &[6]),
    ];
    for (line, expected) in known {
        assert_eq!(last(line), (expected.to_vec(), vec![]), "{line}");
    }
    assert_eq!(last("Depends on: 2, Task 12"), (vec![2], vec!["Task 12".to_owned()]));
}

#[test]
fn dependencies_use_the_plans_own_numbers() {
    let from_zero = parse("## Phase 0: A\n## Phase 1: B\n## Phase 2: C\nDepends on: Phase 0\n");
    assert_eq!(dependencies(&from_zero.tasks)[2], [1]);
    let coded = parse("- [ ] T007 A\n- [ ] T008 B\n- [ ] T009 C\n- [ ] T010 D (depends on T007-T008)\n");
    assert_eq!(dependencies(&coded.tasks)[3], [1, 2]);
    let all_ones = parse("1. A\n1. B\n1. C\n   Depends on: 1\n");
    assert_eq!(dependencies(&all_ones.tasks)[2], [1]);
    let table = parse(
        "| ID | Task | Depends on | Check |\n|-|-|-|-|\n| A1 | A | — | `a \\| b` |\n| A2 | B | - | |\n\
         | A3 | C | A1 | |\n",
    );
    assert_eq!(dependencies(&table.tasks), [vec![], vec![], vec![1]]);
    assert_eq!(table.tasks[0].check.as_deref(), Some("a | b"));
}

#[test]
fn ratings_types_and_limits_are_read() {
    for (value, complexity) in
        [("★★★★☆", 4), ("⭐⭐⭐", 3), ("4/5", 4), ("8/10", 4), ("9", 5), ("High (new protocol)", 4)]
    {
        assert_eq!(task(&format!("- Complexity: {value}")).complexity, complexity, "{value}");
    }
    let rated = parse("1. Add it ★★★★☆\n").tasks.remove(0);
    assert_eq!((rated.title.as_str(), rated.complexity), ("Add it", 4));
    let both = task("Type: migration | Complexity: 5");
    assert_eq!((both.task_type, both.complexity), (TaskType::Other("migration".into()), 5));
    for (value, seconds) in [("90", Some(90)), ("1h 30m", Some(5400)), ("2 minutes", Some(120)), ("a while", None)] {
        assert_eq!(task(&format!("- Timeout: {value}")).timeout, seconds, "{value}");
    }
    assert!(!task("- Network: no").network && !task("- Network: requests are mocked").network);
}

#[test]
fn risks_have_their_severity() {
    let plan = parse("## Risks\n- **Low**: a\n- b (critical)\n- c\n\n| Risk | Impact |\n|-|-|\n| d | High |\n");
    let severities: Vec<Severity> = plan.risks.iter().map(|risk| risk.severity).collect();
    assert_eq!(severities, [Severity::Low, Severity::Critical, Severity::Medium, Severity::High]);
}
