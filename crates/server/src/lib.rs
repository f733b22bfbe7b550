//! Serves a folder of Redraft flows over HTTP, on its own or inside an axum application.
//!
//! ```no_run
//! use redraft_runtime::Runtime;
//! use redraft_server::{Service, Settings, Token};
//!
//! # async fn mount() -> Result<(), Box<dyn std::error::Error>> {
//! let service = Service::open(Runtime::builder().build()?, "flows", Settings::default()).await?;
//! let token = Token::new(&std::env::var("REDRAFT_TOKEN")?)?;
//! let app = axum::Router::new().nest("/redraft", service.router(token));
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app).await?;
//! # Ok(()) }
//! ```

mod api;
mod auth;
mod error;
mod extract;
mod flows;
mod metrics;
mod pages;
mod router;
mod service;

pub use auth::Token;
pub use error::SetupError;
pub use service::{Service, Settings};
