//! Connections, made when they are first needed.
//!
//! They speak HTTP/1.1, one to a request in flight. HTTP/2 would put every call on one connection,
//! and hold back those beyond the server's limit on streams, which is often 100.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body as _, Incoming};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use reqwest::Url;

use super::dialer::Dialer;

const AGENT: HeaderValue = HeaderValue::from_static(concat!("redraft/", env!("CARGO_PKG_VERSION")));

/// HTTP connections, by whether they are encrypted and whether they stay on this host.
pub struct Pool {
    clients: [[OnceLock<Result<Client, String>>; 2]; 2],
    buffer_bytes: usize,
}

impl Pool {
    /// Each connection keeps a buffer of up to `buffer_bytes`, at least 8 KiB. The status line and
    /// the headers of a reply must fit in it.
    pub fn new(buffer_bytes: usize) -> Self {
        Self { clients: Default::default(), buffer_bytes }
    }

    /// The client for an address. It neither follows redirects nor retries.
    pub fn client(&self, url: &Url, connect_timeout: Duration) -> Result<Client, String> {
        let (encrypted, loopback) = (url.scheme() == "https", is_loopback(url));
        let build = || {
            let dialer = Dialer::new(encrypted, !loopback, connect_timeout)?;
            let http = legacy::Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .http1_max_buf_size(self.buffer_bytes)
                .build(dialer.clone());
            Ok(Client { http, dialer })
        };
        self.clients[usize::from(encrypted)][usize::from(loopback)].get_or_init(build).clone()
    }
}

/// Sends requests. Cloning it shares its connections.
#[derive(Clone)]
pub struct Client {
    http: legacy::Client<Dialer, Full<Bytes>>,
    dialer: Dialer,
}

impl Client {
    /// Returns once the head of the reply is in.
    pub fn send(
        &self,
        mut request: Request<Bytes>,
    ) -> impl Future<Output = Result<Response<Body>, NetError>> + Send + use<> {
        let login = self.dialer.proxy_login(request.uri());
        request.headers_mut().extend(login.map(|login| (PROXY_AUTHORIZATION, login)));
        request.headers_mut().entry(USER_AGENT).or_insert(AGENT);
        request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let sending = self.http.request(request.map(Full::new));
        async {
            let response = sending.await;
            let response = response.map_err(|error| NetError::new(error.is_connect(), &error))?;
            Ok(response.map(Body))
        }
    }
}

/// The body of a reply.
pub struct Body(Incoming);

impl Body {
    /// The next bytes, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, NetError> {
        let frame = self.0.frame().await.transpose();
        // Only trailers are not data, and they come last.
        Ok(frame.map_err(|error| NetError::new(false, &error))?.and_then(|it| it.into_data().ok()))
    }

    /// All of it, or `None` if that is more than `limit` bytes.
    pub async fn whole(mut self, limit: usize) -> Result<Option<Vec<u8>>, NetError> {
        let announced = usize::try_from(self.0.size_hint().lower()).unwrap_or(limit);
        let mut whole = Vec::with_capacity(announced.min(limit));
        while let Some(bytes) = self.next().await? {
            if whole.len() + bytes.len() > limit {
                return Ok(None);
            }
            whole.extend_from_slice(&bytes);
        }
        Ok(Some(whole))
    }
}

/// Why no reply came, or only part of one. It does not name the address, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum NetError {
    /// No connection was made.
    #[error("cannot connect: {0}")]
    Unreachable(String),
    /// TLS refused the server, as for a bad certificate. Waiting does not mend that.
    #[error("cannot connect: {0}")]
    Untrusted(String),
    /// The request may have been received.
    #[error("the connection broke: {0}")]
    Broken(String),
}

impl NetError {
    fn new(was_connecting: bool, error: &(dyn Error + 'static)) -> Self {
        let chain = std::iter::successors(Some(error), |&error| error.source());
        let root = chain.last().unwrap_or(error).to_string();
        match was_connecting {
            true if is_untrusted(error) => Self::Untrusted(root),
            true => Self::Unreachable(root),
            false => Self::Broken(root),
        }
    }
}

/// Takes the login out of an address, as the value of an `Authorization` header.
pub fn take_login(url: &mut Url) -> Option<HeaderValue> {
    use base64::Engine;
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let login: Vec<u8> = percent_encoding::percent_decode_str(&login).collect();
    url.set_username("").and(url.set_password(None)).ok()?;
    let login = base64::prelude::BASE64_STANDARD.encode(login);
    let mut header = HeaderValue::try_from(format!("Basic {login}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}

/// Whether an address is on this host.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Whether TLS refused the server.
pub fn is_untrusted(error: &(dyn Error + 'static)) -> bool {
    let Some(io) = error.downcast_ref::<io::Error>() else {
        return error.source().is_some_and(is_untrusted);
    };
    io.kind() == io::ErrorKind::InvalidData || io.get_ref().is_some_and(|it| is_untrusted(it))
}
