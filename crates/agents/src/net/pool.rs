//! Connections, made when they are first needed.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Url, redirect, retry};

/// HTTP connections, by whether they are encrypted and whether they stay on this host.
#[derive(Default)]
pub struct Pool([[OnceLock<Result<reqwest::Client, String>>; 2]; 2]);

impl Pool {
    /// The client for an address. It neither follows redirects nor retries.
    pub fn client(&self, url: &Url, connect_timeout: Duration) -> Result<reqwest::Client, String> {
        let (encrypted, loopback) = (url.scheme() == "https", is_loopback(url));
        let build = || {
            let mut builder = reqwest::Client::builder()
                .user_agent(concat!("redraft/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(connect_timeout)
                .redirect(redirect::Policy::none())
                .retry(retry::never());
            if !encrypted {
                // Loading the system's roots takes longer than the rest of start-up.
                builder = builder.tls_certs_only([]);
            }
            if loopback {
                builder = builder.no_proxy();
            }
            builder.build().map_err(|error| {
                let cause = std::error::Error::source(&error).unwrap_or(&error);
                format!("HTTP cannot be set up: {cause}; check the system's CA certificates")
            })
        };
        self.0[usize::from(encrypted)][usize::from(loopback)].get_or_init(build).clone()
    }
}

/// Whether an address is on this host.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// What really went wrong. The outer errors name the whole URL and little else.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let root = chain.last().unwrap_or(&error);
    format!(
        "{}: {root}",
        if error.is_connect() { "cannot connect" } else { "the connection broke" }
    )
}

/// Whether TLS refused the server, as for a bad certificate. Waiting does not mend that.
pub fn is_untrusted(error: &(dyn Error + 'static)) -> bool {
    let Some(io) = error.downcast_ref::<io::Error>() else {
        return error.source().is_some_and(is_untrusted);
    };
    io.kind() == io::ErrorKind::InvalidData || io.get_ref().is_some_and(|it| is_untrusted(it))
}
