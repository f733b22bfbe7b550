//! Opens a connection: with or without TLS, directly or through the system's proxy.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tower::{Service, ServiceExt};

use crate::BoxError;

/// Keeps a connection that waits on a slow model from being dropped as idle on the way.
const KEEPALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(super) struct Dialer(Arc<Setup>);

struct Setup {
    tcp: HttpConnector,
    tls: Arc<ClientConfig>,
    proxies: Option<Matcher>,
    timeout: Duration,
}

impl Dialer {
    pub(super) fn new(encrypted: bool, may_proxy: bool, timeout: Duration) -> Result<Self, String> {
        let proxies = may_proxy.then(Matcher::from_system);
        let tls = tls(encrypted || proxies.as_ref().is_some_and(has_encrypted_proxy)).map_err(
            |error| format!("HTTP cannot be set up: {error}; check the system's CA certificates"),
        )?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE));
        Ok(Self(Arc::new(Setup { tcp, tls: tls.into(), proxies, timeout })))
    }

    /// The login that a request must carry itself, because no tunnel does.
    pub(super) fn proxy_login(&self, to: &Uri) -> Option<HeaderValue> {
        self.proxy(to).filter(|_| !is_encrypted(to))?.basic_auth().cloned()
    }

    fn proxy(&self, to: &Uri) -> Option<Intercept> {
        self.0.proxies.as_ref()?.intercept(to)
    }

    async fn dial(self, to: Uri) -> Result<Line, BoxError> {
        let Some(proxy) = self.proxy(&to) else {
            return Ok(Line { io: self.reach(to).await?, is_forwarded: false });
        };
        if !is_encrypted(&to) {
            return Ok(Line { io: self.reach(proxy.uri().clone()).await?, is_forwarded: true });
        }
        let tunnel = Tunnel::new(proxy.uri().clone(), self.connector());
        let tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
        let io = HttpsConnector::from((tunnel, self.0.tls.clone())).oneshot(to).await?;
        Ok(Line { io: Box::new(io), is_forwarded: false })
    }

    /// Unwrapped, so that a plain connection holds no room for TLS.
    async fn reach(&self, to: Uri) -> Result<Box<dyn Io>, BoxError> {
        Ok(match self.connector().oneshot(to).await? {
            MaybeHttpsStream::Http(plain) => Box::new(plain),
            MaybeHttpsStream::Https(encrypted) => Box::new(encrypted),
        })
    }

    fn connector(&self) -> HttpsConnector<HttpConnector> {
        (self.0.tcp.clone(), self.0.tls.clone()).into()
    }
}

/// Loading the system's roots takes longer than the rest of start-up, so it is done only for use.
fn tls(is_used: bool) -> Result<ClientConfig, rustls::Error> {
    let crypto = CryptoProvider::get_default().cloned();
    let crypto = crypto.unwrap_or_else(|| aws_lc_rs::default_provider().into());
    let builder =
        ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions()?;
    let builder = if is_used {
        builder.with_platform_verifier()?
    } else {
        builder.with_root_certificates(RootCertStore::empty())
    };
    Ok(builder.with_no_client_auth())
}

fn is_encrypted(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}

fn has_encrypted_proxy(proxies: &Matcher) -> bool {
    let proxy = proxies.intercept(&Uri::from_static("http://anywhere.invalid"));
    proxy.is_some_and(|proxy| is_encrypted(proxy.uri()))
}

impl Service<Uri> for Dialer {
    type Response = Line;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Line, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, to: Uri) -> Self::Future {
        let dialing = tokio::time::timeout(self.0.timeout, self.clone().dial(to));
        Box::pin(async { dialing.await.map_err(|_| "timed out")? })
    }
}

trait Io: Read + Write + Unpin + Send {}

impl<T: Read + Write + Unpin + Send> Io for T {}

/// An open connection.
pub(super) struct Line {
    io: Box<dyn Io>,
    /// Whether it ends at a proxy, which must be told each request's whole address.
    is_forwarded: bool,
}

impl Connection for Line {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_forwarded)
    }
}

impl Read for Line {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl Write for Line {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
