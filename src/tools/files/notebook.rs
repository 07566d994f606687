//! Jupyter notebooks: shown as their cells, and edited one cell at a time with every other byte kept.

use std::{collections::BTreeMap, fmt::Write, ops::Range, sync::Arc};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, ser::PrettyFormatter, value::RawValue};

use super::{Scene, change::rewrite, target::Target};
use crate::{
    protocol::text::count,
    tools::{Prepared, ToolError, parse_arguments},
    workspace::BOM,
};

/// Of each output, this much is shown.
const MAX_OUTPUT_BYTES: usize = 2000;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    cell: usize,
    source: Option<String>,
    action: Option<Action>,
    #[serde(rename = "type")]
    kind: Option<Kind>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    Replace,
    Insert,
    Delete,
}

#[derive(Serialize, Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Code,
    Markdown,
    Raw,
}

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    nbformat_minor: u32,
}

/// Only what is shown is parsed: the data of one plot would take many times its size in memory.
#[derive(Deserialize)]
struct Cell<'a> {
    #[serde(default)]
    cell_type: String,
    #[serde(borrow)]
    source: Option<&'a RawValue>,
    #[serde(borrow)]
    outputs: Option<Vec<CellOutput<'a>>>,
}

#[derive(Deserialize)]
struct CellOutput<'a> {
    ename: Option<String>,
    evalue: Option<String>,
    #[serde(borrow)]
    data: Option<Fields<'a>>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// The cells with their text outputs, or `None` if this is no notebook.
pub(super) fn render(bytes: &[u8]) -> Option<String> {
    let notebook: Notebook = serde_json::from_slice(bytes).ok()?;
    let cells: Vec<Cell> = serde_json::from_str(notebook.cells.get()).ok()?;
    let mut text = format!("[A notebook with {}. Change it with notebook_edit.]\n", count(cells.len(), "cell"));
    for (index, cell) in cells.iter().enumerate() {
        let _ = writeln!(text, "--- cell {} ({}) ---\n{}", index + 1, cell.cell_type, joined(cell.source));
        for output in cell.outputs.iter().flatten().map(describe_output) {
            let shown = &output[..output.floor_char_boundary(MAX_OUTPUT_BYTES)];
            let ellipsis = if shown.len() < output.len() { "…" } else { "" };
            let _ = writeln!(text, "--- output ---\n{}{ellipsis}", shown.trim_end());
        }
    }
    Some(text)
}

/// The format lets any text be one string or a list of them.
fn joined(text: Option<&RawValue>) -> String {
    let json = text.map_or("", RawValue::get);
    let from_list = |_| serde_json::from_str::<Vec<String>>(json).map(|lines| lines.concat());
    serde_json::from_str(json).or_else(from_list).unwrap_or_default()
}

fn describe_output(output: &CellOutput) -> String {
    match (&output.ename, &output.data) {
        (Some(error), _) => format!("{error}: {}", output.evalue.as_deref().unwrap_or_default()),
        (_, Some(data)) => {
            let describe = |(kind, value): (&String, &&RawValue)| match kind.as_str() {
                "text/plain" => joined(Some(value)),
                _ => format!("[{kind}]"),
            };
            data.iter().map(describe).collect::<Vec<_>>().join("\n")
        }
        _ => joined(output.text),
    }
}

pub(super) fn prepare(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    let arguments: Arguments = parse_arguments(arguments)?;
    let target = Target::new(&arguments.path, scene)?;
    Ok(rewrite(&format!("edit cell {} of", arguments.cell), target, move |target, bytes| {
        let bytes = bytes.ok_or_else(|| target.io_error(std::io::ErrorKind::NotFound.into()))?;
        edit(bytes, &arguments).map_err(|reason| target.fail(reason))
    }))
}

