//! The wire formats. Each one encodes a repaired history and decodes its own stream; the rest is shared.

mod anthropic;
mod body;
mod chat;
mod chat_stream;
mod frames;
mod gemini;
mod ollama;
mod responses;
mod surrogates;

use std::{borrow::Cow, fmt};

pub(super) use body::Body;
pub(super) use frames::{Frames, Framing};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
pub(super) use surrogates::Surrogates;

use super::{
    Request,
    fault::{Fault, Kind},
    history::{Call, History, Said, Turn},
    presets::Quirks,
    profile::{Profile, Traits},
    reply::Reply,
    schema,
};
use crate::protocol::{Effort, Image, ToolSpec};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Anthropic,
    Responses,
    Chat,
    Gemini,
    Ollama,
}

/// How a format is reached. Paths are relative to the provider's address.
pub(super) struct Api {
    chat_path: &'static str,
    pub models_path: &'static str,
    /// What the paths start with, and a base address that repeats it should lose.
    pub own_paths: &'static [&'static str],
    pub headers: &'static [(&'static str, &'static str)],
    pub framing: Framing,
    pub wire: &'static dyn Wire,
}

const CHAT: Api = Api {
    chat_path: "chat/completions",
    models_path: "models",
    own_paths: &["/chat/completions"],
    headers: &[],
    framing: Framing::Events,
    wire: &chat::Chat,
};

impl Format {
    pub(super) fn api(self) -> Api {
        match self {
            Self::Chat => CHAT,
            Self::Responses => {
                Api { chat_path: "responses", own_paths: &["/responses"], wire: &responses::Responses, ..CHAT }
            }
            Self::Anthropic => Api {
                chat_path: "v1/messages",
                models_path: "v1/models?limit=1000",
                own_paths: &["/v1/messages", "/v1"],
                headers: &[("anthropic-version", "2023-06-01")],
                wire: &anthropic::Anthropic,
                ..CHAT
            },
            Self::Gemini => Api {
                chat_path: "v1beta/models/{model}:streamGenerateContent?alt=sse",
                models_path: "v1beta/models?pageSize=1000",
                own_paths: &["/v1beta"],
                wire: &gemini::Gemini,
                ..CHAT
            },
            Self::Ollama => Api {
                chat_path: "api/chat",
                models_path: "api/tags",
                own_paths: &["/api/chat", "/api", "/v1"],
                framing: Framing::Lines,
                wire: &ollama::Ollama,
                ..CHAT
            },
        }
    }
}

impl Api {
    pub fn chat_path(&self, model: &str) -> String {
        self.chat_path.replace("{model}", &model.strip_prefix("models/").unwrap_or(model).replace('?', "%3F"))
    }
}

pub(super) trait Wire: Sync {
    /// All that comes before the turns. It may depend only on the model's profile, the prompt, the tools and the cache
    /// key, since later requests repeat it.
    fn start(&self, request: &Outgoing<'_>) -> serde_json::Result<Body>;
    fn add_turn(&self, request: &Outgoing<'_>, position: usize, body: &mut Body) -> serde_json::Result<()>;
    /// The fields after the turns, which may change from one request to the next.
    fn options(&self, request: &Outgoing<'_>) -> Map<String, Value>;
    /// `prefix` is the fingerprint of the request's history.
    fn decoder(&self, prefix: u64) -> Box<dyn Decoder>;

    /// The limit to send. Where it is optional, a guess is worse than the server's own default.
    fn output_limit(&self, request: &Outgoing<'_>) -> Option<u64> {
        request.knows_limits.then_some(request.output_limit)
    }
}

pub(super) trait Decoder: Send {
    fn decode(&mut self, event: &str, reply: &mut Reply<'_, '_>) -> Result<(), Fault>;

    /// The stream has ended well.
    fn finish(&mut self, _reply: &mut Reply<'_, '_>) {}
}

/// A request, cut down to what this model can take.
pub(super) struct Outgoing<'a> {
    pub model: &'a str,
    pub system: Option<&'a str>,
    pub turns: &'a [Turn<'a>],
    pub tools: &'a [ToolSpec],
    pub effort: Option<Effort>,
    pub schema: Option<&'a Value>,
    pub cache_key: &'a str,
    pub window: u64,
    pub output_limit: u64,
    pub knows_limits: bool,
    pub is_guided: bool,
    pub traits: Traits,
    pub quirks: Quirks,
}

impl<'a> Outgoing<'a> {
    pub fn new(request: &Request<'a>, history: &'a History<'a>, profile: &'a Profile) -> Self {
        Self {
            model: &profile.served_as,
            system: Some(request.system).filter(|system| !system.trim().is_empty()),
            turns: &history.turns,
            tools: if profile.info.tools { request.tools } else { &[] },
            effort: request.effort,
            schema: request.schema.filter(|_| profile.traits.schemas),
            cache_key: request.cache_key,
            window: profile.info.context_window,
            output_limit: profile.output_limit(request.prompt_tokens),
            knows_limits: profile.knows_limits,
            is_guided: !profile.info.tools,
            traits: profile.traits,
            quirks: profile.quirks,
        }
    }

