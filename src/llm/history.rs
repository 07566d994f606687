//! Repairs a conversation into one that any server accepts, without copying its text.
//!
//! The result starts and ends with the user, and alternates. Each call has a usable id and name and exactly one result,
//! in the next turn and in the calls' order. Nothing is blank, and only the model's own opaque data is left. A longer
//! conversation repairs to a longer result with the same start, which is what lets prompt caches hit.

use std::{borrow::Cow, collections::HashSet};

use serde_json::Value;

use super::{Request, profile::Profile};
use crate::protocol::{Image, Message, Part, Role, ToolCall, ToolResult, ToolStatus};

const GO_ON: &str = "Continue.";
const UNANSWERED: &str = "This call was interrupted and has no result. It may or may not have taken effect.";
const NO_OUTPUT: &str = "(no output)";
const NO_IMAGES: &str = "[An image is left out here, because this model cannot see images.]";
const REFUSED_IMAGE: &str = "[An image is left out here, because the server refused it or one sent with it.]";
/// The field of a reasoning part's opaque data that holds the fingerprint of all that came before it.
pub(super) const PREFIX: &str = "prefix";

pub(super) enum Turn<'a> {
    User(UserTurn<'a>),
    Assistant(Vec<Said<'a>>),
}

#[derive(Default)]
pub(super) struct UserTurn<'a> {
    pub results: Vec<Outcome<'a>>,
    pub content: Vec<Content<'a>>,
}

impl<'a> UserTurn<'a> {
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.content.iter().filter_map(|content| if let Content::Text(text) = content { Some(&**text) } else { None })
    }

    /// Those of the results, then the user's own.
    pub fn images(&self) -> impl Iterator<Item = &'a Image> {
        let own = self
            .content
            .iter()
            .filter_map(|content| if let Content::Image(image) = content { Some(*image) } else { None });
        self.results.iter().flat_map(|result| result.images).chain(own)
    }
}

pub(super) enum Content<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

pub(super) enum Said<'a> {
    Text {
        text: Cow<'a, str>,
        opaque: Option<&'a Value>,
    },
    /// Only ever the model's own.
    Reasoning {
        text: &'a str,
        opaque: &'a Value,
    },
    Call(Call<'a>),
}

#[derive(Clone)]
pub(super) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: &'a str,
    pub arguments: &'a Value,
    pub opaque: Option<&'a Value>,
    /// The id that its result was stored under.
    stored_id: &'a str,
}

pub(super) struct Outcome<'a> {
    pub call: Call<'a>,
    pub text: &'a str,
    pub images: &'a [Image],
    pub failed: bool,
    answered: bool,
}

pub(super) struct History<'a> {
    pub turns: Vec<Turn<'a>>,
    /// Changes when the prompt or the tools do, or when anything is added, removed or shortened.
    pub fingerprint: u64,
}

impl<'a> History<'a> {
    /// `author` is the `provider/model` that will answer, and `fingerprint` is that of the prompt.
    pub fn repair(request: &Request<'a>, author: &str, profile: &Profile, fingerprint: Fingerprint) -> Self {
        let mut repair = Repair {
            profile,
            turns: Vec::with_capacity(request.messages.len() + 1),
            user: UserTurn::default(),
            ids: HashSet::with_capacity(request.messages.len() / 2),
            calls: 0,
            fingerprint,
        };
        for message in request.messages {
            match message.role {
                Role::User => message.parts.iter().for_each(|part| repair.hear(part)),
                Role::Assistant => repair.reply(message, message.model.as_deref() == Some(author)),
            }
        }
        repair.end_user_turn();
        Self { turns: repair.turns, fingerprint: repair.fingerprint.0 }
    }

    pub fn has_images(&self) -> bool {
        self.turns.iter().any(|turn| matches!(turn, Turn::User(turn) if turn.images().next().is_some()))
    }

