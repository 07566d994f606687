//! An engine in this process, driven as a front end drives it, with a user who answers.

use std::sync::Arc;

use planwright::{
    config::{Home, Overrides},
    engine::{self, Options},
    protocol::{Command, Event, EventKind, Link, Outcome, PlanView, Question, QuestionId, Reply, SessionState, Start},
};
use tokio::runtime::Runtime;

use super::{PATIENCE, Project};

pub struct Engine {
    link: Link,
    runtime: Runtime,
    /// Every event so far.
    pub events: Vec<Event>,
}

impl Engine {
    pub fn start(project: &Project) -> Self {
        Self::open(project, Start::New)
    }

    pub fn open(project: &Project, start: Start) -> Self {
        let link = engine::start(Options {
            home: Home { user: Some(project.user.clone()), ..Home::at(&project.home) },
            workspace: project.root.clone(),
            overrides: Overrides {
                provider: Some("openai-compatible".into()),
                base_url: Some(project.url.clone().expect("the project needs a model")),
                model: Some("scripted".into()),
                ..Overrides::default()
            },
            start,
            mode: None,
            attended: true,
            yes: false,
            one_shot: false,
            extra_mcp_servers: Vec::new(),
        });
        Self {
            link,
            runtime: tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap(),
            events: Vec::new(),
        }
    }

    pub fn send(&mut self, command: Command) -> &mut Self {
        self.link.commands.send(command).unwrap();
        self
    }

    pub fn submit(&mut self, text: &str) -> &mut Self {
        self.send(Command::Submit(text.into()))
    }

    /// Takes events until `pick` gives something.
    #[track_caller]
    pub fn wait_for<T>(&mut self, mut pick: impl FnMut(&EventKind) -> Option<T>) -> T {
        loop {
            let next = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, self.link.events.recv()).await });
            let Ok(Some(event)) = next else {
                panic!(
                    "the event never came; the last were {:#?}",
                    self.events.iter().rev().take(5).collect::<Vec<_>>()
                )
            };
            let picked = pick(&event.kind);
            self.events.push(event);
            if let Some(picked) = picked {
                return picked;
            }
        }
    }

    /// Waits for the end of the turn or run, in which nothing may be asked.
    #[track_caller]
    pub fn finished(&mut self) -> Outcome {
        self.wait_for(|event| match event {
            EventKind::Question { question, .. } => panic!("an unexpected question: {question:#?}"),
            EventKind::Finished { outcome, .. } => Some(*outcome),
            _ => None,
        })
    }

    #[track_caller]
    pub fn question(&mut self) -> (QuestionId, Question) {
        self.wait_for(|event| match event {
            EventKind::Question { id, question, .. } => Some((*id, question.clone())),
            EventKind::Finished { outcome, .. } => panic!("it ended ({outcome:?}) with no question"),
            _ => None,
        })
    }

    /// Waits for a question, and picks the choice whose label starts with `label`.
    #[track_caller]
    pub fn answer(&mut self, label: &str) -> Question {
        let (id, question) = self.question();
        let choice = question.inquiries[0].choices.iter().position(|choice| choice.label.starts_with(label));
        let choice = choice.unwrap_or_else(|| panic!("no choice {label:?} in {question:#?}"));
        self.send(Command::Answer { id, replies: Some(vec![Reply::pick(choice)]) });
        question
    }

    /// Waits for the plan to be shown again.
    #[track_caller]
    pub fn next_plan(&mut self) -> Arc<PlanView> {
        self.wait_for(|event| match event {
            EventKind::Plan { view } => view.clone(),
            EventKind::Error { message, .. } => panic!("{message}"),
            _ => None,
        })
    }

    /// The plan as it was last shown.
    #[track_caller]
    pub fn plan(&self) -> Arc<PlanView> {
        self.last(|event| if let EventKind::Plan { view } = event { view.clone() } else { None })
    }

    #[track_caller]
    pub fn state(&self) -> SessionState {
        self.last(|event| if let EventKind::State { state } = event { Some(state.clone()) } else { None })
    }

    #[track_caller]
    pub fn last<T>(&self, pick: impl Fn(&EventKind) -> Option<T>) -> T {
        self.events.iter().rev().find_map(|event| pick(&event.kind)).expect("there has been no such event")
    }
}

/// Waits for the engine to end, so that it has let go of the project's folders.
impl Drop for Engine {
    fn drop(&mut self) {
        self.link.commands = tokio::sync::mpsc::unbounded_channel().0;
        let ended = async { while self.link.events.recv().await.is_some() {} };
        let _ = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, ended).await });
    }
}
