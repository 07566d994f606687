//! Tells what kind of document it is, from its title and the names of its chapters.
//!
//! A manual has numbered steps too. What sets it apart from a plan is not the list but all that is around it.

use super::{
    inline::{title_parts, words},
    label::is_order,
    lines::Kind,
    outline::{Form, Node, Outline},
    vocabulary::{self, Role},
};

/// A title says as much as this many chapters.
const TITLE_VOTES: usize = 2;
/// How many lines, and words of each, the language is told from.
const SAMPLE: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Genre {
    /// No sections: any list in it is the point.
    Note,
    /// Its title says so.
    Plan,
    /// It has chapters such as Context, Goal or Verification.
    Proposal,
    Unknown,
    /// A review, an analysis or the like, which may end in a plan.
    Report,
    /// A README, a guide, a changelog, a skill.
    Manual,
}

/// What is true of the document as a whole.
pub struct Document {
    pub genre: Genre,
    pub calls_itself_a_plan: bool,
    /// Only in English do we know an order from a statement.
    pub is_english: bool,
    pub prose_lines: usize,
}

impl Document {
    pub fn of(outline: &Outline) -> Self {
        let title = outline.title.map_or("", |title| outline.nodes[title].label.title.as_str());
        let calls_itself_a_plan = vocabulary::PLAN.occurs_in(title);
        let prose = || outline.lines.iter().filter(|line| line.is_prose());
        let opening_words = prose().take(SAMPLE).flat_map(|line| words(line.text).take(SAMPLE));
        Self {
            genre: genre(outline, title, calls_itself_a_plan),
            calls_itself_a_plan,
            is_english: opening_words.filter(|word| word == "the").count() >= 2,
            prose_lines: prose().count(),
        }
    }
}

fn genre(outline: &Outline, title: &str, calls_itself_a_plan: bool) -> Genre {
    let is_section =
        |&(index, node): &(usize, &Node)| matches!(node.form, Form::Heading(_)) && Some(index) != outline.title;
    let mut sections = outline.nodes.iter().enumerate().filter(is_section).peekable();
    if sections.peek().is_none() {
        return Genre::Note;
    }
    if calls_itself_a_plan {
        return Genre::Plan;
    }
    // "Write the guide" and "Step 2: Installation" are work, whatever they are about.
    let subject = if is_order(title) { "" } else { title };
    let chapters =
        sections.filter(|(index, node)| outline.ancestors(*index).next().is_none() && !node.label.names_work());
    let is_manual = title_parts(subject).any(|part| vocabulary::MANUAL.ends(part)) || is_skill(outline);
    let mut for_manual = TITLE_VOTES * usize::from(is_manual);
    let mut for_plan = TITLE_VOTES * usize::from(is_order(title));
    for (_, chapter) in chapters {
        let name = &chapter.label.title;
        if vocabulary::OF_A_PLAN.starts(name) {
            for_plan += 1;
        } else if chapter.label.number.is_none() && chapter.role != Role::Tasks && vocabulary::OF_A_MANUAL.starts(name)
        {
            for_manual += 1;
        }
    }
    if for_manual > for_plan {
        Genre::Manual
    } else if vocabulary::REPORT.occurs_in(subject) {
        Genre::Report
    } else if for_plan > 0 {
        Genre::Proposal
    } else {
        Genre::Unknown
    }
}

/// Skills, commands and rules for an assistant have a description in their front matter and, unlike a plan, no status.
fn is_skill(outline: &Outline) -> bool {
    let front_matter = outline.lines.iter().take_while(|line| line.kind == Kind::FrontMatter);
    let has = |key: &str| front_matter.clone().any(|line| line.raw.starts_with(key));
    has("description:") && !has("status:")
}
