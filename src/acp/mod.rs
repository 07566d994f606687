//! The Agent Client Protocol on standard input and output, for editors. Each of their sessions has its own engine.

mod calls;
mod diff;
mod input;
mod modes;
mod outbox;
mod output;
mod questions;
mod session;
mod updates;

use std::{collections::HashMap, io, path::PathBuf, sync::Arc};

use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, Lines, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{ConnectionTo, Responder, schema as acp},
};
use futures::{Stream, TryStreamExt};
use outbox::Outbox;
use output::{Backlog, Output};
use parking_lot::Mutex;
use session::{Request, Session};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::{
    codec::{FramedRead, LinesCodec, LinesCodecError},
    task::TaskTracker,
};

use crate::{
    engine,
    protocol::{Answer, Command, EventKind, Query, SessionSummary, Start},
};

type Editor = ConnectionTo<Client>;

/// Room for a prompt with a dozen of the largest images.
const LONGEST_MESSAGE_MIB: usize = 64;

/// Serves one editor until it closes standard input. `options` is the pattern for each session's engine.
pub fn serve(options: engine::Options) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (output, writer) = Output::start()?;
    let sessions = Mutex::new(Some(HashMap::new()));
    let server = Arc::new(Server { options, sessions, backlog: output.backlog(), tasks: TaskTracker::new() });
    let ended = runtime.block_on(async {
        let ended = connect(&server, output).await;
        // Engines get to end their children and save what they were doing.
        server.sessions.lock().take();
        server.tasks.close();
        server.tasks.wait().await;
        ended
    });
    // A thread may still be waiting on standard input.
    runtime.shutdown_background();
    let written = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let result = written.and(ended.map_err(io::Error::other));
    result.map_err(|error| io::Error::other(format!("the connection to the editor failed: {error}")))
}

/// No handler waits for anything, since that would hold up the editor's answers too.
async fn connect(server: &Arc<Server>, output: Output) -> Result<(), Error> {
    Agent
        .v1()
        .on_receive_request(
            async |_: acp::InitializeRequest, responder, _| responder.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::NewSessionRequest, responder, editor| {
                server.open(editor, Start::New, request.cwd, request.mcp_servers, move |opened| {
                    responder
                        .respond_with_result(opened.map(|(id, modes)| acp::NewSessionResponse::new(id).modes(modes)))
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::LoadSessionRequest, responder, editor| {
                server.close(&request.session_id);
                let start = Start::Resume(request.session_id.to_string());
                server.open(editor, start, request.cwd, request.mcp_servers, move |opened| {
                    responder.respond_with_result(opened.map(|(_, modes)| acp::LoadSessionResponse::new().modes(modes)))
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::ListSessionsRequest, responder, _| {
                server.list(request.cwd, responder);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::CloseSessionRequest, responder, _| {
                server.close(&request.session_id);
                responder.respond(acp::CloseSessionResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::PromptRequest, responder, _| {
                server.pass(&request.session_id, Request::Prompt(request.prompt, responder));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::SetSessionModeRequest, responder, _| {
                server.pass(&request.session_id, Request::SetMode(request.mode_id, responder));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: acp::CancelNotification, _| {
                server.pass(&cancel.session_id, Request::Cancel);
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Lines::new(output.into_sink(), standard_input()))
        .await
}

fn standard_input() -> impl Stream<Item = io::Result<String>> + Send {
    let codec = LinesCodec::new_with_max_length(LONGEST_MESSAGE_MIB << 20);
    FramedRead::new(tokio::io::stdin(), codec).map_err(|error| match error {
        LinesCodecError::Io(error) => error,
        LinesCodecError::MaxLineLengthExceeded => {
            io::Error::other(format!("a message is longer than the limit of {LONGEST_MESSAGE_MIB} MiB"))
        }
    })
}

fn introduction() -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true).image(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(acp::Implementation::new("planwright", env!("CARGO_PKG_VERSION")))
}

/// Editors show an error's message and often nothing else, so the cause goes there.
fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, message)
}

fn wrong_request(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, message)
}

struct Server {
    options: engine::Options,
    /// None once the editor has gone, so that a session that was still opening ends too.
    sessions: Mutex<Option<HashMap<acp::SessionId, UnboundedSender<Request>>>>,
    backlog: Backlog,
    tasks: TaskTracker,
}

type Opened = Result<(acp::SessionId, acp::SessionModeState), Error>;

impl Server {
    fn open(
        self: &Arc<Self>,
        editor: Editor,
        start: Start,
        workspace: PathBuf,
        servers: Vec<acp::McpServer>,
        respond: impl FnOnce(Opened) -> Result<(), Error> + Send + 'static,
    ) {
        if !workspace.is_absolute() {
            return drop(respond(Err(wrong_request("`cwd` must be an absolute path"))));
        }
        let extra_mcp_servers = servers.into_iter().filter_map(input::mcp_server).collect();
        let options = engine::Options {
            workspace: workspace.clone(),
            start,
            attended: true,
            extra_mcp_servers,
            ..self.options.clone()
        };
        let (server, outbox) = (self.clone(), Outbox::new(editor, self.backlog.clone()));
        self.tasks.spawn(async move {
            let session = match Session::open(engine::start(options), outbox, workspace).await {
                Ok(session) => session,
                Err(error) => return drop(respond(Err(error))),
            };
            let (requests, inbox) = unbounded_channel();
            server.sessions.lock().as_mut().map(|sessions| sessions.insert(session.id(), requests));
            let _ = respond(Ok((session.id(), session.modes())));
            session.run(inbox).await;
        });
    }

    fn close(&self, id: &acp::SessionId) {
        self.sessions.lock().as_mut().map(|sessions| sessions.remove(id));
    }

    fn pass(&self, id: &acp::SessionId, request: Request) {
        let session = self.sessions.lock().as_ref().and_then(|sessions| sessions.get(id).cloned());
        let refused = match session {
            Some(session) => session.send(request).err().map(|error| error.0),
            None => Some(request),
        };
        if let Some(request) = refused {
            request.refuse(wrong_request(format!("the session {id} is not open; load it first")));
        }
    }

    fn list(&self, workspace: Option<PathBuf>, responder: Responder<acp::ListSessionsResponse>) {
        let workspace = workspace.unwrap_or_else(|| self.options.workspace.clone());
        let options = engine::Options { workspace, start: Start::New, attended: false, ..self.options.clone() };
        let mut link = engine::start(options);
        self.tasks.spawn(async move {
            for command in [Command::Query(Query::Sessions { search: String::new() }), Command::Finish] {
                let _ = link.commands.send(command);
            }
            let mut result = Err(failure(session::ENGINE_ENDED));
            while let Some(event) = link.events.recv().await {
                match event.kind {
                    EventKind::Answer { answer: Answer::Sessions(sessions) } => result = Ok(sessions),
                    EventKind::Error { message, .. } => result = Err(failure(message)),
                    _ => {}
                }
            }
            let describe = |session: SessionSummary| {
                let info = acp::SessionInfo::new(session.id.to_string(), session.workspace);
                info.title(session.title).updated_at(session.updated_at.to_rfc3339())
            };
            let listed = result.map(|sessions| sessions.into_iter().map(describe).collect());
            let _ = responder.respond_with_result(listed.map(acp::ListSessionsResponse::new));
        });
    }
}
