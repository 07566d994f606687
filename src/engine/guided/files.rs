//! The files that a guided model is shown, and the files that it writes.

use std::cmp::Reverse;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::{
    engine::{transcript, turn::Turn},
    safety::secrets,
    tools::Host,
    workspace,
};

const LISTED: usize = 60;
const CONSIDERED: usize = 5_000;
const SHOWN: usize = 4;

/// The project's file list, and the files that `about` names, within about `room` bytes.
pub async fn overview(turn: &Turn, about: &str, room: usize) -> String {
    let (root, user) = (&turn.site.root, turn.session.project.options.home.user.as_deref());
    let mut files = workspace::list_files(root, CONSIDERED);
    files.retain(|file| !secrets::is_secret_file(&root.join(file), user) && !root.join(file).is_symlink());
    let relevance = |file: &String| {
        let stem = std::path::Path::new(file).file_stem().and_then(|stem| stem.to_str()).unwrap_or(file);
        u8::from(about.contains(file.as_str())) + u8::from(about.contains(stem))
    };
    files.sort_by_key(|file| Reverse(relevance(file)));
    let mut out = format!("The project's files: {}\n", files[..files.len().min(LISTED)].join(", "));
    for file in files.iter().filter(|file| relevance(file) > 0 || files.len() <= SHOWN).take(SHOWN) {
        let path = root.join(file);
        if path.metadata().is_ok_and(|metadata| out.len() as u64 + metadata.len() <= room as u64)
            && let Ok(text) = tokio::fs::read_to_string(&path).await
        {
            turn.seen().record(&path, blake3::hash(text.as_bytes()));
            out += &format!("\n{file}:\n{}\n", transcript::fenced(&turn.kit.gate.mask(&text)));
        }
    }
    out
}

/// The first code block of a reply.
pub fn code_block(reply: &str) -> Option<String> {
    let mut events = Parser::new(reply).skip_while(|event| !matches!(event, Event::Start(Tag::CodeBlock(_))));
    events.next()?;
    let inside = events.take_while(|event| !matches!(event, Event::End(TagEnd::CodeBlock)));
    Some(
        inside
            .filter_map(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None })
            .collect(),
    )
}
