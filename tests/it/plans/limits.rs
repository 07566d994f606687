//! Input at and past the limits.

use planwright::plan::{MAX_BYTES, MAX_NESTING, MAX_TASKS, ParseError};

use super::*;

fn list(count: usize, line: &str) -> String {
    (1..=count).map(|n| format!("{n}. Add part {n}\n{line}")).collect()
}

#[test]
fn what_is_not_text_is_refused_with_its_line() {
    assert_eq!(plan::decode(b"# Plan\n\x89PNG"), Err(ParseError::NotText { line: 2 }));
    assert_eq!(plan::decode(b"#\0 \0P\0"), Err(ParseError::NotText { line: 1 }));
}

#[test]
fn the_longest_chain_is_read_linted_and_exported() {
    let plan = document(&list(MAX_TASKS, "   Files: a.rs\n"));
    assert_eq!(plan::Graph::new(&plan).levels().len(), MAX_TASKS);
    assert_eq!(plan::lint(&plan, &|_| true).len(), 1, "one warning for all the missing checks");
    assert_eq!(parse(&plan.export()).tasks.len(), MAX_TASKS);
}

#[test]
fn each_limit_is_refused_by_name() {
    let huge = "x".repeat(MAX_BYTES + 1);
    assert_eq!(plan::decode(huge.as_bytes()), Err(ParseError::TooLarge));
    let mut stream = PlanStream::new(false);
    stream.push(&huge);
    assert_eq!(stream.finish(), Err(ParseError::TooLarge));
    assert_eq!(plan::parse(&list(MAX_TASKS + 1, "")), Err(ParseError::TooManyTasks(MAX_TASKS + 1)));
    let ours = format!("## Tasks\n{}## Notes\n### More\n", "### Add a part\n".repeat(MAX_TASKS + 1));
    assert_eq!(plan::parse(&ours), Err(ParseError::TooManyTasks(MAX_TASKS + 1)));
    assert_eq!(plan::parse(&list(1100, "   Depends on: all previous\n")), Err(ParseError::TooManyDependencies));
    let nested: String = (0..200).map(|depth| format!("{}- deeper\n", "  ".repeat(depth))).collect();
    assert_eq!(plan::parse(&nested), Err(ParseError::TooDeep { line: MAX_NESTING + 1 }));
    let json = format!("{{\"tasks\": [{{\"title\": \"a\", \"id\": {}", "[".repeat(100_000));
    assert!(matches!(plan::parse(&json), Err(ParseError::Json(_))));
}
