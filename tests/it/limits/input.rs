//! What the user gives it: prompts, plans, and an editor's messages.

use super::*;

fn import(project: &Project, plan: &str) -> Ran {
    project.write("plan.md", plan);
    run(project, &["plan", "import", "plan.md"])
}

#[test]
fn piped_input_reaches_the_model_up_to_its_limit() {
    let ((model, project), limit) = (talking(), stated("Piped input"));
    run_on(&project, &["sum up"], endless()).expect(2).says(&mib(limit));
    project.write("log", "x".repeat(limit));
    run_on(&project, &["sum up"], File::open(project.root.join("log")).unwrap()).expect(0);
    assert!(model.last_request().latest().len() > limit);
}

#[test]
fn only_so_many_files_are_attached_and_a_flood_of_mentions_is_cheap() {
    let ((model, project), limit) = (talking(), stated("Attached files"));
    let mentions = numbered(limit + 1, |number| {
        project.write(&format!("f{number}"), "text");
        format!("@f{number} ")
    });
    run(&project, &[&(mentions + &"é@".repeat(30_000))]).expect(0).says(&format!("first {limit} "));
    assert_eq!(model.last_request().latest().matches("The user attached").count(), limit);
}

#[test]
fn an_editors_endless_message_ends_the_server() {
    run_on(&talking().1, &["acp"], endless()).expect(1).says(&mib(stated("An editor's message")));
}

#[test]
fn a_plan_past_a_limit_is_refused_and_not_saved() {
    let project = Project::new();
    let named = |what| format!("limit of {}", stated(what));
    run_on(&project, &["plan", "import", "-"], endless()).expect(1).says(&mib(stated("A plan")));
    let tasks = |count, field: &str| numbered(count, |number| format!("{number}. Add part {number}\n{field}"));
    import(&project, &tasks(stated("Tasks") + 1, "")).expect(1).says(&format!("limit is {}", stated("Tasks")));
    import(&project, &tasks(1100, "   Depends on: all previous\n")).expect(1).says(&named("Dependencies of all tasks"));
    let blocks = "Headings, list items and table rows";
    import(&project, &"# a\n".repeat(stated(blocks) + 1)).expect(1).says(&named(blocks));
    let nested = numbered(1000, |depth| format!("{}- deeper\n", "  ".repeat(depth - 1)));
    import(&project, &nested).expect(1).says(&named("Nesting in a plan"));
    import(&project, &format!("{{\"tasks\": [{{\"id\": {}", "[".repeat(DEEP))).expect(1).says("JSON");
    assert_eq!(run(&project, &["plan", "list", "--json"]).expect(0).json(), serde_json::json!([]));
}

#[test]
fn marks_that_never_close_overflow_nothing_in_a_plan() {
    let project = Project::new();
    let marks = ["> ", "[", "(", "*a ", "`a``", "<!--", "{a,", "$("].map(|mark| mark.repeat(DEEP / 10)).join(" ");
    let plan = format!("## Tasks\n### 1. Add {marks}\n{marks}\n- Files: {marks}\n- Check: {marks}\n");
    import(&project, &plan).expect(0).says("Tasks: 1");
}
