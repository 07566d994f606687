//! How choosing and fetching a model talks to the user.

use async_trait::async_trait;

use crate::protocol::{Inquiry, Question, QuestionKind, Reply};

#[async_trait]
pub trait Guide: Send + Sync {
    /// None if the question was dismissed, or nobody is there.
    async fn ask(&self, question: Question) -> Option<Vec<Reply>>;
    fn attended(&self) -> bool;
    /// `--yes` was given.
    fn agreed_to_downloads(&self) -> bool;
    /// `done == total` ends it.
    fn progress(&self, label: &str, done: u64, total: Option<u64>);
    fn notice(&self, text: String);
}

pub(super) enum Answer {
    Picked(usize),
    Typed(String),
}

/// Asks one set-up question. None if it was dismissed or left empty.
pub(super) async fn ask(guide: &dyn Guide, title: &str, inquiry: Inquiry) -> Option<Answer> {
    let count = inquiry.choices.len();
    let question =
        Question { inquiries: vec![inquiry], ..Question::choose(QuestionKind::Setup, title, "", Vec::new()) };
    let reply = guide.ask(question).await?.into_iter().next()?;
    match reply.picked.first() {
        Some(&picked) => (picked < count).then_some(Answer::Picked(picked)),
        None => reply.text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).map(Answer::Typed),
    }
}
