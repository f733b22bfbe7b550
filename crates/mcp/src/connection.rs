//! A session with one server.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, PaginatedRequestParams, ProtocolVersion};
use rmcp::service::{
    ClientLifecycleMode, RunningService, ServiceError, serve_client_with_lifecycle_and_ct,
};
use rmcp::transport::IntoTransport;
use serde_json::Value;
use tokio::time::timeout;

use crate::child::Child;
use crate::client::Client;
use crate::http::{self, HttpError};
use crate::masks::Masks;
use crate::{Address, Error, ErrorKind, Output, Server};

const MOST_PAGES: usize = 1_000;
const MOST_LISTED_BYTES: usize = 16 << 20;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// An `async fn` is compiled again in each crate that awaits it, and these hold megabytes of the SDK.
type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;
type Session = RunningService<RoleClient, Client>;

/// An open session, which takes calls concurrently. Dropping it kills a server that it started.
pub struct Connection {
    session: Session,
    child: Option<Child>,
    masks: Arc<Masks>,
    list_timeout: Duration,
    call_timeout: Duration,
}

/// A tool that a server offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    /// The name to call it by.
    pub name: String,
    /// What it does, or nothing.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

impl Connection {
    /// Starts or reaches a server, and greets it.
    pub fn open(server: &Server) -> Pending<'_, Result<Self, Error>> {
        Box::pin(async move {
            // The handshake goes first, because some older servers exit on any other opening.
            match Self::open_by(server, ClientLifecycleMode::Initialize).await {
                Err(refusal) if refusal.kind == ErrorKind::Protocol => {
                    let preferred_versions = vec![ProtocolVersion::LATEST];
                    let discovery = ClientLifecycleMode::Discover { preferred_versions };
                    Self::open_by(server, discovery).await.map_err(|_| refusal)
                }
                opened => opened,
            }
        })
    }

    async fn open_by(server: &Server, mode: ClientLifecycleMode) -> Result<Self, Error> {
        let (masks, limit) = (Arc::new(Masks::of(server)), server.connect_timeout);
        let (child, greeted) = match &server.address {
            Address::Command(program) => {
                let (child, pipes) = Child::start(program).map_err(|it| masked(it, &masks))?;
                (Some(child), greet(pipes, mode, limit).await)
            }
            Address::Url { url, headers } => {
                (None, greet(http::transport(url, headers, masks.clone())?, mode, limit).await)
            }
        };
        match greeted {
            Ok(session) => Ok(Self {
                session,
                child,
                masks,
                list_timeout: limit,
                call_timeout: server.call_timeout,
            }),
            Err(mut error) if error.kind == ErrorKind::Timeout => {
                if let Some(child) = child
                    && let Some(ending) = child.kill().await
                {
                    ending.quote(&mut error, &masks.errors);
                }
                Err(error)
            }
            Err(error) => Err(explained(error, child.as_ref(), &masks).await),
        }
    }

    /// Every tool, in the server's order.
    pub fn tools(&self) -> Pending<'_, Result<Vec<Tool>, Error>> {
        Box::pin(async move {
            match timeout(self.list_timeout, self.read_pages()).await {
                Ok(Ok(tools)) => Ok(tools),
                Ok(Err(error)) => Err(explained(error, self.child.as_ref(), &self.masks).await),
                Err(_) => Err(Error::late("list its tools", self.list_timeout)),
            }
        })
    }

    async fn read_pages(&self) -> Result<Vec<Tool>, Error> {
        let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
        for _ in 0..MOST_PAGES {
            let request = PaginatedRequestParams::default().with_cursor(cursor.clone());
            let page = self.session.list_tools(Some(request)).await.map_err(Error::of_request)?;
            for tool in page.tools {
                let mut tool = Tool {
                    name: tool.name.into_owned(),
                    description: tool.description.unwrap_or_default().into_owned(),
                    parameters: Arc::unwrap_or_clone(tool.input_schema).into(),
                };
                self.masks.outputs.mask(&mut tool.description, 0);
                self.masks.outputs.mask_json(&mut tool.parameters);
                bytes += size_of::<Tool>() + tool.name.len() + tool.description.len();
                bytes += tool.parameters.to_string().len();
                tools.push(tool);
            }
            // An empty cursor is a cursor too. A server that means the end by it gives it again.
            cursor = page.next_cursor.filter(|next| Some(next) != cursor.as_ref());
            if bytes > MOST_LISTED_BYTES {
                break;
            } else if cursor.is_none() {
                return Ok(tools);
            }
        }
        let limit = format!("{MOST_PAGES} pages or {} MiB", MOST_LISTED_BYTES >> 20);
        Err(Error::new(ErrorKind::Protocol, format!("its list of tools is over {limit}")))
    }

    /// Calls a tool. Whatever a model could mend by calling differently is an [`Output`].
    ///
    /// When the call times out or its future is dropped, the server is told to cancel it.
    pub fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: Value,
    ) -> Pending<'a, Result<Output, Error>> {
        Box::pin(async move {
            let Value::Object(arguments) = arguments else {
                return Ok(Output::error("The arguments must be a JSON object."));
            };
            let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
            self.session.service().note_call();
            let called = timeout(self.call_timeout, self.session.call_tool(request)).await;
            let mut output = match called {
                Ok(Ok(result)) => Output::of(result),
                Ok(Err(ServiceError::McpError(refusal))) => Output::error(refusal.message),
                Ok(Err(_)) if self.session.service().is_flooded() => {
                    return Err(Error::new(ErrorKind::Protocol, "it sent a flood of requests"));
                }
                Ok(Err(error)) if is_too_large(&error) => {
                    Output::error("The result is over 16 MiB. Ask for less.")
                }
                Ok(Err(error)) => {
                    let error = Error::of_request(error);
                    return Err(explained(error, self.child.as_ref(), &self.masks).await);
                }
                Err(_) => {
                    let late = Error::late(&format!("answer `{tool}`"), self.call_timeout);
                    return Err(masked(late, &self.masks));
                }
            };
            self.masks.outputs.mask(&mut output.text, 0);
            Ok(output)
        })
    }

    /// Whether the session is known to be over, so that only a new connection can help.
    pub fn is_closed(&self) -> bool {
        self.session.is_transport_closed()
    }

    /// Ends the session, and gives a server that it started two seconds to end by itself, and then
    /// one more after `SIGTERM`.
    pub fn close(mut self) -> Pending<'static, ()> {
        Box::pin(async move {
            let _ = timeout(CLOSE_TIMEOUT, self.session.close()).await;
            if let Some(child) = self.child
                && child.ending().await.is_none()
            {
                child.terminate().await;
            }
        })
    }
}

