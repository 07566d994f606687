//! Plans: read whole and streamed, linted, exported, edited and compared.

use planwright::plan::{
    self, Change, FindingLevel, Graph, ParseError, PlanContent, PlanDocument, PlanEdit, PlanStream, PlanTask, TaskId,
    TaskStatus,
};
use serde_json::{Value, json};

use super::{Target, pick, pieces};

pub const READING: Target = Target { name: "plan_reading", check: reading, samples: SAMPLES, words: WORDS };
pub const REVISING: Target = Target { name: "plan_revising", check: revising, samples: SAMPLES, words: WORDS };

const SAMPLES: &[&str] = &[
    "# Rates\n\nCache them.\n\n## Risks\n- (high) Stale.\n\n## Tasks\n\n### 1. Add a cache\nSmall.\n- Files: `a.py`\n\
     - Check: `make a`\n\n### 2. Use it\n- Depends on: 1\n- Network: yes\n- Timeout: 20m\n\n\
     ## Validation\n- Check: `make`\n",
    "Here it is.\n<plan>\n# Store\n## Steps\n1. [x] Add the store\n2. Use the store\n</plan>\nDone.",
    "- [x] Add the store\n  - in memory\n- [ ] Use the store\n",
    "Task 1: Add the store ✓\nKeep it small.\n\nTask 2: Use the store\nEverywhere.\n",
    "## Implementation\n**Step 1: Add the store** ✅\n1. a\n2. b\n\n**Step 2: Use the store**\n",
    "| # | Task | Status |\n|-|-|-|\n| 1 | Add the store | done |\n| 2 | Use the store | |\n",
    "---\nname: Store\ntodos:\n  - id: a\n    content: Add it\n    status: completed\n  - id: b\n    content: Use it\n---\n",
    r#"{"title": "Store", "tasks": [{"title": "Add it", "check": "make"}, {"title": "Use it", "files": ["a"]}]}"#,
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "\n", "\n\n", "\r\n", " ", "  ", "\t", "# ", "## ", "### ", "- ", "* ", "1. ", "2) ", "1.2 ", "[x] ", "[ ] ", "```",
    "~~~", "`", "**", "~~", "_", "|", "|-|-|", "---", "===", "<plan>", "</plan>", "<!--", "-->", "Tasks", "Task 1: ",
    "Phase ", "T001 ", "Risks", "Validation", "Check:", "Files:", "Depends on:", "Status: ", "todos:", "content: ", "(",
    ")", "[", "](", ":", "：", "第一步", "é", "İ", "✅", "★", "\u{fe0f}", "\u{a0}", "0", "9", "-", ",", "?", "Add it",
    "done", "{\"", "\\", "- Check: `cat a` ", "prints `b` ", "fails ", "→ ", "no matches ", "and ", "Expected: ", "Verify: ",
    "Only check: ", "'", " #",
];

fn reading(input: &[u8]) {
    let Some((text, content)) = read(input) else { return };
    for (task, order) in content.tasks.iter().zip(1..) {
        assert!(task.order == order && (1..=5).contains(&task.complexity), "{task:?}");
    }
    if !text.contains('\r') {
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(fields(&parse(&saved_on_windows)), fields(&content));
    }

    let (is_revising, size) = (pick(input, 2) == 1, text.len() / 4 + pick(input, 16));
    let stream = |deltas: &[String]| {
        let mut stream = PlanStream::new(is_revising);
        deltas.iter().for_each(|delta| drop(stream.push(delta)));
        stream.finish().map(|plan| plan.map(|plan| (plan.content.tasks.len(), fields(&plan.content), plan.complete)))
    };
    let streamed = stream(&pieces(&text, size));
    assert_eq!(streamed, stream(std::slice::from_ref(&text)));
    // Before a later tag there may be a plan that only quotes it, and a file's reader prefers that one.
    if let Ok(Some((1.., streamed, _))) = streamed
        && text.to_lowercase().rfind("<plan").is_none_or(|at| at == 0)
    {
        assert_eq!(streamed, fields(&content));
    }

    let plan = document(content);
    let (graph, findings) = (Graph::new(&plan), plan::lint(&plan, &|_| false));
    assert_eq!(graph.levels().concat().len(), plan.tasks.len());
    assert!(findings.iter().filter_map(|finding| finding.task).all(|order| plan.task_at(order).is_some()));
    let has_unknown = plan.tasks.iter().any(|task| !task.unknown_dependencies.is_empty());
    if plan.tasks.is_empty() || has_unknown || !graph.cycles().is_empty() {
        assert!(findings.iter().any(|finding| finding.level == FindingLevel::Error), "lint lets it run");
    }
}

