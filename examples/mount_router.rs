//! Serves the flows in `flows/` under `/redraft`, inside an axum application of your own.
//!
//!     REDRAFT_TOKEN=secret cargo run --example mount_router -- 127.0.0.1:3000

#![expect(clippy::print_stdout, reason = "this is a program")]

use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::routing::get;
use redraft_runtime::Runtime;
use redraft_server::{Service, Settings, Token};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".to_owned());
    let token = Token::new(&std::env::var("REDRAFT_TOKEN").context("set REDRAFT_TOKEN")?)?;
    let service = Service::open(Runtime::builder().build()?, "flows", Settings::default()).await?;

    let app = Router::new()
        .route("/", get(async || "Your own application"))
        .nest("/redraft", service.router(token));

    let listener = TcpListener::bind(address).await?;
    println!("http://{}/", listener.local_addr()?);
    let stopped = async move {
        let _ = tokio::signal::ctrl_c().await;
        // This ends the event streams too, which axum would otherwise wait for.
        service.stop(Duration::from_secs(25)).await;
    };
    Ok(axum::serve(listener, app).with_graceful_shutdown(stopped).await?)
}
