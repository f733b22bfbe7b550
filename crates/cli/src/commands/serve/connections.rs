//! The port, and the limits on its connections. `axum::serve` has none.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;

use crate::signals::Interrupt;

const BACKLOG: u32 = 4_096;
/// What a connection can make the server hold before it has shown a token.
const MOST_HEAD_BYTES: usize = 64 << 10;

pub(super) struct Connections {
    pub listener: TcpListener,
    /// Any more wait in the backlog.
    pub most: u32,
    /// How long one may take over a request's head, which includes the wait for it.
    pub patience: Duration,
}

/// As `TcpListener::bind`, with room for a burst of connections.
pub(super) fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Connections {
    /// Serves until the interrupt, and then until each answer that has begun is sent.
    pub(super) async fn serve(mut self, router: Router, interrupt: Interrupt) {
        let room = Arc::new(Semaphore::new(self.most as usize));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.patience);
        http.max_buf_size(MOST_HEAD_BYTES);
        while let Some(Ok(place)) = interrupt.unless_asked(room.clone().acquire_owned()).await
            && let Some((stream, _)) =
                interrupt.unless_asked(Listener::accept(&mut self.listener)).await
        {
            // Nagle's algorithm would hold a token back until the one before is acknowledged.
            let _ = stream.set_nodelay(true);
            let (http, router, interrupt) = (http.clone(), router.clone(), interrupt.clone());
            tokio::spawn(async move {
                let service = TowerToHyperService::new(router);
                let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
                if interrupt.unless_asked(connection.as_mut()).await.is_none() {
                    connection.as_mut().graceful_shutdown();
                    let _ = connection.await;
                }
                drop(place);
            });
        }
        // The port is given up at once, for the next server to take.
        drop(self.listener);
        let _ = room.acquire_many(self.most).await;
    }
}
