//! One session of the real binary that goes from provider to provider.

use super::{
    requests::thinks_and_calls,
    rules::{FORMATS, Format},
    server::{Answer, Server},
    story::KEY,
    streams::{halves, says},
};
use crate::support::{Project, Ran};

async fn run(project: &Project, format: Format, server: &Server, arguments: &[&str]) -> Ran {
    let mut command = tokio::process::Command::new(Project::BINARY);
    command.env_clear().envs(project.environment()).current_dir(&project.root).stdin(std::process::Stdio::null());
    command.envs(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"].map(|variable| (variable, KEY)));
    command.args(["--provider", format.provider(), "--base-url", &server.url, "--model", "m"]).args(arguments);
    Ran::from(command.output().await.unwrap()).expect(0)
}

#[tokio::test]
async fn signed_thinking_survives_a_restart_and_its_calls_survive_any_change_of_provider() {
    let project = Project::new();
    project.write("a", "the file's text");
    let dropped = Answer { drops: true, ..Answer::ok(halves(Format::Anthropic, "Do")[0].clone()) };
    let claude = Server::script([thinks_and_calls(), dropped, says(Format::Anthropic, "Done")]).await;
    assert_eq!(run(&project, Format::Anthropic, &claude, &["Read a"]).await.stdout, "Done\n");
    run(&project, Format::Anthropic, &claude, &["--continue", "And now?"]).await;
    for request in &claude.chats()[1..] {
        assert_eq!((request.text.matches("SIGNED").count(), request.text.matches("the file's text").count()), (1, 1));
    }

    for format in &FORMATS[1..] {
        let server = Server::script([says(*format, "Still here")]).await;
        run(&project, *format, &server, &["--continue", "And you?"]).await.prints("Still here");
        assert!(server.last().text.contains("the file's text") && !server.last().text.contains("SIGNED"), "{format:?}");
    }
}
