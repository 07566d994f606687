//! Sessions of the real binary with servers that keep to the real APIs' rules.

use super::{
    requests::thinks_and_calls,
    rules::{self, FORMATS, Format, list},
    server::{Answer, Server},
    story::KEY,
    streams::{halves, says},
};
use crate::support::{Project, Ran};

pub async fn run(project: &Project, format: Format, url: &str, arguments: &[&str]) -> Ran {
    let mut command = tokio::process::Command::new(Project::BINARY);
    command.env_clear().envs(project.environment()).current_dir(&project.root).stdin(std::process::Stdio::null());
    command.envs(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"].map(|variable| (variable, KEY)));
    command.args(["--provider", rules::provider(format), "--base-url", url, "--model", "m"]).args(arguments);
    Ran::from(command.output().await.unwrap())
}

#[tokio::test]
async fn signed_thinking_survives_a_restart_and_its_calls_survive_any_change_of_provider() {
    let project = Project::new();
    project.write("a", "the file's text");
    let dropped = Answer { drops: true, ..Answer::ok(halves(Format::Anthropic, "Do")[0].clone()) };
    let claude = Server::script([thinks_and_calls(), dropped, says(Format::Anthropic, "Done")]).await;
    assert_eq!(run(&project, Format::Anthropic, &claude.url, &["Read a"]).await.expect(0).stdout, "Done\n");
    run(&project, Format::Anthropic, &claude.url, &["--continue", "And now?"]).await.expect(0);
    for request in &claude.chats()[1..] {
        assert_eq!((request.text.matches("SIGNED").count(), request.text.matches("the file's text").count()), (1, 1));
    }

    for format in &FORMATS[1..] {
        let server = Server::script([says(*format, "Still here")]).await;
        run(&project, *format, &server.url, &["--continue", "And you?"]).await.expect(0).prints("Still here");
        assert!(server.last().text.contains("the file's text") && !server.last().text.contains("SIGNED"), "{format:?}");
    }
}

#[tokio::test]
async fn a_chat_template_gets_one_system_message_first_whatever_is_added_on_the_way() {
    for format in [Format::Chat, Format::Ollama] {
        let project = Project::new();
        project.write("AGENTS.md", "Use tabs.").write("a", "the file's text");
        let server = Server::script([says(format, "Fine")]).await;
        for arguments in [&["See @a"][..], &["--continue", "--plan-mode", "Plan it"], &["--continue", "Go on"]] {
            run(&project, format, &server.url, arguments).await.expect(0);
        }
        for chat in server.chats() {
            let is_system: Vec<_> = list(&chat.body["messages"]).iter().map(|own| own["role"] == "system").collect();
            assert!(is_system[0] && !is_system[1..].contains(&true), "{}", chat.text);
        }
        assert!(["Use tabs.", "the file's text", "Plan it"].iter().all(|text| server.last().text.contains(text)));
    }
}

#[tokio::test]
async fn a_rate_limit_and_an_overload_are_announced_with_their_wait_and_repeat_no_call() {
    let project = Project::new();
    project.write("a", "the file's text");
    let refusal = |status, message| Answer::error(status, message).header("retry-after", "0.1");
    let answers =
        [thinks_and_calls(), refusal(429, "Slow down"), refusal(529, "Busy"), says(Format::Anthropic, "Done")];
    let server = Server::script(answers).await;
    let ran = run(&project, Format::Anthropic, &server.url, &["Read a"]).await.expect(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.matches("Trying again in 0.1 s").count()), ("Done\n", 2));
    ran.says("HTTP 429: Slow down").says("HTTP 529: Busy");
    assert_eq!(server.last().text.matches("the file's text").count(), 1);
}
