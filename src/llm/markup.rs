//! Reads what a server should have parsed and left in the text: `<think>` tags, and calls written out as text.

use std::{iter::Peekable, ops::Range};

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Map, Value};

use super::reply::{CUT_OFF, DraftCall, MOST_CALLS};
use crate::protocol::ToolSpec;

const THINK: &str = "<think>";
const THINK_END: &str = "</think>";
const CALL: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";
const FUNCTION: &str = "<function=";
const FUNCTION_END: &str = "</function>";
const CALL_LIST: &str = "[TOOL_CALLS]";
const CALL_MARKS: [&str; 3] = [CALL, FUNCTION, CALL_LIST];
/// How much blank text may come before `<think>`.
const LONGEST_LEAD: usize = 64;
const MALFORMED: &str =
    "This call was written as text and is incomplete or malformed, so it did not run. Call the tool itself.";

pub(super) enum Piece<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// Text that may turn out to be a call, so it is not shown yet.
    Unshown(&'a str),
}

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    Start,
    Thinking,
    AfterThinking,
    LineStart,
    InLine,
    InCall,
}

/// Sorts streamed text into answer and reasoning. It holds back only what may be the start of a tag.
#[derive(Default)]
pub(super) struct Splitter {
    state: State,
    held: String,
    /// Inside a code fence, a call is only being quoted.
    fenced: bool,
    pub unshown: String,
}

impl Splitter {
    pub fn push(&mut self, piece: &str, emit: &mut dyn FnMut(Piece<'_>)) {
        let mut text = std::mem::take(&mut self.held);
        text.push_str(piece);
        // `shown..at` is answer that has been scanned and not yet passed on.
        let (mut shown, mut at) = (0, 0);
        while at < text.len() {
            let rest = &text[at..];
            match self.state {
                State::Start => match rest.trim_start().strip_prefix(THINK) {
                    Some(thought) => {
                        (self.state, at) = (State::Thinking, text.len() - thought.len());
                        shown = at;
                    }
                    None if THINK.starts_with(rest.trim_start()) && rest.len() < LONGEST_LEAD => break,
                    None => self.state = State::LineStart,
                },
                State::Thinking => {
                    let end = rest.find(THINK_END);
                    let open_tag = rest.rfind('<').filter(|&tag| THINK_END.starts_with(&rest[tag..]));
                    let length = end.or(open_tag).unwrap_or(rest.len());
                    emit(Piece::Reasoning(&rest[..length]));
                    at += length + end.map_or(0, |_| THINK_END.len());
                    shown = at;
                    if end.is_none() {
                        break;
                    }
                    self.state = State::AfterThinking;
                }
                State::AfterThinking => {
                    at = text.len() - rest.trim_start().len();
                    shown = at;
                    if at < text.len() {
                        self.state = State::LineStart;
                    }
                }
                State::LineStart if !self.fenced && CALL_MARKS.iter().any(|mark| rest.starts_with(mark)) => {
                    self.state = State::InCall;
                }
                State::LineStart if rest.starts_with("```") => {
                    (self.fenced, self.state) = (!self.fenced, State::InLine)
                }
                State::LineStart if CALL_MARKS.iter().chain(&["```"]).any(|mark| mark.starts_with(rest)) => break,
                State::LineStart => self.state = State::InLine,
                State::InLine => match rest.find('\n') {
                    Some(end) => (self.state, at) = (State::LineStart, at + end + 1),
                    None => at = text.len(),
                },
                State::InCall => {
                    emit(Piece::Text(&text[shown..at]));
                    emit(Piece::Unshown(rest));
                    self.unshown.push_str(rest);
                    return;
                }
            }
        }
        emit(Piece::Text(&text[shown..at]));
        text.drain(..at);
        self.held = text;
    }

    /// Passes on what was held back, as the text has ended.
    pub fn flush(&mut self, emit: &mut dyn FnMut(Piece<'_>)) {
        let held = std::mem::take(&mut self.held);
        emit(if matches!(self.state, State::Thinking) { Piece::Reasoning(&held) } else { Piece::Text(&held) });
    }
}

/// The thought and the answer, if a line of the text is a closing tag that nothing opened.
pub(super) fn split_leaked_reasoning(text: &str) -> Option<(&str, &str)> {
    let (thought, rest) = text.split_once(THINK_END)?;
    let is_alone = thought.ends_with('\n') && (rest.is_empty() || rest.starts_with('\n'));
    let is_leaked = is_alone && !thought.contains(THINK) && first_unquoted(text, [thought.len()]).is_some();
    is_leaked.then(|| (thought, rest.trim_start()))
}

/// The first of these places, which are in order, that is in no code block, code span or quotation.
fn first_unquoted(text: &str, places: impl IntoIterator<Item = usize>) -> Option<usize> {
    let mut places = places.into_iter().peekable();
    places.peek()?;
    // A tag would start a block of HTML, in which Markdown sees no code.
    let tagless = text.replace('<', "x");
    let code = Parser::new(&tagless).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
    });
    // Markdown would take the line after a quotation for more of it, which no model means.
    let lines = text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    let quotations = lines.filter(|(_, line)| line.trim_start().starts_with('>')).map(|(at, line)| at..at + line.len());
    let (mut code, mut quotations) = (code.peekable(), quotations.peekable());
    places.find(|place| !covers(&mut code, *place) && !covers(&mut quotations, *place))
}

