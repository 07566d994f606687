//! Turns the chosen nodes of a document into tasks.

use std::{collections::HashSet, ops::Range};

use super::{
    MAX_DEPENDENCIES, ParseError, command,
    fields::{self, Field, Fields, Read},
    label::{self, Label, Number, Unit},
    lines::{self, Kind, Line},
    outline::{Form, Outline},
    references::{self, Directory, Resolved},
    table::{self, Table},
    vocabulary,
};
use crate::plan::{PlanTask, TaskId, TaskStatus};

/// The complexity of a task that states none.
pub const USUAL_COMPLEXITY: u8 = 2;

/// Where a task's status is written.
#[derive(Debug, Clone, Copy)]
pub enum Tick {
    /// In a checkbox at this byte of this line, which may not be there yet.
    Box {
        line: usize,
        column: usize,
    },
    /// As the value of the front matter's key on this line.
    StatusKey(usize),
    Nowhere,
}

/// A task as it is written, before its dependencies are looked up.
pub struct Draft {
    pub label: Label,
    pub id: Option<String>,
    pub phase: Option<Number>,
    pub description: String,
    pub fields: Fields,
    /// Whether it has checkboxes beneath it, and all are ticked.
    pub all_ticked: bool,
    pub lines: Range<usize>,
    pub tick: Tick,
}

impl Draft {
    pub fn new(label: Label, lines: Range<usize>, tick: Tick) -> Self {
        Self {
            label,
            id: None,
            phase: None,
            description: String::new(),
            fields: Fields::default(),
            all_ticked: false,
            lines,
            tick,
        }
    }
}

pub fn drafts(outline: &Outline, members: &[usize]) -> Vec<Draft> {
    let starts = members.iter().skip(1).map(|&next| Some(outline.nodes[next].lines.start)).chain([None]);
    let mut table = None;
    let draft = |(&member, next): (&usize, Option<usize>)| {
        let node = &outline.nodes[member];
        let at = node.lines.start;
        let line = &outline.lines[at];
        let mut draft = Draft::new(node.label.clone(), at..end(outline, member, next), box_place(at, line, line.text));
        let mut groups = outline.ancestors(member).filter_map(|above| outline.nodes[above].label.number.as_ref());
        draft.phase = groups.find(|number| number.unit == Unit::Phase).cloned();
        if let Some(header) = node.header {
            if table.as_ref().is_none_or(|(known, _)| *known != header) {
                table = Table::read(&outline.lines, header).map(|table| (header, table));
            }
            if let Some((_, table)) = &table {
                read_row(&mut draft, table, outline.lines[header].text, line);
            }
            // The header goes with the first row.
            if at == header + 2 {
                draft.lines.start = header;
            }
        } else {
            let kept = draft.fields.read_lines(&outline.lines, at + 1..draft.lines.end);
            draft.description = prose(&outline.lines, &kept);
            let mut ticks =
                outline.within(at + 1..draft.lines.end).iter().filter_map(|node| node.label.tick.as_ref()).peekable();
            draft.all_ticked = ticks.peek().is_some() && ticks.all(TaskStatus::is_done);
        }
        draft
    };
    members.iter().zip(starts).map(draft).collect()
}

/// Where a task's text ends. Models often leave an item's code and fields unindented.
fn end(outline: &Outline, member: usize, next: Option<usize>) -> usize {
    let node = &outline.nodes[member];
    let limit = next.unwrap_or(outline.lines.len());
    let own = node.lines.end.min(limit);
    if node.form != Form::Item {
        return own;
    }
    let between = outline.within(own..limit);
    let section_end = between.iter().find(|node| node.form.level().is_some()).map_or(limit, |node| node.lines.start);
    if Some(section_end) == next {
        return section_end;
    }
    let own_number = node.label.number.as_ref().map(|number| format!("{}.", number.value));
    let mut end = own;
    for other in between.iter().take_while(|other| other.lines.start < section_end) {
        let is_part = other
            .label
            .number
            .as_ref()
            .zip(own_number.as_ref())
            .is_some_and(|(number, own)| number.value.starts_with(own));
        let follows_directly = outline.lines[other.lines.start - 1].kind != Kind::Blank && other.label.number.is_none();
        if other.lines.start == end
            && (is_part || follows_directly || fields::labelled(outline.lines[end].text).is_some())
        {
            end = other.lines.end;
        }
    }
    end + labelled_paragraphs(&outline.lines[end.min(section_end)..section_end])
}

