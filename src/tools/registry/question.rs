//! Puts an approval to the user as a question, and reads the reply.

use crate::{
    protocol::{Choice, Question, QuestionKind, Reply},
    safety::policy::Approval,
};

/// How long a yes lasts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yes {
    Once,
    Session,
    Always,
}

fn ways_to_agree(approval: &Approval) -> &'static [Yes] {
    match approval.lasting {
        None => &[Yes::Once],
        Some(_) if approval.is_asked_once => &[Yes::Session, Yes::Always],
        Some(_) => &[Yes::Once, Yes::Session, Yes::Always],
    }
}

pub fn question(approval: &Approval) -> Question {
    let what = approval.lasting.as_ref().map_or("", |(what, _)| what);
    let agreeing = ways_to_agree(approval).iter().map(|yes| match yes {
        Yes::Once => Choice::new("Yes, once", "Allows this call alone."),
        Yes::Session => Choice::new("Yes, for this session", format!("Allows {what}.")).lasting(),
        Yes::Always => Choice::new("Yes, always in this project", format!("Allows {what} from now on.")).lasting(),
    });
    let no = Choice::new("No", "The model is told so, with your reason if you give one.").declining();
    let choices = agreeing.chain([no]).collect();
    Question::choose(QuestionKind::Approval, approval.title, &approval.reason, choices).about(&approval.subject)
}

/// Anything but one choice that agrees is a no.
pub fn read(approval: &Approval, reply: &Reply) -> Option<Yes> {
    let [picked] = reply.picked[..] else { return None };
    ways_to_agree(approval).get(picked).copied()
}
