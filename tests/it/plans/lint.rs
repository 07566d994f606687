//! Lint and the dependency graph.

use planwright::plan::{FindingLevel, Graph, TaskStatus};

use super::*;

/// A plan whose tasks have these fields, separated by `|`, and a sound check unless they give one.
fn plan_of(tasks: &[&str]) -> PlanDocument {
    let task = |(fields, n): (&&str, u32)| {
        let check = if fields.contains("Check") { "" } else { "- Check: `make test`\n" };
        format!("### {n}. Work {n}\n- {}\n{check}", fields.replace(" | ", "\n- "))
    };
    document(&format!("## Tasks\n{}", tasks.iter().zip(1..).map(task).collect::<String>()))
}

fn findings(tasks: &[&str]) -> Vec<(FindingLevel, String)> {
    plan::lint(&plan_of(tasks), &|path| path == "old.py")
        .into_iter()
        .map(|finding| (finding.level, finding.message))
        .collect()
}

#[test]
fn each_fault_is_reported_once_with_its_level() {
    use FindingLevel::{Error, Warning};
    let faults: [(&[&str], FindingLevel, &str); 15] = [
        (&[], Error, "no tasks"),
        (
            &["Depends on: 3", "Depends on: 1", "Depends on: 2"],
            Error,
            "Task 1 is in a dependency cycle with tasks 2, 3",
        ),
        (&["Depends on: 1"], Error, "depends on itself"),
        (&["Depends on: 9"], Error, "unknown dependency: no task is \"9\""),
        (&["Files: `src/../../x`"], Error, "outside the workspace"),
        (&["Files: `/etc/hosts`"], Error, "outside the workspace"),
        (&["Files: `~/.bashrc`"], Error, "outside the workspace"),
        (&["Check: none"], Warning, "has no check"),
        (&["Check: `echo done`"], Warning, "trivial check"),
        (&["Check: `pytest || true`"], Warning, "trivial check"),
        (&["Type: Edit | Files: `new.py`"], Warning, "`new.py`, but it does not exist"),
        (&["Type: Delete | Files: `old.py`", "Type: Edit | Files: `old.py`"], Warning, "task 1 deletes it first"),
        (
            &["Files: `old.py`", "Depends on: none | Files: `./old.py`"],
            Warning,
            "Task 2 and task 1 both change `old.py`",
        ),
        (&["Files: `old.py`", "Depends on: none | Files: `*.py`"], Warning, "both change `old.py`"),
        (&["Check: `pip install x && pytest`"], Warning, "`pip install` but has no network"),
    ];
    for (tasks, level, words) in faults {
        let found = findings(tasks);
        assert!(
            matches!(&found[..], [(only, message)] if *only == level && message.contains(words)),
            "{tasks:?}: {found:?}"
        );
    }
}

#[test]
fn sound_plans_have_no_findings() {
    let plans: [&[&str]; 4] = [
        &["Type: Create | Files: `new.py`", "Type: Test", "Type: Edit | Files: `new.py`, `old.py`"],
        &["Network: yes | Check: `npm ci && npm test`"],
        &["Check: `echo 1 | python3 a.py`", "Check: `cd web && npm test`", "Check: `grep -q 'a; true' b`"],
        &["Type: Research | Check: none"],
    ];
    for tasks in plans {
        assert_eq!(findings(tasks), [], "{tasks:?}");
    }
}

#[test]
fn the_graph_of_a_diamond() {
    let mut plan = plan_of(&[
        "Files: a.c",
        "Depends on: 1 | Complexity: 5 | Files: b.c",
        "Depends on: 1 | Files: c.c",
        "Depends on: 2, 3",
    ]);
    let graph = Graph::new(&plan);
    assert_eq!(graph.levels(), [vec![0], vec![1, 2], vec![3]]);
    assert_eq!(
        (graph.dependencies(3), graph.dependents(0), graph.dependents(2)),
        (&[1, 2][..], vec![1, 2, 3], vec![3])
    );
    assert_eq!([0, 1, 2].map(|task| graph.chain_weight(task)), [9, 7, 4]);
    assert_eq!(plan::width(&plan), 2);
    plan.tasks[2].files = vec!["*.c".into()];
    assert_eq!(plan::width(&plan), 1);
    plan.tasks.iter_mut().for_each(|task| task.status = TaskStatus::Completed);
    assert_eq!(plan::width(&plan), 0);
}

#[test]
fn a_cycle_still_has_levels() {
    let graph = Graph::new(&plan_of(&["Depends on: 2", "Depends on: 1", "Depends on: 2"]));
    assert_eq!((graph.levels(), graph.dependents(0)), (vec![vec![0, 1], vec![2]], vec![1, 2]));
}
