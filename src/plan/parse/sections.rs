//! Reads what a plan says outside its tasks: title, description, context, risks and validation.

use std::ops::Range;

use super::{
    command,
    fields::{self, Field, Fields},
    inline::{code_spans, plain, words},
    lines::{self, Kind},
    outline::{Form, Node, Outline},
    table, tasks,
    vocabulary::{self, Role},
};
use crate::plan::{Risk, Severity};

/// Hands out each line of a document once, so that what is left at the end is the text that is in no field.
pub struct Sections<'a> {
    outline: &'a Outline<'a>,
    taken: Vec<bool>,
}

impl<'a> Sections<'a> {
    pub fn new(outline: &'a Outline<'a>) -> Self {
        Self { outline, taken: vec![false; outline.lines.len()] }
    }

    pub fn take(&mut self, lines: Range<usize>) {
        self.taken[lines].fill(true);
    }

    pub fn title(&mut self) -> Option<String> {
        let at = self.outline.nodes[self.outline.title?].lines.start;
        (!std::mem::replace(&mut self.taken[at], true)).then(|| plain(self.outline.lines[at].text).into_owned())
    }

    /// The text between the title and the first section or task.
    pub fn introduction(&mut self) -> String {
        let lines = &self.outline.lines;
        let after_title = self.outline.title.map(|title| self.outline.nodes[title].lines.start + 1);
        let start =
            after_title.unwrap_or_else(|| lines.iter().take_while(|line| line.kind == Kind::FrontMatter).count());
        let end = (start..lines.len())
            .find(|&at| self.taken[at] || matches!(lines[at].kind, Kind::Heading(_)) || self.is_labelled_part(at));
        self.take_text(start..end.unwrap_or(lines.len()))
    }

    /// The text of the first section that has a name from this list.
    pub fn named(&mut self, list: &str) -> String {
        let found = self.sections(|title| vocabulary::exactly(title, &[(list, ())]).is_some()).into_iter().next();
        found.map(|body| self.take_text(body)).unwrap_or_default()
    }

    pub fn risks(&mut self) -> Vec<Risk> {
        let outline = self.outline;
        let mut risks = Vec::new();
        for body in self
            .sections(|title| title.split(' ').count() <= 5 && vocabulary::within(title, &[("risks", ())]).is_some())
        {
            let mut end = body.start;
            for item in outline.within(body.clone()).iter().filter(|node| node.form == Form::Item) {
                if item.lines.start >= end {
                    end = item.lines.end.min(body.end);
                    let rest = outline.lines[item.lines.start + 1..end].iter().map(|line| line.text);
                    let text: Vec<&str> = [outline.lines[item.lines.start].text]
                        .into_iter()
                        .chain(rest)
                        .filter(|text| !text.is_empty())
                        .collect();
                    risks.extend(risk(&text.join(" ")));
                    self.take(item.lines.start..end);
                }
            }
            let rows: Vec<usize> = body.filter(|&at| outline.lines[at].kind == Kind::Row && !self.taken[at]).collect();
            if let [header, _, entries @ ..] = rows.as_slice()
                && let Some(headers) = table::headers(outline.lines[*header].text)
            {
                risks.extend(
                    entries.iter().filter_map(|&at| risk_in_row(&headers, &table::cells(outline.lines[at].text))),
                );
                rows.into_iter().for_each(|at| self.taken[at] = true);
            }
        }
        risks
    }

    pub fn validation(&mut self) -> Vec<String> {
        let lines = &self.outline.lines;
        let mut commands = Vec::new();
        for body in self.sections(|title| vocabulary::exactly(title, &[("validation", ())]).is_some()) {
            let starts = body.clone().filter(|&at| {
                matches!(lines[at].kind, Kind::Item(_) | Kind::Text)
                    && matches!(fields::labelled(lines[at].text), Some((Field::Check, _)))
            });
            let starts: Vec<usize> = starts.chain([body.end]).collect();
            for pair in starts.windows(2) {
                let mut fields = Fields::default();
                let kept = fields.read_lines(lines, pair[0]..pair[1]);
                self.take(pair[0]..kept.first().copied().unwrap_or(pair[1]));
                commands.extend(fields.checks.values);
            }
            for at in body.filter(|&at| matches!(lines[at].kind, Kind::Item(_)) && starts.len() == 1) {
                if words(&code_spans(lines[at].text).1).next().is_none() {
                    let found = command::from_text(lines[at].text, false).checks;
                    self.taken[at] = !found.is_empty();
                    commands.extend(found);
                }
            }
        }
        tasks::distinct(commands)
    }

