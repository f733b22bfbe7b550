//! The HTTP providers, against loopback servers that imitate the hosted ones.

mod catalog;
mod client;
mod errors;
mod keys;
mod replies;
mod requests;
mod retries;
mod server;
mod streams;
