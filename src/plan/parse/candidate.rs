//! Scores how much a series looks like the tasks of a plan.
//!
//! The score is the sum of three things: the shape of the series, the section that it is in, and smaller signs. The
//! weights were settled on real plans. What matters is their order, which `docs/plan-format.md` gives.

use super::{
    fields::{self, Field},
    inline::words,
    label::Unit,
    lines::{Kind, Line},
    outline::{Form, Node, Outline},
    series::{Series, is_tasks_heading},
    table::Table,
    vocabulary::{self, Role},
};

/// What is true of the document as a whole.
pub struct Document {
    pub calls_itself_a_plan: bool,
    /// Its title says that it is a guide, a report or the like.
    calls_itself_otherwise: bool,
    has_sections: bool,
    /// Only in English do we know an order from a statement.
    is_english: bool,
    prose_lines: usize,
}

impl Document {
    pub fn of(outline: &Outline) -> Self {
        let title = outline.title.map(|title| outline.nodes[title].label.title.as_str());
        let prose = || outline.lines.iter().filter(|line| is_prose(line));
        let is_section =
            |(index, node): (usize, &Node)| matches!(node.form, Form::Heading(_)) && Some(index) != outline.title;
        let opening_words = prose().take(60).flat_map(|line| words(line.text).take(60));
        Self {
            calls_itself_a_plan: title.is_some_and(|title| vocabulary::PLAN.occurs_in(title)),
            calls_itself_otherwise: title
                .is_some_and(|title| vocabulary::NOT_A_PLAN.occurs_in(title) && !is_order(title)),
            has_sections: outline.nodes.iter().enumerate().any(is_section),
            is_english: opening_words.filter(|word| word == "the").count() >= 2,
            prose_lines: prose().count(),
        }
    }

