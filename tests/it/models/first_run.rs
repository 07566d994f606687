//! Which model is used when little or nothing is configured, and where each key goes.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::{
    rules::{Format, format_of},
    server::{Answer, Server},
    story::{KEY, Person, User, greet},
    streams::says,
};

/// Lists these models in every format's way, and answers in the format that it is asked in.
async fn server_with(models: &'static [&'static str]) -> Server {
    Server::start(move |seen| match format_of(&seen.path) {
        _ if seen.headers.values().any(|value| value.as_bytes().ends_with(b"mistyped")) => {
            Answer::error(401, "Bad key")
        }
        Some(format) => says(format, "Hello"),
        None => {
            let list: Vec<_> = models.iter().map(|id| json!({"id": id, "name": id, "max_model_len": 4096})).collect();
            Answer::json(200, &json!({"data": list, "models": list}))
        }
    })
    .await
}

fn chosen(user: &User, name: Option<&str>) -> Option<String> {
    user.models().peek(name).map(|info| format!("{} {}", info.provider, info.id))
}

#[tokio::test]
async fn a_key_in_the_environment_chooses_the_provider_and_a_name_can_choose_another() {
    assert_eq!(chosen(&User::new().with("ANTHROPIC_API_KEY", " "), None), None);
    let user = User::new().with("GEMINI_API_KEY", KEY).with("OPENAI_API_KEY", KEY);
    assert_eq!(chosen(&user, None).unwrap(), "openai gpt-6.2-sol");
    assert_eq!(chosen(&user, Some("gemini-3.8-flash")).unwrap(), "gemini gemini-3.8-flash");
    assert_eq!(chosen(&user, Some("ollama:qwen3:8b")).unwrap(), "ollama qwen3:8b");
    assert_eq!(chosen(&user, Some("llama.cpp:m")).unwrap(), "llamacpp m");
    let user = user.configured("provider = 'ollama'");
    assert_eq!(chosen(&user, Some("qwen3:8b")).unwrap(), "ollama qwen3:8b");
    assert_eq!(chosen(&user, Some("mistral:mistral-large-latest")).unwrap(), "mistral mistral-large-latest");
}

#[tokio::test]
async fn with_no_key_a_running_server_is_found_and_its_coding_model_taken() {
    let stranger = Server::start(|_| Answer::json(200, &json!({"error": "Unexpected endpoint"}))).await;
    let server = server_with(&["nomic-embed-text", "llama", "Qwen-Coder"]).await;
    let user = User::new()
        .with("OLLAMA_HOST", stranger.url.trim_start_matches("http://"))
        .configured(&format!("providers.vllm.base_url = '{}/v1/'", server.url));
    let (models, person) = (user.models(), Person::absent());
    let model = models.resolve(None, &person).await.unwrap();
    assert_eq!((model.info().id.as_str(), model.info().context_window), ("Qwen-Coder", 4096));
    assert_eq!((greet(&model).await.text.as_str(), server.last().path.as_str()), ("Hello", "/v1/chat/completions"));
    assert!(person.notices.lock()[0].contains("vLLM"));
    assert_eq!(models.peek(None), Some(model.info()));
    assert_eq!(models.list().await.iter().map(|model| model.id.as_str()).collect::<Vec<_>>(), ["llama", "Qwen-Coder"]);
}

#[tokio::test]
async fn wrong_settings_say_what_to_do() {
    for (settings, words) in [
        ("", "ANTHROPIC_API_KEY"),
        ("provider = 'antropic'", "choose one of anthropic, openai"),
        ("provider = 'anthropic'", "set ANTHROPIC_API_KEY"),
        ("provider = 'openai-compatible'\nmodel = 'm'", "give --base-url"),
        ("provider = 'mine'\nmodel = 'm'\nproviders.mine.like = 'openai'", "give --base-url"),
        ("base_url = 'localhost:8080'\nmodel = 'm'", "does not start with http://"),
        ("provider = 'groq'", "GROQ_API_KEY holds characters"),
        ("provider = 'local'\nmodel = 'm'", "--yes"),
    ] {
        let user = User::new().configured(settings);
        let user = if settings.contains("groq") { user.with("GROQ_API_KEY", "two\nlines") } else { user };
        let error = user.model().await.unwrap_err();
        assert!(error.is_usage() && error.to_string().contains(words), "{settings}: {error}");
    }
}