fn revising(input: &[u8]) {
    let Some((_, content)) = read(input).filter(|(_, content)| !content.tasks.is_empty()) else { return };
    let mut plan = document(content);
    let chosen = pick(input, plan.tasks.len()) - 1;
    plan.tasks[chosen].status = [TaskStatus::Skipped, TaskStatus::Completed][input.len() % 2].clone();
    let promised = contract(&plan.tasks, &plan.validation);

    let exported = parse(&plan.export());
    assert_eq!(contract(&exported.tasks, &exported.validation), promised, "{}", exported.markdown);
    assert_eq!(plan.clone().revise(exported, plan.updated_at), Ok(false), "an untouched export is no revision");
    let from_json = parse(&serde_json::to_string(&plan).unwrap());
    assert_eq!(contract(&from_json.tasks, &from_json.validation), promised, "{}", from_json.markdown);

    let (id, mut expected) = (plan.tasks[chosen].id, plan.tasks.clone());
    let (edit, change) = match input.len() % 3 {
        0 => {
            expected[..=chosen].rotate_right(1);
            (PlanEdit::Move(id, 1), (chosen > 0).then_some(Change::Moved))
        }
        1 => {
            expected[chosen].check = Some("make `other`".into());
            (PlanEdit::SetCheck(id, expected[chosen].check.clone()), Some(Change::Changed))
        }
        _ => {
            let removed = expected.remove(chosen);
            for task in expected.iter_mut().filter(|task| task.dependencies.contains(&id)) {
                task.dependencies.extend(&removed.dependencies);
                task.dependencies.retain(|&dependency| dependency != id && dependency != task.id);
            }
            (PlanEdit::Remove(id), Some(Change::Removed))
        }
    };
    let edited = match plan.edited(&edit) {
        Err(ParseError::RivalList) => return,
        other => other.unwrap(),
    };
    let found = contract(&edited.tasks, &edited.validation);
    assert_eq!(found[0], contract(&expected, &[])[0], "after {edit:?}:\n{}", edited.markdown);
    assert!(expected.is_empty() || edited.validation == plan.validation, "after {edit:?}:\n{}", edited.markdown);
    let mut revised = plan.clone();
    revised.revise(edited, plan.updated_at).unwrap();
    let changes: Vec<_> = plan::diff(&plan, &revised).tasks.iter().map(|task| task.change).collect();
    assert!(change.is_none() || !changes.is_empty(), "the diff hides {edit:?}");
    assert!(!changes.contains(&Change::Added), "a task lost its identity in {edit:?}");
}

fn read(input: &[u8]) -> Option<(String, PlanContent)> {
    let text = plan::decode(input).ok()?;
    plan::parse(&text).ok().map(|content| (text, content))
}

#[track_caller]
fn parse(text: &str) -> PlanContent {
    plan::parse(text).unwrap()
}

fn document(content: PlanContent) -> PlanDocument {
    // No input names this workspace, whose absolute paths would be made relative.
    PlanDocument::new(content, "/\0".into(), None, String::new(), Default::default())
}

/// All that decides what a run does, with task numbers for the random ids.
fn contract(tasks: &[PlanTask], validation: &[String]) -> Value {
    let position = |id: &TaskId| tasks.iter().position(|task| task.id == *id).expect("a dependency is a task");
    let of_task = |task: &PlanTask| {
        let after: std::collections::BTreeSet<_> = task.dependencies.iter().map(position).collect();
        let is_runnable = task.unknown_dependencies.is_empty();
        json!([after, is_runnable, task.files, task.check, task.network, task.timeout, task.status])
    };
    json!([tasks.iter().map(of_task).collect::<Value>(), validation])
}

fn fields(plan: &PlanContent) -> Value {
    let words: Value = plan.tasks.iter().map(|task| json!([task.title, task.description, task.task_type])).collect();
    json!([plan.title, plan.description, plan.context, plan.risks, words, contract(&plan.tasks, &plan.validation)])
}
