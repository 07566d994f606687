//! One server through a session: its start, its tools as they change, and a new start if it dies.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError,
    model::{CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion},
    service::NotificationContext,
};
use tokio::sync::watch;

use super::{McpError, Surroundings, connection::Connection, tool::Listing, variables::Variables};
use crate::config::McpServer;

/// Long enough for `npx` to download a server.
const START_SECONDS: u64 = 60;
const CALL_SECONDS: u64 = 300;

pub(super) struct Server {
    pub config: McpServer,
    surroundings: Arc<Surroundings>,
    handler: Handler,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    variables: Mutex<Variables>,
    /// None while it starts for the first time.
    started: watch::Sender<Option<Result<(), String>>>,
}

impl Server {
    pub fn new(config: McpServer, label: String, surroundings: Arc<Surroundings>) -> Self {
        let handler = Handler { label, listing: Arc::default() };
        let started = watch::Sender::new(None);
        Self { config, surroundings, handler, connection: Default::default(), variables: Default::default(), started }
    }

    pub async fn start(self: Arc<Self>) {
        let outcome = self.connected().await.map(drop).map_err(|error| self.explain(&error));
        if let Err(cause) = &outcome {
            (self.surroundings.warn)(format!("The MCP server `{}` is not available: {cause}", self.config.name));
        }
        self.started.send_replace(Some(outcome));
    }

    /// How the first start ended, once it has.
    pub async fn outcome(&self) -> Result<(), String> {
        let outcome = self.started.subscribe().wait_for(Option::is_some).await.map(|outcome| outcome.clone());
        outcome.ok().flatten().unwrap_or(Ok(()))
    }

    pub fn warn_if_starting(&self) {
        if self.started.borrow().is_none() {
            let name = &self.config.name;
            (self.surroundings.warn)(format!("The MCP server `{name}` is still starting; going on without its tools"));
        }
    }

    pub fn listing(&self) -> Arc<Listing> {
        self.handler.listing.lock().clone()
    }

    /// Dropping the future cancels the call at the server. A call is never sent twice, since it may have had effects.
    pub async fn call(&self, request: CallToolRequestParams) -> Result<CallToolResult, String> {
        let attempt = async {
            let connection = self.connected().await?;
            let seconds = self.config.call_timeout.unwrap_or(CALL_SECONDS);
            let result = within(seconds, async { Ok(connection.service.call_tool(request).await) }).await?;
            match result {
                Ok(result) => Ok(result),
                Err(error) => Err(self.failure(&connection, error).await),
            }
        };
        attempt.await.map_err(|error| self.explain(&error))
    }

    async fn connected(&self) -> Result<Arc<Connection>, McpError> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = slot.as_ref().filter(|connection| !connection.service.is_transport_closed()) {
            return Ok(connection.clone());
        }
        *slot = None;
        let connect = async {
            let connection = Connection::open(&self.config, &self.surroundings, &self.variables, &self.handler).await?;
            match self.handler.list_tools(connection.service.peer()).await {
                Ok(()) => Ok(Arc::new(connection)),
                Err(error) => Err(self.failure(&connection, error).await),
            }
        };
        Ok(slot.insert(within(START_SECONDS, connect).await?).clone())
    }

    async fn failure(&self, connection: &Connection, error: ServiceError) -> McpError {
        match error {
            error if error.is_authorization_required() => McpError::Unauthorised(self.config.name.clone()),
            ServiceError::McpError(error) => McpError::Other(error.message.into_owned()),
            ServiceError::ResponseTooLarge { max_line_length } => McpError::TooLarge { most_bytes: max_line_length },
            ServiceError::TransportClosed => connection.ended().await,
            ServiceError::TransportSend(error) => McpError::other(error.error.as_ref()),
            error => McpError::other(&error),
        }
    }

    fn explain(&self, error: &McpError) -> String {
        self.variables.lock().conceal(error.to_string())
    }
}

async fn within<T>(seconds: u64, work: impl Future<Output = Result<T, McpError>>) -> Result<T, McpError> {
    tokio::time::timeout(Duration::from_secs(seconds), work).await.unwrap_or(Err(McpError::Timeout(seconds)))
}

/// Our side of the protocol. It offers the server nothing: no sampling, no roots and no questions to the user.
#[derive(Clone)]
pub(super) struct Handler {
    label: String,
    listing: Arc<Mutex<Arc<Listing>>>,
}

impl Handler {
    async fn list_tools(&self, peer: &Peer<RoleClient>) -> Result<(), ServiceError> {
        let tools = match peer.list_all_tools().await {
            // A server of prompts or resources alone.
            Err(ServiceError::McpError(error)) if error.code == rmcp::model::ErrorCode::METHOD_NOT_FOUND => Vec::new(),
            tools => tools?,
        };
        *self.listing.lock() = Arc::new(Listing::new(&self.label, tools));
        Ok(())
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("planwright", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        // If it fails, the old list stays, and a call to a tool that is gone gets the server's own error.
        let _ = self.list_tools(&context.peer).await;
    }
}
