//! One failed attempt, and what kind of failure it is. Servers agree on neither codes nor words, so the signs are a table.

use std::time::{Duration, SystemTime};

use reqwest::{Response, header::HeaderMap};
use serde_json::Value;

use super::{LlmError, endpoint::Endpoint, presets::Hosting, wire::Format};
use crate::config::{Body, root_cause};

const MOST_BODY: usize = 64 * 1024;
const MOST_SHOWN: usize = 400;
const BODY_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Nothing listens, or there is no such host.
    Unreachable,
    /// The connection was not answered in time, or its certificate is not trusted. Trying again would only take longer.
    Unconnectable,
    /// The connection dropped, or the stream ended early or made no sense.
    Broken,
    /// A fault on the server's side, which may pass.
    Server,
    Overloaded,
    Loading,
    RateLimit,
    /// The server could not parse the model's call. Another sample may be better.
    BadCall,
    WrongKey,
    NoCredit,
    UnknownModel,
    WrongEndpoint,
    Overflow,
    NoTools,
    Rejected,
    /// The response is past one of our limits.
    TooLarge,
}

/// Words in an error's code or message, in lower case. The first match counts.
const SIGNS: &[(Kind, &[&str])] = &[
    (
        Kind::NoCredit,
        &[
            "insufficient_quota",
            "spend_limit_reached",
            "credit balance",
            "insufficient balance",
            "insufficient credits",
            "billing_error",
        ],
    ),
    (
        Kind::Overflow,
        &[
            "context_length_exceeded",
            "prompt is too long",
            "prompt too long",
            "request_too_large",
            "exceeds the context window",
            "exceed context limit",
            "maximum context length",
            "reduce the length of the messages",
            "maximum prompt length",
            "exceed_context_size",
            "exceeds the available context",
            "than the context length",
            "exceeds the context length",
            "exceeds the maximum number of tokens",
        ],
    ),
    (
        Kind::WrongKey,
        &[
            "authentication_error",
            "invalid_api_key",
            "api_key_invalid",
            "api key not valid",
            "incorrect api key",
            "invalid api key",
        ],
    ),
    (
        Kind::NoTools,
        &[
            "does not support tools",
            "requires --jinja",
            "enable-auto-tool-choice",
            "support tool use",
            "tools are not supported",
            "tools is not supported",
            "tool calling is not supported",
            "does not support function calling",
        ],
    ),
    (Kind::BadCall, &["tool_use_failed", "malformed_function_call", "unexpected_tool_call", "error parsing tool call"]),
    (
        Kind::UnknownModel,
        &[
            "model_not_found",
            "deploymentnotfound",
            "invalid_model",
            "not a valid model",
            "model not exist",
            "unknown model",
        ],
    ),
    (Kind::Loading, &["loading model"]),
    (Kind::Overloaded, &["overloaded"]),
    (Kind::RateLimit, &["rate_limit", "resource_exhausted"]),
    // llama.cpp reports faults of the request as its own.
    (Kind::Rejected, &["image input is not supported", "requires more system memory"]),
];

/// The words that come before the size of the window in an overflow's message.
const WINDOW_LEADS: &[&str] = &[
    "tokens > ",
    "maximum context length is ",
    "context size (",
    "maximum prompt length is ",
    "too large for model with ",
    "tokens allowed (",
];

/// The words that come before a quota of tokens a minute.
const QUOTA_LEADS: &[&str] = &["input_token_count, limit: ", "(tpm): limit "];

#[derive(Debug, Clone)]
pub(super) struct Fault {
    pub kind: Kind,
    pub status: Option<u16>,
    pub message: String,
    /// The message and the codes, in lower case.
    words: String,
    pub retry_after: Option<Duration>,
    /// The server's own word on whether to try again.
    pub should_retry: Option<bool>,
}

