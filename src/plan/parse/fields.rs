//! Reads the labelled lines of a task, such as `- Check: …` and `**Dependencies:** Task 4`.

use std::ops::Range;

use super::{
    command::{self, Untested},
    inline::{plain, split_at_spans, without_asides, words},
    label,
    lines::{self, Kind, Line},
    paths,
    references::{self, Reference},
    remark, vocabulary,
};
use crate::plan::{TaskStatus, TaskType};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Type,
    Complexity,
    Dependencies,
    Files,
    Check,
    /// It stands in for the checks above it, which a direct edit leaves in the description.
    OnlyCheck,
    /// A label that is as often followed by prose or a file as by a command: `Verify:`, `Test:`.
    Verify,
    Run,
    Expected,
    Network,
    Timeout,
    Status,
}

const FIELDS: &[(&str, Field)] = &[
    ("field: type", Field::Type),
    ("field: complexity", Field::Complexity),
    ("field: dependencies", Field::Dependencies),
    ("field: files", Field::Files),
    ("field: check", Field::Check),
    ("field: only check", Field::OnlyCheck),
    ("field: verify", Field::Verify),
    ("field: run", Field::Run),
    ("field: expected", Field::Expected),
    ("field: network", Field::Network),
    ("field: timeout", Field::Timeout),
    ("field: status", Field::Status),
];

const TYPES: &[(&str, TaskType)] = &[
    ("type: research", TaskType::Research),
    ("type: edit", TaskType::Edit),
    ("type: create", TaskType::Create),
    ("type: delete", TaskType::Delete),
    ("type: test", TaskType::Test),
    ("type: refactor", TaskType::Refactor),
    ("type: documentation", TaskType::Documentation),
    ("type: configuration", TaskType::Configuration),
    ("type: build", TaskType::Build),
];

pub const LEVELS: &[(&str, u8)] =
    &[("level: 5", 5), ("level: 1", 1), ("level: 4", 4), ("level: 3", 3), ("level: 2", 2)];

/// Splits `**Name:** value` and its variants.
pub fn split_label(text: &str) -> Option<(&str, &str)> {
    let colon = text[..text.floor_char_boundary(64)].find([':', '：'])?;
    let (name, value) = (&text[..colon], &text[text.ceil_char_boundary(colon + 1)..]);
    let opening = &name[..name.len() - name.trim_start_matches(['*', '_']).len()];
    let value = match opening {
        _ if name.trim_end().ends_with(opening) => value,
        _ => value.strip_prefix(opening).or(value.strip_suffix(opening)).unwrap_or(value),
    };
    (!name.contains('`')).then_some((name, value.trim()))
}

pub fn labelled(text: &str) -> Option<(Field, &str)> {
    let (name, value) = split_label(text).or_else(|| {
        let (name, value) = text.strip_prefix("**")?.split_once("**")?;
        value.trim().is_empty().then_some((name, ""))
    })?;
    Some((field_named(name)?, value))
}

pub fn field_named(name: &str) -> Option<Field> {
    vocabulary::exactly(name, FIELDS)
}

pub fn task_type(name: &str) -> TaskType {
    vocabulary::exactly(name, TYPES).unwrap_or_else(|| TaskType::Other(name.to_owned()))
}

/// The type that a title's first word suggests.
pub fn implied_type(title: &str) -> TaskType {
    // "Add" as often adds to a file as adds one.
    let first = words(title).next().filter(|word| word != "add");
    first.and_then(|word| vocabulary::exactly(&word, TYPES)).unwrap_or(TaskType::Edit)
}

/// How much of a line went into a field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Read {
    Nothing,
    /// It says more than the field holds, so it stays in the description too.
    Partly,
    Wholly,
}

/// Values from lines that were wholly understood outrank those picked out of prose.
pub struct Ranked<T> {
    pub values: Vec<T>,
    pub read: Read,
}

impl<T> Default for Ranked<T> {
    fn default() -> Self {
        Self { values: Vec::new(), read: Read::Nothing }
    }
}