async fn greet<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
    limit: Duration,
) -> Result<Session, Error> {
    let client = Client::default();
    let hang_up = client.hang_up.clone();
    let greeted =
        timeout(limit, serve_client_with_lifecycle_and_ct(client, transport, mode, hang_up)).await;
    greeted.map_err(|_| Error::late("greet", limit))?.map_err(Error::of_greeting)
}

fn is_too_large(error: &ServiceError) -> bool {
    match error {
        ServiceError::TransportSend(error) => {
            matches!(error.error.downcast_ref(), Some(HttpError::ResponseBodyTooLarge { .. }))
        }
        other => matches!(other, ServiceError::ResponseTooLarge { .. }),
    }
}

fn masked(mut error: Error, masks: &Masks) -> Error {
    error.message = masks.errors.quote(&error.message);
    error
}

/// Makes an error safe to show, and says how a lost child ended.
async fn explained(error: Error, child: Option<&Child>, masks: &Masks) -> Error {
    let mut error = masked(error, masks);
    if let Some(child) = child.filter(|_| error.kind == ErrorKind::Lost)
        && let Some(ending) = child.ending().await
    {
        if let Some(status) = ending.status {
            error.message = format!("it ended ({status})");
        }
        ending.quote(&mut error, &masks.errors);
    }
    error
}
