//! MCP servers at an address: headers, and the OAuth login.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    sync::Arc,
};

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    Trial, assert_says,
    site::{Site, Visit, answer},
};
use crate::support::{Project, Ran, call};

/// A server with one tool, for those who bring the token.
fn guarded(visit: &Visit, token: &str) -> Response {
    if visit.header("authorization") != format!("Bearer {token}") {
        let challenge = format!("Bearer resource_metadata=\"http://{}/resource\"", visit.header("host"));
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
    }
    let request = visit.json();
    let result = match request["method"].as_str() {
        Some("initialize") => {
            json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
        }
        Some("tools/list") => json!({"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]}),
        Some("tools/call") => json!({"content": [{"type": "text", "text": "a known user"}]}),
        Some(_) => return StatusCode::ACCEPTED.into_response(),
        None => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
    };
    answer(200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
}

#[test]
fn headers_take_their_values_from_the_environment() {
    let site = Site::new(|visit| guarded(visit, "from-the-environment"));
    let mut trial = Trial::of([call("mcp__remote__whoami", json!({}))]);
    let url = format!("{}/mcp", site.url);
    trial.project.run(&["mcp", "add", "remote", &url, "-H", "Authorization: Bearer ${TOKEN}"]).expect(0);
    trial.variables.push(("TOKEN", "from-the-environment".into()));
    assert_eq!(trial.results(&["--permissions", "yolo", "go"]), ["a known user"]);
}

#[test]
fn a_failure_names_its_cause_and_no_secret() {
    let site = Site::new(|visit| (StatusCode::BAD_GATEWAY, format!("no upstream for {}", visit.uri)).into_response());
    let mut trial =
        Trial::of([]).serving(json!({"remote": {"url": format!("{}/${{ACCOUNT}}?key=${{KEY}}", site.url)}}));
    trial.variables = vec![("ACCOUNT", "the-account".into()), ("KEY", "the-account.very-private-value".into())];
    let said = trial.run(&["go"]).stderr;
    assert_says(&said, &["`remote` is not available", "502"]);
    assert!(!said.contains("very-private-value"), "{said}");
}

#[test]
fn an_endless_result_is_refused() {
    let site = Site::new(|visit| {
        if visit.json()["method"] != "tools/call" {
            return guarded(visit, "token");
        }
        let endless = futures::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b' '; 65_536]));
        ([("content-type", "application/json")], axum::body::Body::from_stream(endless)).into_response()
    });
    let server = json!({"url": site.url, "headers": {"Authorization": "Bearer token"}});
    let trial = Trial::of([call("mcp__remote__whoami", json!({}))]).serving(json!({ "remote": server }));
    assert_says(&trial.results(&["--permissions", "yolo", "go"])[0], &["maximum size of 16777216 bytes"]);
}

#[derive(Default)]
struct Authority {
    challenge: String,
    /// Only the latest access token and refresh token are good.
    issued: u32,
    revoked: bool,
}

fn authority(state: Arc<Mutex<Authority>>) -> Site {
    Site::new(move |visit| {
        let (mut state, base) = (state.lock(), format!("http://{}", visit.header("host")));
        match visit.uri.path() {
            "/mcp" => guarded(visit, &format!("access-{}{}", state.issued, if state.revoked { "-next" } else { "" })),
            "/resource" | "/.well-known/oauth-protected-resource/mcp" => {
                answer(200, json!({"resource": format!("{base}/mcp"), "authorization_servers": [base]}))
            }
            "/.well-known/oauth-authorization-server" => answer(
                200,
                json!({
                    "issuer": base,
                    "authorization_endpoint": format!("{base}/authorize"),
                    "token_endpoint": format!("{base}/token"),
                    "registration_endpoint": format!("{base}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }),
            ),
            "/register" => answer(201, json!({"client_id": "client", "redirect_uris": visit.json()["redirect_uris"]})),
            "/token" => {
                let proof = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(visit.parameter("code_verifier")));
                let by_code = visit.parameter("code") == "the-code" && proof == state.challenge;
                if !by_code && visit.parameter("refresh_token") != format!("refresh-{}", state.issued) {
                    return answer(400, json!({"error": "invalid_grant"}));
                }
                (state.issued, state.revoked) = (state.issued + 1, false);
                let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-{}", state.issued));
                answer(200, json!({"access_token": access, "token_type": "Bearer", "refresh_token": refresh}))
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    })
}

/// Plays the browser: comes back from the login page with the query that `reply` makes of the `state`.
fn log_in(project: &Project, authority: &Mutex<Authority>, reply: impl Fn(&str) -> String) -> Ran {
    let mut login = project.spawn(&["mcp", "login", "remote"]);
    let mut lines = BufReader::new(login.stdout.as_mut().unwrap()).lines();
    let Some(page) = lines.find_map(|line| Url::parse(&line.unwrap()).ok()) else {
        panic!("{:?}", Ran::from(login.wait_with_output().unwrap()))
    };
    let parameter = |name| page.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
    authority.lock().challenge = parameter("code_challenge");
    let back = Url::parse(&parameter("redirect_uri")).unwrap();
    let connect = || TcpStream::connect(back.authority()).unwrap();
    let (_idle, mut browser) = (connect(), connect());
    write!(browser, "GET {}?{} HTTP/1.1\r\nHost: x\r\n\r\n", back.path(), reply(&parameter("state"))).unwrap();
    browser.read_to_string(&mut String::new()).unwrap();
    login.wait_with_output().unwrap().into()
}

#[test]
fn a_login_lasts_is_refreshed_and_can_be_forgotten() {
    let state = Arc::<Mutex<Authority>>::default();
    let site = authority(state.clone());
    let trial = Trial::of([call("mcp__remote__whoami", json!({}))])
        .serving(json!({"remote": {"url": site.url.clone() + "/mcp"}}));
    let project = &trial.project;
    project.run(&["mcp", "list"]).prints("planwright mcp login remote");
    log_in(project, &state, |state| format!("error=access_denied&state={state}")).expect(1).says("access_denied");
    log_in(project, &state, |_| "code=the-code&state=another".into()).expect(1);
    assert_eq!(state.lock().issued, 0);

    log_in(project, &state, |state| format!("code=the-code&state={state}")).expect(0);
    project.run(&["mcp", "list"]).prints("tools (1): whoami");
    let tokens = std::fs::read_dir(project.home.join("mcp-logins")).unwrap().next().unwrap().unwrap();
    assert_eq!(tokens.metadata().unwrap().permissions().mode() & 0o077, 0);

    state.lock().revoked = true;
    assert_eq!(trial.results(&["--permissions", "yolo", "go"]), ["a known user"]);
    assert_eq!(state.lock().issued, 2);

    project.run(&["mcp", "logout", "remote"]).expect(0);
    project.run(&["mcp", "list"]).prints("planwright mcp login remote");
}
