//! `redraft serve`.

mod connections;
mod log;
#[cfg(feature = "otel")]
mod traces;

use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use redraft_runtime::{Builder, Runtime};
use redraft_server::{Service, Settings, Token};

use self::connections::{Connections, listen};
use crate::exit::{Exit, hinted};
use crate::setup::{self, Setup};
use crate::signals::Interrupt;
use crate::{environment, output};

/// How long clients have to take the end of their answers, once every run has been let go.
const FAREWELL: Duration = Duration::from_secs(1);
const USUAL_CONNECTIONS: u32 = 20_000;

const AFTER_HELP: &str = "\
Requests need `Authorization: Bearer` with the token in REDRAFT_TOKEN. Without that variable,
a token is made and printed in a link. Only GET /health needs none, and the constant that
Flowise's SDK reads from GET /api/v1/chatflows-streaming/NAME.

Example:
  REDRAFT_TOKEN=secret redraft serve flows
  curl -H 'Authorization: Bearer secret' -d '{\"inputs\": {\"request\": \"A post on tea\"}}' \\
    'localhost:7337/v1/flows/content-generator/runs?wait=true'";

/// Serve a folder of flows over HTTP, with web pages
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Serve {
    /// The folder of flow files
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The port; 0 takes any that is free
    #[arg(short, long, default_value_t = 7337)]
    port: u16,

    /// The address to listen on; 0.0.0.0 lets other machines in
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,

    /// How many runs may be at work at once [default: 64]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,

    /// How many more runs may wait for a place, before the answer is 429
    #[arg(long, value_name = "N", default_value_t = Settings::default().queue)]
    queue: usize,

    /// The largest request body
    #[arg(long, value_name = "BYTES", default_value_t = Settings::default().max_body_bytes)]
    max_body: usize,

    /// How many connections may be open; more wait [default: 20000, or half the limit on open files]
    #[arg(long, value_name = "N")]
    max_connections: Option<NonZeroU32>,

    /// How long a client has to send a request's head, and then its body [default: 75s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    read_timeout: Option<Duration>,

    /// How long calls in flight have to finish when the server is told to stop
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = humantime::parse_duration)]
    grace: Duration,

    /// What this server's runs are stored under; set it if a deploy moves the folder [default: the
    /// folder's path]
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    setup: Setup,
}

impl Serve {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        environment::read_dotenv()?;
        #[cfg(feature = "otel")]
        let traces = traces::Traces::from_environment()?;
        #[cfg(feature = "otel")]
        log::start(traces.as_ref().map(traces::Traces::layer))?;
        #[cfg(not(feature = "otel"))]
        log::start(None)?;
        // Progress would be the only lines of the log that are not JSON.
        let runtime = self.setup.runtime(builder, !std::io::stderr().is_terminal())?;
        setup::block_on_all_cores(self.serve(runtime))
    }

    async fn serve(self, runtime: Runtime) -> Result<Exit> {
        // Each connection is an open file, and as many are left for calls and the journal.
        let files = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
        let fitting = USUAL_CONNECTIONS.min((files / 2).try_into().unwrap_or(u32::MAX));
        let interrupt = Interrupt::listen().context("cannot listen for signals")?;
        let given = std::env::var("REDRAFT_TOKEN").ok().filter(|secret| !secret.is_empty());
        let secret = given.clone().unwrap_or_else(Token::random_secret);
        let token = Token::new(&secret).context("REDRAFT_TOKEN cannot be used")?;
        // Before any run is taken up, so that a server that cannot start makes no call.
        let wanted = SocketAddr::new(self.host, self.port);
        let listener = listen(wanted).map_err(|error| {
            hinted(format!("cannot listen on {wanted}: {error}"), "choose another --port or --host")
        })?;
        let patience = self.read_timeout.unwrap_or(Settings::default().body_timeout);
        let settings = Settings {
            name: self.name,
            concurrency: self.concurrency.map_or(Settings::default().concurrency, usize::from),
            queue: self.queue,
            max_body_bytes: self.max_body,
            body_timeout: patience,
        };
        let service = Service::open(runtime, self.folder, settings).await?;

        let mut address = listener.local_addr()?;
        tracing::info!(%address, "listening");
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        // A browser never sends the fragment, so the token reaches no log.
        let fragment = if given.is_some() { String::new() } else { format!("#token={secret}") };
        output::print(&format!("http://{address}/{fragment}"))?;

        let router = service.router(token);
        #[cfg(feature = "otel")]
        let router = router.layer(axum::middleware::from_fn(traces::join_callers_trace));
        let most = self.max_connections.map_or(fitting, u32::from);
        let connections = Connections { listener, most, patience };
        let server = tokio::spawn(connections.serve(router, interrupt.clone()));

        interrupt.asked().await;
        service.stop(self.grace).await;
        let _ = tokio::time::timeout(FAREWELL, server).await;
        Ok(Exit::Success)
    }
}
