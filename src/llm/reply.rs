//! Gathers a reply as its pieces are decoded, and at the end decides which of its calls may run.

use serde_json::{Map, Value};

use super::{
    Completion, Delta, Stop,
    fault::{Fault, Kind},
    markup::{self, Piece, Splitter},
    request::OnDelta,
};
use crate::protocol::{CallId, Message, Part, Role, ToolCall, ToolSpec, Usage};

/// Of text, reasoning and arguments together. No model's output limit comes near it.
const MOST_BYTES: usize = 32 << 20;
pub(super) const MOST_CALLS: usize = 1000;
/// JSON is read to 128 levels, and a stored message adds some of its own. A deeper one would lock its session for good.
const DEEPEST: usize = 64;

pub(super) const CUT_OFF: &str =
    "This call was cut off by the output limit, so it did not run. Send it again, in smaller pieces if it is large.";

#[derive(Default)]
pub(super) struct DraftCall {
    pub id: String,
    pub name: String,
    /// JSON text.
    pub arguments: String,
    pub opaque: Option<Value>,
    pub broken: Option<String>,
}

impl DraftCall {
    /// Servers send arguments as pieces of JSON text, or whole as an object.
    pub fn add_arguments(&mut self, arguments: &Value) {
        match arguments {
            Value::Null => {}
            Value::String(piece) => self.arguments.push_str(piece),
            whole => self.arguments = whole.to_string(),
        }
    }

    fn finish(self, broken: Option<&str>) -> Vec<ToolCall> {
        let parsed = match self.broken.as_deref().or(broken) {
            Some(why) => Err(why.to_owned()),
            None if self.name.is_empty() => Err("This call names no tool, so it did not run.".to_owned()),
            None => parse_arguments(&self.arguments).map_err(|cause| {
                format!("The arguments are not a valid JSON object ({cause}), so the call did not run. Send it again.")
            }),
        };
        let (objects, broken) = parsed.map_or_else(|why| (vec![Map::new()], Some(why)), |objects| (objects, None));
        let (mut id, mut opaque) = (Some(self.id).filter(|id| !id.is_empty()), storable(self.opaque));
        let call = |arguments: Map<_, _>| ToolCall {
            id: CallId(id.take().unwrap_or_else(fresh_id)),
            name: self.name.clone(),
            arguments: arguments.into(),
            broken: broken.clone(),
            opaque: opaque.take(),
        };
        objects.into_iter().map(call).collect()
    }
}

/// One object, or several where a gateway has run parallel calls together.
fn parse_arguments(text: &str) -> Result<Vec<Map<String, Value>>, String> {
    // Small models encode the object twice.
    let inner = serde_json::from_str::<String>(text).ok();
    let text = inner.as_deref().unwrap_or(text);
    if inner.is_none() && matches!(text.trim(), "" | "null") {
        return Ok(vec![Map::new()]);
    }
    let mut objects = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        match value.map_err(|error| error.to_string())? {
            _ if objects.len() == MOST_CALLS => return Err(format!("they are over {MOST_CALLS} objects")),
            value if !fits(&value, DEEPEST) => return Err(format!("nested deeper than the limit of {DEEPEST} levels")),
            Value::Object(object) => objects.push(object),
            _ => return Err("they are another kind of value".to_owned()),
        }
    }
    // Some servers send `{}` with the name, and then the real arguments; or repeat them whole at the end.
    objects.dedup();
    if objects.len() > 1 {
        objects.retain(|object| !object.is_empty());
    }
    if objects.is_empty() { Err("they are an empty string".to_owned()) } else { Ok(objects) }
}

/// Whether the value nests no deeper than `levels`.
fn fits(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
        Value::Object(fields) => levels > 0 && fields.values().all(|field| fits(field, levels - 1)),
        _ => true,
    }
}

fn storable(opaque: Option<Value>) -> Option<Value> {
    opaque.filter(|data| fits(data, DEEPEST))
}

fn fresh_id() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(9).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prose {
    Text,
    Reasoning,
}

