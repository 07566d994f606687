//! Reads what a task says it depends on, and finds the tasks that it means.

use std::collections::HashMap;

use super::{
    fields::Read,
    inline::without_asides,
    label::{self, Number, Unit},
    vocabulary,
};

/// What we write before a dependency that names no task.
pub const MISSING: &str = "missing ";

#[derive(Debug, Clone)]
pub enum Reference {
    /// A number, and how it was written.
    One(Number, String),
    Range(Number, Number, String),
    AllBefore,
    /// One that named no task before the plan was renumbered, and must not start to name one.
    Missing(String),
    /// A title or an id. If no task has it, it was prose.
    Name(String),
}

/// Reads `Task 4 (schema), #6`, `Steps 3-7`, `T007 and T008` and their like.
pub fn read(value: &str) -> (Vec<Reference>, Read) {
    let bare = without_asides(value).replace(['`', '[', ']', '"'], "");
    if vocabulary::NOTHING.starts(&bare) && !bare.contains(|c: char| c.is_ascii_digit())
        || bare.to_lowercase().starts_with("none")
    {
        return (Vec::new(), Read::Partly);
    }
    let mut references = Vec::new();
    let mut whole = !value.contains('(');
    let mut unit: Option<Number> = None;
    for part in bare.split([',', ';', '&', '+', '、', '，', '/', '和']).map(str::trim).filter(|part| !part.is_empty())
    {
        let found = references.len();
        let mut rest = skip_word(part, vocabulary::AND).unwrap_or(part);
        if let Some(written) = part.strip_prefix(MISSING) {
            references.push(Reference::Missing(written.to_owned()));
            continue;
        }
        if vocabulary::ALL_BEFORE.starts(rest) && !rest.contains(|c: char| c.is_ascii_digit()) {
            references.push(Reference::AllBefore);
            continue;
        }
        while let Some((mut first, after)) = number(rest) {
            // In "Phases 1, 2" the word goes for both.
            match &unit {
                Some(named) if first.unit == Unit::Plain && named.unit == Unit::Phase => first.unit = Unit::Phase,
                _ => unit = Some(first.clone()),
            }
            let to = after.trim_start();
            let to = to
                .strip_prefix("..")
                .or(to.strip_prefix(['-', '–', '—', '~', '〜']))
                .or(skip_word(to, vocabulary::THROUGH));
            let written = |after: &str| rest[..rest.len() - after.len()].to_owned();
            let (reference, after) = match to.and_then(|to| number(to.trim_start())) {
                Some((last, after)) => (Reference::Range(first, last, written(after)), after),
                None => (Reference::One(first, written(after)), after),
            };
            references.push(reference);
            rest = skip_word(after.trim_start(), vocabulary::AND).unwrap_or(after.trim_start());
        }
        whole &= rest.is_empty();
        if references.len() == found {
            references.push(Reference::Name(part.to_owned()));
        }
    }
    let read = if references.is_empty() {
        Read::Nothing
    } else if whole {
        Read::Wholly
    } else {
        Read::Partly
    };
    (references, read)
}

/// The references in a title's remark: `… (depends on T007, T008)`.
pub fn in_title(title: &str) -> Vec<Reference> {
    let lower = title.to_ascii_lowercase();
    let start = ["depends on", "depends:", "(after ", "blocked by", "(依赖", "（依赖"]
        .iter()
        .find_map(|cue| Some(lower.find(cue)? + cue.len()));
    let remark = start.and_then(|start| title[start..].trim_start_matches([':', '：', ' ']).split([')', '）']).next());
    let mut references = remark.map(|remark| read(remark).0).unwrap_or_default();
    references.retain(|reference| !matches!(reference, Reference::Name(_)));
    references
}

fn number(text: &str) -> Option<(Number, &str)> {
    // A lone capital is the start of a sentence more often than a task's letter.
    label::number(text).filter(|(number, rest)| {
        number.unit != Unit::Plain || rest.is_empty() || number.value.starts_with(|c: char| c.is_ascii_digit())
    })
}

fn skip_word(text: &str, list: vocabulary::List) -> Option<&str> {
    text.split_once(' ')
        .filter(|(word, _)| word.chars().all(char::is_alphabetic) && list.has(word))
        .map(|(_, rest)| rest.trim_start())
}

/// How the tasks of one plan can be referred to.
#[derive(Default)]
pub struct Directory {
    numbers: HashMap<String, Vec<usize>>,
    /// The tasks of each phase, and those whose numbers start alike: `2` for `2.1` and `2.2`.
    groups: HashMap<String, Vec<usize>>,
    names: HashMap<String, usize>,
    first: Option<Number>,
    count: usize,
}

