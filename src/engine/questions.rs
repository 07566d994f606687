//! The one queue of questions for the user.

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::events::Emitter;
use crate::protocol::{CallId, EventKind, Question, QuestionId, Reply};

type Answer = Option<Vec<Reply>>;

#[derive(Default)]
pub struct Questions {
    /// How many have been asked. Holding it is the turn to ask; tokio hands it out first come, first served.
    asked: tokio::sync::Mutex<u64>,
    open: Mutex<Option<(QuestionId, oneshot::Sender<Answer>)>>,
}

impl Questions {
    /// Waits for its turn, then for the answer. Dropping the future withdraws the question.
    pub async fn ask(&self, events: &Emitter, call_id: Option<CallId>, question: Question) -> Answer {
        let mut asked = self.asked.lock().await;
        *asked += 1;
        let id = QuestionId(*asked);
        let choices: Vec<usize> = question.inquiries.iter().map(|inquiry| inquiry.choices.len()).collect();
        let (sender, answer) = oneshot::channel();
        *self.open.lock() = Some((id, sender));
        let _closes = Closes(events, id);
        events.emit(EventKind::Question { id, call_id, question });
        // An answer that does not fit the question is no answer.
        answer.await.ok().flatten().filter(|replies| {
            replies.len() == choices.len()
                && replies.iter().zip(&choices).all(|(reply, count)| reply.picked.iter().all(|choice| choice < count))
        })
    }

    /// An answer to any question but the open one is dropped.
    pub fn answer(&self, id: QuestionId, answer: Answer) {
        if let Some((_, sender)) = self.open.lock().take_if(|(open, _)| *open == id) {
            let _ = sender.send(answer);
        }
    }
}

struct Closes<'a>(&'a Emitter, QuestionId);

impl Drop for Closes<'_> {
    fn drop(&mut self) {
        self.0.emit(EventKind::QuestionClosed { id: self.1 });
    }
}
