//! One session: carries prompts to its engine, and holds each open until the engine and the user are done with it.

mod opening;

use agent_client_protocol::{
    Error,
    v1::{
        Responder,
        schema::{self as acp, SessionUpdate, StopReason},
    },
};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    calls::{self, Key},
    failure,
    input::Input,
    modes,
    outbox::{Outbox, PendingAnswer},
    questions::{self, Open, PLAN_LEVELS, Permission},
    updates::{Updates, aside},
    wrong_request,
};
use crate::{
    plan::PlanStatus,
    protocol::{
        Activity, AppMode, Command, Event, EventKind, Limit, Link, Outcome, PlanId, PlanRef, Reply, RunOptions,
    },
};

pub const ENGINE_ENDED: &str = "planwright's engine has ended";
const NO_SECRETS: &str =
    "A key cannot be entered here. Run `planwright` once in a terminal, or set the provider's variable.";

pub enum Request {
    Prompt(Vec<acp::ContentBlock>, Responder<acp::PromptResponse>),
    SetMode(acp::SessionModeId, Responder<acp::SetSessionModeResponse>),
    Cancel,
}

impl Request {
    pub fn refuse(self, error: Error) {
        // It fails only if the editor has gone.
        let _ = match self {
            Self::Prompt(_, responder) => responder.respond_with_error(error),
            Self::SetMode(_, responder) => responder.respond_with_error(error),
            Self::Cancel => Ok(()),
        };
    }
}

pub struct Session {
    link: Link,
    outbox: Outbox,
    updates: Updates,
    /// Updates that wait for the editor to know the session.
    greeting: Vec<SessionUpdate>,
    prompt: Option<Prompt>,
    /// What the engine is doing for us.
    work: Option<Work>,
    question: Option<Open>,
    /// The question's next inquiry has been put in words, and the next prompt answers it.
    awaits_words: bool,
    asking: Option<Asking>,
}

struct Prompt {
    responder: Responder<acp::PromptResponse>,
    /// Not sent yet, since the engine was busy.
    commands: Vec<Command>,
    plan_before: Option<(PlanId, u32)>,
    error: Option<(String, Option<Limit>)>,
    cancelled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    /// Ends with `Finished`.
    Turn,
    /// Ends when the engine has been busy, and is idle again.
    Chore { begun: bool },
}

/// A permission request that is out. Dropping it withdraws it.
struct Asking {
    /// The revision, if it is about the plan and not about `question`.
    plan: Option<u32>,
    permission: Permission,
    answer: PendingAnswer,
}

impl Session {
    pub fn id(&self) -> acp::SessionId {
        self.outbox.session.clone()
    }

    pub fn modes(&self) -> acp::SessionModeState {
        modes::all(&self.updates.state)
    }

    pub async fn run(mut self, mut inbox: UnboundedReceiver<Request>) {
        std::mem::take(&mut self.greeting).into_iter().for_each(|update| self.show(update));
        let ending = loop {
            tokio::select! {
                biased;
                request = inbox.recv() => match request {
                    Some(request) => self.take(request),
                    None => break Ok(StopReason::Cancelled),
                },
                Some(answer) = async { Some(self.asking.as_mut()?.answer.as_mut().await) } => self.answered(answer),
                event = self.link.events.recv() => {
                    let Some(event) = event else { break Err(failure(ENGINE_ENDED)) };
                    self.updates.of(&event).into_iter().for_each(|update| self.show(update));
                    self.follow(&event);
                }
                () = self.outbox.due() => self.outbox.flush(),
            }
            self.advance();
        };
        self.end_prompt(ending);
        drop(self.link.commands);
        while self.link.events.recv().await.is_some() {}
    }

    fn take(&mut self, request: Request) {
        match request {
            Request::Prompt(..) if self.prompt.is_some() => {
                request.refuse(wrong_request("the last prompt is still running; cancel it first"));
            }
            Request::Prompt(blocks, responder) => {
                let plan_before = self.plan_revision();
                self.prompt =
                    Some(Prompt { responder, commands: Vec::new(), plan_before, error: None, cancelled: false });
                if let Err(cause) = Input::read(blocks).and_then(|input| self.begin(input)) {
                    self.end_prompt(Err(wrong_request(cause)));
                }
            }
            Request::SetMode(id, responder) => {
                let sent = modes::switch_to(&id.0).map(|commands| commands.into_iter().for_each(|it| self.send(it)));
                let _ = responder.respond_with_result(sent.map(|()| Default::default()).map_err(wrong_request));
            }
            Request::Cancel => self.cancel(),
        }
    }

