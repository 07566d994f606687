//! Revising, editing, comparing and exporting a plan.

use chrono::Utc;
use planwright::plan::{Change, Evidence, PlanEdit, PlanStatus, TaskStatus, Word};

use super::{forms::FORMS, *};

fn revised(plan: &PlanDocument, content: PlanContent) -> PlanDocument {
    let mut next = plan.clone();
    assert!(next.revise(content, Utc::now()).unwrap());
    next
}

fn changes(old: &PlanDocument, new: &PlanDocument) -> Vec<(u32, Change)> {
    plan::diff(old, new).tasks.iter().map(|task| (task.order, task.change)).collect()
}

fn numbered(count: usize) -> String {
    (1..=count)
        .map(|n| format!("### {n}. Build part{n}\n- Depends on: none\n- Check: `make p{n}`\n"))
        .fold("# P\n## Tasks\n".into(), |text: String, task| text + &task)
}

#[test]
fn a_change_to_one_task_in_twenty_shows_that_task_and_its_words() {
    let old = document(&numbered(20));
    let new = revised(&old, parse(&numbered(20).replace("make p7`", "make test7`")));
    let diff = plan::diff(&old, &new);
    assert_eq!((diff.from, diff.to, diff.fields.len(), changes(&old, &new)), (1, 2, 0, vec![(7, Change::Changed)]));
    assert_eq!(
        diff.tasks[0].fields[0].words,
        [Word::Same("make ".into()), Word::Removed("p7".into()), Word::Added("test7".into())]
    );
}

#[test]
fn renumbering_is_no_change_and_one_move_is_one_change() {
    let old = document(&numbered(5));
    let inserted = revised(&old, parse(&numbered(5).replace("### 1.", "### 0. Prepare\n### 1.")));
    assert_eq!(changes(&old, &inserted), [(1, Change::Added)]);
    let moved = revised(&old, old.edited(&PlanEdit::Move(old.tasks[0].id, 5)).unwrap());
    assert_eq!(changes(&old, &moved), [(5, Change::Moved)]);
    assert_eq!(plan::diff(&old, &moved).tasks[0].moved_from, Some(1));
}

#[test]
fn a_reworded_task_keeps_its_identity_and_evidence() {
    let mut old = document(RATES);
    old.set_status(PlanStatus::Approved, Utc::now()).unwrap();
    (old.tasks[0].status, old.tasks[0].evidence) = (TaskStatus::Completed, Some(Evidence::Proved));
    let new = revised(
        &old,
        parse(
            &RATES
                .replace("Add a TTL cache", "Add a small TTL cache")
                .replace("Use it for rates", "Use the cache for rates"),
        ),
    );
    assert_eq!(
        new.tasks.iter().map(|task| task.id).collect::<Vec<_>>(),
        old.tasks.iter().map(|task| task.id).collect::<Vec<_>>()
    );
    assert_eq!(
        (new.tasks[0].evidence, new.status, new.approved_at),
        (Some(Evidence::Proved), PlanStatus::PendingApproval, None)
    );
    assert_eq!(dependencies(&new.tasks)[1], [1]);
}

#[test]
fn new_work_does_not_inherit_a_finished_status_and_a_tick_finishes_nothing() {
    let old = document("- [x] Add tests for the parser\n- [ ] Ship it\n");
    let new = revised(&old, parse("- [x] Add tests for the lexer\n- [x] Ship it\n"));
    assert!(new.tasks.iter().all(|task| task.status == TaskStatus::Pending));
}

#[test]
fn two_thousand_reworded_tasks_are_all_recognised() {
    let old = document(&numbered(2000));
    let new =
        revised(&old, parse(&numbered(2000).replace("Build", "Now build").replace("### 1.", "### 0. Prepare\n### 1.")));
    assert!(old.tasks.iter().zip(&new.tasks[1..]).all(|(old, new)| old.id == new.id));
}

#[test]
fn the_same_text_or_an_untouched_export_is_no_revision() {
    let mut plan = document(RATES);
    plan.tasks[0].status = TaskStatus::Completed;
    let before = plan.clone();
    for text in [RATES.replace('\n', "\r\n"), before.export()] {
        assert!(!plan.revise(parse(&text), Utc::now()).unwrap());
    }
    assert_eq!(plan, before);
}