#[tokio::test]
async fn each_key_goes_to_its_own_provider_and_no_other() {
    let server = server_with(&[]).await;
    let settings = "provider = 'anthropic'\nbase_url = 'URL/first/v1'\n\
        [providers]\ngemini.base_url = 'URL'\nazure.base_url = 'URL?api-version=preview'\n\
        like-openai = { like = 'openai', base_url = 'URL' }\n\
        mine = { base_url = 'URL/v1/chat/completions', key_variable = 'MY_KEY', headers = { x-team = 'blue' } }";
    let keys = ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AZURE_OPENAI_API_KEY", "OPENAI_API_KEY", "MY_KEY"];
    let user = User::new().configured(&settings.replace("URL", &server.url));
    let user = keys.iter().fold(user, |user, name| user.with(name, &format!("secret of {name}")));
    assert!(planwright::llm::key_variables(&user.settings()).iter().any(|name| name == "MY_KEY"));
    for (name, path, sent) in [
        ("m", "/first/v1/messages", "x-api-key: secret of ANTHROPIC_API_KEY"),
        ("gemini:m", "/v1beta/models/m:streamGenerateContent?alt=sse", "x-goog-api-key: secret of GEMINI_API_KEY"),
        ("azure:m", "/openai/v1/responses?api-version=preview", "api-key: secret of AZURE_OPENAI_API_KEY"),
        ("like-openai:m", "/responses", ""),
        ("mine:m", "/v1/chat/completions", "authorization: Bearer secret of MY_KEY"),
    ] {
        greet(&user.models().resolve(Some(name), &Person::absent()).await.unwrap()).await.reply();
        let seen = server.last();
        let headers = seen.headers.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()));
        assert_eq!(
            (seen.path.as_str(), headers.filter(|header| header.contains("secret")).collect::<String>().as_str()),
            (path, sent)
        );
    }
    assert_eq!(server.last().headers["x-team"], "blue");
}

#[tokio::test]
async fn set_up_checks_the_key_stores_it_privately_and_holds_for_the_next_start() {
    let server = server_with(&["claude-haiku-4-5"]).await;
    let user = User::new().with("ANTHROPIC_BASE_URL", &server.url).configured("# Mine\n");
    let person = Person::answering(&["Anthropic", "key-that-is-mistyped", &format!(" {KEY}\n"), "haiku"]);
    assert_eq!(user.models().resolve(None, &person).await.unwrap().info().id, "claude-haiku-4-5");
    assert!(person.asked.lock()[1].inquiries[0].secret && person.notices.lock()[0].contains("another key"));

    let holders = fs::read_dir(user.folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let holders: Vec<_> =
        holders.filter(|file| fs::read_to_string(file).is_ok_and(|text| text.contains(KEY))).collect();
    assert_eq!(
        holders.iter().map(|file| file.metadata().unwrap().permissions().mode() & 0o777).collect::<Vec<_>>(),
        [0o600]
    );
    assert_eq!(greet(&user.model().await.unwrap()).await.text, "Hello");
    assert_eq!(server.last().headers["x-api-key"], KEY);

    let elsewhere = Server::script([says(Format::Anthropic, "Hello")]).await;
    let error = user.with("ANTHROPIC_BASE_URL", &elsewhere.url).model().await.unwrap_err();
    assert!(error.to_string().contains("needs an API key"), "a stored key belongs to one server");
}

#[tokio::test]
async fn setting_up_another_provider_leaves_the_old_ones_address_behind() {
    let (old, new) = (server_with(&["old"]).await, server_with(&["new"]).await);
    let settings = format!("provider = 'vllm'\nbase_url = '{}'\nmodel = 'old'\nplan_model = 'old'", old.url);
    let user = User::new().configured(&settings);
    let models = user.models();
    assert!(models.set_up(&Person::answering(&["Another server"])).await.unwrap_err().is_usage());
    assert_eq!(user.settings().provider.unwrap(), "vllm");

    models.set_up(&Person::answering(&["Another server", &new.url, "new"])).await.unwrap();
    greet(&models.resolve(None, &Person::absent()).await.unwrap()).await.reply();
    greet(&user.model().await.unwrap()).await.reply();
    assert_eq!((old.seen().len(), new.chats().len(), user.settings().plan_model), (0, 2, None));
}
