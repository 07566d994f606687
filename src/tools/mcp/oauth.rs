//! Logs in to a remote server with OAuth, and keeps the tokens for later sessions.

use std::{
    fs::{self, File},
    io,
    net::Ipv4Addr,
    path::PathBuf,
    time::Duration,
};

use async_trait::async_trait;
use futures::{StreamExt, stream::FuturesUnordered};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialRefreshGuard,
    CredentialStore, OAuthClientConfig, StoredCredentials,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use url::Url;

use super::{McpError, variables::Variables};
use crate::config::{self, Home, McpServer, McpTransport, Settings};

const LOGIN_SECONDS: u64 = 300;
const CALLBACK_PATH: &str = "/callback";
const MAX_REQUEST_BYTES: u64 = 64 << 10;

pub(super) fn http_client(settings: &Settings) -> Result<reqwest::Client, McpError> {
    let builder = config::http_client(settings)?.redirect(config::same_origin_redirects());
    builder.build().map_err(|error| McpError::other(&error))
}

/// Takes the user through the server's login. `show` gets the address to open in a browser.
pub async fn log_in(
    server: &McpServer,
    settings: &Settings,
    home: &Home,
    show: impl AsyncFnOnce(&Url),
) -> Result<(), McpError> {
    let McpTransport::Http { url, oauth, .. } = &server.transport else {
        return Err(McpError::Other("it is a local program, and only a server with a `url` has a login".into()));
    };
    let mut variables = Variables::default();
    let url = variables.expand(url)?;
    let mut manager = manager(home, &url, &http_client(settings)?).await?;
    let found = manager.resolve_metadata().await?;
    manager.set_metadata(found.metadata);

    let failed = |error: io::Error| McpError::Other(format!("cannot listen for the browser's answer: {error}"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, oauth.callback_port.unwrap_or(0))).await.map_err(failed)?;
    let origin = format!("http://{}", listener.local_addr().map_err(failed)?);
    let mut request = AuthorizationRequest::new(format!("{origin}{CALLBACK_PATH}"))
        .with_client_name("planwright")
        .with_scopes(oauth.scope.iter().flat_map(|scope| scope.split_whitespace()));
    if let Some(id) = &oauth.client_id {
        request = request.with_preregistered_client(variables.expand(id)?);
    }
    if let Some(secret) = &oauth.client_secret {
        request = request.with_client_secret(variables.expand(secret)?);
    }
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
    // The server chose this address, and it is about to be handed to the desktop.
    let address =
        Url::parse(session.get_authorization_url()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    show(&address.ok_or_else(|| McpError::Other("its login page is not a web address".into()))?).await;

    let callback = tokio::time::timeout(Duration::from_secs(LOGIN_SECONDS), callback(&listener)).await;
    let (target, mut browser) = callback.map_err(|_| McpError::Timeout(LOGIN_SECONDS))?.map_err(failed)?;
    let answer = Url::parse(&format!("{origin}{target}")).map_err(|error| McpError::other(&error))?;
    let result = match answer.query_pairs().find(|(key, _)| key == "error") {
        Some((_, reason)) => Err(McpError::Other(format!("the login was refused: {}", reason.escape_debug()))),
        None => session.handle_callback_url(answer.as_str()).await.map(drop).map_err(McpError::from),
    };
    let text =
        if result.is_ok() { "Logged in. You can close this page." } else { "The login failed. See the terminal." };
    respond(&mut browser, "200 OK", text).await;
    result
}

/// Forgets the server's tokens, if there are any.
pub fn log_out(server: &McpServer, home: &Home) -> Result<(), McpError> {
    let McpTransport::Http { url, .. } = &server.transport else { return Ok(()) };
    TokenFile::new(home, &Variables::default().expand(url)?).remove().map_err(|error| McpError::other(&error))
}

/// The saved login for this address. With none, nothing is sent anywhere.
pub(super) async fn restore(
    home: &Home,
    url: &str,
    client_secret: Option<String>,
    client: &reqwest::Client,
) -> Result<Option<AuthorizationManager>, McpError> {
    let Some(saved) = TokenFile::new(home, url).load().await? else { return Ok(None) };
    let mut manager = manager(home, url, client).await?;
    if !manager.initialize_from_store().await? {
        return Ok(None);
    }
    if let Some(secret) = client_secret {
        manager.configure_client(OAuthClientConfig::new(saved.client_id, url).with_client_secret(secret))?;
    }
    Ok(Some(manager))
}

async fn manager(home: &Home, url: &str, client: &reqwest::Client) -> Result<AuthorizationManager, AuthError> {
    let mut manager = AuthorizationManager::new(url).await?;
    manager.with_client(client.clone())?;
    manager.set_credential_store(TokenFile::new(home, url));
    Ok(manager)
}

impl From<AuthError> for McpError {
    fn from(error: AuthError) -> Self {
        Self::other(&error)
    }
}

/// The path and query that the browser comes back with. Browsers also open connections that they never use.
async fn callback(listener: &TcpListener) -> io::Result<(String, TcpStream)> {
    let mut open = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => open.push(read_callback(accepted?.0)),
            Some(read) = open.next() => if let Some(callback) = read { return Ok(callback) },
        }
    }
}

async fn read_callback(mut stream: TcpStream) -> Option<(String, TcpStream)> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let target = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
    while !lines.next_line().await.ok()??.is_empty() {}
    if target.starts_with(&format!("{CALLBACK_PATH}?")) {
        return Some((target, stream));
    }
    respond(&mut stream, "404 Not Found", "").await;
    None
}

async fn respond(stream: &mut TcpStream, status: &str, text: &str) {
    let head = format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n", text.len());
    // The login stands whether or not the browser stayed to read this.
    let _ = stream.write_all(format!("{head}Connection: close\r\n\r\n{text}").as_bytes()).await;
}

/// Tokens are kept by address and not by name, so a project's server cannot borrow those of the user's.
struct TokenFile {
    path: PathBuf,
}

impl TokenFile {
    fn new(home: &Home, url: &str) -> Self {
        Self { path: home.data.join("mcp-logins").join(&blake3::hash(url.as_bytes()).to_hex()[..32]) }
    }

    fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    fn failed(&self, error: impl std::fmt::Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {error}", self.path.display()))
    }
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        match fs::read(&self.path) {
            // A damaged file is no login, and the next login replaces it.
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failed(error)),
        }
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let json = serde_json::to_vec(&credentials).map_err(|error| self.failed(error))?;
        config::write_private(&self.path, &json).map_err(|error| self.failed(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map_err(|error| self.failed(error))
    }

    /// A refresh token is often good for one use, so two instances must not spend it at once.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let lock = File::create(self.path.with_extension("lock")).map_err(|error| self.failed(error))?;
        let locked = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await;
        let lock = locked.map_err(|error| self.failed(error))?.map_err(|error| self.failed(error))?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}
