//! Any plan that is rendered is read back as it was.

use planwright::plan::{Risk, Severity, TaskId, TaskStatus, TaskType};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use super::*;

fn sentence() -> impl Strategy<Value = String> {
    let words = [
        "Add",
        "tests",
        "risks",
        "Validation",
        "`a_b*`",
        "src/*.rs",
        "缓存",
        "größer",
        "(soon)",
        "v2",
        "a|b",
        "why?",
        "Phase",
        "note:",
    ];
    vec(select(words.to_vec()), 1..5).prop_map(|words| words.join(" "))
}

fn body() -> impl Strategy<Value = String> {
    let blocks = [
        "- a point\n  - and another",
        "1. first\n2. second",
        "#### Details",
        "```sh\n## Tasks\n- Check: `no`\n```",
        "- [x] a box",
        "Verify: `npm test`",
    ];
    vec(
        prop_oneof![sentence().prop_map(|text| format!("So {text}.")), select(blocks.to_vec()).prop_map(String::from)],
        0..3,
    )
    .prop_map(|blocks| blocks.join("\n\n"))
}

fn command() -> impl Strategy<Value = String> {
    prop_oneof!["[!-~]([ -~]{0,30}[!-~])?", Just("if true; then\n  echo '```'\nfi".to_owned())]
}

fn task() -> impl Strategy<Value = (PlanTask, Vec<Index>)> {
    let types = vec![TaskType::Research, TaskType::Edit, TaskType::Build, TaskType::Other("Migration".into())];
    let statuses = vec![TaskStatus::Pending, TaskStatus::Completed, TaskStatus::Skipped];
    let files = proptest::collection::btree_set("[a-z*/_é,]{1,8}( [a-z])?", 0..3);
    let limits = (1..=5_u8, any::<bool>(), option::of(1..200_000_u64));
    (
        sentence(),
        body(),
        select(types),
        select(statuses),
        files,
        option::of(command()),
        limits,
        vec(any::<Index>(), 0..3),
    )
        .prop_map(
            |(title, description, task_type, status, files, check, (complexity, network, timeout), after)| {
                let files = files.into_iter().collect();
                let blank = parse("1. a").tasks.remove(0);
                (
                    PlanTask {
                        id: TaskId::random(),
                        title,
                        description,
                        task_type,
                        status,
                        files,
                        check,
                        complexity,
                        network,
                        timeout,
                        ..blank
                    },
                    after,
                )
            },
        )
}

fn content() -> impl Strategy<Value = PlanContent> {
    let risk = (sentence(), select(vec![Severity::Low, Severity::Medium, Severity::High, Severity::Critical]));
    let risks = vec(risk.prop_map(|(description, severity)| Risk { description, severity }), 0..3);
    (
        sentence(),
        body().prop_filter("a heading ends the introduction", |text| !text.contains("####")),
        body(),
        risks,
        vec(task(), 1..6),
        option::of(command()),
    )
        .prop_map(|(title, description, context, risks, tasks, validation)| {
            let ids: Vec<TaskId> = tasks.iter().map(|(task, _)| task.id).collect();
            let link = |((task, after), order): ((PlanTask, Vec<Index>), u32)| {
                let dependencies =
                    ids.iter().filter(|id| after.iter().any(|index| index.get(&ids) == *id)).copied().collect();
                PlanTask { order, dependencies, ..task }
            };
            let tasks = tasks.into_iter().zip(1..).map(link).collect();
            PlanContent {
                title,
                description,
                context,
                risks,
                tasks,
                validation: validation.into_iter().collect(),
                markdown: String::new(),
            }
        })
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rendering_then_parsing_is_the_identity(content in content()) {
        let text = content.render();
        prop_assert_eq!(all_fields(&parse(&text)), all_fields(&content), "{}", text);
    }
}
