//! Writes the shell command that passes only if another command does what is expected of it.

use super::vocabulary;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expectation {
    Status(u32),
    Failure,
    Silence,
    /// All of the output.
    Whole(String),
    Line(String),
    /// A whole word, in any case.
    Word(String),
    Part(String),
    Absent(String),
    /// The output is a number, which is compared by an operator of `test`.
    Number(&'static str, u32),
    /// The same for the number of its lines.
    Lines(&'static str, u32),
}

impl Expectation {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failure | Self::Status(1..))
    }

    /// `Hello, <name>` and `{"id": …}` are patterns, which no output is equal to.
    pub fn is_testable(&self) -> bool {
        let is_literal =
            |text: &str| !text.is_empty() && !["...", "…", "\\n", "\0"].iter().any(|gap| text.contains(gap));
        match self {
            Self::Whole(text) | Self::Line(text) => {
                is_literal(text) && (!(text.contains('<') && text.contains('>')) || text.contains("</"))
            }
            Self::Word(text) | Self::Part(text) | Self::Absent(text) => is_literal(text),
            _ => true,
        }
    }
}

/// The command that something is expected of. The same words mean different things of a search, a count and a test.
pub struct Subject<'a> {
    command: &'a str,
    /// The words of its last simple command, whose status and output are those of the whole.
    last: Vec<String>,
    /// It exits with 1 when it finds nothing, and with more when it could not look.
    pub is_search: bool,
}

impl<'a> Subject<'a> {
    pub fn new(command: &'a str) -> Self {
        let words = shlex::split(command).unwrap_or_default();
        let ends = |word: &String| matches!(word.as_str(), "|" | "||" | "&&") || word.ends_with(';');
        let last = words.rsplit(ends).next().unwrap_or_default().to_vec();
        let program = last.iter().find(|word| *word != "git");
        let is_search = !command.starts_with('!') && program.is_some_and(|name| vocabulary::SEARCH.has(name));
        Self { command, last, is_search }
    }

