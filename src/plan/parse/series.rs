//! Gathers the nodes of a document into series: the lists, runs of headings and tables that might be its tasks.

use std::collections::{HashMap, HashSet};

use super::{
    label::{Unit, is_order},
    lines::Kind,
    outline::{Form, Node, Outline},
    paths,
    vocabulary::{self, Role},
};

/// What the members of a series have in common.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Style {
    pub form: Form,
    pub unit: Option<Unit>,
    word: String,
    pub depth: usize,
    /// They are items with checkboxes.
    pub boxed: bool,
    /// They are items whose number is the list's own marker, as opposed to `- 1.2 …` or `- T001 …`.
    pub ordered: bool,
}

pub struct Series {
    pub style: Style,
    pub members: Vec<usize>,
}

impl Series {
    /// None without members.
    fn unnumbered(outline: &Outline, members: Vec<usize>) -> Option<Self> {
        let form = outline.nodes[*members.first()?].form;
        // The only unnumbered items that are gathered across lists are checkboxes.
        let style =
            Style { form, unit: None, word: String::new(), depth: 0, boxed: form == Form::Item, ordered: false };
        Some(Self { style, members })
    }
}

impl Style {
    fn of(outline: &Outline, index: usize) -> Self {
        let node = &outline.nodes[index];
        let number = node.label.number.as_ref();
        let unit = node.label.unit();
        let ordered = matches!(outline.lines[node.lines.start].kind, Kind::Item(Some(_))) && unit == Some(Unit::Plain);
        let named = !matches!(unit, None | Some(Unit::Plain));
        Self {
            // Authors lose track of heading levels; "Task 7" is a task at any of them.
            form: if unit == Some(Unit::Task) && matches!(node.form, Form::Heading(_)) {
                Form::Heading(3)
            } else {
                node.form
            },
            unit,
            // "Phase 0" may be followed by "Wave 1".
            word: number
                .filter(|_| !matches!(unit, Some(Unit::Code | Unit::Phase)))
                .map(|number| number.word.clone())
                .unwrap_or_default(),
            // "Phase 2.5" and "Task 3.1" go between their neighbours unless they are nested in one.
            depth: if named && node.form != Form::Item && !is_in_same_unit(outline, index) {
                0
            } else {
                number.map_or(0, |number| number.depth())
            },
            boxed: node.form == Form::Item && node.label.tick.is_some() && !ordered,
            ordered,
        }
    }

    pub fn is_section(&self) -> bool {
        self.form.level().is_some()
    }
}

fn names_a_field(title: &str) -> bool {
    vocabulary::exactly(title, &[("validation", ()), ("context", ()), ("description", ())]).is_some()
}

/// Whether it is the heading that our form lists the tasks under.
pub fn is_tasks_heading(title: &str) -> bool {
    title.trim_end_matches(':').eq_ignore_ascii_case("tasks")
}

fn is_in_same_unit(outline: &Outline, index: usize) -> bool {
    let word = |node: usize| outline.nodes[node].label.number.as_ref().map(|number| &number.word);
    outline.ancestors(index).any(|ancestor| word(ancestor) == word(index))
}

pub fn gather(outline: &Outline) -> Vec<Series> {
    let mut all: Vec<Series> = Vec::new();
    // For each style, its last series and the numbers in that.
    let mut latest: HashMap<Style, (usize, HashSet<_>)> = HashMap::new();
    for (index, node) in outline.nodes.iter().enumerate() {
        if Some(index) == outline.title || node.label.title.is_empty() || is_nested_item(outline, index) {
            continue;
        }
        let style = Style::of(outline, index);
        if style.unit.is_none() && style.is_section() {
            continue;
        }
        let number = node.label.number.as_ref().map(|number| (number.word.as_str(), number.value.as_str()));
        match latest.get_mut(&style) {
            Some((series, seen))
                if continues(outline, &all[*series], index, number.is_some_and(|number| !seen.contains(&number))) =>
            {
                all[*series].members.push(index);
                seen.extend(number);
            }
            _ => {
                latest.insert(style.clone(), (all.len(), number.into_iter().collect()));
                all.push(Series { style, members: vec![index] });
            }
        }
    }
    let mut unnumbered_boxes = HashMap::new();
    for node in outline.nodes.iter().filter(|node| node.label.tick.is_some() && node.label.number.is_none()) {
        *unnumbered_boxes.entry(node.parent).or_insert(0) += 1;
    }
    all.retain(|series| !are_few_among_boxes(outline, series, &unnumbered_boxes));
    all.extend(subsections(outline));
    all.extend(file_sections(outline));
    all.extend(checklists(outline));
    all
}

/// Whether these are only the odd items of a checklist that happen to start with a number.
fn are_few_among_boxes(outline: &Outline, series: &Series, unnumbered_boxes: &HashMap<Option<usize>, usize>) -> bool {
    let lists: HashSet<Option<usize>> = series.members.iter().map(|&member| outline.nodes[member].parent).collect();
    let unnumbered: usize = lists.iter().filter_map(|parent| unnumbered_boxes.get(parent)).sum();
    series.style.boxed && series.style.unit.is_some() && unnumbered > series.members.len()
}

