//! Everything that the engine asks a person: approvals, grants, drift, the planner's questions. One shape serves all.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FileDiff;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct QuestionId(pub u64);

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Question {
    pub kind: QuestionKind,
    /// A short heading, such as `Run this command?`.
    pub title: String,
    /// What the answer is about, to be shown in full and as it is: a command, a list of files, settings to trust.
    pub subject: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<FileDiff>,
    /// One, or several for a questionnaire.
    pub inquiries: Vec<Inquiry>,
}

impl Question {
    /// A question that is answered by one of `choices`.
    pub fn choose(
        kind: QuestionKind,
        title: impl Into<String>,
        prompt: impl Into<String>,
        choices: Vec<Choice>,
    ) -> Self {
        let inquiry = Inquiry { prompt: prompt.into(), choices, ..Inquiry::default() };
        Self { kind, title: title.into(), subject: String::new(), diffs: Vec::new(), inquiries: vec![inquiry] }
    }

    /// The choice of [`Self::trust`] that says yes.
    pub const TRUSTED: usize = 1;

    /// Whether to trust a project's own settings.
    pub fn trust(settings: &str) -> Self {
        let choices = vec![
            Choice::new("Ignore them", "Use only your own settings. You are asked again next time.").declining(),
            Choice::new("Trust them", "They take effect, until their content changes.").lasting(),
        ];
        let prompt = "They can run programs, raise permissions and choose where your code is sent.";
        Self::choose(QuestionKind::Trust, "Trust this project's settings?", prompt, choices).about(settings)
    }

    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// May a tool call run, or have more than the sandbox gave it?
    Approval,
    /// A task went outside its files.
    Drift,
    /// The model's own `ask_user`.
    Model,
    /// Go on with the next task, or with a stale plan?
    Run,
    /// Trust the project's settings?
    Trust,
    /// Choosing a model, entering a key, agreeing to a download.
    Setup,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Inquiry {
    pub prompt: String,
    /// Empty when only text can answer it.
    pub choices: Vec<Choice>,
    /// Several choices may be picked.
    pub multiple: bool,
    /// Text is taken in place of a choice.
    pub free_text: bool,
    /// The text is a key: hide it while it is typed, and keep it out of any history.
    pub secret: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    /// What follows from it.
    pub detail: String,
    /// It says no. The user may add a reason.
    pub declines: bool,
    /// It holds beyond this once.
    pub lasting: bool,
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), declines: false, lasting: false }
    }

    pub fn declining(self) -> Self {
        Self { declines: true, ..self }
    }

    pub fn lasting(self) -> Self {
        Self { lasting: true, ..self }
    }
}

/// The answer to one [`Inquiry`].
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Reply {
    /// Positions in `choices`.
    pub picked: Vec<usize>,
    /// Free text, or the reason that goes with a choice that declines.
    pub text: Option<String>,
}

impl Reply {
    pub fn pick(choice: usize) -> Self {
        Self { picked: vec![choice], text: None }
    }
}

// The text may be a key, so it stays out of debug output.
impl std::fmt::Debug for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reply").field("picked", &self.picked).finish_non_exhaustive()
    }
}
