//! Inputs with which the fuzzer showed a fault.

use planwright::plan::{self, ParseError, PlanDocument, PlanEdit};

use super::{check, targets::named};

#[test]
fn a_loop_that_sets_its_own_variable_twice_is_judged() {
    check(&named("shell"), b"for f in a b; do n=1; n=2; echo $n; done");
}

#[test]
fn a_merge_that_drops_the_last_line_end_drops_all_of_it_and_no_line() {
    for input in ["a\nb\n%\r\nb%a", "b\n%\nb%", "c%A\naa\n\nc\n%c%A\nbb\r\n"] {
        check(&named("merges"), input.as_bytes());
    }
}

#[test]
fn a_replacement_character_in_an_edit_matches_no_part_of_another_character() {
    for input in ["\u{fffd}\nb%\u{fffd}\n%", "a😀%a\u{fffd}%b"] {
        check(&named("edits"), input.as_bytes());
    }
}

#[test]
fn an_edit_that_would_make_another_list_the_tasks_is_refused() {
    let content = plan::parse("---\ntodos:\n  - Add it\ntodos:\n  - Use it\n---\n").unwrap();
    let plan = PlanDocument::new(content, "/project".into(), None, String::new(), Default::default());
    assert_eq!(plan.edited(&PlanEdit::Remove(plan.tasks[0].id)), Err(ParseError::RivalList));
}

#[test]
fn plan_tags_in_an_exports_text_are_not_the_plan() {
    check(&named("plan_revising"), b"---\ntodos:\n- g\n---\n<plan>1. e</plan>");
}

#[test]
fn an_edit_after_which_a_task_would_have_other_terms_is_refused() {
    check(&named("plan_revising"), "计划在\n- [)\n\n## \n- Check: `<`\n".as_bytes());
}

#[test]
fn so_is_one_whose_new_check_would_be_joined_with_a_stray_one() {
    check(&named("plan_revising"), "\ndri bat itsith a te跦定**目*`src/`, `tests/` 于仓库根罕**ot 项目*`src/ModulodCot/`\n- 下餺的路径假定为 Godot 项目 - 根据an 翛行蕴\n\nPhase 3.1: 设\n- [x]01 塹结构）照实爒在 /Mladot.e.t/ 中 化 齮\n- [x] T00 (\n\n## \n- Check: `>`\n".as_bytes());
}

#[test]
fn a_todos_files_are_read_under_any_of_their_names() {
    check(&named("plan_revising"), b"---\ntodos:\n- d\n File:b\n content:t\n---");
}

#[test]
fn an_edit_is_refused_even_if_the_list_that_takes_over_has_the_same_terms() {
    let task = "Greet\n- Check: `sh hi.sh` greets politely\n";
    let text = format!("## Tasks\n### 0. {task}## Plan of Work\n### 2. Greet\n## Tasks\n### 1. {task}More.\n");
    let plan =
        PlanDocument::new(plan::parse(&text).unwrap(), "/project".into(), None, String::new(), Default::default());
    assert_eq!(plan.edited(&PlanEdit::Move(plan.tasks[0].id, 1)), Err(ParseError::RivalList));
}

#[test]
fn an_edit_after_which_a_stray_fence_would_hide_a_dependency_is_refused() {
    let text = "## Phase 4: A\n}\n```\n\n#### 3.3 . Read \n## Phase 4: B\n# Validation\n````";
    let plan =
        PlanDocument::new(plan::parse(text).unwrap(), "/project".into(), None, String::new(), Default::default());
    assert_eq!(plan.edited(&PlanEdit::Move(plan.tasks[1].id, 1)), Err(ParseError::RivalList));
}