    fn has_option(&self, letter: char, long: &str) -> bool {
        self.last
            .iter()
            .any(|word| word == long || word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
    }

    pub fn operands(&self) -> usize {
        self.last.iter().skip(1).filter(|word| !word.starts_with('-')).count()
    }

    fn is_wc(&self) -> bool {
        self.last.first().is_some_and(|program| program == "wc")
    }

    fn prints_a_count(&self) -> bool {
        self.is_wc() || self.is_search && self.has_option('c', "--count")
    }

    /// Whether a number that is said of it is how many it finds.
    pub fn counts(&self) -> bool {
        self.is_wc() || self.is_search && !self.has_option('o', "--only-matching") && !self.has_option('q', "--quiet")
    }

    pub fn prints_a_value(&self) -> bool {
        self.counts() || vocabulary::PRINTS_A_VALUE.occurs_in(&self.last.join(" "))
    }

    pub fn hides_http_status(&self) -> bool {
        self.last.first().is_some_and(|program| program == "curl") && !self.command.contains("http_code")
    }

    pub fn runs_tests(&self) -> bool {
        vocabulary::TEST_RUNNER.occurs_in(&self.last.join(" ")) && !self.is_search
    }

    /// "`git status` is clean" is not about its exit status.
    pub fn always_passes(&self) -> bool {
        let has = |word: &str| self.last.iter().any(|own| own == word);
        has("git") && (has("status") || has("diff")) && !["--exit-code", "--quiet", "--check"].into_iter().any(has)
    }

    pub fn nothing(&self) -> Expectation {
        match self {
            _ if self.prints_a_count() => Expectation::Number("-eq", 0),
            _ if self.is_search && !self.has_option('L', "--files-without-match") => Expectation::Status(1),
            _ => Expectation::Silence,
        }
    }

    pub fn lines(&self, by: &'static str, count: u32) -> Expectation {
        if self.prints_a_count() { Expectation::Number(by, count) } else { Expectation::Lines(by, count) }
    }

    pub fn number(&self, by: &'static str, count: u32) -> Expectation {
        if self.is_search { self.lines(by, count) } else { Expectation::Number(by, count) }
    }

    /// A search and a test runner print more on the line, and so does whatever follows `Usage:`.
    pub fn line(&self, text: &str) -> Expectation {
        let text = text.strip_suffix("\\n").unwrap_or(text).to_owned();
        let is_part = self.is_search || self.runs_tests() || text.ends_with(':');
        if is_part { Expectation::Part(text) } else { Expectation::Line(text) }
    }

    /// The command with its tests. It still prints its output, which is what a failed check is repaired from.
    pub fn check(&self, expected: &[Expectation]) -> String {
        let command = self.command;
        let tests: Vec<String> = expected.iter().filter_map(|expectation| self.test_of_output(expectation)).collect();
        let stated = expected.iter().find(|expectation| matches!(expectation, Expectation::Status(_)));
        let status = |code: &str| match stated.or(expected.iter().find(|expectation| expectation.is_failure())) {
            Some(Expectation::Status(wanted)) => format!("[ {code} = {wanted} ]"),
            // A program that is missing or cannot be run has not failed as it was meant to.
            Some(_) => format!("[[ ! {code} =~ ^(0|126|127)$ ]]"),
            None if self.is_search => format!("[ {code} -le 1 ]"),
            None => format!("[ {code} = 0 ]"),
        };
        if tests.is_empty() && !expected.iter().any(Expectation::is_failure) {
            return command.to_owned();
        }
        let needs_own_lines = command.contains('\n') || command.contains(" #") || command.ends_with('\\');
        let is_simple = !needs_own_lines && !command.contains([';', '&']) && !command.starts_with('(');
        if tests.is_empty() && is_simple && !command.starts_with("ex") {
            return format!("{command}; {}", status("$?"));
        }
        // Progress and warnings would spoil a comparison with all of the output.
        let only_stdout = expected.iter().any(|expectation| {
            matches!(expectation, Expectation::Whole(_) | Expectation::Number(..) | Expectation::Lines(..))
        });
        let merge = if only_stdout { "" } else { "exec 2>&1; " };
        let run = match command {
            _ if needs_own_lines => format!("\n{merge}{command}\n"),
            _ if only_stdout && command.starts_with('(') => format!(" {command}"),
            _ if is_simple && !only_stdout && !command.contains(['|', '>']) => format!("{command} 2>&1"),
            _ => format!("{merge}{command}"),
        };
        format!("out=$({run}); code=$?; echo \"$out\"; {}", [vec![status("$code")], tests].concat().join(" && "))
    }

    fn test_of_output(&self, expectation: &Expectation) -> Option<String> {
        let grep =
            |options: &str, text: &str| Some(format!("grep {options} -- {} <<<\"$out\"", shlex::try_quote(text).ok()?));
        match expectation {
            Expectation::Status(_) | Expectation::Failure => None,
            Expectation::Silence => Some("[ -z \"$out\" ]".into()),
            Expectation::Whole(text) => Some(format!("[ \"$out\" = {} ]", shlex::try_quote(text).ok()?)),
            Expectation::Line(text) => grep("-qxF", text),
            Expectation::Word(text) => grep("-qiwF", text),
            Expectation::Part(text) => grep("-qF", text),
            Expectation::Absent(text) => Some(format!("! {}", grep("-qF", text)?)),
            // `wc` puts the name of its file after the number.
            Expectation::Number(by, count) if self.is_wc() && self.operands() == 1 && !self.command.contains('<') => {
                Some(format!("[ \"${{out% *}}\" {by} {count} ]"))
            }
            // `rg --count` prints nothing for none.
            Expectation::Number(by, count) if self.is_search => Some(format!("[ \"${{out:-0}}\" {by} {count} ]")),
            Expectation::Number(by, count) => Some(format!("[ \"$out\" {by} {count} ]")),
            Expectation::Lines(by, count) => Some(format!("[ $(grep -c . <<<\"$out\") {by} {count} ]")),
        }
    }
}
