//! Finding a plan in a model's reply.

use super::*;

#[test]
fn drafts_fill_in_while_a_tagged_plan_arrives() {
    let reply = format!("I will put it in `<plan>` tags.\n\n<plan>\n{RATES}</plan>\n\nShall I go on?\n1. Yes\n2. No\n");
    let mut stream = PlanStream::new(false);
    let mut counts: Vec<usize> =
        reply.split_inclusive(|_| true).filter_map(|delta| stream.push(delta)).map(|draft| draft.tasks.len()).collect();
    counts.dedup();
    assert_eq!(counts, [0, 1, 2, 3]);
    let plan = stream.finish().unwrap().unwrap();
    assert!(plan.tagged && plan.complete);
    assert_eq!(plan.content.markdown, RATES);
}

#[test]
fn tags_are_found_however_they_are_placed() {
    let replies = [
        "Here it is: <plan>\n1. Add it\n2. Use it</plan>",
        "<PLAN>\n    ## Tasks\n    1. Add it\n    2. Use it\n</PLAN>",
        "<plan>\n```markdown\n# P\n1. Add it\n2. Use it\n```\n</plan>",
        "<plan>\n1. Old\n</plan>\nOn second thought:\n<plan>\n1. Add it\n2. Use it\n</plan>",
        "<plan>\n1. Add it\n   It parses `</plan>` and <plan> tags.\n   ```\n   </plan>\n   ```\n2. Use it\n</plan>",
        "<plan>\n1. Add it\n2. Use it\n```sh\nnever closed\n</plan>",
        "<plan>{\"tasks\": [{\"title\": \"Add it\"}, {\"title\": \"Use it\"}]}</plan>",
    ];
    for reply in replies {
        let plan = stream([reply], true).expect(reply);
        assert_eq!(
            (titles(&plan.content.tasks), plan.tagged, plan.complete),
            (vec!["Add it", "Use it"], true, true),
            "{reply}"
        );
    }
}

#[test]
fn a_plan_that_is_cut_off_is_incomplete() {
    for revising in [false, true] {
        let plan = stream(["<plan>\n# P\n## Tasks\n### 1. Add it\n- Check: `pyt"], revising).unwrap();
        assert_eq!((plan.complete, plan.content.tasks.len(), &plan.content.tasks[0].check), (false, 1, &None));
    }
}

#[test]
fn questions_code_and_answers_are_not_plans() {
    let replies = [
        "Before I plan:\n1. Which database do you use?\n2. Is downtime acceptable?",
        "I need to know:\n1. The database\n2. The deadline",
        "Which do you prefer?\n1. Use Redis\n2. Use a file",
        "A plan looks like this:\n```\n<plan>\n1. Add it\n</plan>\n```",
        "I write plans between <plan> and </plan>.",
        "The project has two modules:\n1. `rates.py` fetches rates\n2. `cart.py` sums prices",
        "It is slow for two reasons:\n1. The API is called each time.\n2. There is no pool.",
        "Some thoughts:\n- speed\n- size",
    ];
    for reply in replies {
        assert_eq!([stream([reply], false), stream([reply], true)], [None, None], "{reply}");
    }
}

#[test]
fn a_list_starts_a_plan_but_does_not_replace_one() {
    let replies = [
        "1. Add the cache\n2. Use it",
        "- [ ] Add the cache\n- [ ] Use it",
        "To try it by hand, follow these steps:\n1. Start the server\n2. Open the page",
        "Task 1: Adds the cache.\n\nTask 2: Uses it.",
        "## Why the plan has two steps\n1. Add the cache first\n2. Use it later",
        "The plan has two weak points:\n1. Add a lock later\n2. Keep an eye on memory",
    ];
    for reply in replies {
        assert!(stream([reply], false).is_some_and(|plan| !plan.tagged && plan.content.tasks.len() == 2), "{reply}");
        assert_eq!(stream([reply], true), None, "{reply}");
    }
}

#[test]
fn an_untagged_reply_that_is_plainly_a_plan_replaces_one() {
    let replies = [
        RATES,
        "## Steps\n1. Add it\n2. Use it",
        "Here is the revised plan:\n\n1. Add it\n2. Use it",
        "1. Add it\nCheck: `a`\n2. Use it\nCheck: `b`",
    ];
    for reply in replies {
        assert!(stream([reply], true).is_some_and(|plan| plan.content.tasks.len() > 1), "{reply}");
    }
}

#[test]
fn a_fence_that_closes_at_the_margin_swallows_no_step() {
    let plan = stream(
        ["1. Change it:\n   ```python\nx = 1\n```\n2. Test it\n```python\nassert x\n```\n3. Run it\nCheck: `pytest`"],
        false,
    )
    .unwrap()
    .content;
    assert_eq!(titles(&plan.tasks), ["Change it:", "Test it", "Run it"]);
    assert!(plan.tasks[1].description.contains("assert x"));
    assert_eq!(plan.tasks[2].check.as_deref(), Some("pytest"));
}

#[test]
fn the_text_read_for_drafts_grows_in_step_with_the_plan() {
    let read_for = |tasks: usize| {
        let mut stream = PlanStream::new(false);
        stream.push("<plan>\n");
        (1..=tasks)
            .filter_map(|n| stream.push(&format!("{n}. Add part {n:04}\n")))
            .map(|draft| draft.markdown.len())
            .sum::<usize>()
    };
    assert!(read_for(1000) < 13 * read_for(100));
}