    /// The lines that no field took, without the headings of sections that have nothing left.
    pub fn rest(mut self) -> String {
        let lines = &self.outline.lines;
        let is_filler = |at: usize| matches!(lines[at].kind, Kind::Blank | Kind::Rule) || lines[at].raw == "---";
        for at in 0..lines.len() {
            self.taken[at] |= self.is_labelled_part(at)
                && (at + 1..lines.len()).find(|&next| !is_filler(next)).is_some_and(|next| self.taken[next]);
        }
        for node in self.outline.nodes.iter().rev().filter(|node| node.form.level().is_some()) {
            let mut body = node.lines.start + 1..node.lines.end;
            if body.clone().all(|at| self.taken[at] || is_filler(at)) && body.any(|at| self.taken[at]) {
                self.take(node.lines.clone());
            }
        }
        let mut kept: Vec<usize> = (0..lines.len())
            .filter(|&at| !(self.taken[at] || lines[at].kind == Kind::FrontMatter && is_filler(at)))
            .collect();
        kept.dedup_by(|at, before| is_filler(*at) && lines[*before].kind == Kind::Blank);
        while kept.pop_if(|at| is_filler(*at)).is_some() {}
        lines::dedent(kept.iter().skip_while(|&&at| is_filler(at)).map(|&at| lines[at].raw))
    }

    /// Whether the line is a label such as `Risks:` that stands for a heading.
    fn is_labelled_part(&self, at: usize) -> bool {
        let line = &self.outline.lines[at];
        let is_label = line.text.trim_end_matches('*').ends_with([':', '：'])
            || line.text.starts_with("**") && line.text.ends_with("**");
        line.kind == Kind::Text && is_label && line.text.split(' ').count() <= 2 && Role::of(line.text) != Role::Neutral
    }

    /// The bodies of the sections with such a name that are not part of a task, each up to the first task in it.
    fn sections(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
        let lines = &self.outline.lines;
        let is_free = |node: &&Node| {
            matches!(node.form, Form::Heading(_))
                && !self.taken[node.lines.start]
                && node.label.unit().is_none_or(|unit| unit == super::label::Unit::Plain)
        };
        let headed = self.outline.nodes.iter().filter(is_free).filter(|node| is_wanted(&node.label.title));
        let mut bodies: Vec<Range<usize>> = headed.map(|node| node.lines.start + 1..node.lines.end).collect();
        for at in
            (0..lines.len()).filter(|&at| !self.taken[at] && self.is_labelled_part(at) && is_wanted(lines[at].text))
        {
            let ends = |&next: &usize| matches!(lines[next].kind, Kind::Heading(_)) || self.is_labelled_part(next);
            bodies.push(at + 1..(at + 1..lines.len()).find(ends).unwrap_or(lines.len()));
        }
        bodies.sort_by_key(|body| body.start);
        bodies.dedup_by(|inner, outer| inner.start < outer.end);
        bodies.into_iter().map(|body| body.start..body.clone().find(|&at| self.taken[at]).unwrap_or(body.end)).collect()
    }

    fn take_text(&mut self, range: Range<usize>) -> String {
        self.take(range.clone());
        tasks::prose(&self.outline.lines, &range.collect::<Vec<_>>())
    }
}

pub fn severity(text: &str) -> Option<Severity> {
    let text = text.to_lowercase().replace("severity", "").replace("risk", "");
    let level = vocabulary::exactly(&text, fields::LEVELS).filter(|_| text.trim().len() > 2)?;
    Some([Severity::Low, Severity::Low, Severity::Medium, Severity::High, Severity::Critical][usize::from(level) - 1])
}

/// Reads `(high) text`, `High: text` and `text (high)`.
fn risk(text: &str) -> Option<Risk> {
    let text = text.trim();
    let leading = || {
        let end = text.find([')', ']', ':', '：', '—'])?;
        let rest = text[text.ceil_char_boundary(end + 1)..]
            .trim_start_matches('*')
            .trim_start_matches([':', '：'])
            .trim_start();
        Some((severity(&text[..end])?, rest))
    };
    let trailing = || {
        let (rest, aside) = text.strip_suffix([')', ']'])?.rsplit_once(['(', '['])?;
        Some((severity(aside)?, rest.trim_end()))
    };
    let (severity, description) = leading().or_else(trailing).unwrap_or((Severity::Medium, text));
    (!description.is_empty() && !vocabulary::NOTHING.has(description))
        .then(|| Risk { description: description.to_owned(), severity })
}

fn risk_in_row(headers: &[&str], cells: &[&str]) -> Option<Risk> {
    let mut named =
        headers.iter().zip(cells).skip_while(|(_, cell)| matches!(super::label::number(cell), Some((_, ""))));
    let (_, subject) = named.next()?;
    let details: Vec<String> =
        named.filter(|(_, cell)| !cell.is_empty()).map(|(header, cell)| format!("{header}: {cell}")).collect();
    let description =
        if details.is_empty() { (*subject).to_owned() } else { format!("{subject} ({})", details.join("; ")) };
    // Likelihood comes before impact, which is the severity.
    Some(Risk { description, severity: cells.iter().rev().find_map(|cell| severity(cell)).unwrap_or(Severity::Medium) })
}
