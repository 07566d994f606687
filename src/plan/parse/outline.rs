//! A document as a tree of headings, list items and table rows.

use std::ops::Range;

use super::{
    MAX_BLOCKS, MAX_NESTING, MAX_TASKS, ParseError,
    inline::{plain, title_parts, without_asides},
    label::{Label, Number, Unit},
    lines::{self, Kind, LOWEST_HEADING, Line},
    series::is_tasks_heading,
    table::Table,
    vocabulary::{Role, is_unspaced},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Heading(u8),
    /// A paragraph that serves as a heading: `Task 1: …`, `**2. …**`. It ranks below every real one.
    Caption(u8),
    Item,
    Row,
}

impl Form {
    pub fn level(self) -> Option<u8> {
        match self {
            Self::Heading(level) | Self::Caption(level) => Some(level),
            Self::Item | Self::Row => None,
        }
    }
}

pub struct Node {
    pub form: Form,
    pub label: Label,
    /// Its own line, and all that is nested in it.
    pub lines: Range<usize>,
    pub parent: Option<usize>,
    /// For a heading, what it says of its section. For an item or row, what the line that introduces it says.
    pub role: Role,
    /// The line that introduces the list or table.
    pub lead: Option<usize>,
    /// For a row, the line of its table's header.
    pub header: Option<usize>,
}

pub struct Outline<'a> {
    pub lines: Vec<Line<'a>>,
    /// In the order of the document.
    pub nodes: Vec<Node>,
    /// The heading that names the whole document.
    pub title: Option<usize>,
}

impl<'a> Outline<'a> {
    pub fn read(text: &'a str) -> Result<Self, ParseError> {
        let lines = lines::scan(text);
        // Our own form shows that it is past the limit before anything is built.
        let count = headings_under_tasks(&lines);
        if count > MAX_TASKS {
            return Err(ParseError::TooManyTasks(count));
        }
        let mut builder = Builder { lines: &lines, nodes: Vec::new(), open: Vec::new(), lead: None, table: None };
        for at in 0..lines.len() {
            builder.read(at);
            if builder.open.len() > MAX_NESTING {
                return Err(ParseError::TooDeep { line: at + 1 });
            }
            if builder.nodes.len() > MAX_BLOCKS {
                return Err(ParseError::TooManyBlocks);
            }
        }
        builder.close(lines.len(), |_| true);
        let nodes = builder.nodes;
        Ok(Self { title: title(&nodes), lines, nodes })
    }

    /// The nodes around this one, innermost first, without the title.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[node].parent, |&node| self.nodes[node].parent)
            .filter(|&node| Some(node) != self.title)
    }

    /// The nodes that start within these lines.
    pub fn within(&self, lines: Range<usize>) -> &[Node] {
        let index = |line| self.nodes.partition_point(|node| node.lines.start < line);
        &self.nodes[index(lines.start)..index(lines.end.max(lines.start))]
    }
}

fn headings_under_tasks(lines: &[Line]) -> usize {
    let after = lines.iter().skip_while(|line| line.kind != Kind::Heading(2) || !is_tasks_heading(line.text)).skip(1);
    after
        .take_while(|line| !matches!(line.kind, Kind::Heading(..3)))
        .filter(|line| line.kind == Kind::Heading(3))
        .count()
}

/// The first top-level heading, or else a first heading that all the others are nested in.
fn title(nodes: &[Node]) -> Option<usize> {
    let mut headings = nodes.iter().enumerate().filter(|(_, node)| matches!(node.form, Form::Heading(_)));
    let (first, node) = headings.next()?;
    let mut peers = headings.clone().filter(|(_, other)| other.form.level() <= node.form.level());
    if node.form == Form::Heading(1) {
        let is_first_step =
            node.label.unit().is_some() && peers.any(|(_, other)| other.label.unit() == node.label.unit());
        return (!is_first_step).then_some(first);
    }
    let is_section =
        node.label.number.is_some() || node.role != Role::Neutral && node.label.title.split(' ').count() == 1;
    let lone = (peers.next().is_none() && !is_section).then_some(first);
    lone.or_else(|| headings.take(2).find(|(_, node)| node.form == Form::Heading(1)).map(|(index, _)| index))
}

struct Builder<'a> {
    lines: &'a [Line<'a>],
    nodes: Vec<Node>,
    open: Vec<usize>,
    lead: Option<(usize, Option<Role>)>,
    table: Option<(usize, Option<Table>)>,
}

