//! Decides which series of a document is its list of tasks, if any is.

use super::{
    fields::{self, Field},
    inline::{plain, words},
    label::Unit,
    lines::Kind,
    outline::{Form, Node, Outline},
    series::{self, Series},
    table::Table,
    vocabulary::{self, Role},
};

/// How sure it is that a reply with these tasks was meant as a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It would do in a file that is known to be a plan.
    Possible,
    /// Steps to take, though they might be advice.
    Likely,
    /// It calls itself a plan, or is in our form.
    Plain,
}

pub struct Choice {
    pub members: Vec<usize>,
    pub certainty: Certainty,
    pub is_our_form: bool,
}

/// A series that scores less is not a list of tasks.
const ENOUGH: i32 = 36;

pub fn choose(outline: &Outline) -> Option<Choice> {
    let document = Document::of(outline);
    let all = series::gather(outline);
    let mut ranked: Vec<Candidate> =
        all.into_iter().filter_map(|series| Candidate::judge(outline, &document, series)).collect();
    ranked.retain(|candidate| candidate.score >= ENOUGH);
    let mut owner: Vec<Option<usize>> = vec![None; outline.nodes.len()];
    for (rank, candidate) in ranked.iter().enumerate().filter(|(_, candidate)| candidate.series.style.is_section()) {
        candidate.series.members.iter().for_each(|&member| owner[member] = Some(rank));
    }
    let is_detail = |candidate: &Candidate| {
        let members = &candidate.series.members;
        let inside = |&&member: &&usize| {
            outline
                .ancestors(member)
                .filter_map(|above| owner[above])
                .any(|outer| !ranked[outer].merely_groups(candidate))
        };
        members.iter().filter(inside).count() * 2 > members.len()
    };
    // Of equals, the first.
    let best = ranked
        .iter()
        .rev()
        .filter(|candidate| candidate.is_our_form || !is_detail(candidate))
        .max_by_key(|candidate| candidate.score)?;
    Some(Choice {
        members: best.series.members.clone(),
        certainty: best.certainty(outline, &document),
        is_our_form: best.is_our_form,
    })
}

/// What is true of the document as a whole.
struct Document {
    calls_itself_a_plan: bool,
    has_sections: bool,
    is_english: bool,
    filled_lines: usize,
}

impl Document {
    fn of(outline: &Outline) -> Self {
        let title = outline.title.map(|title| outline.nodes[title].label.title.as_str());
        let prose = || outline.lines.iter().filter(|line| matches!(line.kind, Kind::Text | Kind::Item(_)));
        let is_heading =
            |(index, node): (usize, &Node)| matches!(node.form, Form::Heading(_)) && Some(index) != outline.title;
        Self {
            calls_itself_a_plan: title
                .is_some_and(|title| vocabulary::PLAN.occurs_in(title) || Role::of(title) == Role::Tasks),
            has_sections: outline.nodes.iter().enumerate().any(is_heading),
            is_english: prose()
                .take(60)
                .flat_map(|line| words(line.text).take(60))
                .filter(|word| word == "the")
                .count()
                >= 2,
            filled_lines: prose().count(),
        }
    }
}

struct Candidate {
    series: Series,
    role: Role,
    score: i32,
    /// The percentage of its titles that are orders: "Add…", "Run…".
    orders: i32,
    /// The percentage of its members that have a check, files or dependencies.
    with_fields: i32,
    is_our_form: bool,
}