    fn begin(&mut self, input: Input) -> Result<(), String> {
        if self.awaits_words && input.asks_for_plan_mode() {
            self.send(Command::SetMode(AppMode::Plan));
        }
        if let Some(open) = self.question.as_mut().filter(|_| std::mem::take(&mut self.awaits_words)) {
            open.replies.push(Reply { picked: Vec::new(), text: Some(input.text) });
            return Ok(());
        }
        let commands = input.into_commands(self.updates.plan.as_deref())?;
        if let Some(prompt) = &mut self.prompt {
            prompt.commands = commands;
        }
        Ok(())
    }

    fn cancel(&mut self) {
        self.withdraw();
        if self.work.is_some() {
            (self.question, self.awaits_words) = (None, false);
            self.send(Command::Interrupt);
        }
        match &mut self.prompt {
            Some(prompt) if self.work.is_some() && prompt.commands.is_empty() => prompt.cancelled = true,
            _ => self.end_prompt(Ok(StopReason::Cancelled)),
        }
    }

    fn follow(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Question { id, call_id, question } => {
                let call = call_id.as_ref().map(|call| Key::new(event, Some(call)));
                self.question = Some(Open { id: *id, question: question.clone(), call, replies: Vec::new() });
            }
            EventKind::QuestionClosed { id } if self.question.take_if(|open| open.id == *id).is_some() => {
                self.awaits_words = false;
                self.withdraw();
            }
            EventKind::Error { message, limit, .. } => {
                // The last error is kept, since it may be what the prompt ends with.
                let not_kept = match &mut self.prompt {
                    Some(prompt) => prompt.error.replace((message.clone(), *limit)).map(|(earlier, _)| earlier),
                    None => Some(message.clone()),
                };
                not_kept.iter().for_each(|message| self.show(aside(message)));
            }
            EventKind::Finished { outcome, .. } => self.finished(*outcome),
            EventKind::State { state } if state.activity != Activity::Idle => {
                if let Some(Work::Chore { begun }) = &mut self.work {
                    *begun = true;
                }
            }
            EventKind::State { .. } if self.work == Some(Work::Chore { begun: true }) => {
                let failed = self.prompt.as_ref().is_some_and(|prompt| prompt.error.is_some());
                self.finished(if failed { Outcome::Failed } else { Outcome::Done });
            }
            _ => {}
        }
    }

    /// Does whatever has become possible: puts the next inquiry to the user, or sends the prompt's commands.
    fn advance(&mut self) {
        // Editors expect permission requests only during a prompt, so the question of trust waits for the first one.
        let Some(prompt) = self.prompt.as_mut().filter(|prompt| !prompt.cancelled && self.asking.is_none()) else {
            return;
        };
        if let Some(open) = &self.question {
            match open.next_inquiry() {
                None => self.answer(true),
                Some(inquiry) if inquiry.secret => {
                    self.show(aside(NO_SECRETS));
                    self.answer(false);
                }
                Some(inquiry) if inquiry.choices.is_empty() => self.ask_in_words(),
                Some(inquiry) => {
                    let permission = open.permission(inquiry, &mut self.updates.calls);
                    self.ask(permission, None);
                }
            }
        } else if !prompt.commands.is_empty() && self.work.is_none() && self.updates.state.activity == Activity::Idle {
            let commands = std::mem::take(&mut prompt.commands);
            self.work = match commands.last() {
                Some(Command::SetMode(_)) => None,
                Some(Command::Undo { .. } | Command::Redo { .. }) => Some(Work::Chore { begun: false }),
                _ => Some(Work::Turn),
            };
            commands.into_iter().for_each(|command| self.send(command));
            if self.work.is_none() {
                self.end_prompt(Ok(StopReason::EndTurn));
            }
        }
    }

    fn finished(&mut self, outcome: Outcome) {
        self.work = None;
        let revision = self.plan_revision();
        let Some(prompt) = self.prompt.as_mut().filter(|prompt| prompt.commands.is_empty()) else { return };
        let is_new = prompt.plan_before != revision;
        match (outcome, prompt.error.take()) {
            _ if prompt.cancelled || outcome == Outcome::Interrupted => {
                return self.end_prompt(Ok(StopReason::Cancelled));
            }
            (_, Some((message, Some(limit)))) => {
                self.show(aside(&message));
                return self.end_prompt(Ok(match limit {
                    Limit::Output => StopReason::MaxTokens,
                    Limit::Replies => StopReason::MaxTurnRequests,
                }));
            }
            (Outcome::Failed | Outcome::WrongUsage, Some((message, _))) => {
                return self.end_prompt(Err(failure(message)));
            }
            (_, error) => error.iter().for_each(|(message, _)| self.show(aside(message))),
        }
        if let Some(view) =
            self.updates.plan.clone().filter(|view| is_new && view.plan.status == PlanStatus::PendingApproval)
        {
            let Some(faults) = questions::plan_faults(&view) else {
                let permission = questions::plan_approval(&view, &mut self.updates.calls);
                return self.ask(permission, Some(view.plan.revision));
            };
            self.show(aside(&faults));
        }
        self.end_prompt(Ok(StopReason::EndTurn));
    }

    fn ask(&mut self, permission: Permission, plan: Option<u32>) {
        if permission.stands_alone {
            let call = acp::ToolCall::try_from(permission.call.clone());
            call.into_iter().for_each(|call| self.show(SessionUpdate::ToolCall(call)));
        }
        let answer = self.outbox.ask(permission.call.clone(), permission.options.clone());
        self.asking = Some(Asking { plan, permission, answer });
    }

    /// The protocol has no request for free text that every editor knows, so the turn ends on the question.
    fn ask_in_words(&mut self) {
        let asked = self.question.as_ref().and_then(Open::next_inquiry).map(|inquiry| inquiry.prompt.clone());
        self.show(aside(&format!("{}\n\nYour next message is the answer.", asked.unwrap_or_default())));
        self.awaits_words = true;
        self.end_prompt(Ok(StopReason::EndTurn));
    }

    /// An error, or an option that was not offered, counts as no.
    fn answered(&mut self, answer: Result<acp::RequestPermissionResponse, Error>) {
        let picked = match answer.map(|response| response.outcome) {
            Ok(acp::RequestPermissionOutcome::Selected(selected)) => Some(selected.option_id),
            Ok(acp::RequestPermissionOutcome::Cancelled) => return self.cancel(),
            _ => None,
        };
        let Some(Asking { plan, permission, .. }) = self.asking.take() else { return };
        let picked = permission.options.iter().position(|option| Some(&option.option_id) == picked.as_ref());
        self.settle(&permission, picked);

        if let Some(revision) = plan {
            let plan_now = self.plan_revision();
            let (Some((level, _)), Some(prompt)) = (picked.and_then(|at| PLAN_LEVELS.get(at)), &mut self.prompt) else {
                self.show(aside("The plan waits. Say what to change, or run it with /approve."));
                return self.end_prompt(Ok(StopReason::EndTurn));
            };
            let options = RunOptions { permissions: Some(*level), ..RunOptions::default() };
            prompt.commands = vec![Command::RunPlan { plan: PlanRef::Current, revision: Some(revision), options }];
            prompt.plan_before = plan_now;
        } else if let Some(open) = &mut self.question {
            match picked {
                Some(at) if open.next_inquiry().is_some_and(|inquiry| at < inquiry.choices.len()) => {
                    open.replies.push(Reply::pick(at));
                }
                Some(_) => self.ask_in_words(),
                None => self.answer(false),
            }
        }
    }

    fn withdraw(&mut self) {
        if let Some(asking) = self.asking.take() {
            self.settle(&asking.permission, None);
        }
    }

    /// Takes the call out of its pending state.
    fn settle(&mut self, permission: &Permission, picked: Option<usize>) {
        use acp::PermissionOptionKind::{AllowAlways, AllowOnce};
        let allowed = picked.is_some_and(|at| matches!(permission.options[at].kind, AllowOnce | AllowAlways));
        let id = permission.call.tool_call_id.clone();
        if permission.stands_alone {
            self.show(calls::update(id, calls::ended(allowed)));
        } else if allowed {
            self.show(calls::update(id, acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress)));
        }
    }

    fn answer(&mut self, answered: bool) {
        if let Some(Open { id, replies, .. }) = self.question.take() {
            self.send(Command::Answer { id, replies: answered.then_some(replies) });
        }
    }

    fn end_prompt(&mut self, ending: Result<StopReason, Error>) {
        if let Some(prompt) = self.prompt.take() {
            self.outbox.flush();
            let _ = prompt.responder.respond_with_result(ending.map(acp::PromptResponse::new));
        }
    }

    fn plan_revision(&self) -> Option<(PlanId, u32)> {
        self.updates.document().map(|plan| (plan.id, plan.revision))
    }

    /// If the engine has gone, `run` is about to find out.
    fn send(&self, command: Command) {
        let _ = self.link.commands.send(command);
    }

    fn show(&mut self, update: SessionUpdate) {
        self.outbox.push(update);
    }
}
