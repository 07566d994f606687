//! Writes any text as Markdown code, whatever backticks it holds.

/// One line as a code span.
pub fn code_span(code: &str) -> String {
    span_with(1, code)
}

/// A code block that ends with a line break. `language` may be empty.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = backticks(3, code);
    format!("{fence}{language}\n{}\n{fence}\n", code.trim_end_matches('\n'))
}

/// A code span between at least this many backticks.
pub(super) fn span_with(least_ticks: usize, code: &str) -> String {
    let ticks = backticks(least_ticks, code);
    let pad = if code.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{code}{pad}{ticks}")
}

/// A run of backticks that is longer than any in `code`.
fn backticks(at_least: usize, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