impl Candidate {
    fn judge(outline: &Outline, document: &Document, mut series: Series) -> Option<Self> {
        let style = series.style.clone();
        let is_named = matches!(style.unit, Some(Unit::Task | Unit::Phase | Unit::Step));
        let has_ids = style.boxed && style.unit.is_some();
        let roles: Vec<Role> = series.members.iter().map(|&member| role(outline, member)).collect();
        // The first member's place decides: a later section may be named "Testing" and still go on with the work.
        let role = roles.iter().copied().find(|&role| role != Role::Aside || has_ids && style.depth > 0)?;
        if !has_ids || style.unit == Some(Unit::Step) {
            let mut roles = roles.iter();
            let keeps_count = style.unit.is_some() && roles.as_slice()[0] != Role::Aside && !is_named;
            series.members.retain(|_| roles.next() != Some(&Role::Aside) || keeps_count);
        }
        let members = || series.members.iter().map(|&member| &outline.nodes[member]);
        let count = series.members.len();
        let percent = |test: &dyn Fn(&Node) -> bool| (members().filter(|node| test(node)).count() * 100 / count) as i32;
        let orders = percent(&|node| is_order(&node.label.title));
        let with_fields = percent(&|node| {
            has_field(outline, node, |field| matches!(field, Field::Check | Field::Files | Field::Dependencies))
        });
        let is_our_form = matches!(style.form, Form::Heading(_))
            && members().all(|node| {
                node.parent.is_some_and(|parent| outline.nodes[parent].label.title.eq_ignore_ascii_case("tasks"))
            })
            && percent(&|node| has_field(outline, node, |field| matches!(field, Field::Check | Field::Dependencies)))
                >= 50;
        if !is_our_form && (style.unit == Some(Unit::NotWork) || percent(&|node| is_question(&node.label.title)) > 50) {
            return None;
        }

        let mut score = match (style.form, style.unit) {
            (Form::Heading(_), Some(Unit::Task)) => 90,
            (Form::Item, Some(Unit::Task | Unit::Code | Unit::Plain)) if has_ids => 85 - 4 * style.depth as i32,
            (Form::Heading(_), Some(Unit::Step)) => 72,
            (Form::Heading(_), Some(Unit::Phase)) => 68,
            (Form::Caption(_), Some(Unit::Task)) => 66,
            (Form::Item, Some(Unit::Task)) => 60,
            (Form::Caption(_) | Form::Item, Some(Unit::Step | Unit::Phase)) => 44,
            (Form::Heading(_), Some(Unit::Code)) => 36,
            (Form::Item, _) if style.boxed || percent(&|node| node.label.tick.is_some()) > 50 => 36,
            (Form::Heading(_) | Form::Caption(_), Some(_)) => 30,
            (Form::Item, Some(_)) => 28,
            (Form::Row, unit) => {
                let names_work = members()
                    .next()
                    .and_then(|row| Table::read(&outline.lines, row.header?))
                    .is_some_and(|table| table.names_work);
                10 + 14 * i32::from(unit.is_some()) + 8 * i32::from(names_work)
            }
            (Form::Heading(_) | Form::Caption(_), None) => 20,
            (Form::Item, None) => 8,
        };
        score += match role {
            Role::Tasks => 30,
            Role::Work => 18,
            Role::Hint => 6,
            Role::Neutral | Role::Aside => 0,
            Role::Background | Role::Testing if has_ids || style.is_section() && is_named => -15,
            Role::Background | Role::Testing => -30,
        };
        score += orders / 8 + with_fields / 8 + count.min(6) as i32;
        score += 4 * i32::from(document.calls_itself_a_plan);
        if count == 1 && document.has_sections && !is_our_form && with_fields == 0 {
            score -= if is_named { 35 } else { 8 };
        }
        if style.is_section() && !is_named && matches!(role, Role::Neutral | Role::Hint) {
            // "1. Overview, 2. Design, 3. Risks" numbers the chapters of a document.
            let chapters = percent(&|node| node.role != Role::Neutral && !is_order(&node.label.title));
            score -= if chapters >= 40 && count > 2 { 30 } else { 0 };
        }
        let covered: usize = members()
            .map(|node| {
                outline.lines[node.lines.clone()]
                    .iter()
                    .filter(|line| matches!(line.kind, Kind::Text | Kind::Item(_)))
                    .count()
            })
            .sum();
        if style.boxed && covered * 10 >= document.filled_lines * 7 {
            // The document is a checklist.
            score = score.max(80 + count.min(4) as i32);
        }
        if !document.has_sections && style.form == Form::Item && matches!(role, Role::Neutral | Role::Hint | Role::Work)
        {
            score = score.max(ENOUGH + i32::from(style.unit.is_some()));
        }
        if style.is_section()
            && style.unit.is_some()
            && role == Role::Neutral
            && document.is_english
            && orders == 0
            && with_fields < 100
            && !is_named
            && !document.calls_itself_a_plan
        {
            score -= 10;
        }
        if is_our_form {
            score += 1000;
        }
        Some(Self { series, role, score, orders, with_fields, is_our_form })
    }

    /// Whether these sections only sort the `inner` tasks into groups, rather than being tasks that have details.
    fn merely_groups(&self, inner: &Self) -> bool {
        let (outer, style) = (&self.series.style, &inner.series.style);
        if self.is_our_form || inner.series.members.len() < self.series.members.len() {
            return false;
        }
        let has_ids = style.boxed && matches!(style.unit, Some(Unit::Task | Unit::Code | Unit::Plain));
        let is_task = style.unit == Some(Unit::Task);
        match outer.unit {
            Some(Unit::Task) => false,
            Some(Unit::Step) => is_task,
            Some(Unit::Phase) => has_ids || is_task,
            Some(_) => {
                has_ids
                    || is_task
                    || style.boxed && self.role == Role::Neutral && self.with_fields == 0
                    || self.role == Role::Neutral && inner.role == Role::Tasks && inner.score > self.score
            }
            None => {
                style.boxed
                    || style.unit.is_some()
                        && inner.series.members.len() > self.series.members.len()
                        && inner.series.members.len() > 1
                        && inner.score > self.score
            }
        }
    }