/// The ranges are in order, and those before `place` are used up.
fn covers(ranges: &mut Peekable<impl Iterator<Item = Range<usize>>>, place: usize) -> bool {
    while ranges.next_if(|range| range.end <= place).is_some() {}
    ranges.peek().is_some_and(|range| range.start <= place)
}

/// The calls that are written in the text, and the text without them. None if there are none.
pub(super) fn written_calls(text: &str, tools: &[ToolSpec], is_cut_off: bool) -> Option<(String, Vec<DraftCall>)> {
    let find_tool = |name: &str| tools.iter().find(|tool| tool.name == name);
    // With no mark around it, JSON is a call only if it is the whole reply and names a tool.
    let whole = text.trim();
    let whole = whole.strip_prefix("```json").and_then(|fenced| fenced.strip_suffix("```")).unwrap_or(whole);
    if let Some(calls) = serde_json::from_str(whole).ok().and_then(|value| json_calls(&value, true)) {
        return calls.iter().all(|call| find_tool(&call.name).is_some()).then_some((String::new(), calls));
    }

    let start = first_call(text)?;
    let (mut kept, mut rest, mut calls) = (text[..start].to_owned(), &text[start..], Vec::new());
    loop {
        let body = [CALL, CALL_LIST].iter().find_map(|mark| rest.strip_prefix(mark)).unwrap_or(rest).trim_start();
        let read = match body.strip_prefix(FUNCTION) {
            Some(function) => xml_call(function, &find_tool).map(|(call, after)| (vec![call], after)),
            None => {
                let mut values = serde_json::Deserializer::from_str(body).into_iter();
                let value = values.next().and_then(Result::ok);
                value.and_then(|value| json_calls(&value, false)).map(|calls| (calls, &body[values.byte_offset()..]))
            }
        };
        let Some((read, after)) = read else {
            let broken = Some(if is_cut_off { CUT_OFF } else { MALFORMED }.to_owned());
            let name = tools.iter().filter_map(|tool| Some((body.find(&tool.name)?, &tool.name))).min();
            calls.push(DraftCall {
                name: name.map_or("unknown", |(_, name)| name).to_owned(),
                broken,
                ..DraftCall::default()
            });
            break;
        };
        calls.extend(read);
        rest = after.trim_start().strip_prefix(CALL_END).unwrap_or(after);
        let next = first_call(rest);
        kept.push_str(&rest[..next.unwrap_or(rest.len())]);
        let Some(next) = next.filter(|_| calls.len() <= MOST_CALLS) else { break };
        rest = &rest[next..];
    }
    for call in calls.iter_mut().filter(|call| call.broken.is_none() && find_tool(&call.name).is_none()) {
        call.broken = Some(format!("`{}` is not one of the tools that you have now, so it did not run.", call.name));
    }
    kept.truncate(kept.trim_end().len());
    Some((kept, calls))
}

/// Where the first mark is that opens a call, rather than being quoted or talked about.
fn first_call(text: &str) -> Option<usize> {
    let opens_call = |at: &usize| {
        CALL_MARKS.iter().any(|mark| {
            let body = text[*at..].strip_prefix(mark).map(str::trim_start);
            body.is_some_and(|body| *mark == FUNCTION || body.starts_with(['{', '[']) || body.starts_with(FUNCTION))
        })
    };
    // Calls mostly follow one another directly, and then there is no Markdown to read.
    let start = Some(text.len() - text.trim_start().len()).filter(opens_call);
    start.or_else(|| first_unquoted(text, memchr::memchr2_iter(b'<', b'[', text.as_bytes()).filter(opens_call)))
}

/// `{"name": …, "arguments": …}`, or a list of those.
fn json_calls(value: &Value, needs_arguments: bool) -> Option<Vec<DraftCall>> {
    let one = |value: &Value| {
        let arguments = value.get("arguments").or_else(|| value.get("parameters"));
        let mut call = DraftCall { name: value["name"].as_str()?.to_owned(), ..DraftCall::default() };
        call.add_arguments(arguments.or((!needs_arguments).then_some(&Value::Null))?);
        Some(call)
    };
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().map(one).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty())
}

/// `NAME><parameter=KEY>VALUE</parameter>…</function>`, and the text after it.
fn xml_call<'t, 's>(text: &'t str, find_tool: &dyn Fn(&str) -> Option<&'s ToolSpec>) -> Option<(DraftCall, &'t str)> {
    let (name, mut rest) = text.split_once('>')?;
    let mut call = DraftCall { name: name.trim().to_owned(), ..DraftCall::default() };
    if rest.trim_start().starts_with('{') {
        let (arguments, after) = rest.split_once(FUNCTION_END)?;
        call.arguments = arguments.to_owned();
        return Some((call, after));
    }
    let mut arguments = Map::new();
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, parameter) = parameter.split_once('>')?;
        let (value, after) = parameter.split_once("</parameter>")?;
        // The template puts each value on lines of its own. Values have no quotes, so only the schema knows their types.
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        let is_text = find_tool(&call.name).is_none_or(|tool| {
            let kind = &tool.parameters["properties"][key]["type"];
            kind == "string" || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "string"))
        });
        let typed = if is_text { None } else { serde_json::from_str(value).ok() };
        arguments.insert(key.to_owned(), typed.unwrap_or_else(|| value.into()));
        rest = after;
    }
    call.add_arguments(&arguments.into());
    Some((call, rest.trim_start().strip_prefix(FUNCTION_END)?))
}
