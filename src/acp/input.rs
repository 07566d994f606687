//! What an editor sends, in the engine's terms: prompts, slash commands and MCP servers.

use agent_client_protocol::v1::schema as acp;
use url::Url;

use crate::{
    config::{McpServer, McpTransport, OAuthClient},
    plan::PlanStatus,
    protocol::{AppMode, Command, CustomCommand, Part, PlanRef, PlanView, RunOptions, Scope},
    tools::web::image,
};

/// Name, description, and a hint if it takes text.
const COMMANDS: [(&str, &str, Option<&str>); 7] = [
    ("plan", "Switch to Plan mode", Some("what to plan")),
    ("approve", "Approve the plan and run what is left of it", None),
    ("reject", "Reject the plan and have it revised", Some("what to change")),
    ("undo", "Undo the last turn's changes, or a task's, or the plan's", Some("a task's number, `plan` or `turn`")),
    ("redo", "Reverse the last undo", Some("a task's number, `plan` or `turn`")),
    ("compact", "Summarise the conversation", Some("what to keep")),
    ("init", "Draft AGENTS.md", None),
];

pub fn available_commands(custom: &[CustomCommand]) -> Vec<acp::AvailableCommand> {
    let custom = custom.iter().filter(|command| COMMANDS.iter().all(|(name, ..)| *name != command.name));
    let custom = custom.map(|command| (command.name.as_str(), command.description.as_str(), Some("arguments")));
    let describe = |(name, description, hint): (&str, &str, Option<&str>)| {
        let input = hint.map(|hint| acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new(hint)));
        acp::AvailableCommand::new(name, description).input(input)
    };
    COMMANDS.into_iter().chain(custom).map(describe).collect()
}

/// What the user typed, and what the editor attached to it.
#[derive(Default)]
pub struct Input {
    pub text: String,
    attachments: Vec<Part>,
}

impl Input {
    pub fn read(blocks: Vec<acp::ContentBlock>) -> Result<Self, String> {
        let mut input = Self::default();
        for block in blocks {
            match block {
                acp::ContentBlock::Text(content) => input.text += &content.text,
                acp::ContentBlock::ResourceLink(link) => input.text += &mention(&link.uri),
                acp::ContentBlock::Image(image) => input.attach_image(&image.data)?,
                acp::ContentBlock::Resource(embedded) => match embedded.resource {
                    acp::EmbeddedResourceResource::TextResourceContents(file) => {
                        let text = format!("The user attached {}:\n{}", file.uri, file.text);
                        input.attachments.push(Part::Note { text, label: Some(file.uri) });
                    }
                    acp::EmbeddedResourceResource::BlobResourceContents(file) => {
                        input.attach_image(&file.blob)?;
                    }
                    _ => return Err("this kind of attachment is not supported".into()),
                },
                _ => return Err("only text, files and images can be sent".into()),
            }
        }
        input.text = input.text.trim().to_owned();
        if input.text.is_empty() && input.attachments.is_empty() {
            Err("the prompt is empty".into())
        } else {
            Ok(input)
        }
    }

    fn attach_image(&mut self, data: &str) -> Result<(), String> {
        let image = image::from_base64(data);
        self.attachments.push(Part::Image(
            image.ok_or("an attachment must be text, or a PNG, JPEG, GIF or WebP of up to 3.75 MB")?,
        ));
        Ok(())
    }

    pub fn asks_for_plan_mode(&self) -> bool {
        let mut words = self.text.split_whitespace();
        words.next() == Some("/plan") && words.next() != Some("off")
    }

    /// `plan` is the one that the editor has been shown.
    pub fn into_commands(self, plan: Option<&PlanView>) -> Result<Vec<Command>, String> {
        let (word, rest) = self.text.split_once(char::is_whitespace).unwrap_or((&self.text, ""));
        let rest = rest.trim().to_owned();
        let submit = |text| Command::SubmitWith { text, attachments: self.attachments };
        Ok(match word {
            "/plan" if rest.is_empty() || rest == "on" => vec![Command::SetMode(AppMode::Plan)],
            "/plan" if rest == "off" => vec![Command::SetMode(AppMode::Chat)],
            "/plan" => vec![Command::SetMode(AppMode::Plan), submit(rest)],
            "/approve" if plan.is_some_and(|view| view.rehearsed) => {
                return Err("a rehearsal is waiting; use `planwright plan apply` or `plan drop` in a terminal".into());
            }
            "/approve" => {
                let stopped = plan.filter(|view| view.plan.status == PlanStatus::Approved);
                let options =
                    stopped.map(|view| RunOptions { rehearse: false, ..view.options.clone() }).unwrap_or_default();
                vec![Command::RunPlan {
                    plan: PlanRef::Current,
                    revision: plan.map(|view| view.plan.revision),
                    options,
                }]
            }
            "/undo" if rest.is_empty() && plan.is_some_and(|view| !view.runs.is_empty()) => {
                return Err("say what to undo: a task's number, `plan`, or `turn` for the last chat turn".into());
            }
            "/reject" if rest.is_empty() => return Err("say what to change: /reject WHAT".into()),
            "/reject" => vec![Command::RevisePlan { feedback: rest, comments: Vec::new() }],
            "/undo" => vec![Command::Undo { scope: scope(&rest)?, preview: false }],
            "/redo" => vec![Command::Redo { scope: scope(&rest)? }],
            "/compact" => vec![Command::Compact(Some(rest).filter(|focus| !focus.is_empty()))],
            "/init" => vec![Command::Init],
            _ => vec![submit(self.text)],
        })
    }
}

fn scope(text: &str) -> Result<Scope, String> {
    let task = match text {
        "" | "turn" => return Ok(Scope::LastTurn),
        "plan" => None,
        number => Some(number.parse().map_err(|_| format!("`{number}` is not a task's number, `plan` or `turn`"))?),
    };
    Ok(Scope::Plan { plan: PlanRef::Current, task })
}

/// A link to a file becomes `@path`, which the engine attaches.
fn mention(uri: &str) -> String {
    let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    match path.map(|path| path.display().to_string()).filter(|path| !path.contains('"')) {
        Some(path) => format!(" @\"{path}\" "),
        None => format!(" {uri} "),
    }
}

/// None for a transport that was not advertised.
pub fn mcp_server(server: acp::McpServer) -> Option<McpServer> {
    match server {
        acp::McpServer::Stdio(local) => {
            let env = local.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            let command = local.command.display().to_string();
            Some(McpServer::new(local.name, McpTransport::Stdio { command, args: local.args, env, cwd: None }))
        }
        acp::McpServer::Http(remote) => {
            let headers = remote.headers.into_iter().map(|header| (header.name, header.value)).collect();
            let transport = McpTransport::Http { url: remote.url, headers, oauth: OAuthClient::default() };
            Some(McpServer::new(remote.name, transport))
        }
        _ => None,
    }
}