    /// The least score of a list of tasks.
    pub fn threshold(&self) -> i32 {
        match (self.has_sections, self.calls_itself_a_plan) {
            (false, _) => 8,
            (true, true) => 32,
            (true, false) if self.calls_itself_otherwise => 52,
            (true, false) => 36,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Headings with our fields, under `## Tasks`.
    OurForm,
    /// `### Task 3: …`
    TaskHeadings,
    /// The checkboxes under an ExecPlan's `## Progress`.
    Progress,
    /// `- [ ] T001 …`, `- [ ] 2.1 …`
    NumberedBoxes,
    /// Checkboxes that make up most of the document.
    Checklist,
    StepHeadings,
    PhaseHeadings,
    /// `Task 3: …` as a paragraph or a list item.
    TaskLines,
    /// The same with `Step` or `Phase`.
    StepLines,
    Boxes,
    NumberedHeadings,
    NumberedList,
    NumberedRows,
    Headings,
    Rows,
    Bullets,
}

impl Shape {
    fn weight(self) -> i32 {
        match self {
            Self::OurForm => 1000,
            Self::TaskHeadings => 90,
            Self::Progress | Self::NumberedBoxes => 85,
            Self::Checklist => 76,
            Self::StepHeadings => 72,
            Self::PhaseHeadings => 68,
            Self::TaskLines => 62,
            Self::StepLines => 44,
            Self::Boxes => 34,
            Self::NumberedHeadings => 30,
            Self::NumberedList => 28,
            Self::NumberedRows => 24,
            Self::Headings => 20,
            Self::Rows | Self::Bullets => 8,
        }
    }

    /// Whether its members call themselves work, wherever they are.
    pub fn speaks_for_itself(self) -> bool {
        self.weight() > Self::StepLines.weight()
    }
}

pub struct Candidate {
    pub series: Series,
    pub shape: Shape,
    pub role: Role,
    /// The percentage of its titles that are orders: "Add…", "Run…".
    pub orders: i32,
    /// The percentage of its members that state a check or dependencies.
    pub with_terms: i32,
    pub score: i32,
}

impl Candidate {
    pub fn judge(outline: &Outline, document: &Document, mut series: Series) -> Option<Self> {
        let roles: Vec<Role> = series.members.iter().map(|&member| role(outline, member)).collect();
        // A numbered list may go on under "Acceptance" and still be work. "Phase 4" under "Future" is not.
        let has_ids = series.style.boxed && series.style.unit.is_some();
        let counts_on = has_ids || matches!(series.style.unit, Some(Unit::Plain)) && roles[0] != Role::Aside;
        let role = roles.iter().copied().find(|&role| role != Role::Aside || has_ids && series.style.depth > 0)?;
        let mut roles = roles.into_iter();
        series.members.retain(|_| roles.next() != Some(Role::Aside) || counts_on);

        let members = Members { outline, indexes: &series.members };
        let orders = members.percent(|node| is_order(&node.label.title));
        let with_terms = members.with_field(&[Field::Check, Field::Dependencies]);
        let shape = shape(&series, &members, document, with_terms);
        let asks = members.percent(|node| is_question(&node.label.title)) > 50;
        if shape != Shape::OurForm && (asks || series.style.unit == Some(Unit::NotWork)) {
            return None;
        }
        let mut candidate = Self { series, shape, role, orders, with_terms, score: 0 };
        // In our form nothing is in doubt, and the series that leaves no task out wins.
        let rest =
            if shape == Shape::OurForm { 0 } else { candidate.place_weight() + candidate.signs(outline, document) };
        candidate.score = shape.weight() + rest;
        Some(candidate)
    }

    fn place_weight(&self) -> i32 {
        match self.role {
            Role::Tasks => 30,
            Role::Work => 18,
            Role::Hint => 6,
            Role::Neutral | Role::Aside => 0,
            // "Summary" is a common name for the table of tasks.
            Role::Background if self.shape == Shape::NumberedRows && self.series.style.unit != Some(Unit::Plain) => 0,
            Role::Background | Role::Testing if self.shape.speaks_for_itself() => -15,
            Role::Background | Role::Testing => -30,
        }
    }

    fn signs(&self, outline: &Outline, document: &Document) -> i32 {
        let members = Members { outline, indexes: &self.series.members };
        let first = &outline.nodes[members.indexes[0]];
        let count = members.indexes.len();
        let with_files = members.with_field(&[Field::Files]);
        let is_unplaced = matches!(self.role, Role::Neutral | Role::Hint);
        let is_headed = matches!(self.shape, Shape::NumberedHeadings | Shape::Headings);
        let is_lone = count == 1 && document.has_sections && self.with_terms + with_files == 0;
        // "1. Overview, 2. Design, 3. Risks" numbers the chapters of a document.
        let are_chapters = || {
            count > 2
                && members.percent(|node| node.role != Role::Neutral && !is_order(&node.label.title))
                    >= 30 + self.orders / 2
        };
        let only_describes = document.is_english && !document.calls_itself_a_plan && self.orders + self.with_terms == 0;
        let names_work =
            first.header.and_then(|header| Table::read(&outline.lines, header)).is_some_and(|table| table.names_work);
        // Numbered straight under the title, as the first list or as headings with no text at all.
        let is_the_document = outline.ancestors(members.indexes[0]).next().is_none()
            && (self.shape == Shape::NumberedList
                || self.shape == Shape::NumberedHeadings && document.prose_lines < count);
        let signs = [
            (true, self.orders / 8 + self.with_terms.max(with_files) / 8 + count.min(6) as i32),
            (document.calls_itself_a_plan, 4),
            (names_work, 8),
            (is_the_document, 10),
            (self.shape == Shape::NumberedBoxes, -4 * self.series.style.depth as i32),
            (self.shape == Shape::NumberedList && members.percent(|node| node.label.tick.is_some()) > 50, 8),
            (
                is_lone,
                if self.shape.speaks_for_itself() {
                    -35
                } else if self.role == Role::Tasks {
                    -8
                } else {
                    -30
                },
            ),
            (is_headed && is_unplaced && are_chapters(), -30),
            (is_headed && self.role == Role::Neutral && only_describes, -12),
            (
                self.shape == Shape::NumberedList
                    && !is_the_document
                    && self.role == Role::Neutral
                    && document.is_english
                    && self.orders < 50,
                -6,
            ),
        ];
        signs.into_iter().filter_map(|(applies, weight)| applies.then_some(weight)).sum()
    }
}

fn shape(series: &Series, members: &Members, document: &Document, with_terms: i32) -> Shape {
    let outline = members.outline;
    let style = &series.style;
    let parent_is = |node: &Node, name: &dyn Fn(&str) -> bool| {
        node.parent.is_some_and(|parent| name(&outline.nodes[parent].label.title))
    };
    let first_parent = outline.nodes[members.indexes[0]].parent;
    let is_under_tasks =
        || members.percent(|node| node.parent == first_parent && parent_is(node, &is_tasks_heading)) == 100;
    let is_progress = || members.percent(|node| parent_is(node, &|title| vocabulary::PROGRESS.has(title))) == 100;
    let fills_document = || {
        let lines = members.nodes().flat_map(|node| &outline.lines[node.lines.clone()]);
        lines.filter(|line| is_prose(line)).count() * 10 >= document.prose_lines * 7
    };
    match (style.form, style.unit) {
        (Form::Heading(_), _) if with_terms >= 50 && is_under_tasks() => Shape::OurForm,
        (Form::Heading(_), Some(Unit::Task)) => Shape::TaskHeadings,
        (Form::Heading(_), Some(Unit::Step)) => Shape::StepHeadings,
        (Form::Heading(_), Some(Unit::Phase)) => Shape::PhaseHeadings,
        (Form::Item, None) if style.boxed && is_progress() => Shape::Progress,
        (Form::Item, Some(Unit::Task | Unit::Code | Unit::Plain)) if style.boxed => Shape::NumberedBoxes,
        (Form::Item, _) if style.boxed && fills_document() => Shape::Checklist,
        (Form::Caption(_) | Form::Item, Some(Unit::Task)) => Shape::TaskLines,
        (Form::Caption(_) | Form::Item, Some(Unit::Step | Unit::Phase)) => Shape::StepLines,
        (Form::Item, _) if style.boxed => Shape::Boxes,
        (Form::Heading(_) | Form::Caption(_), Some(_)) => Shape::NumberedHeadings,
        (Form::Heading(_) | Form::Caption(_), None) => Shape::Headings,
        (Form::Item, Some(_)) => Shape::NumberedList,
        (Form::Item, None) => Shape::Bullets,
        (Form::Row, Some(_)) => Shape::NumberedRows,
        (Form::Row, None) => Shape::Rows,
    }
}

struct Members<'a> {
    outline: &'a Outline<'a>,
    indexes: &'a [usize],
}

impl Members<'_> {
    fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.indexes.iter().map(|&index| &self.outline.nodes[index])
    }

    fn percent(&self, test: impl Fn(&Node) -> bool) -> i32 {
        (self.nodes().filter(|node| test(node)).count() * 100 / self.indexes.len()) as i32
    }

    fn with_field(&self, wanted: &[Field]) -> i32 {
        self.percent(|node| {
            let below = self.outline.lines[node.lines.start + 1..node.lines.end].iter();
            let own = below.take_while(|line| !matches!(line.kind, Kind::Heading(..4))).filter(|line| is_prose(line));
            own.filter_map(|line| fields::labelled(line.text)).any(|(field, _)| wanted.contains(&field))
        })
    }
}

