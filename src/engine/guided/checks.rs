//! Finds the command that runs a project's tests, since a weak model makes one up.

use super::files::{Project, is_test, name_of};

/// A file at the top that marks a kind of project, what it must hold, and the command that runs such a project's tests.
const MARKS: &[(&str, &str, &str)] = &[
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("package.json", "\"test\"", "npm test"),
    ("pytest.ini", "", "python3 -m pytest"),
    ("conftest.py", "", "python3 -m pytest"),
    ("pyproject.toml", "pytest", "python3 -m pytest"),
    ("Makefile", "\ntest:", "make test"),
];
/// A test file's ending, what it must hold, and what runs it. The first that fits counts.
const RUNNERS: &[(&str, &str, &str)] = &[
    (".py", "TestCase", "python3 -m unittest"),
    (".py", "def test", "python3 -m pytest"),
    (".py", "", "python3"),
    (".js", "", "node"),
    (".mjs", "", "node"),
    (".cjs", "", "node"),
    (".rb", "", "ruby"),
    (".sh", "", "bash"),
];

/// How the tests that rank highest are probably run.
pub fn test_command(project: &Project<'_>, ranked: &[(usize, String)]) -> Option<String> {
    let holds = |file: &str, text: &str| project.start_of(file).is_some_and(|start| start.contains(text));
    if let Some((.., command)) = MARKS.iter().find(|(mark, text, _)| holds(mark, text)) {
        return Some((*command).to_owned());
    }
    let mut tests = ranked.iter().map(|(_, file)| file).filter(|file| is_test(name_of(file)));
    tests.find_map(|file| {
        let (.., runner) = RUNNERS.iter().find(|(ending, text, _)| file.ends_with(ending) && holds(file, text))?;
        Some(format!("{runner} {}", shlex::try_quote(file).ok()?))
    })
}
