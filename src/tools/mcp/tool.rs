//! A server's tool as one of ours: its name, its schema, and its result.

use std::{collections::HashSet, sync::Arc};

use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

use super::server::Server;
use crate::{
    config::McpServer,
    protocol::{AppMode, ToolSpec, text::count},
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, web::image},
};

/// The shortest of the vendors' limits on a tool's name.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2048;
/// Of one result. Each is sent again with every later request.
const MAX_IMAGES: usize = 20;

#[derive(Default)]
pub(super) struct Listing {
    pub tools: Vec<Arc<Listed>>,
    /// What they would add to a request.
    pub bytes: usize,
}

pub(super) struct Listed {
    pub spec: ToolSpec,
    /// What the server calls it.
    pub remote_name: String,
}

impl Listing {
    pub fn new(server: &str, mut tools: Vec<rmcp::model::Tool>) -> Self {
        // The same tools must make the same request, or prompt caches miss.
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        let (mut listing, mut taken) = (Self::default(), HashSet::new());
        for tool in tools {
            let mut schema = Arc::unwrap_or_clone(tool.input_schema);
            schema.shift_remove("$schema");
            schema.insert("type".into(), "object".into());
            schema.entry("properties").or_insert(json!({}));
            let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name);
            let spec = ToolSpec {
                name: public_name(server, &tool.name, &mut taken),
                description: description[..description.floor_char_boundary(MAX_DESCRIPTION_BYTES)].to_owned(),
                parameters: schema.into(),
            };
            listing.bytes += serde_json::to_vec(&spec).map_or(0, |json| json.len());
            listing.tools.push(Arc::new(Listed { spec, remote_name: tool.name.into_owned() }));
        }
        listing
    }
}

/// In the characters that vendors allow.
fn portable(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Tells apart names that would otherwise come out the same.
fn mark(name: &str) -> String {
    format!("_{}", &blake3::hash(name.as_bytes()).to_hex()[..8])
}

/// What stands for a server in its tools' names. Two names in another script can have the same portable form.
pub(super) fn label(name: &str, servers: &[McpServer]) -> String {
    let own = portable(name);
    let is_shared = servers.iter().any(|other| other.name != name && portable(&other.name) == own);
    if is_shared && own != name { own + &mark(name) } else { name.to_owned() }
}

/// `mcp__SERVER__TOOL`. If that is too long or taken, it ends in a hash.
fn public_name(server: &str, tool: &str, taken: &mut HashSet<String>) -> String {
    let whole = format!("mcp__{server}__{tool}");
    let mut name = portable(&whole);
    if name.len() > MAX_NAME_BYTES || taken.contains(&name) {
        let mark = mark(&whole);
        name.truncate(MAX_NAME_BYTES - mark.len());
        name += &mark;
    }
    taken.insert(name.clone());
    name
}

pub(super) struct McpTool {
    pub server: Arc<Server>,
    pub listed: Arc<Listed>,
    /// It is part of every request, and not only found by search.
    pub direct: bool,
}

impl McpTool {
    fn is_read_only(&self) -> bool {
        self.server.config.read_only.covers(&self.listed.remote_name)
    }

    pub fn usable(&self, mode: AppMode) -> bool {
        mode == AppMode::Chat || self.is_read_only()
    }
}

impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.listed.spec
    }

    fn offered(&self, mode: AppMode) -> bool {
        self.direct && self.usable(mode)
    }

    fn keeps_to_spec(&self) -> bool {
        false
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let (server, name) = (self.server.clone(), &self.listed.remote_name);
        let title = format!("{} {name}", server.config.name);
        let request =
            CallToolRequestParams::new(name.clone()).with_arguments(arguments.as_object().cloned().unwrap_or_default());
        Ok(Prepared::new(title, Access::Mcp { read_only: self.is_read_only() }, move |call| async move {
            let result = call.host.cancellation().run_until_cancelled(server.call(request)).await;
            result.ok_or(ToolError::Interrupted)?.map(output).map_err(|cause| {
                ToolError::Failed(format!("The call to the MCP server `{}` failed: {cause}", server.config.name))
            })
        }))
    }
}

fn output(result: CallToolResult) -> Output {
    let (mut texts, mut images, mut surplus) = (Vec::new(), Vec::new(), 0);
    for block in result.content {
        match block {
            ContentBlock::Text(text) => texts.push(text.text),
            ContentBlock::Image(_) if images.len() == MAX_IMAGES => surplus += 1,
            ContentBlock::Image(sent) if let Some(image) = image::from_base64(&sent.data) => images.push(image),
            ContentBlock::Resource(embedded) => texts.push(match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => format!("{uri}:\n{text}"),
                ResourceContents::BlobResourceContents { uri, .. } => format!("[Binary data, left out: {uri}]"),
                _ => continue,
            }),
            ContentBlock::ResourceLink(link) => texts.push(format!("{}: {}", link.name, link.uri)),
            _ => texts.push("[Audio, or an image that models cannot take, was left out.]".into()),
        }
    }
    // Servers are asked to repeat structured content as text, so it is needed only where they did not.
    let structured = result.structured_content.filter(|_| texts.is_empty());
    texts.extend(structured.map(|value| value.to_string()));
    texts.extend(
        (surplus > 0).then(|| format!("[Left out: {} after the first {MAX_IMAGES}.]", count(surplus, "image"))),
    );
    // Unlike `join`, this does not copy the first text, which is mostly the only one.
    let content = texts.into_iter().reduce(|all, text| all + "\n" + &text);
    let content = content.unwrap_or_else(|| if images.is_empty() { "(no output)".into() } else { String::new() });
    let failed = result.is_error == Some(true);
    let summary = if failed { "failed".into() } else { count(content.lines().count(), "line") };
    Output { content, summary, images, diff: None, failed }
}
