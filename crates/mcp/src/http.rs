//! A server behind streamable HTTP.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;

use redraft_agents::net::{Secrets, is_loopback};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, ExponentialBackoff};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};

use crate::Error;
use crate::masks::Masks;

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
/// The SDK would otherwise try for ever to pick up a dead server's stream.
const MOST_RECONNECTIONS: usize = 2;

pub(crate) fn transport(
    url: &str,
    headers: &[(String, String)],
    masks: Arc<Masks>,
) -> Result<StreamableHttpClientTransport<Discreet>, Error> {
    let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::setup("its URL is not an http or https address"))?;
    let client =
        client(&url).map_err(|error| Error::setup(format!("HTTP cannot be set up: {error}")))?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    config.custom_headers = headers.iter().map(header).collect::<Result<_, _>>()?;
    let mut backoff = ExponentialBackoff::default();
    backoff.max_times = Some(MOST_RECONNECTIONS);
    config.retry_config = Arc::new(backoff);
    Ok(StreamableHttpClientTransport::with_client(Discreet { client, masks }, config))
}

fn client(url: &Url) -> reqwest::Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("redraft/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(DIAL_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" {
        // Loading the system's roots is slow, and a container may have none.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(url) { builder.no_proxy() } else { builder }.build()
}

fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), Error> {
    // A bad name is not quoted: it may be a whole header, token and all.
    let name = HeaderName::try_from(name)
        .map_err(|_| Error::setup("a header's name holds a character that HTTP does not allow"))?;
    let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
        Error::setup(format!("the header `{name}` holds a character that HTTP does not allow"))
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}

pub(crate) fn explain(error: &HttpError) -> String {
    match error {
        HttpError::Client(error) => {
            let chain = std::iter::successors(Some(error as &dyn StdError), |&it| it.source());
            format!("it cannot be reached: {}", chain.last().unwrap_or(error))
        }
        HttpError::AuthRequired(_) => "it answered HTTP 401; check its `headers`".into(),
        HttpError::InsufficientScope(_) => "it answered HTTP 403; check its `headers`".into(),
        HttpError::UnexpectedServerResponse(said) if said.starts_with("HTTP 3") => {
            "it answered with a redirect, which is not followed; give the final URL".into()
        }
        HttpError::UnexpectedServerResponse(said) => format!("it answered {said}"),
        HttpError::UnexpectedContentType(kind) => {
            format!("it answered with {}, not MCP", kind.as_deref().unwrap_or("no content type"))
        }
        other => format!("the request failed: {other}"),
    }
}

/// Takes secrets out of errors before the SDK sees them, because it logs them.
#[derive(Clone)]
pub(crate) struct Discreet {
    client: reqwest::Client,
    masks: Arc<Masks>,
}

fn scrub(error: HttpError, secrets: &Secrets) -> HttpError {
    match error {
        HttpError::Client(error) => HttpError::Client(error.without_url()),
        HttpError::UnexpectedServerResponse(said) => {
            HttpError::UnexpectedServerResponse(secrets.quote(&said).into())
        }
        other => other,
    }
}

/// Each of these keeps the SDK's default limit of 16 MiB a message.
impl StreamableHttpClient for Discreet {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let posted = self.client.post_message(uri, message, session, token, headers).await;
        posted.map_err(|error| scrub(error, &self.masks.errors))
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        let stream = self.client.get_stream(uri, session, last_event, token, headers).await;
        stream.map_err(|error| scrub(error, &self.masks.errors))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let deleted = self.client.delete_session(uri, session, token, headers).await;
        deleted.map_err(|error| scrub(error, &self.masks.errors))
    }
}