    pub fn image_keys(&self) -> Vec<(usize, blake3::Hash)> {
        let of_turn = |(index, turn): (usize, &Turn<'a>)| match turn {
            Turn::User(turn) => turn.images().map(|image| image_key(index, image)).collect(),
            Turn::Assistant(_) => Vec::new(),
        };
        self.turns.iter().enumerate().flat_map(of_turn).collect()
    }

    pub fn reasoning(&self) -> impl Iterator<Item = &'a Value> {
        let replies =
            self.turns.iter().filter_map(|turn| if let Turn::Assistant(said) = turn { Some(said) } else { None });
        replies
            .flatten()
            .filter_map(|said| if let Said::Reasoning { opaque, .. } = said { Some(*opaque) } else { None })
    }
}

/// Identifies a piece of signed reasoning.
pub(super) fn digest(opaque: &Value) -> u64 {
    let mut fingerprint = Fingerprint::default();
    fingerprint.add_text(&opaque.to_string());
    fingerprint.0
}

/// Identifies an image in its turn, so that it gets another chance if it is attached again.
fn image_key(turn: usize, image: &Image) -> (usize, blake3::Hash) {
    (turn, blake3::hash(image.data.as_bytes()))
}

/// The tool names that every vendor accepts.
pub(super) fn is_portable(name: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// FNV-1a. Fingerprints are stored, so the hash may not change with the compiler, as the standard library's may.
#[derive(Clone, Copy)]
pub(super) struct Fingerprint(u64);

impl Default for Fingerprint {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Fingerprint {
    pub fn of_prompt(request: &Request<'_>) -> Self {
        let mut fingerprint = Self::default();
        fingerprint.add_text(request.system);
        for tool in request.tools {
            fingerprint.add_text(&tool.name);
            fingerprint.add_text(&tool.description);
        }
        fingerprint
    }

    fn add(&mut self, number: usize) {
        self.0 = (self.0 ^ number as u64).wrapping_mul(0x100_0000_01b3);
    }

    fn add_text(&mut self, text: &str) {
        text.bytes().for_each(|byte| self.add(byte.into()));
    }
}

struct Repair<'a, 'p> {
    profile: &'p Profile,
    turns: Vec<Turn<'a>>,
    /// The turn being gathered. It starts with a place for the result of each call before it.
    user: UserTurn<'a>,
    ids: HashSet<Cow<'a, str>>,
    calls: usize,
    fingerprint: Fingerprint,
}

impl<'a> Repair<'a, '_> {
    fn hear(&mut self, part: &'a Part) {
        match part {
            Part::Text { text, .. } | Part::Note { text, .. } if !is_blank(text) => self.add_text(text.as_str()),
            Part::Image(image) => self.add_image(image),
            Part::ToolResult(result) => self.add_result(result),
            _ => {}
        }
    }

    fn add_text(&mut self, text: impl Into<Cow<'a, str>>) {
        self.user.content.push(Content::Text(text.into()));
    }

    fn add_image(&mut self, image: &'a Image) {
        match self.stand_in(image) {
            Some(text) => self.add_text(text),
            None => self.user.content.push(Content::Image(image)),
        }
    }

    /// What is said in place of an image that cannot be sent.
    fn stand_in(&self, image: &Image) -> Option<&'static str> {
        let void = &self.profile.void_images;
        if !self.profile.traits.images {
            return Some(NO_IMAGES);
        }
        (!void.is_empty() && void.contains(&image_key(self.turns.len(), image))).then_some(REFUSED_IMAGE)
    }

    fn add_result(&mut self, result: &'a ToolResult) {
        let text = if is_blank(&result.content) { NO_OUTPUT } else { &result.content };
        let sends_images = result.images.iter().all(|image| self.stand_in(image).is_none());
        let is_its = |place: &&mut Outcome| !place.answered && place.call.stored_id == result.call_id.0;
        if let Some(place) = self.user.results.iter_mut().find(is_its) {
            (place.text, place.failed, place.answered) = (text, result.status != ToolStatus::Ok, true);
            if sends_images {
                place.images = &result.images;
                return;
            }
        } else {
            self.add_text(format!("[Result of an earlier tool call]\n{text}"));
        }
        result.images.iter().for_each(|image| self.add_image(image));
    }

    fn end_user_turn(&mut self) {
        if self.user.results.is_empty() && self.user.content.is_empty() {
            self.add_text(GO_ON);
        }
        let turn = std::mem::take(&mut self.user);
        turn.results.iter().for_each(|result| self.fingerprint.add(result.text.len() + result.images.len()));
        for content in &turn.content {
            self.fingerprint.add(if let Content::Text(text) = content { text.len() } else { 0 });
        }
        self.turns.push(Turn::User(turn));
    }

    fn reply(&mut self, message: &'a Message, own: bool) {
        // Reasoning counts only with something after it: servers refuse it alone, or at the end.
        let is_said = |part: &Part| match part {
            Part::Text { text, .. } | Part::Note { text, .. } => !is_blank(text),
            part => matches!(part, Part::ToolCall(_)),
        };
        let Some(last) = message.parts.iter().rposition(is_said) else { return };
        self.end_user_turn();
        let before = self.fingerprint.0;
        let mut turn = Vec::with_capacity(message.parts.len());
        for (position, part) in message.parts.iter().enumerate() {
            let said = match part {
                Part::Text { text, opaque } if is_said(part) => {
                    Said::Text { text: text.into(), opaque: opaque.as_ref().filter(|_| own) }
                }
                Part::Note { text, .. } if is_said(part) => Said::Text { text: text.into(), opaque: None },
                Part::Reasoning { text, opaque: Some(opaque) }
                    if own && position < last && self.holds(opaque, before) =>
                {
                    Said::Reasoning { text, opaque }
                }
                Part::ToolCall(call) if self.profile.info.tools => Said::Call(self.call(call, own)),
                Part::ToolCall(call) => Said::Text {
                    text: format!("\n[Called {} with {}]", call.name, call.arguments).into(),
                    opaque: None,
                },
                _ => continue,
            };
            self.fingerprint.add(match &said {
                Said::Text { text, .. } => text.len(),
                Said::Reasoning { text, .. } => text.len(),
                Said::Call(call) => call.name.len(),
            });
            turn.push(said);
        }
        self.turns.push(Turn::Assistant(turn));
    }

    /// Whether the server will still accept this reasoning. Some tie its signature to all that came before it.
    fn holds(&self, opaque: &Value, prefix: u64) -> bool {
        let void = &self.profile.void_reasoning;
        opaque[PREFIX].as_u64().is_none_or(|bound| bound == prefix)
            && (void.is_empty() || !void.contains(&digest(opaque)))
    }

    fn call(&mut self, call: &'a ToolCall, own: bool) -> Call<'a> {
        let stored_id = call.id.0.as_str();
        let is_usable = if self.profile.quirks.short_ids {
            stored_id.len() == 9 && stored_id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        } else {
            is_portable(stored_id, 40) || (own && !stored_id.is_empty())
        };
        let mut id = Cow::Borrowed(if is_usable { stored_id } else { "" });
        // Models reuse ids from reply to reply, and Anthropic refuses that. Nine letters and digits suit everybody.
        while id.is_empty() || !self.ids.insert(id.clone()) {
            self.calls += 1;
            id = format!("c{:08}", self.calls).into();
        }
        let name = if is_portable(&call.name, 128) { &call.name } else { "unknown" };
        let opaque = call.opaque.as_ref().filter(|_| own);
        let call = Call { id, name, arguments: &call.arguments, opaque, stored_id };
        self.user.results.push(Outcome {
            call: call.clone(),
            text: UNANSWERED,
            images: &[],
            failed: true,
            answered: false,
        });
        call
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}