#[test]
fn removing_a_task_hands_its_dependencies_on_and_keeps_all_other_text() {
    let old = document(RATES);
    let new = revised(&old, old.edited(&PlanEdit::Remove(old.tasks[1].id)).unwrap());
    assert_eq!(
        (titles(&new.tasks), dependencies(&new.tasks)),
        (vec!["Add a TTL cache", "Describe the cache"], vec![vec![], vec![1]])
    );
    assert_eq!(changes(&old, &new), [(2, Change::Removed), (2, Change::Changed)]);
    assert_eq!(plan::diff(&old, &new).fields, []);
    assert_eq!(new.edited(&PlanEdit::Remove(old.tasks[1].id)), Err(plan::ParseError::NoSuchTask));
}

#[test]
fn removing_the_last_task_does_not_turn_another_list_into_tasks() {
    let plan = document("# Plan\n## Tasks\n### 1. Add it\n- Check: `a`\n## Approach\n1. Run this\n2. Run that\n");
    let edited = plan.edited(&PlanEdit::Remove(plan.tasks[0].id)).unwrap();
    assert!(edited.tasks.is_empty() && edited.markdown.contains("2. Run that"), "{}", edited.markdown);
}

#[test]
fn a_direct_edit_changes_only_what_it_names_in_every_form() {
    for (form, text) in FORMS {
        let old = document(text);
        let new =
            revised(&old, old.edited(&PlanEdit::SetCheck(old.tasks[1].id, Some("echo `x` | wc".into()))).unwrap());
        assert_eq!(changes(&old, &new), [(2, Change::Changed)], "{form}");
        assert_eq!(new.tasks[1].check.as_deref(), Some("echo `x` | wc"), "{form}");
        for line in old.other_text().lines() {
            assert!(new.markdown.contains(line), "{form} lost {line}");
        }
    }
}

#[test]
fn export_then_import_loses_nothing_in_any_form() {
    for (form, text) in FORMS.iter().chain([&("ours", RATES)]) {
        for statuses in [[TaskStatus::Pending, TaskStatus::Completed], [TaskStatus::Completed, TaskStatus::Skipped]] {
            let mut plan = document(text);
            plan.tasks.iter_mut().zip(statuses).for_each(|(task, status)| task.status = status);
            for exported in [plan.export(), serde_json::to_string(&plan).unwrap()] {
                let again = document(&exported);
                assert_eq!(task_fields(&again.tasks), task_fields(&plan.tasks), "{form}:\n{exported}");
                assert_eq!((&again.title, again.other_text()), (&plan.title, plan.other_text()), "{form}");
                assert_eq!(again.export(), plan.export(), "{form}");
            }
        }
    }
}

#[test]
fn an_export_has_ticks_and_one_diagram_beside_the_authors_own() {
    let mut plan = document(&format!("{}\n```mermaid\ngraph TD\n```\n", RATES.replace("a TTL", "a \"TTL\"")));
    plan.tasks[0].status = TaskStatus::Completed;
    let export = document(&plan.export()).export();
    assert!(
        export.contains("### 1. [x] Add a")
            && export.contains("t1[\"1. Add a #34;TTL#34; cache ✓\"]")
            && export.contains("t1 --> t2"),
        "{export}"
    );
    assert_eq!(export.matches("```mermaid").count(), 2);
}

#[test]
fn json_whose_fields_were_edited_is_believed_over_its_markdown() {
    let mut plan = document(RATES);
    plan.tasks[1].check = Some("make test".into());
    let again = document(&serde_json::to_string(&plan).unwrap());
    assert_eq!((task_fields(&again.tasks), again.other_text()), (task_fields(&plan.tasks), plan.other_text()));
    let broken = plan::parse(r#"{"tasks": [{"check": "x"}]}"#).unwrap_err().to_string();
    assert!(broken.contains("missing field `title`"), "{broken}");
}

#[test]
fn restoring_a_revision_brings_a_removed_task_back_as_itself() {
    let first = document(RATES);
    let second = revised(&first, first.edited(&PlanEdit::Remove(first.tasks[1].id)).unwrap());
    assert_eq!(revised(&second, first.content().unwrap()).tasks, first.tasks);
}
