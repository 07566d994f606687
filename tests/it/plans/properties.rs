//! What holds for every plan and every text.

use planwright::plan::{PlanEdit, Risk, Severity, TaskId, TaskStatus, TaskType};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use super::{forms::FORMS, *};

/// Pieces of syntax that mean something to the parser, to be thrown together.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n", "\n\n", "\r\n", " ", "  ", "\t", "# ", "## ", "### ", "- ", "* ", "1. ", "2) ", "1.2 ", "[x] ",
    "[ ] ", "```", "~~~", "`", "**", "~~", "_", "|", "|-|-|", "---", "===", "<plan>", "</plan>", "<!--", "-->",
    "Tasks", "Task 1: ", "Phase ", "T001 ", "Risks", "Validation", "Check:", "Files:", "Depends on:", "Status: ",
    "todos:", "content: ", "(", ")", "[", "](", ":", "：", "第一步", "é", "İ", "✅", "★", "\u{fe0f}", "\u{a0}", "0", "9",
    "-", ",", "?", "Add it", "done", "{\"", "\\",
];

/// A real plan with pieces of syntax dropped into it, or nothing but such pieces, or any text at all.
fn text() -> impl Strategy<Value = String> {
    let soup = |most| vec(select(PIECES), 0..most).prop_map(|pieces| pieces.concat());
    let plans: Vec<String> = FORMS
        .iter()
        .map(|(_, text)| (*text).to_owned())
        .chain([RATES.into(), format!("<plan>\n{RATES}</plan>")])
        .collect();
    let damaged = (select(plans), vec((any::<Index>(), soup(4)), 0..6)).prop_map(|(mut text, insertions)| {
        for (at, piece) in insertions {
            text.insert_str(text.floor_char_boundary(at.index(text.len())), &piece);
        }
        text
    });
    prop_oneof![4 => damaged, 4 => soup(80), 1 => any::<String>()]
}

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
    fn any_split_of_a_reply_gives_the_same_plan(text in text(), cuts in vec(any::<Index>(), 0..12), revising: bool) {
        let cuts = cuts.iter().map(|cut| text.floor_char_boundary(cut.index(text.len() + 1)));
        let mut cuts: Vec<usize> = cuts.chain([0, text.len()]).collect();
        cuts.sort_unstable();
        let read = |deltas: Vec<&str>| {
            let mut stream = PlanStream::new(revising);
            deltas.into_iter().for_each(|delta| drop(stream.push(delta)));
            let summary = |StreamedPlan { content, tagged, complete }| {
                (all_fields(&content), content.tasks.len(), tagged, complete)
            };
            stream.finish().map(|plan| plan.map(summary))
        };
        let split = read(cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect());
        prop_assert_eq!(&split, &read(vec![&text]));
        if let Ok(Some((fields, 1.., ..))) = split && text.rfind("<plan>").is_none_or(|at| at == 0) {
            prop_assert_eq!(fields, all_fields(&parse(&text)));
        }
    }

    #[test]
    fn rendering_then_parsing_is_the_identity(content in content()) {
        let text = content.render();
        prop_assert_eq!(all_fields(&parse(&text)), all_fields(&content), "{}", text);
    }

    #[test]
    fn any_text_can_be_linted_edited_and_exported(text in text()) {
        let Ok(content) = plan::parse(&text) else { return Ok(()) };
        let mut plan = PlanDocument::new(content, "/project".into(), None, String::new(), chrono::Utc::now());
        prop_assert!(plan.tasks.len() + plan::lint(&plan, &|_| false).len() > 0);
        let Some(first) = plan.tasks.first_mut() else { return Ok(()) };
        first.status = TaskStatus::Skipped;
        let edit = PlanEdit::Move(first.id, 1);
        for again in [parse(&plan.export()), plan.edited(&edit).unwrap()] {
            prop_assert_eq!(dependencies(&again.tasks), dependencies(&plan.tasks), "{}", again.markdown);
            prop_assert_eq!(&again.tasks[0].status, &TaskStatus::Skipped, "{}", again.markdown);
        }
    }
}