enum Draft {
    /// Once it has opaque data it is closed, and more of its kind starts another part.
    Prose {
        kind: Prose,
        text: String,
        opaque: Option<Value>,
    },
    Call(DraftCall),
}

pub(super) struct Reply<'a, 'd> {
    on_delta: &'a mut OnDelta<'d>,
    drafts: Vec<Draft>,
    splitter: Splitter,
    bytes: usize,
    calls: usize,
    pub usage: Usage,
    /// Why the model stopped. A stream that ends without it was broken off.
    pub stop: Option<Stop>,
    /// The format's last event has come.
    pub ended: bool,
}

impl<'a, 'd> Reply<'a, 'd> {
    pub fn new(on_delta: &'a mut OnDelta<'d>) -> Self {
        Self {
            on_delta,
            drafts: Vec::new(),
            splitter: Splitter::default(),
            bytes: 0,
            calls: 0,
            usage: Usage::default(),
            stop: None,
            ended: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    pub fn check_size(&self) -> Result<(), Fault> {
        if self.bytes > MOST_BYTES { Err(Fault::too_large("a reply", MOST_BYTES)) } else { check_calls(self.calls) }
    }

    pub fn text(&mut self, piece: &str) {
        self.bytes += piece.len();
        let Self { splitter, drafts, on_delta, .. } = self;
        splitter.push(piece, &mut |piece| add(drafts, *on_delta, piece));
    }

    pub fn reasoning(&mut self, piece: &str) {
        self.bytes += piece.len();
        add(&mut self.drafts, self.on_delta, Piece::Reasoning(piece));
    }

    fn flush(&mut self) {
        let Self { splitter, drafts, on_delta, .. } = self;
        splitter.flush(&mut |piece| add(drafts, *on_delta, piece));
    }

    /// Closes the open part of this kind with the data that its vendor needs back, or adds an empty one that has it.
    pub fn seal(&mut self, kind: Prose, data: Value) {
        self.flush();
        match self.drafts.last_mut() {
            Some(Draft::Prose { kind: own, opaque: opaque @ None, .. }) if *own == kind => *opaque = Some(data),
            _ => self.drafts.push(Draft::Prose { kind, text: String::new(), opaque: Some(data) }),
        }
    }

    /// Joins all reasoning into one first part with this data, for formats that keep one field of it for each reply.
    pub fn seal_all_reasoning(&mut self, data: Value) {
        self.flush();
        let mut all = String::new();
        self.drafts.retain(|draft| match draft {
            Draft::Prose { kind: Prose::Reasoning, text, .. } => {
                all.push_str(text);
                false
            }
            _ => true,
        });
        self.drafts.insert(0, Draft::Prose { kind: Prose::Reasoning, text: all, opaque: Some(data) });
    }

    /// Returns the handle for [`Self::call`].
    pub fn begin_call(&mut self, call: DraftCall) -> usize {
        self.flush();
        self.calls += 1;
        self.bytes += call.arguments.len();
        if !call.name.is_empty() && self.calls <= MOST_CALLS {
            (self.on_delta)(Delta::Call(&call.name));
        }
        self.drafts.push(Draft::Call(call));
        self.drafts.len() - 1
    }

    pub fn call(&mut self, handle: usize) -> Option<&mut DraftCall> {
        if let Some(Draft::Call(call)) = self.drafts.get_mut(handle) { Some(call) } else { None }
    }

    pub fn add_arguments(&mut self, handle: usize, arguments: &Value) {
        let Some(call) = self.call(handle) else { return };
        let before = call.arguments.len();
        call.add_arguments(arguments);
        let added = call.arguments.len().saturating_sub(before);
        self.bytes += added;
    }

    pub fn finish(mut self, author: &str, tools: &[ToolSpec]) -> Result<Completion, Fault> {
        self.flush();
        let stop = self.stop.take().unwrap_or(Stop::End);
        self.part_leaked_reasoning();
        let is_recovered = self.recover_calls(tools, &stop);
        if !is_recovered && !self.splitter.unshown.is_empty() {
            (self.on_delta)(Delta::Text(&self.splitter.unshown));
        }
        let last = self.drafts.iter().rposition(|draft| matches!(draft, Draft::Call(_)));
        let (mut parts, mut calls) = (Vec::with_capacity(self.drafts.len()), 0);
        for (position, draft) in self.drafts.into_iter().enumerate() {
            match draft {
                Draft::Prose { kind: Prose::Text, text, opaque } => {
                    parts.push(Part::Text { text, opaque: storable(opaque) })
                }
                Draft::Prose { kind: Prose::Reasoning, text, opaque } => {
                    parts.push(Part::Reasoning { text, opaque: storable(opaque) })
                }
                Draft::Call(call) => {
                    // Even if it parses: cut off before its first byte, a call looks like one with no arguments.
                    let broken = match stop {
                        Stop::Length if Some(position) == last => Some(CUT_OFF),
                        Stop::Refusal(_) => Some("The provider stopped this reply, so the call did not run."),
                        _ => None,
                    };
                    let finished = call.finish(broken);
                    calls += finished.len();
                    check_calls(calls)?;
                    parts.extend(finished.into_iter().map(Part::ToolCall));
                }
            }
        }
        let mut message = Message { role: Role::Assistant, parts, model: Some(author.to_owned()) };
        make_ids_unique(&mut message);
        Ok(Completion { message, usage: self.usage, stop })
    }

    /// Where the chat template writes `<think>` itself, only the closing tag shows that the text before it was thought.
    fn part_leaked_reasoning(&mut self) {
        if let Some(Draft::Prose { kind: Prose::Text, text, .. }) = self.drafts.first_mut()
            && let Some((thought, rest)) = markup::split_leaked_reasoning(text)
        {
            let thought = Draft::Prose { kind: Prose::Reasoning, text: thought.to_owned(), opaque: None };
            *text = rest.to_owned();
            self.drafts.insert(0, thought);
        }
    }

    fn recover_calls(&mut self, tools: &[ToolSpec], stop: &Stop) -> bool {
        if tools.is_empty() || self.drafts.iter().any(|draft| matches!(draft, Draft::Call(_))) {
            return false;
        }
        let Some(Draft::Prose { kind: Prose::Text, text, .. }) = self.drafts.last_mut() else { return false };
        let Some((rest, calls)) = markup::written_calls(text, tools, *stop == Stop::Length) else { return false };
        *text = rest;
        for call in calls {
            self.begin_call(call);
        }
        true
    }
}

fn check_calls(calls: usize) -> Result<(), Fault> {
    let too_many = || Fault::new(Kind::TooLarge, format!("a reply of over {MOST_CALLS} calls"));
    if calls > MOST_CALLS { Err(too_many()) } else { Ok(()) }
}

fn add(drafts: &mut Vec<Draft>, on_delta: &mut OnDelta<'_>, piece: Piece<'_>) {
    let (kind, more, delta) = match piece {
        Piece::Text("") | Piece::Reasoning("") | Piece::Unshown("") => return,
        Piece::Text(text) => (Prose::Text, text, Some(Delta::Text(text))),
        Piece::Reasoning(text) => (Prose::Reasoning, text, Some(Delta::Reasoning(text))),
        Piece::Unshown(text) => (Prose::Text, text, None),
    };
    match drafts.last_mut() {
        Some(Draft::Prose { kind: own, text, opaque: None }) if *own == kind => text.push_str(more),
        _ => drafts.push(Draft::Prose { kind, text: more.to_owned(), opaque: None }),
    }
    if let Some(delta) = delta {
        on_delta(delta);
    }
}

fn make_ids_unique(message: &mut Message) {
    let mut seen = std::collections::HashSet::new();
    for part in &mut message.parts {
        if let Part::ToolCall(call) = part
            && !seen.insert(call.id.clone())
        {
            call.id = CallId(fresh_id());
        }
    }
}
