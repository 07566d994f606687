//! Scores how much a series looks like the tasks of a plan.
//!
//! The score is the sum of three things: the shape of the series, the section that it is in, and smaller signs. The
//! weights were settled on real plans. What matters is their order, which `docs/plan-format.md` gives.

use super::{
    fields::{self, Field},
    genre::{Document, Genre},
    inline::words,
    label::{Unit, is_order, is_question, is_statement},
    lines::Kind,
    outline::{Form, Node, Outline},
    paths,
    series::{Series, is_tasks_heading},
    table::Table,
    vocabulary::{self, Role},
};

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

    /// Manuals have steps and phases too, but none of these.
    fn is_only_in_plans(self) -> bool {
        self.weight() > Self::StepHeadings.weight()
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
    /// It is in a section whose whole name is Tasks, Steps or the like.
    is_announced: bool,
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
        let is_announced = role == Role::Tasks
            && outline
                .ancestors(series.members[0])
                .any(|above| vocabulary::TASK_LIST.has(&outline.nodes[above].label.title));
        let mut candidate = Self { series, shape, role, orders, with_terms, is_announced, score: 0 };
        // In our form nothing is in doubt, and the series that leaves no task out wins.
        let rest =
            if shape == Shape::OurForm { 0 } else { candidate.place_weight() + candidate.signs(outline, document) };
        candidate.score = shape.weight() + rest;
        candidate.is_credible(outline, document).then_some(candidate)
    }

    /// The less the document looks like a plan, the more the series has to.
    fn is_credible(&self, outline: &Outline, document: &Document) -> bool {
        let is_declared = self.is_announced || self.with_terms >= 50 || self.shape.is_only_in_plans();
        let is_placed = self.role != Role::Neutral || outline.ancestors(self.series.members[0]).next().is_none();
        match document.genre {
            Genre::Note => self.score >= 8 && !self.is_an_answer(outline, document),
            Genre::Plan => self.score >= 32,
            Genre::Proposal => self.score >= 36,
            Genre::Unknown => self.score >= 36 && (is_declared || is_placed || self.shape.speaks_for_itself()),
            Genre::Report => self.score >= 52,
            Genre::Manual => self.score >= 36 && is_declared,
        }
    }

    /// Whether a sentence leads into it, and it tells how things are: "It is slow for two reasons: …".
    fn is_an_answer(&self, outline: &Outline, document: &Document) -> bool {
        let members = Members { outline, indexes: &self.series.members };
        let is_bare = document.is_english && matches!(self.shape, Shape::Bullets | Shape::Rows);
        let states = members.percent(|node| is_statement(&node.label.title)) >= 50;
        let lead = outline.nodes[members.indexes[0]].lead;
        let promises = |line: usize| words(outline.lines[line].text).any(|word| word == "will" || word == "ll");
        lead.is_some_and(|line| !promises(line))
            && !self.is_called_work(outline)
            && !self.gives_orders()
            && (is_bare || states)
    }

    /// Whether its section, the line before it, its boxes or its fields say that it is work.
    pub fn is_called_work(&self, outline: &Outline) -> bool {
        let lead = outline.nodes[self.series.members[0]].lead;
        matches!(self.role, Role::Tasks | Role::Work)
            || self.series.style.boxed
            || self.with_terms > 0
            || lead.is_some_and(|line| vocabulary::PLAN.occurs_in(outline.lines[line].text))
    }

    /// More than a third is enough, since we know only the common verbs.
    pub fn gives_orders(&self) -> bool {
        self.orders > 33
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
        let is_lone = count == 1 && document.genre != Genre::Note && self.with_terms + with_files == 0;
        // "1. Overview, 2. Design, 3. Risks" numbers the chapters of a document.
        let are_chapters = || {
            count > 2
                && members.percent(|node| node.role != Role::Neutral && !is_order(&node.label.title))
                    >= 30 + self.orders / 2
        };
        let only_describes = document.is_english && !document.calls_itself_a_plan && self.orders + self.with_terms == 0;
        let mostly_describes = self.role == Role::Neutral && document.is_english && self.orders < 50;
        let lone_weight = match self.role {
            _ if self.shape.speaks_for_itself() => -35,
            Role::Tasks => -8,
            _ => -30,
        };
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
            (self.shape == Shape::Headings && members.percent(|node| paths::starts(&node.label.title)) > 50, 10),
            (self.is_announced && count > 1, 24),
            (is_the_document, 10),
            (self.shape == Shape::NumberedBoxes, -4 * self.series.style.depth as i32),
            (self.shape == Shape::NumberedList && members.percent(|node| node.label.tick.is_some()) > 50, 8),
            (is_lone, lone_weight),
            (is_headed && is_unplaced && are_chapters(), -30),
            (is_headed && self.role == Role::Neutral && only_describes, -12),
            (self.shape == Shape::NumberedList && !is_the_document && mostly_describes, -6),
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
        lines.filter(|line| line.is_prose()).count() * 10 >= document.prose_lines * 7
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
            let own = below.take_while(|line| !matches!(line.kind, Kind::Heading(..4))).filter(|line| line.is_prose());
            own.filter_map(|line| fields::labelled(line.text)).any(|(field, _)| wanted.contains(&field))
        })
    }
}

/// What the headings above a node, and the line that introduces it, make of it.
fn role(outline: &Outline, index: usize) -> Role {
    let node = &outline.nodes[index];
    let lead = node.form.level().is_none().then_some(node.role);
    let above = outline.ancestors(index).map(|above| &outline.nodes[above]).filter(|above| above.form != Form::Item);
    // "### Task 1" often follows "## Constraints" with no heading between them.
    let is_task = node.form.level().is_some() && node.label.unit() == Some(Unit::Task);
    let above =
        above.filter(|above| !(is_task && above.role == Role::Aside && vocabulary::PREAMBLE.ends(&above.label.title)));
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
