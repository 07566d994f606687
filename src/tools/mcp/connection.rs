//! Reaches a server over its transport and shakes hands with it.

use std::{collections::HashMap, process::ExitStatus, sync::Arc, time::Duration};

use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use rmcp::{
    RoleClient,
    model::ProtocolVersion,
    service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
    transport::{
        StreamableHttpClientTransport, async_rw::DEFAULT_MAX_LINE_LENGTH, auth::AuthClient,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{io::AsyncReadExt, sync::watch};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{McpError, Surroundings, flood::FloodGate, oauth, server::Handler, variables::Variables};
use crate::{
    config::{McpServer, McpTransport},
    safety::launcher::{Child, Launch},
};

const STDERR_TAIL_BYTES: usize = 600;
/// A child that has closed its output is about to exit, but need not.
const EXIT_WAIT: Duration = Duration::from_secs(2);

type Service = RunningService<RoleClient, Handler>;

/// Dropping it ends the server's processes.
pub(super) struct Connection {
    pub service: Service,
    process: Option<Process>,
}

impl Connection {
    /// Tries the handshake that nearly every server knows, then the newer start without one. The other order would cost
    /// a long wait on servers that ignore a request that they do not know.
    pub async fn open(
        config: &McpServer,
        surroundings: &Surroundings,
        variables: &Mutex<Variables>,
        handler: &Handler,
    ) -> Result<Self, McpError> {
        let attempt = Attempt { config, surroundings, variables, handler };
        let (result, process) = attempt.run(ClientLifecycleMode::Initialize).await?;
        let error = match result {
            Ok(service) => return Ok(Self { service, process }),
            Err(error) if error.is_authorization_required() => return Err(McpError::Unauthorised(config.name.clone())),
            Err(ClientInitializeError::JsonRpcError(error)) => McpError::Other(error.message.into_owned()),
            Err(ClientInitializeError::TransportError { error, .. }) if process.is_none() => {
                McpError::other(error.error.as_ref())
            }
            Err(ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. }) => {
                return Err(ended(process.as_ref()).await);
            }
            Err(error) => return Err(McpError::other(&error)),
        };
        drop(process);
        let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let (result, process) = attempt.run(newer).await?;
        result.map(|service| Self { service, process }).map_err(|_| error)
    }

    /// Why the server no longer answers.
    pub async fn ended(&self) -> McpError {
        ended(self.process.as_ref()).await
    }
}

struct Attempt<'a> {
    config: &'a McpServer,
    surroundings: &'a Surroundings,
    variables: &'a Mutex<Variables>,
    handler: &'a Handler,
}

impl Attempt<'_> {
    async fn run(
        &self,
        lifecycle: ClientLifecycleMode,
    ) -> Result<(Result<Service, ClientInitializeError>, Option<Process>), McpError> {
        let Surroundings { settings, home, workspace, launcher, .. } = self.surroundings;
        // An editor sends values, and only a file holds `${NAME}`.
        let from_file = self.config.source.is_some();
        let expand = |text: &String| if from_file { self.variables.lock().expand(text) } else { Ok(text.clone()) };
        let handler = self.handler.clone();
        match &self.config.transport {
            McpTransport::Stdio { command, args, env, cwd } => {
                let path = |text: &String| expand(text).map(|path| home.expand(path.as_ref()));
                let folder = workspace.join(cwd.as_ref().map(path).transpose()?.unwrap_or_default());
                let args: Vec<String> = args.iter().map(expand).collect::<Result<_, _>>()?;
                let mut launch = Launch::new(path(command)?, &folder).args(args).stdin_piped();
                for (name, value) in env {
                    launch = launch.env(name, expand(value)?);
                }
                let failed = |cause| McpError::Spawn { command: command.clone(), cause };
                let mut child = launcher.spawn(launch).map_err(failed)?;
                let pipes = child.stdout.take().zip(child.stdin.take());
                let (output, input) = pipes.ok_or_else(|| failed(std::io::ErrorKind::BrokenPipe.into()))?;
                let process = Process::watch(child);
                let pipes = (FloodGate::new(output, process.flooded.clone()), input);
                Ok((serve_client_with_lifecycle(handler, pipes, lifecycle).await, Some(process)))
            }
            McpTransport::Http { url, headers, oauth } => {
                let url = expand(url)?;
                let mut custom = HashMap::new();
                for (name, value) in headers {
                    let parsed = name.parse::<HeaderName>().ok().zip(expand(value)?.trim().parse::<HeaderValue>().ok());
                    custom
                        .extend([parsed.ok_or_else(|| McpError::Other(format!("its header `{name}` is not valid")))?]);
                }
                let client = oauth::http_client(settings)?;
                let secret = oauth.client_secret.as_ref().map(expand).transpose()?;
                let login = match custom.contains_key(&AUTHORIZATION) {
                    true => None,
                    false => oauth::restore(home, &url, secret, &client).await?,
                };
                let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(custom);
                let service = match login {
                    Some(login) => {
                        let transport =
                            StreamableHttpClientTransport::with_client(AuthClient::new(client, login), config);
                        serve_client_with_lifecycle(handler, transport, lifecycle).await
                    }
                    None => {
                        let transport = StreamableHttpClientTransport::with_client(client, config);
                        serve_client_with_lifecycle(handler, transport, lifecycle).await
                    }
                };
                Ok((service, None))
            }
        }
    }
}

/// A server's process. Its standard error is drained, so that it never blocks, and the end is kept to say why it died.
struct Process {
    stderr: Arc<Mutex<Vec<u8>>>,
    status: watch::Receiver<Option<ExitStatus>>,
    /// Fires when it has written a line with no end, and ends it.
    flooded: CancellationToken,
    _owner: AbortOnDropHandle<Option<()>>,
}

impl Process {
    fn watch(mut child: Child) -> Self {
        let stderr = Arc::new(Mutex::new(Vec::new()));
        let (report, status) = watch::channel(None);
        let tail = stderr.clone();
        let flooded = CancellationToken::new();
        let owner = tokio::spawn(flooded.clone().run_until_cancelled_owned(async move {
            let mut buffer = vec![0; 8192];
            while let Some(pipe) = &mut child.stderr
                && let Ok(read @ 1..) = pipe.read(&mut buffer).await
            {
                let mut tail = tail.lock();
                tail.extend_from_slice(&buffer[..read]);
                let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
                tail.drain(..excess);
            }
            report.send_replace(child.wait().await.ok());
        }));
        Self { stderr, status, flooded, _owner: AbortOnDropHandle::new(owner) }
    }
}

async fn ended(process: Option<&Process>) -> McpError {
    let Some(process) = process else { return McpError::Other("it closed the connection".into()) };
    if process.flooded.is_cancelled() {
        return McpError::TooLarge { most_bytes: DEFAULT_MAX_LINE_LENGTH };
    }
    let _ = tokio::time::timeout(EXIT_WAIT, process.status.clone().wait_for(Option::is_some)).await;
    let status = process.status.borrow().map_or("it closed its output".into(), |status| format!("it ended ({status})"));
    let said = String::from_utf8_lossy(&process.stderr.lock()).trim().to_owned();
    McpError::Other(if said.is_empty() { status } else { format!("{status}, saying: {said}") })
}
