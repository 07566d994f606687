//! A round of tool use with real servers, for those that are named in the environment:
//!
//! `PLANWRIGHT_TEST_SERVERS='anthropic,http://127.0.0.1:8080,smol ollama,http://127.0.0.1:11434,qwen3'`

use planwright::llm::{Request, Stop};

use super::story::{KEY, User, followed_up, send, tools, user};

const TRIES: usize = 3;

#[tokio::test]
async fn a_real_server_takes_a_call_and_its_result_and_reports_an_overflow() {
    let Ok(servers) = std::env::var("PLANWRIGHT_TEST_SERVERS") else {
        return eprintln!("skipped: PLANWRIGHT_TEST_SERVERS names no server");
    };
    for server in servers.split_whitespace() {
        let [provider, url, id] = server.split(',').collect::<Vec<_>>()[..] else {
            panic!("{server} is not PROVIDER,URL,MODEL")
        };
        let settings = format!("provider = '{provider}'\nbase_url = '{url}'\nmodel = '{id}'\ncontext_window = 1024");
        let owner = User::new().configured(&settings).with("ANTHROPIC_API_KEY", KEY).with("OPENAI_API_KEY", KEY);
        let (model, tools) = (owner.model().await.unwrap(), tools());
        let question = [user("Read the file notes.txt.")];
        let request = Request { system: "Use the tools.", messages: &question, tools: &tools, ..Request::default() };

        let mut heard = send(&model, request).await;
        for _ in 1..TRIES {
            if heard.calls().is_empty() {
                heard = send(&model, request).await;
            }
        }
        eprintln!("{provider}: {heard:?}");
        assert!(heard.calls()[0].arguments["path"].as_str().unwrap().ends_with("notes.txt"));
        assert!(heard.reply().stop == Stop::End && heard.reply().usage.input > 0 && heard.retries.is_empty());

        let answer = send(&model, Request { messages: &followed_up(&question, heard.reply()), ..request }).await;
        eprintln!("{provider}: {answer:?}");
        assert!(answer.reply().usage.input > heard.reply().usage.input && answer.retries.is_empty());

        let flood = send(&model, Request { messages: &[user(&"word ".repeat(40_000))], ..request }).await;
        eprintln!("{provider}: {}", flood.error());
        assert!(flood.result.unwrap_err().is_overflow());
    }
}