    fn level(&self) -> Option<&'static str> {
        self.traits.level(self.effort)
    }

    /// Whether a cache mark goes at the end of this turn. The newest user turn writes the cache. The one before it is
    /// where the last request wrote, which may lie further back than a server looks by itself.
    fn ends_cached_prefix(&self, turn: usize) -> bool {
        turn + 1 == self.turns.len() || turn + 3 == self.turns.len()
    }

    /// How many turns are sent the same way in every later request: those before the first cache mark.
    pub fn settled_turns(&self) -> usize {
        self.turns.len().saturating_sub(3)
    }
}

/// The fields that have a value.
fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Map<String, Value> {
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// Serialises as the string that its content displays as, with no copy in between.
struct Shown<T>(T);

impl<T: fmt::Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

struct DataUrl<'a>(&'a Image);

impl fmt::Display for DataUrl<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "data:{};base64,{}", self.0.media_type, self.0.data)
    }
}

#[derive(Serialize, Clone, Copy)]
#[serde(tag = "type", rename = "ephemeral")]
struct CacheMark {}

/// A tool as Chat Completions and Ollama declare it.
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct FunctionTool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
}

impl<'a> From<&'a ToolSpec> for Function<'a> {
    fn from(tool: &'a ToolSpec) -> Self {
        Self { name: &tool.name, description: &tool.description, parameters: schema::plain_root(&tool.parameters) }
    }
}

/// Copies only if there is more than one.
fn joined<'a>(mut texts: impl Iterator<Item = &'a str>, separator: &str) -> Cow<'a, str> {
    let first = Cow::Borrowed(texts.next().unwrap_or_default());
    texts.fold(first, |all, text| (all.into_owned() + separator + text).into())
}

fn text_of<'a>(said: &'a [Said<'a>]) -> Cow<'a, str> {
    joined(said.iter().filter_map(|said| if let Said::Text { text, .. } = said { Some(&**text) } else { None }), "")
}

fn calls_of<'a>(said: &'a [Said<'a>]) -> impl Iterator<Item = &'a Call<'a>> {
    said.iter().filter_map(|said| if let Said::Call(call) = said { Some(call) } else { None })
}

fn reasoning_of<'a>(said: &'a [Said<'a>]) -> Option<(&'a str, &'a Value)> {
    said.iter().find_map(|said| if let Said::Reasoning { text, opaque } = said { Some((*text, *opaque)) } else { None })
}

/// Skipping an event that cannot be read would silently lose a piece of an answer or of a file, so it is a fault.
fn parse<'a, T: Deserialize<'a>>(event: &'a str) -> Result<T, Fault> {
    serde_json::from_str(event).map_err(|error| Fault::new(Kind::Broken, format!("the reply is malformed: {error}")))
}

/// The fault that an event reports.
fn reported(event: &str) -> Fault {
    parse(event).map_or_else(|fault| fault, |body| Fault::of_body(&body, None))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A token count. The bound keeps sums from overflowing, whatever a server sends.
fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}