/// How many of the lines after a list's last item are still its fields. Other labels, such as `Context: …`, may
/// stand before its check; without a check after them they are about the whole plan.
fn labelled_paragraphs(lines: &[Line]) -> usize {
    let (mut taken, mut at, mut has_check) = (0, 0, false);
    while let Some(line) = lines.get(at) {
        let is_adjacent = taken == at;
        let has_fence = || {
            lines[at + 1..].iter().find(|line| line.kind != Kind::Blank).is_some_and(|line| line.kind == Kind::Fence)
        };
        let is_other_label = || {
            fields::split_label(line.text).is_some_and(|(name, value)| {
                !value.is_empty()
                    && name.split(' ').count() <= 3
                    && vocabulary::exactly(name, &[("validation", ())]).is_none()
            })
        };
        let is_wrapped =
            || !is_adjacent && lines[at - 1].kind == Kind::Text && !line.text.trim_end_matches('*').ends_with(':');
        let belongs = match (line.kind, fields::labelled(line.text)) {
            (Kind::Blank, _) => is_adjacent,
            (Kind::Text, Some((Field::Check, value))) if !value.is_empty() || has_fence() => {
                if value.is_empty() {
                    at = fields::block_end(lines, at) - 1;
                }
                has_check = true;
                true
            }
            (Kind::Text, Some((Field::Files | Field::Dependencies | Field::Network | Field::Timeout, value)))
                if !value.is_empty() =>
            {
                is_adjacent
            }
            (Kind::Text, _) if !has_check && (is_other_label() || is_wrapped()) => false,
            _ => break,
        };
        at += 1;
        if belongs {
            taken = at;
        }
    }
    taken
}

/// Where the checkbox of the task that starts with `text`, a part of `line`, is or would go.
fn box_place(at: usize, line: &Line, text: &str) -> Tick {
    let mut column = text.as_ptr() as usize - line.raw.as_ptr() as usize;
    // In a heading or a caption it follows the number.
    if matches!(line.kind, Kind::Heading(_) | Kind::Text)
        && let Some((_, rest)) = label::number(text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '['))
        && let Some(title) =
            [". ", ": ", ".** ", ":** ", "**: ", " — ", " - "].iter().find_map(|separator| rest.strip_prefix(separator))
    {
        column += text.len() - title.trim_start().len();
    }
    Tick::Box { line: at, column }
}

fn read_row(draft: &mut Draft, table: &Table, header: &str, row: &Line) {
    let mut kept = Vec::new();
    for (name, cell) in table.details(header, row.text) {
        let read = fields::field_named(name).map(|field| draft.fields.read_value(field, &cell.replace("\\|", "|")));
        if read != Some(Read::Wholly) {
            kept.push(format!("- {name}: {cell}"));
        }
    }
    draft.description = kept.join("\n");
    if let Some(title) = table::cells(row.text).get(table.title) {
        draft.tick = box_place(draft.lines.start, row, title);
    }
}

