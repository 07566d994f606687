//! Decides which series of a document is its list of tasks, and how plainly the document is a plan.

use super::{
    candidate::{Candidate, Shape},
    genre::Document,
    inline::plain,
    label::{Unit, is_question, is_statement},
    lines::Kind,
    outline::{Form, Outline},
    series,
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

pub fn choose(outline: &Outline) -> Option<Choice> {
    if says_it_has_none(outline) {
        return None;
    }
    let document = Document::of(outline);
    let candidates: Vec<Candidate> =
        series::gather(outline).into_iter().filter_map(|series| Candidate::judge(outline, &document, series)).collect();
    let mut owner: Vec<Option<&Candidate>> = vec![None; outline.nodes.len()];
    for candidate in candidates.iter().filter(|candidate| candidate.series.style.is_section()) {
        for &member in &candidate.series.members {
            owner[member].get_or_insert(candidate);
        }
    }
    let is_detail = |inner: &Candidate| {
        let is_inside = |&&member: &&usize| {
            outline
                .ancestors(member)
                .filter_map(|above| owner[above])
                .any(|outer| !merely_groups(outline, outer, inner))
        };
        inner.shape != Shape::OurForm
            && inner.series.members.iter().filter(is_inside).count() * 2 > inner.series.members.len()
    };
    // Reversed, so that of equals the first wins.
    let best = candidates
        .iter()
        .rev()
        .filter(|candidate| !is_detail(candidate))
        .max_by_key(|candidate| (candidate.score, candidate.series.members.len()))?;
    Some(Choice {
        members: best.series.members.clone(),
        certainty: certainty(best, outline, &document),
        is_our_form: best.shape == Shape::OurForm,
    })
}

/// Whether there is a `## Tasks` section that holds only "None.", as removing the last task leaves it.
fn says_it_has_none(outline: &Outline) -> bool {
    let mut sections = outline.nodes.iter().filter(|node| node.form == Form::Heading(2) && node.label.title == "Tasks");
    sections.any(|node| {
        outline.lines[node.lines.clone()]
            .iter()
            .skip(1)
            .filter(|line| line.kind != Kind::Blank)
            .map(|line| line.text)
            .eq(["None."])
    })
}

/// Whether the `outer` sections only sort the `inner` tasks into groups, rather than being tasks that have details.
fn merely_groups(outline: &Outline, outer: &Candidate, inner: &Candidate) -> bool {
    let is_task = inner.series.style.unit == Some(Unit::Task);
    let has_ids = is_task || inner.shape == Shape::NumberedBoxes;
    let is_better = inner.score > outer.score;
    let is_finer = inner.series.members.len() >= outer.series.members.len();
    match (outer.shape, outer.series.style.unit) {
        (Shape::OurForm, _) | (_, Some(Unit::Task)) => false,
        (_, Some(Unit::Step)) => is_task && is_finer,
        (_, Some(Unit::Phase)) => has_ids && is_finer,
        // Numbered chapters, one of which holds the tasks.
        (_, Some(_))
            if outer.role == Role::Neutral
                && outer.orders < 50
                && (inner.role == Role::Tasks || inner.shape.speaks_for_itself()) =>
        {
            is_better
        }
        (_, Some(_)) => has_ids && is_finer,
        (_, None) => {
            let parent = |member: Option<&usize>| member.map(|&member| outline.nodes[member].parent);
            // A list under just one of the files to change is that one's detail, however long it is.
            let is_spread = parent(inner.series.members.first()) != parent(inner.series.members.last());
            let is_counted = inner.series.style.boxed || inner.series.style.unit.is_some();
            let is_the_list = is_finer && is_counted && (is_spread || inner.role != Role::Hint);
            is_better && (inner.shape.speaks_for_itself() || is_the_list)
        }
    }
}

fn certainty(tasks: &Candidate, outline: &Outline, document: &Document) -> Certainty {
    let style = &tasks.series.style;
    let (first, count) = (tasks.series.members[0], tasks.series.members.len());
    let lead = outline.nodes[first].lead.map(|line| plain(outline.lines[line].text)).unwrap_or_default();
    let opening =
        outline.lines.iter().find(|line| line.kind == Kind::Text).map(|line| plain(line.text)).unwrap_or_default();
    // "Plan:" and "Here is the revised plan:", but not "The plan has three weak points:".
    let announces = |line: &str| {
        let is_label = line.split_whitespace().count() <= 2;
        vocabulary::PLAN.occurs_in(line)
            && (is_label || vocabulary::REVISED.occurs_in(line) && line.ends_with([':', '：']))
    };
    let is_plain = document.calls_itself_a_plan && names_a_plan(outline)
        || outline.ancestors(first).any(|above| {
            outline.nodes[above].role == Role::Tasks && is_title_of_tasks(&outline.nodes[above].label.title)
        })
        || announces(&lead)
        || announces(&opening)
        || tasks.with_terms > 50 && (matches!(style.form, Form::Heading(_)) || count > 1);
    if is_plain {
        return Certainty::Plain;
    }
    let speaks_of_plan = vocabulary::PLAN.occurs_in(&lead);
    let titles = tasks.series.members.iter().map(|&member| outline.nodes[member].label.title.as_str());
    let describes = |title: &&str| title.starts_with('`') || is_statement(title);
    let is_answer = !tasks.is_called_work(outline)
        && (style.unit.is_none() || !tasks.gives_orders() && titles.filter(describes).count() * 2 >= count);
    let is_choice = vocabulary::CHOICE.occurs_in(&lead) && !speaks_of_plan || is_question(&lead);
    if is_answer || is_choice { Certainty::Possible } else { Certainty::Likely }
}

fn names_a_plan(outline: &Outline) -> bool {
    outline.title.is_some_and(|title| is_title_of_tasks(&outline.nodes[title].label.title))
}

/// "Why the plan has three steps" heads an answer.
fn is_title_of_tasks(title: &str) -> bool {
    !is_question(title) && !vocabulary::ABOUT.starts(title)
}