/// Whether an item is a detail of another. One under a mere caption, such as `- Tasks:` or `- Phase 1`, is not.
fn is_nested_item(outline: &Outline, index: usize) -> bool {
    let node = &outline.nodes[index];
    let Some(parent) = node.parent.map(|parent| &outline.nodes[parent]).filter(|parent| parent.form == Form::Item)
    else {
        return false;
    };
    let groups = parent.label.unit() == Some(Unit::Phase) && matches!(node.label.unit(), Some(Unit::Task | Unit::Code));
    let introduces = parent.label.number.is_none()
        && parent.label.tick.is_none()
        && parent.label.title.len() <= 24
        && Role::of(&parent.label.title) == Role::Tasks;
    !(groups || introduces) || parent.parent.is_some_and(|above| outline.nodes[above].form == Form::Item)
}

fn continues(outline: &Outline, series: &Series, index: usize, is_new_number: bool) -> bool {
    let Some(&last) = series.members.last() else { return false };
    let (before, node) = (&outline.nodes[last], &outline.nodes[index]);
    let same_list = before.parent == node.parent && before.lead == node.lead && before.header == node.header;
    let count =
        |node: usize| outline.nodes[node].label.number.as_ref().and_then(|number| number.value.parse::<u64>().ok());
    let is_next = count(last).is_some_and(|last| count(index) == Some(last + 1));
    let word = |node: &Node| node.label.number.as_ref().map(|number| number.word.clone());
    // Numbers that start again under each phase are still one series.
    let home = |node| outline.ancestors(node).find(|&above| outline.nodes[above].label.number.is_none());
    match series.style.unit {
        None => {
            same_list
                || node.form == Form::Row
                    && before
                        .header
                        .zip(node.header)
                        .is_some_and(|(a, b)| outline.lines[a].text == outline.lines[b].text)
        }
        Some(Unit::Plain) if series.style.ordered => {
            is_next || same_list || before.parent == node.parent && is_new_number
        }
        Some(Unit::Plain) if series.style.depth == 0 && !series.style.boxed => {
            is_next || before.parent == node.parent && (is_new_number || same_list)
        }
        // Steps may start again under each heading, but a second "Phase 1" elsewhere starts another list.
        Some(Unit::Phase) => is_new_number && word(before) == word(node) || before.parent == node.parent,
        Some(_) => is_new_number || home(last) == home(index),
    }
}

/// The unnumbered headings of each section that describes the work, and the chapters that are orders.
fn subsections(outline: &Outline) -> Vec<Series> {
    let mut children: Vec<Vec<usize>> = vec![Vec::new(); outline.nodes.len()];
    for (index, node) in outline.nodes.iter().enumerate() {
        if let (Form::Heading(_), Some(parent)) = (node.form, node.parent)
            && (node.label.number.is_some() || node.role != Role::Aside && !names_a_field(&node.label.title))
            && if Some(parent) == outline.title {
                is_order(&node.label.title) && node.label.title.contains(' ') && node.role != Role::Testing
            } else {
                matches!(outline.nodes[parent].role, Role::Tasks | Role::Work)
            }
        {
            children[parent].push(index);
        }
    }
    // Under "Tasks", one that was added by hand without a number, or with one such as 2.5, is a task too.
    let is_whole_list = |members: &Vec<usize>| {
        let numbered = members.iter().filter(|&&member| outline.nodes[member].label.number.is_some()).count();
        let parent = members.first().and_then(|&member| outline.nodes[member].parent);
        numbered * 2 < members.len()
            || parent.is_some_and(|parent| is_tasks_heading(&outline.nodes[parent].label.title))
    };
    children.into_iter().filter(is_whole_list).filter_map(|members| Series::unnumbered(outline, members)).collect()
}

/// One heading for each file, under "Files to create", "Files to modify" and their like.
fn file_sections(outline: &Outline) -> Option<Series> {
    let names_a_file = |&index: &usize| {
        let node = &outline.nodes[index];
        matches!(node.form, Form::Heading(_))
            && node.label.number.is_none()
            && node.parent.is_some_and(|parent| outline.nodes[parent].role == Role::Hint)
            && paths::starts(&node.label.title)
    };
    Series::unnumbered(outline, (0..outline.nodes.len()).filter(names_a_file).collect())
}

/// Checkboxes that are spread over several sections: those of each section of tasks, and those of the whole document.
fn checklists(outline: &Outline) -> Vec<Series> {
    let mut by_home: Vec<(Option<usize>, Vec<usize>)> = vec![(None, Vec::new())];
    for (index, node) in outline.nodes.iter().enumerate() {
        let roles = || outline.ancestors(index).map(|above| outline.nodes[above].role).chain([node.role]);
        if outline.lines[node.lines.start].kind != Kind::Item(None)
            || node.label.tick.is_none()
            || is_nested_item(outline, index)
            || roles().any(|role| role == Role::Aside)
        {
            continue;
        }
        by_home[0].1.push(index);
        let home = outline
            .ancestors(index)
            .filter(|&above| matches!(outline.nodes[above].role, Role::Tasks | Role::Work))
            .last();
        match by_home.last_mut() {
            _ if home.is_none() => {}
            Some((last, members)) if *last == home => members.push(index),
            _ => by_home.push((home, vec![index])),
        }
    }
    // Boxes with numbers are a series already.
    let has_id =
        |&&member: &&usize| matches!(outline.nodes[member].label.unit(), Some(Unit::Plain | Unit::Code | Unit::Task));
    let lists = by_home
        .into_iter()
        .map(|(_, members)| members)
        .filter(|members| members.iter().filter(has_id).count() * 2 < members.len());
    lists.filter_map(|members| Series::unnumbered(outline, members)).collect()
}