fn is_prose(line: &Line) -> bool {
    matches!(line.kind, Kind::Text | Kind::Item(_))
}

/// What the headings above a node, and the line that introduces it, make of it.
fn role(outline: &Outline, index: usize) -> Role {
    let node = &outline.nodes[index];
    let lead = node.form.level().is_none().then_some(node.role);
    let above = outline.ancestors(index).map(|above| &outline.nodes[above]).filter(|above| above.form != Form::Item);
    let roles: Vec<Role> =
        lead.into_iter().chain(above.map(|above| above.role)).filter(|&role| role != Role::Neutral).collect();
    match (roles.first(), roles.last()) {
        _ if roles.contains(&Role::Aside) => Role::Aside,
        (_, Some(Role::Testing)) => Role::Testing,
        (Some(Role::Hint), Some(Role::Tasks | Role::Work)) => Role::Work,
        (Some(Role::Background), Some(Role::Tasks | Role::Work)) => Role::Neutral,
        (Some(&innermost), _) => innermost,
        (None, _) => Role::Neutral,
    }
}

/// Whether a title tells someone to do something, perhaps after naming a place: "In cart.py, change…".
pub fn is_order(title: &str) -> bool {
    let after_place = title.split_once([',', ':', '—', '–']).map(|(_, rest)| rest.trim_start());
    [Some(title), after_place].into_iter().flatten().any(|text| !text.starts_with('`') && vocabulary::VERB.starts(text))
}

pub fn is_question(title: &str) -> bool {
    title.ends_with(['?', '？', '؟']) || title.contains("? ") && !title.contains('`')
}