fn edit(bytes: &[u8], arguments: &Arguments) -> Result<Vec<u8>, String> {
    let broken = |error: serde_json::Error| format!("it is not a notebook in format 4 ({error})");
    let notebook: Notebook = serde_json::from_slice(bytes.strip_prefix(BOM).unwrap_or(bytes)).map_err(broken)?;
    let cells: Vec<&RawValue> = serde_json::from_str(notebook.cells.get()).map_err(broken)?;
    // Raw values borrow from the bytes, which gives their places.
    let span = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - bytes.as_ptr().addr();
        start..start + raw.get().len()
    };
    let (list, spans) = (span(notebook.cells), cells.iter().map(|cell| span(cell)).collect::<Vec<_>>());
    let action = arguments.action.unwrap_or(Action::Replace);
    let highest = cells.len() + usize::from(action == Action::Insert);
    if !(1..=highest).contains(&arguments.cell) {
        return Err(format!(
            "there is no cell {}: it has {}, counted from 1",
            arguments.cell,
            count(cells.len(), "cell")
        ));
    }
    let index = arguments.cell - 1;
    let style = Style::of(bytes, list.start);
    let source = || arguments.source.as_deref().ok_or("`source` is missing");
    let (range, text): (Range<usize>, String) = match action {
        Action::Delete if spans.len() == 1 => (list, "[]".into()),
        Action::Delete if index == 0 => (spans[0].start..spans[1].start, String::new()),
        Action::Delete => (spans[index - 1].end..spans[index].end, String::new()),
        Action::Replace => {
            let cell = without_outputs(cells[index]).map_err(broken)?;
            (spans[index].clone(), style.write(filled(cell, source()?, arguments.kind))?)
        }
        Action::Insert => {
            let mut cell = Map::from_iter([("metadata".into(), json!({}))]);
            // Format 4.5 requires ids, and earlier ones forbid them.
            if notebook.nbformat_minor >= 5 {
                let unique = blake3::Hasher::new().update(bytes).update(&index.to_le_bytes()).finalize();
                cell.insert("id".into(), unique.to_hex()[..8].into());
            }
            let cell = style.write(filled(cell, source()?, arguments.kind.or(Some(Kind::Code))))?;
            match (spans.get(index), spans.last()) {
                (Some(next), _) => (next.start..next.start, format!("{cell},{}", style.new_line(2))),
                (None, Some(last)) => (last.end..last.end, format!(",{}{cell}", style.new_line(2))),
                (None, None) => (list, format!("[{}{cell}{}]", style.new_line(2), style.new_line(1))),
            }
        }
    };
    Ok([&bytes[..range.start], text.as_bytes(), &bytes[range.end..]].concat())
}

/// A cell's outputs go with the code that they came from.
fn without_outputs(cell: &RawValue) -> serde_json::Result<Map<String, Value>> {
    let mut fields: Fields = serde_json::from_str(cell.get())?;
    fields.remove("outputs");
    fields.into_iter().map(|(key, value)| Ok((key, serde_json::from_str(value.get())?))).collect()
}

/// The cell with new source.
fn filled(mut cell: Map<String, Value>, source: &str, kind: Option<Kind>) -> Map<String, Value> {
    cell.extend(kind.map(|kind| ("cell_type".into(), json!(kind))));
    cell.insert("source".into(), source.split_inclusive('\n').collect());
    let is_code = cell.get("cell_type").is_some_and(|kind| kind == "code");
    cell.retain(|key, _| key != if is_code { "attachments" } else { "execution_count" });
    if is_code {
        cell.extend([("execution_count".into(), Value::Null), ("outputs".into(), json!([]))]);
    }
    // Jupyter writes the keys in order.
    cell.sort_keys();
    cell
}

/// How the file lays out its JSON.
struct Style {
    indent: String,
    /// Empty if it is all on one line.
    line_end: &'static str,
}

impl Style {
    fn of(bytes: &[u8], cells: usize) -> Self {
        let Some(end) = bytes[..cells].rfind_byte(b'\n') else { return Self { indent: String::new(), line_end: "" } };
        let indent = bytes[end + 1..].chars().take_while(|letter| matches!(letter, ' ' | '\t')).collect();
        Self { indent, line_end: if bytes[..end].ends_with(b"\r") { "\r\n" } else { "\n" } }
    }

    fn new_line(&self, depth: usize) -> String {
        format!("{}{}", self.line_end, self.indent.repeat(depth))
    }

    fn write(&self, cell: Map<String, Value>) -> Result<String, String> {
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.indent.as_bytes());
        cell.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
            .map_err(|error| error.to_string())?;
        Ok(bytes.to_str_lossy().replace('\n', &self.new_line(2)))
    }
}