/// The given lines as a text that can stand under a task's heading: headings in it rank below that one.
pub fn prose(lines: &[Line], kept: &[usize]) -> String {
    let is_edge = |at: &&usize| matches!(lines[**at].kind, Kind::Blank | Kind::Rule);
    let kept = &kept[kept.iter().take_while(is_edge).count()..];
    let kept = &kept[..kept.len() - kept.iter().rev().take_while(is_edge).count()];
    let mut texts: Vec<std::borrow::Cow<str>> = Vec::with_capacity(kept.len());
    for line in kept.iter().map(|&at| &lines[at]) {
        match line.kind {
            Kind::Heading(..4) => texts.push(format!("#### {}", line.text).into()),
            Kind::Blank if texts.last().is_some_and(|last| last.trim().is_empty()) => {}
            _ => texts.push(line.raw.into()),
        }
    }
    lines::dedent(texts.iter().map(AsRef::as_ref))
}

/// Whether a task's description has a checkbox or a `Status` line.
pub fn suggests_status(description: &str) -> bool {
    let is_status = |text| matches!(fields::labelled(text), Some((Field::Status, _)));
    lines::scan(description).iter().any(|line| is_status(line.text) || Label::read(line.text, false).tick.is_some())
}

pub fn finish(drafts: Vec<Draft>) -> Result<Vec<PlanTask>, ParseError> {
    let mut directory = Directory::default();
    for draft in &drafts {
        let names = [draft.id.as_deref(), Some(draft.label.title.as_str())];
        directory.add(draft.label.number.as_ref(), draft.phase.as_ref(), names.into_iter().flatten());
    }
    let ids: Vec<TaskId> = drafts.iter().map(|_| TaskId::random()).collect();
    let mut edges = 0;
    let task = |(index, draft): (usize, Draft)| {
        let Draft { label, description, mut fields, all_ticked, .. } = draft;
        read_title(&label.title, &mut fields);
        let stated =
            (fields.dependencies.read != Read::Nothing).then(|| directory.resolve(index, &fields.dependencies.values));
        let Resolved { tasks, unknown } = stated
            .flatten()
            .unwrap_or_else(|| Resolved { tasks: index.checked_sub(1).into_iter().collect(), unknown: Vec::new() });
        edges += tasks.len();
        if edges > MAX_DEPENDENCIES {
            return Err(ParseError::TooManyDependencies);
        }
        let checks = if fields.checks.read == Read::Nothing { fields.expected_to_pass } else { fields.checks.values };
        let checks = distinct(checks);
        let status = label.tick.or(fields.status).or(label.mark).or(all_ticked.then_some(TaskStatus::Completed));
        Ok(PlanTask {
            id: ids[index],
            order: index as u32 + 1,
            task_type: fields.task_type.unwrap_or_else(|| fields::implied_type(&label.title)),
            title: label.title,
            description,
            dependencies: tasks.into_iter().map(|task| ids[task]).collect(),
            unknown_dependencies: unknown,
            complexity: fields.complexity.or(label.stars).unwrap_or(USUAL_COMPLEXITY),
            files: distinct([fields.files, fields.files_in_prose].concat()),
            check: (!checks.is_empty()).then(|| command::chain(&checks)),
            network: fields.network,
            timeout: fields.timeout,
            status: status.unwrap_or(TaskStatus::Pending),
            evidence: None,
            notes: None,
            completed_at: None,
        })
    };
    drafts.into_iter().enumerate().map(task).collect()
}

/// Fills in the fields that no line gave from remarks in the title.
fn read_title(title: &str, fields: &mut Fields) {
    if fields.dependencies.read == Read::Nothing {
        fields.dependencies.values = references::in_title(title);
        if !fields.dependencies.values.is_empty() {
            fields.dependencies.read = Read::Partly;
        }
    }
    if let (Read::Nothing, Some((_, check))) = (fields.checks.read, title.rsplit_once("Check: "))
        // In "Add a Health Check: endpoint" it is no label.
        && (check.contains('`') || command::is_command(check))
    {
        fields.read_value(Field::Check, check.strip_suffix(')').filter(|rest| rest.ends_with('`')).unwrap_or(check));
    }
}

pub fn distinct(mut values: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    values
}