impl Fault {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, status: None, words: message.to_lowercase(), message, retry_after: None, should_retry: None }
    }

    pub fn too_large(what: &str, most_bytes: usize) -> Self {
        Self::new(Kind::TooLarge, format!("{what} of over {} MiB", most_bytes >> 20))
    }

    pub fn of_transport(error: reqwest::Error) -> Self {
        let (is_connect, is_timeout) = (error.is_connect(), error.is_timeout());
        let cause = root_cause(&error.without_url());
        match is_connect {
            true if is_timeout || cause.contains("certificate") => Self::new(Kind::Unconnectable, cause),
            true => Self::new(Kind::Unreachable, cause),
            false => Self::new(Kind::Broken, format!("the connection was lost: {cause}")),
        }
    }

    pub async fn of_response(mut response: Response) -> Self {
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Body::default();
        // The status says enough if the body breaks off or never ends.
        let _ = tokio::time::timeout(BODY_LIMIT, body.read(&mut response, MOST_BODY)).await;
        let body = String::from_utf8_lossy(&body.bytes);
        let body = serde_json::from_str(&body).unwrap_or_else(|_| match body.trim() {
            text if text.is_empty() || text.starts_with('<') => status.canonical_reason().unwrap_or("no reason").into(),
            text => Value::from(text),
        });
        Self::of_body(&body, Some(status.as_u16())).advised_by(&headers)
    }

    /// Adds what the response's headers say about trying again.
    pub fn advised_by(self, headers: &HeaderMap) -> Self {
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        Self { retry_after: retry_after(headers).or(self.retry_after), should_retry, ..self }
    }

    /// No wait cures a quota of tokens a minute that this one prompt exceeds, so that counts as an overflow.
    pub fn for_prompt(self, tokens: u64) -> Self {
        let is_over_quota = self.number_after(QUOTA_LEADS).is_some_and(|quota| (1..tokens).contains(&quota));
        if self.kind == Kind::RateLimit && is_over_quota { Self { kind: Kind::Overflow, ..self } } else { self }
    }

    /// An error in any of the vendors' shapes, as a response's body or inside a stream.
    pub fn of_body(body: &Value, status: Option<u16>) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut message = text(error.get("message").or_else(|| error.get("detail")).unwrap_or(error));
        // OpenRouter's own message only says that the provider behind it failed.
        if let Some(raw) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {raw}");
        }
        let details = || error["details"].as_array().into_iter().flatten();
        let codes =
            [&error["type"], &error["code"], &error["status"], &error["param"], &error["details"]["error_code"]];
        let codes = codes.into_iter().chain(details().map(|detail| &detail["reason"])).filter_map(Value::as_str);
        let words = codes.fold(message.clone(), |words, code| words + " " + code).to_lowercase();
        let status = status.or_else(|| {
            let inner = ["code", "status_code"].iter().filter_map(|name| u16::try_from(error[name].as_u64()?).ok());
            inner.into_iter().find(|code| (400..600).contains(code))
        });
        let signed = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| words.contains(sign)));
        let kind = signed.map(|(kind, _)| *kind).unwrap_or(match status {
            Some(404) if words.contains("model") => Kind::UnknownModel,
            Some(300..=399 | 404 | 405) => Kind::WrongEndpoint,
            Some(401 | 403) => Kind::WrongKey,
            Some(402) => Kind::NoCredit,
            Some(413) => Kind::Overflow,
            Some(429) => Kind::RateLimit,
            Some(503 | 529) => Kind::Overloaded,
            None if words.contains("invalid_request") => Kind::Rejected,
            None | Some(408 | 409 | 500..) => Kind::Server,
            Some(_) => Kind::Rejected,
        });
        let retry_after = details().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
        Self { kind, status, message, words, retry_after, should_retry: None }
    }

    /// The server could not be reached, or did not let us in.
    pub fn is_about_access(&self) -> bool {
        matches!(self.kind, Kind::Unreachable | Kind::Unconnectable | Kind::WrongKey)
    }

    pub fn mentions(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.words.contains(sign))
    }

    /// The number that follows the first of the leads that the message has.
    pub fn number_after(&self, leads: &[&str]) -> Option<u64> {
        leads.iter().find_map(|lead| {
            let rest = self.words.split_once(lead)?.1.replace(',', "");
            rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
        })
    }

    /// The size of the window, if the server named it.
    pub fn window(&self) -> Option<u64> {
        self.number_after(WINDOW_LEADS).filter(|window| *window > 0)
    }

    /// The server's message, fit to be shown.
    pub fn said(&self, endpoint: &Endpoint) -> String {
        let message = endpoint.hide_secrets(&self.message.replace(char::is_control, " "));
        let shown = message.floor_char_boundary(MOST_SHOWN);
        let status = self.status.map(|status| format!("HTTP {status}: ")).unwrap_or_default();
        format!("{status}{}{}", &message[..shown], if shown < message.len() { "…" } else { "" })
    }

    /// The error for the user, after `tries` attempts at `path`.
    pub fn explain(&self, endpoint: &Endpoint, model: &str, path: &str, tries: u32) -> LlmError {
        let (provider, model, said) = (endpoint.provider.name.clone(), model.to_owned(), self.said(endpoint));
        let preset = endpoint.provider.preset;
        match self.kind {
            Kind::Unreachable | Kind::Unconnectable => {
                let cure = match (preset.hosting, preset.format) {
                    _ if self.mentions(&["certificate"]) => {
                        "if you trust that server, name its CA's PEM file in `ca_certificates`"
                    }
                    (Hosting::Managed, _) => "the local model server has stopped; start planwright again",
                    (_, Format::Ollama) => "start the server with `ollama serve`, or correct --base-url or OLLAMA_HOST",
                    _ if endpoint.is_nearby() => "check that the server is running, and that --base-url is right",
                    _ => "check your network, your proxy variables and --base-url",
                };
                LlmError::Unreachable { address: endpoint.shown(""), cause: said, cure }
            }
            Kind::WrongKey => {
                let cure = match (&endpoint.key, endpoint.provider.key_variables().first()) {
                    (Some(key), _) => match &key.variable {
                        Some(variable) => format!("check the key in {variable}, and that it may use this model"),
                        None => "enter the key again with /setup".to_owned(),
                    },
                    (None, Some(variable)) => format!("none was sent, so set {variable}"),
                    (None, None) => format!("none was sent, so set `key_variable` under [providers.{provider}]"),
                };
                LlmError::WrongKey { provider, said, cure }
            }
            Kind::UnknownModel => {
                let cure = match preset.format {
                    Format::Ollama => format!("fetch it with `ollama pull {model}`, or correct --model"),
                    _ => "correct --model, or pick one with /model".to_owned(),
                };
                LlmError::UnknownModel { provider, model, said, cure }
            }
            Kind::WrongEndpoint => {
                let has_version = matches!(preset.format, Format::Chat | Format::Responses);
                let rule = if has_version { "usually ends in /v1" } else { "has no /v1 at its end" };
                LlmError::WrongEndpoint { address: endpoint.shown(path), said, rule }
            }
            Kind::RateLimit => {
                let wait = Duration::from_secs(self.retry_after.map_or(0, |wait| wait.as_secs()).max(60));
                LlmError::RateLimited { provider, said, wait: humantime::format_duration(wait).to_string() }
            }
            Kind::NoCredit => LlmError::NoCredit { provider, said },
            Kind::Overflow => LlmError::Overflow { model, said },
            Kind::NoTools => LlmError::NoTools { provider, model, said },
            Kind::Rejected => LlmError::Rejected { provider, said },
            Kind::TooLarge => LlmError::TooLarge { provider, said },
            Kind::Broken | Kind::Server | Kind::Overloaded | Kind::Loading | Kind::BadCall => {
                LlmError::Failing { provider, said, tries }
            }
        }
    }
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    header("retry-after-ms").and_then(seconds).map(|thousandfold| thousandfold / 1000).or_else(|| {
        let text = header("retry-after")?;
        seconds(text).or_else(|| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok())
    })
}