impl<T> Ranked<T> {
    fn offer(&mut self, values: Vec<T>, read: Read) -> Read {
        if read > self.read {
            *self = Self { values, read };
        } else if read == self.read {
            self.values.extend(values);
        }
        read
    }
}

#[derive(Default)]
pub struct Fields {
    pub task_type: Option<TaskType>,
    pub complexity: Option<u8>,
    pub dependencies: Ranked<Reference>,
    pub files: Vec<String>,
    /// Paths picked out of lines that say more.
    pub files_in_prose: Vec<String>,
    pub checks: Ranked<String>,
    pub untested: Vec<Untested>,
    /// Only other fields have followed the last check, so an `Expected:` line is about that.
    follows_check: bool,
    pub network: bool,
    pub timeout: Option<u64>,
    pub status: Option<TaskStatus>,
    /// The command of the last `Run:` line, until an `Expected:` line says whether it should pass.
    run: Vec<String>,
    /// The last command that was expected to pass.
    pub expected_to_pass: Vec<String>,
}

impl Fields {
    /// Reads the fields in `range`, and gives the lines that hold anything else.
    pub fn read_lines(&mut self, lines: &[Line], range: Range<usize>) -> Vec<usize> {
        let mut kept = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let line = &lines[at];
            let mut end = at + 1;
            let mut label = matches!(line.kind, Kind::Text | Kind::Item(None)).then(|| labelled(line.text)).flatten();
            if let Some((field @ Field::OnlyCheck, _)) = &mut label {
                (self.checks, *field) = (Ranked::default(), Field::Check);
            }
            self.follows_check &= line.kind == Kind::Blank
                || label.is_some_and(|(field, _)| !matches!(field, Field::Run | Field::Verify | Field::Check));
            let read = match label {
                Some((field, "")) => {
                    end = block_end(&lines[..range.end], at);
                    self.read_block(field, &lines[at + 1..end])
                }
                Some((field @ Field::Files, value))
                    if value.ends_with(',')
                        && lines.get(end).is_some_and(|next| next.kind == Kind::Text)
                        && end < range.end =>
                {
                    end += 1;
                    self.read_value(field, &format!("{value} {}", lines[at + 1].text))
                }
                Some((field @ (Field::Check | Field::Verify), value)) if value.contains('`') => {
                    let wrapped = lines[at..range.end].windows(2).take_while(|pair| continues(&pair[0], &pair[1]));
                    let parts: Vec<&str> = [value].into_iter().chain(wrapped.map(|pair| pair[1].text)).collect();
                    end = at + parts.len();
                    self.read_line(field, &parts.join(" "))
                }
                Some((field, value)) => self.read_line(field, value),
                None => Read::Nothing,
            };
            if read == Read::Nothing {
                end = at + 1;
            }
            if read != Read::Wholly {
                kept.extend(at..end);
            }
            at = end;
        }
        kept
    }

    /// Reads a line that may hold several fields: `Type: Edit | Complexity: 2`.
    fn read_line(&mut self, field: Field, value: &str) -> Read {
        for separator in [" | ", " · ", "; ", ", "] {
            let mut parts = value.split(separator);
            let first = parts.next().unwrap_or_default();
            let others: Option<Vec<_>> = parts.map(labelled).collect();
            if let Some(others) =
                others.filter(|others| !others.is_empty() && first.matches('`').count().is_multiple_of(2))
            {
                let reads: Vec<Read> = [(field, first)]
                    .into_iter()
                    .chain(others)
                    .map(|(field, value)| self.read_value(field, value))
                    .collect();
                return if reads.iter().all(|&read| read == Read::Wholly) { Read::Wholly } else { Read::Partly };
            }
        }
        self.read_value(field, value)
    }

    /// Reads the list or code block under a label.
    fn read_block(&mut self, field: Field, block: &[Line]) -> Read {
        let mut filled = block.iter().filter(|line| line.kind != Kind::Blank).peekable();
        if let Some(opening) = filled.next_if(|line| line.kind == Kind::Fence) {
            let mut code: Vec<&str> = filled.map(|line| line.raw).collect();
            let closed = code.pop_if(|last| lines::fence(last.trim()).is_some()).is_some();
            let language = lines::fence(opening.text).map_or("", |(_, _, language)| language);
            let script = command::from_script(language, &lines::dedent(code.into_iter()), field == Field::Check)
                .filter(|_| closed);
            return match (field, script) {
                (Field::Check, Some(script)) => self.offer_checks(vec![script], Read::Wholly),
                (Field::Verify, Some(script)) if command::is_one_shot(&script) => {
                    self.offer_checks(vec![script], Read::Partly)
                }
                (Field::Run, script) => {
                    self.run = script.into_iter().collect();
                    Read::Partly
                }
                _ => Read::Nothing,
            };
        }
        if !matches!(field, Field::Files | Field::Dependencies | Field::Check | Field::Verify) {
            return Read::Nothing;
        }
        let items = filled.filter(|line| matches!(line.kind, Kind::Item(_)));
        let reads: Vec<Read> = items.map(|line| self.read_value(field, line.text)).collect();
        let only_items = block.iter().all(|line| matches!(line.kind, Kind::Item(_) | Kind::Blank));
        match (reads.iter().min(), reads.iter().max()) {
            (Some(Read::Wholly), _) if only_items => Read::Wholly,
            (_, Some(Read::Wholly | Read::Partly)) => Read::Partly,
            _ => Read::Nothing,
        }
    }

    pub fn read_value(&mut self, field: Field, value: &str) -> Read {
        let bare = plain(value);
        let bare = bare.trim_matches(['`', '.', ' ']);
        let is_nothing = (vocabulary::NOTHING.has(bare) || matches!(bare, "-" | "—" | "–" | "[]"))
            && (!value.starts_with('`') || bare == "none");
        let short =
            if bare.split_whitespace().count() <= 2 && !bare.contains('(') { Read::Wholly } else { Read::Partly };
        let found = match field {
            Field::Type => (short == Read::Wholly && !bare.is_empty()).then(|| self.task_type = Some(task_type(bare))),
            Field::Complexity => complexity(bare).map(|level| self.complexity = Some(level)),
            Field::Network => [(vocabulary::YES, true), (vocabulary::NOTHING, false)]
                .into_iter()
                .find(|(list, _)| list.starts(bare))
                .map(|(_, network)| self.network = network),
            Field::Timeout => seconds(&without_asides(bare)).map(|seconds| self.timeout = Some(seconds)),
            Field::Status => label::status(bare).map(|status| self.status = Some(status)),
            Field::Dependencies if is_nothing => return self.dependencies.offer(Vec::new(), Read::Wholly),
            Field::Dependencies => {
                let (references, read) = references::read(bare);
                return self.dependencies.offer(references, read);
            }
            Field::Files if is_nothing => return Read::Wholly,
            Field::Files => {
                let (paths, read) = paths::read(value);
                if read == Read::Wholly { &mut self.files } else { &mut self.files_in_prose }.extend(paths);
                return read;
            }
            Field::Check if is_nothing && bare != "false" => return self.checks.offer(Vec::new(), Read::Wholly),
            Field::Check | Field::OnlyCheck | Field::Verify => {
                let found = command::from_text(value, field != Field::Verify);
                self.untested.extend(found.untested);
                // Every declared check counts, with or without a remark.
                let is_declared = field != Field::Verify && found.read != Read::Nothing;
                self.offer_checks(found.checks, if is_declared { Read::Wholly } else { found.read });
                return found.read;
            }
            Field::Run => {
                let (command, expected) = value
                    .split_once("Expected:")
                    .map_or((value, None), |(command, expected)| (command, Some(expected)));
                self.run = command::from_text(command, false).checks;
                return expected.map_or(Read::Nothing, |expected| self.read_value(Field::Expected, expected));
            }
            Field::Expected => {
                self.read_expected(value);
                None
            }
        };
        found.map_or(Read::Nothing, |()| short)
    }

    fn offer_checks(&mut self, checks: Vec<String>, rank: Read) -> Read {
        self.follows_check = !checks.is_empty() && rank >= self.checks.read;
        self.checks.offer(checks, rank)
    }

    /// Holds the check just before, or the command of the last `Run:` line, to what is expected of it.
    fn read_expected(&mut self, value: &str) {
        let (spans, gaps) = split_at_spans(value);
        let mut said = remark::tokens("→");
        for (at, gap) in gaps.iter().enumerate() {
            said.extend(remark::tokens(gap).into_iter().chain(spans.get(at).map(|span| remark::Token::quoted(span))));
        }
        let says = |stems: &[&str]| words(value).any(|word| stems.iter().any(|stem| word.starts_with(stem)));
        let run = std::mem::take(&mut self.run);
        let checks = if std::mem::take(&mut self.follows_check) {
            &mut self.checks.values
        } else if run.is_empty() {
            // Lint reads a description, which has lost the check that this line follows.
            let claim = remark::hold("", &said).untested;
            return self.untested.extend(claim.map(|claim| Untested { command: String::new(), claim }));
        } else if says(&["pass", "succe"]) && !says(&["fail"]) && run.iter().all(|run| command::is_one_shot(run)) {
            self.expected_to_pass = run;
            &mut self.expected_to_pass
        } else {
            return;
        };
        if let Some(command) = checks.pop() {
            let held = remark::hold(&command, &said);
            checks.extend(held.check);
            self.untested.extend(held.untested.map(|claim| Untested { command, claim }));
        }
    }

    /// The fields of a description, or of other text that stands alone.
    pub fn of(text: &str) -> Self {
        let (lines, mut fields) = (lines::scan(text), Self::default());
        fields.read_lines(&lines, 0..lines.len());
        fields
    }
}