impl Builder<'_> {
    fn read(&mut self, at: usize) {
        let line = self.lines[at];
        let lines = self.lines;
        let after_gap = at == 0 || matches!(lines[at - 1].kind, Kind::Blank | Kind::Code);
        let outdented = |node: &Node| node.form == Form::Item && lines[node.lines.start].indent >= line.indent;
        if !matches!(line.kind, Kind::Row | Kind::Blank) {
            self.table = None;
        }
        match line.kind {
            Kind::Heading(level) => self.open_section(at, Form::Heading(level), Label::of_heading(line.text)),
            Kind::Item(number) => {
                // A mark that is one column further in is a slip, not a nested list.
                self.close(at, |node| node.form == Form::Item && lines[node.lines.start].indent + 1 >= line.indent);
                let mut label = Label::read(line.text, number.is_some());
                // One item that starts with "Step 2:" must not split its list in two.
                label.number = number.map(Number::plain).or(label.number);
                let item = self.add(at, Form::Item, label);
                self.open.push(item);
            }
            Kind::Row => {
                self.close(at, outdented);
                self.read_row(at);
            }
            Kind::Rule if line.indent == 0 => self.close(at, |node| !matches!(node.form, Form::Heading(_))),
            Kind::Text => {
                if let Some((level, label)) = caption(&line) {
                    return self.open_section(at, Form::Caption(level), label);
                }
                if after_gap || line.text.starts_with("**") && line.text.ends_with(['*', ':']) {
                    self.close(at, outdented);
                }
                if self.open.last().is_none_or(|&node| self.nodes[node].form != Form::Item) {
                    self.lead = Some((at, None));
                }
            }
            _ => {}
        }
    }

    fn open_section(&mut self, at: usize, form: Form, label: Label) {
        self.close(at, |node| node.form.level().is_none_or(|level| Some(level) >= form.level()));
        self.lead = None;
        let role = match label.unit() {
            Some(Unit::NotWork) => Role::Aside,
            None | Some(Unit::Plain) => heading_role(&label.title),
            Some(Unit::Other) => label.number.as_ref().map_or(Role::Neutral, |number| Role::of(&number.word)),
            Some(_) => Role::Neutral,
        };
        let section = self.add(at, form, label);
        self.nodes[section].role = role;
        self.open.push(section);
    }

    fn read_row(&mut self, at: usize) {
        let is_divider = |line: &Line| line.kind == Kind::Row && line.text.chars().all(|c| "|-: ".contains(c));
        let mut following = self.lines[at + 1..].iter().filter(|line| line.kind != Kind::Blank);
        if following.next().is_some_and(is_divider) {
            self.table = Some((at, Table::read(self.lines, at)));
        } else if let Some((header, Some(table))) = &self.table
            && !is_divider(&self.lines[at])
            && let Some(label) = table.label(self.lines[at].text)
        {
            let header = Some(*header);
            let row = self.add(at, Form::Row, label);
            self.nodes[row].header = header;
        }
    }

    fn add(&mut self, at: usize, form: Form, label: Label) -> usize {
        let lines = self.lines;
        let lead =
            self.lead.as_mut().map(|(line, role)| (*line, *role.get_or_insert_with(|| lead_role(lines[*line].text))));
        let (lead, role) = lead.map_or((None, Role::Neutral), |(line, role)| (Some(line), role));
        self.nodes.push(Node {
            form,
            label,
            lines: at..at + 1,
            parent: self.open.last().copied(),
            role,
            lead,
            header: None,
        });
        self.nodes.len() - 1
    }

    fn close(&mut self, at: usize, ends: impl Fn(&Node) -> bool) {
        while let Some(node) = self.open.pop_if(|node| ends(&self.nodes[*node])) {
            self.nodes[node].lines.end = at;
        }
    }
}

/// A heading's first words say what it is; what follows a colon or a dash is its subject.
fn heading_role(title: &str) -> Role {
    let title = without_asides(title);
    let kind = title_parts(&title).next().unwrap_or_default();
    if kind.contains('`') { Role::Neutral } else { Role::of(kind) }
}

/// A short label above a list is as good as a heading. A sentence counts only if it announces steps.
fn lead_role(text: &str) -> Role {
    let text = plain(text);
    // "Purpose: set-up" says something itself, and nothing about the list after it.
    let has_value = text.trim_end_matches([':', '：']).contains([':', '：']);
    let length = text.split_whitespace().count() + text.matches(is_unspaced).count() / 3;
    let is_label = length <= 4 && !has_value && !text.ends_with(['.', '。']);
    let last_sentence = text.rsplit(". ").next().unwrap_or_default();
    match if is_label { heading_role(&text) } else { Role::of(last_sentence) } {
        role if is_label => role,
        Role::Tasks if text.ends_with([':', '：']) => Role::Work,
        _ => Role::Neutral,
    }
}

/// The level and the label of a paragraph that serves as a heading.
fn caption(line: &Line) -> Option<(u8, Label)> {
    let start = &line.text[..line.text.floor_char_boundary(24)];
    if line.indent > 0 || !start.contains(|c: char| c.is_numeric() || !c.is_ascii()) && !start.starts_with("**") {
        return None;
    }
    let label = Label::read(line.text, false);
    let number = label.number.as_ref()?;
    let bold = line.text.starts_with("**");
    // "Step 2 needs care" is a sentence; "Step 2: Wire it up" is a caption.
    let before_title = plain(line.text).split(label.title.as_str()).next().map(str::to_owned).unwrap_or_default();
    let set_off = bold || before_title.is_empty() || before_title.trim_end().ends_with(|c: char| !c.is_alphanumeric());
    const RANKS: u8 = 4;
    let rank = match number.unit {
        Unit::Phase | Unit::NotWork if set_off => 0,
        Unit::Task | Unit::Code if set_off => 1,
        Unit::Step if set_off => 2,
        Unit::Plain if bold || number.depth() > 0 => 3,
        _ => return None,
    };
    // Below all six levels of headings, and "Task 2.1" below any caption with a plain number.
    Some((LOWEST_HEADING + 1 + RANKS * number.depth() as u8 + rank, label))
}
