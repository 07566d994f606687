//! Turns what the user typed into a message: custom commands, `@path`, images and `!cmd`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Conversation, Role, Turn, calls};
use crate::{
    engine::error::Result,
    protocol::{CallId, Message, Part, ToolCall, ToolResult, ToolStatus},
    tools::Host,
};

const IMAGE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
const MOST_ATTACHMENTS: usize = 20;
/// `PATH_MAX` on Linux.
const LONGEST_PATH: usize = 4_096;

/// `!cmd`, whose output the model is told, or `!!cmd`, whose output it is not.
pub struct ShellLine<'a> {
    command: &'a str,
    shared: bool,
}

impl<'a> ShellLine<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        // `![` begins an image in Markdown.
        let rest = text.strip_prefix('!').filter(|rest| !rest.starts_with('['))?;
        let command = rest.strip_prefix('!').unwrap_or(rest).trim();
        (!command.is_empty()).then_some(Self { command, shared: !rest.starts_with('!') })
    }

    /// Gives the result, and the note of it for the model. What it changes is the user's, even during a run.
    pub async fn run(&self, turn: &Turn) -> (ToolResult, Option<Part>) {
        let project = &turn.session.project;
        let mut turn = Turn { assignment: None, site: project.site.clone(), ..turn.branch(Role::Lead) };
        turn.events.task = None;
        let call = call("bash", json!({ "command": self.command }));
        let pending = turn.kit.registry(project).prepare(&call, &turn.context()).by_user();
        let result = calls::run(&turn, &call, pending).await;
        let note = self.shared.then(|| Part::Note {
            text: format!("The user ran a command:\n$ {}\n{}", self.command, result.content),
            label: Some(format!("! {}", self.command)),
        });
        (result, note)
    }
}

fn call(name: &str, arguments: serde_json::Value) -> ToolCall {
    let id = CallId(format!("user-{}", fastrand::u32(..)));
    ToolCall { id, name: name.into(), arguments, broken: None, opaque: None }
}

/// The message's own text, followed by what it stands for and what it attaches.
pub async fn expand(turn: &Turn, text: &str) -> Vec<Part> {
    turn.kit.gate.note_user_text(text);
    let mut parts = vec![Part::text(text)];
    let expansion = text.strip_prefix('/').and_then(|line| {
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let command = turn.kit.setup.library.commands.iter().find(|command| command.name == name)?;
        Some(command.expand(arguments.trim()))
    });
    let files = mentioned_files(turn, expansion.as_deref().unwrap_or(text));
    parts.extend(expansion.map(Part::note));
    // Through the gate like the model's own reads, since pasted text can name a secret as well as the user can.
    for file in files {
        let context = turn.context();
        let name = context.show(&file);
        let call = call(if file.is_dir() { "ls" } else { "read_file" }, json!({ "path": name }));
        let result = turn.kit.registry(&turn.session.project).prepare(&call, &context).run(turn.host()).await;
        if result.status == ToolStatus::Ok {
            let label = Some(format!("attached {name} ({})", result.display.summary));
            parts.push(Part::Note { text: format!("The user attached {name}:\n{}", result.content), label });
            parts.extend(result.images.into_iter().map(Part::Image));
        } else {
            turn.events.warn(format!("{name} is not attached: {}", result.content));
        }
    }
    parts
}

/// The files that exist among `@path`, `@"path with spaces"`, and the paths of images, as a terminal writes them
/// when one is dropped on it.
fn mentioned_files(turn: &Turn, text: &str) -> Vec<PathBuf> {
    let (context, home) = (turn.context(), &turn.session.project.options.home);
    let existing = |name: &str| {
        // A sentence may go on after it, or a line number.
        let bare = name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
        let first = name.split([':', '#', '。', '，', '、', '；', '：', '！', '？', '）']).next().unwrap_or(name);
        let names = [name, bare, first].into_iter().filter(|name| !name.is_empty());
        names.map(|name| context.locate(&home.expand(Path::new(name)))).find(|path| path.exists())
    };
    let mut files = Vec::new();
    for line in text.lines() {
        for (at, _) in line.match_indices('@') {
            if line[..at].chars().next_back().is_none_or(|before| !before.is_ascii_graphic() || before == '(') {
                let rest = &line[at + 1..line.floor_char_boundary(at + LONGEST_PATH)];
                let name = match rest.strip_prefix('"') {
                    Some(quoted) => quoted.split('"').next(),
                    None => rest.split(char::is_whitespace).next(),
                };
                let escaped = || shlex::Shlex::new(rest).next().filter(|_| rest.contains("\\ "));
                files.extend(name.and_then(existing).or_else(|| existing(&escaped()?)));
            }
        }
        let lower = line.to_lowercase();
        if IMAGE_ENDINGS.iter().any(|ending| lower.contains(ending)) {
            let quoted = shlex::split(line).unwrap_or_default();
            let words = quoted.iter().map(String::as_str).chain(line.split_whitespace());
            files.extend(words.filter_map(existing).filter(|path| is_image(path)));
        }
    }
    let mut distinct = std::collections::HashSet::new();
    files.retain(|file| distinct.insert(file.clone()));
    if files.len() > MOST_ATTACHMENTS {
        turn.events.warn(format!("Only the first {MOST_ATTACHMENTS} of the {} files named are attached.", files.len()));
        files.truncate(MOST_ATTACHMENTS);
    }
    files
}

fn is_image(path: &Path) -> bool {
    path.extension().is_some_and(|ending| IMAGE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Hands over the messages that the user queued. During a run, every task's conversation gets each of them.
pub async fn take_queued(turn: &Turn, conversation: &mut Conversation) -> Result<()> {
    if turn.role != Role::Lead {
        return Ok(());
    }
    let run = turn.assignment.as_ref().map(|assignment| &assignment.run);
    for earlier in run.map(|run| run.steering_since(conversation.steered)).unwrap_or_default() {
        conversation.push(turn, earlier)?;
        conversation.steered += 1;
    }
    while let Some(text) = turn.session.dequeue() {
        let parts = match ShellLine::read(&text) {
            Some(line) => {
                // It belongs to no turn, so that undoing the model's leaves it alone.
                let mut own = turn.clone();
                own.events.turn = None;
                line.run(&own).await.1.into_iter().collect()
            }
            None => expand(turn, &text).await,
        };
        if !parts.is_empty() {
            let message = Message::user(parts);
            if let Some(run) = run {
                run.steer(message.clone());
                conversation.steered += 1;
            }
            conversation.tell(turn, message)?;
        }
    }
    Ok(())
}