/// Whether `next` is the rest of a sentence that was wrapped at the end of `line`.
fn continues(line: &Line, next: &Line) -> bool {
    let goes_on = next.text.starts_with(|c: char| c.is_lowercase() || c == '→')
        || line.text.ends_with(|c: char| c.is_lowercase() || c == ',' || c == '→')
            && !next.text.starts_with(char::is_uppercase);
    next.kind == Kind::Text && !line.text.ends_with('.') && goes_on && labelled(next.text).is_none()
}

/// The end of the list or code block that belongs to the label at line `at`.
pub fn block_end(lines: &[Line], at: usize) -> usize {
    let label = &lines[at];
    let Some(first) = (at + 1..lines.len()).find(|&line| lines[line].kind != Kind::Blank) else { return at + 1 };
    if lines[first].kind == Kind::Fence {
        return (first + 1..lines.len()).find(|&line| lines[line].kind != Kind::Code).unwrap_or(lines.len());
    }
    let belongs = |line: &Line| match line.kind {
        Kind::Item(_) if label.kind == Kind::Text => {
            label::leading_box(line.text).is_none()
                && !matches!(labelled(line.text), Some((field, _)) if field != Field::Verify && field != Field::Files)
        }
        Kind::Item(_) | Kind::Text => line.indent > label.indent,
        _ => false,
    };
    let is_label = |line: &Line| matches!(labelled(line.text), Some((_, "")));
    (first..lines.len()).take_while(|&line| belongs(&lines[line]) && !is_label(&lines[line])).last().unwrap_or(at) + 1
}

fn complexity(value: &str) -> Option<u8> {
    let mut numbers = value.split('/').map(|part| words(part).next()?.parse::<u32>().ok());
    let number = numbers.next().flatten().map(|number| match numbers.next().flatten() {
        Some(scale @ 1..) => number.saturating_mul(5).div_ceil(scale),
        _ => number,
    });
    let in_words =
        || vocabulary::within(&without_asides(value).split([' ', ',']).take(2).collect::<Vec<_>>().join(" "), LEVELS);
    label::stars(value).or(number.map(|number| number.clamp(1, 5) as u8)).or_else(in_words)
}

fn seconds(value: &str) -> Option<u64> {
    let value = value.trim().to_lowercase();
    let seconds = value.parse().ok().or_else(|| Some(humantime::parse_duration(&value).ok()?.as_secs()));
    seconds.filter(|&seconds| seconds > 0)
}