#[derive(Default)]
pub struct Resolved {
    pub tasks: Vec<usize>,
    pub unknown: Vec<String>,
}

impl Directory {
    pub fn add<'a>(&mut self, number: Option<&Number>, phase: Option<&Number>, names: impl Iterator<Item = &'a str>) {
        let index = self.count;
        self.count += 1;
        if let Some(number) = number {
            self.first.get_or_insert_with(|| number.clone());
            self.numbers.entry(number.value.clone()).or_default().push(index);
            if number.unit == Unit::Code {
                self.numbers.entry(format!("{}{}", number.word, number.value)).or_default().push(index);
            }
        }
        let by_number = number.and_then(|number| Some(number.value.split_once('.')?.0));
        if let Some(group) = phase.map(|phase| phase.value.as_str()).or(by_number) {
            self.groups.entry(group.to_owned()).or_default().push(index);
        }
        for name in names {
            self.names.entry(name.replace('`', "").to_lowercase()).or_insert(index);
        }
    }

    /// None if the references say nothing about tasks, as in "Dependencies: serde".
    pub fn resolve(&self, task: usize, references: &[Reference]) -> Option<Resolved> {
        let mut resolved = Resolved::default();
        let mut spans = Vec::new();
        let mut understood = references.is_empty();
        for reference in references {
            let (span, written) = match reference {
                Reference::AllBefore => (Some(0..task), None),
                Reference::Missing(written) => (None, Some(written)),
                Reference::Name(name) => match self.names.get(&name.to_lowercase()) {
                    Some(&found) => (Some(found..found + 1), None),
                    None => continue,
                },
                Reference::One(number, _) | Reference::Range(number, ..) if !self.could_name(number) => continue,
                Reference::One(number, written) => (self.find(task, number), Some(written)),
                Reference::Range(first, last, written) => {
                    let last = Number { unit: first.unit, word: first.word.clone(), value: last.value.clone() };
                    let ends = self.find(task, first).zip(self.find(task, &last));
                    (ends.map(|(first, last)| first.start.min(last.start)..last.end.max(first.end)), Some(written))
                }
            };
            understood = true;
            match span {
                // A group that holds the task itself means the part that comes before it.
                Some(span) if span.len() > 1 && span.contains(&task) => spans.push(span.start..task),
                Some(span) => spans.push(span),
                None => resolved.unknown.extend(written.cloned()),
            }
        }
        spans.sort_by_key(|span| span.start);
        for span in spans {
            let from = resolved.tasks.last().map_or(0, |last| last + 1).max(span.start);
            resolved.tasks.extend(from..span.end);
        }
        understood.then_some(resolved)
    }

    /// "US1" or "Phase 0" among tasks that are numbered in another way names something else.
    fn could_name(&self, number: &Number) -> bool {
        let first = self.first.as_ref();
        match number.unit {
            Unit::NotWork | Unit::Other => false,
            Unit::Code => {
                number.word == "t"
                    || first.is_some_and(|first| first.word == number.word)
                    || self.numbers.contains_key(&format!("{}{}", number.word, number.value))
            }
            Unit::Phase => {
                self.groups.contains_key(&number.value)
                    || first.is_some_and(|first| first.unit == Unit::Phase) && self.numbers.contains_key(&number.value)
            }
            Unit::Plain | Unit::Task | Unit::Step => true,
        }
    }

    fn find(&self, task: usize, number: &Number) -> Option<std::ops::Range<usize>> {
        let group = self.groups.get(&number.value).and_then(|tasks| Some(*tasks.first()?..tasks.last()? + 1));
        if number.unit == Unit::Phase && group.is_some() {
            return group;
        }
        // With no numbers, or with `1.` on every item, a number is a position.
        let by_position = self.numbers.len() <= 1 && (self.count > 1 || self.numbers.is_empty());
        let found = if by_position {
            number
                .value
                .parse::<usize>()
                .ok()
                .filter(|position| (1..=self.count).contains(position))
                .map(|position| position - 1)
        } else {
            let same =
                self.numbers.get(&format!("{}{}", number.word, number.value)).or(self.numbers.get(&number.value));
            // Where numbers start again in each phase, the nearest one before is meant.
            same.map(|same| same[same.partition_point(|&other| other < task).saturating_sub(1)])
        };
        found
            .map(|found| found..found + 1)
            .or(group.filter(|_| self.first.as_ref().is_some_and(|first| first.depth() > 0)))
    }
}
