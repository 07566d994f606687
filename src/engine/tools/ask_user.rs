//! `ask_user`: one question or a questionnaire, with choices and free text.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    protocol::{AppMode, Choice, Inquiry, Question, QuestionKind, Reply, ToolSpec, text},
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments},
};

const UNANSWERED: &str = "There is no answer. Make a sensible assumption, state it, and go on.";

pub struct AskUser {
    spec: ToolSpec,
    attended: bool,
}

/// The schema asks for a list, but models also send one question bare, and each of them as a plain string.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`questions`: a list of objects that each have a `question`")]
enum Arguments {
    Several { questions: Vec<Asked> },
    One(Asked),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Asked {
    Plain(String),
    Full {
        question: String,
        #[serde(default, alias = "options")]
        choices: Vec<Offered>,
        #[serde(default)]
        multiple: bool,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Offered {
    Plain(String),
    Described {
        label: String,
        #[serde(default)]
        description: String,
    },
}

impl From<Asked> for Inquiry {
    fn from(asked: Asked) -> Self {
        let (prompt, choices, multiple) = match asked {
            Asked::Plain(question) => (question, Vec::new(), false),
            Asked::Full { question, choices, multiple } => (question, choices, multiple),
        };
        let choices = choices.into_iter().map(|choice| match choice {
            Offered::Plain(label) => Choice::new(label, ""),
            Offered::Described { label, description } => Choice::new(label, description),
        });
        Self { prompt, choices: choices.collect(), multiple, free_text: true, secret: false }
    }
}

impl AskUser {
    pub fn new(attended: bool) -> Self {
        let question = json!({
            "type": "object",
            "properties": {
                "question": { "type": "string" },
                "choices": { "type": "array", "items": { "type": "string" } },
                "multiple": { "type": "boolean" },
            },
            "required": ["question"],
        });
        let description = "Ask the user what only they can know. Put the choice that you recommend first; they can also type an answer.";
        let properties = json!({ "questions": { "type": "array", "items": question } });
        Self { spec: super::spec("ask_user", description, properties, &["questions"]), attended }
    }
}

impl Tool for AskUser {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn offered(&self, _: AppMode) -> bool {
        self.attended
    }

    fn keeps_to_spec(&self) -> bool {
        false
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let inquiries: Vec<Inquiry> = match parse_arguments(arguments)? {
            Arguments::Several { questions } => questions.into_iter().map(Into::into).collect(),
            Arguments::One(question) => vec![question.into()],
        };
        let first = inquiries.first().ok_or_else(|| ToolError::Failed("Give at least one question.".into()))?;
        let title = format!("ask {}", text::headline(&first.prompt, 80));
        Ok(Prepared::new(title, Access::Internal, |call| async move {
            let title = if inquiries.len() == 1 { "A question" } else { "Some questions" }.into();
            let question =
                Question { kind: QuestionKind::Model, title, subject: String::new(), diffs: Vec::new(), inquiries };
            let Some(replies) = call.host.ask(Some(&call.id), question.clone()).await else {
                return Ok(Output::new(UNANSWERED, "no answer"));
            };
            let answers: Vec<String> =
                question.inquiries.iter().zip(&replies).map(|(asked, reply)| in_words(asked, reply)).collect();
            let lines = question
                .inquiries
                .iter()
                .zip(&answers)
                .map(|(asked, answer)| format!("Q: {}\nA: {answer}\n", asked.prompt));
            Ok(Output::new(lines.collect::<String>(), answers.join("; ")))
        }))
    }
}

fn in_words(inquiry: &Inquiry, reply: &Reply) -> String {
    let picked =
        reply.picked.iter().filter_map(|index| inquiry.choices.get(*index)).map(|choice| choice.label.as_str());
    let words: Vec<&str> = picked.chain(reply.text.as_deref()).collect();
    if words.is_empty() { "(no answer)".into() } else { words.join(", ") }
}