    fn certainty(&self, outline: &Outline, document: &Document) -> Certainty {
        let style = &self.series.style;
        let first = self.series.members[0];
        let count = self.series.members.len();
        let lead = outline.nodes[first].lead.map(|line| plain(outline.lines[line].text)).unwrap_or_default();
        let under_heading = outline.ancestors(first).any(|above| outline.nodes[above].role == Role::Tasks);
        let is_label = lead.split_whitespace().count() <= 2 && outline.nodes[first].role == Role::Tasks;
        let opening = outline.lines.iter().find(|line| line.kind == Kind::Text).map_or("", |line| line.text);
        let announced = [&*lead, opening].iter().any(|line| {
            vocabulary::PLAN.occurs_in(line)
                && vocabulary::REVISED.occurs_in(line)
                && line.trim_end_matches('*').ends_with([':', '：'])
        });
        let is_form = matches!(style.form, Form::Heading(_))
            && (self.with_fields > 50
                || matches!(style.unit, Some(Unit::Task | Unit::Phase)) && count > 1 && outline.title.is_some());
        if self.is_our_form
            || is_form
            || under_heading
            || document.calls_itself_a_plan
            || announced
            || is_label && vocabulary::PLAN.occurs_in(&lead)
            || self.with_fields == 100 && count > 1
        {
            return Certainty::Plain;
        }
        let titles = || self.series.members.iter().map(|&member| outline.nodes[member].label.title.as_str());
        let describes = |title: &&str| {
            title.starts_with('`')
                || vocabulary::STATEMENT.starts(title)
                || words(title).any(|word| word == "is" || word == "are")
        };
        let is_answer = self.role != Role::Tasks
            && !vocabulary::PLAN.occurs_in(&lead)
            && self.orders < 34
            && titles().filter(describes).count() * 2 >= count;
        let is_choice = vocabulary::CHOICE.occurs_in(&lead) && !vocabulary::PLAN.occurs_in(&lead) || is_question(&lead);
        let is_bare = style.unit.is_none() && !style.boxed && !matches!(self.role, Role::Tasks | Role::Work);
        if is_answer && self.with_fields == 0 && !style.boxed || is_choice || is_bare {
            Certainty::Possible
        } else {
            Certainty::Likely
        }
    }
}

/// What the headings above a node, and the line that introduces it, make of it.
fn role(outline: &Outline, index: usize) -> Role {
    let node = &outline.nodes[index];
    let lead = (node.form.level().is_none()).then_some(node.role);
    let roles: Vec<Role> = lead
        .into_iter()
        .chain(outline.ancestors(index).map(|above| outline.nodes[above].role))
        .filter(|&role| role != Role::Neutral)
        .collect();
    match (roles.first(), roles.last()) {
        _ if roles.contains(&Role::Aside) => Role::Aside,
        (_, Some(Role::Testing)) => Role::Testing,
        (Some(Role::Work | Role::Hint), Some(Role::Tasks)) => Role::Work,
        (Some(&innermost), _) => innermost,
        (None, _) => Role::Neutral,
    }
}

/// Whether a title tells someone to do something, perhaps after naming a place: "In cart.py, change…".
fn is_order(title: &str) -> bool {
    let after_place = title.split_once([',', ':', '—', '–']).map(|(_, rest)| rest);
    [Some(title), after_place].into_iter().flatten().any(|text| !text.starts_with('`') && vocabulary::VERB.starts(text))
}

fn is_question(title: &str) -> bool {
    title.ends_with(['?', '？', '؟']) || title.contains("? ") && !title.contains('`')
}

fn has_field(outline: &Outline, node: &Node, wanted: impl Fn(Field) -> bool) -> bool {
    let below = outline.lines[node.lines.start + 1..node.lines.end].iter();
    let own = below.take_while(|line| !matches!(line.kind, Kind::Heading(level) if level < 4));
    own.filter(|line| matches!(line.kind, Kind::Text | Kind::Item(_)))
        .filter_map(|line| fields::labelled(line.text))
        .any(|(field, _)| wanted(field))
}
