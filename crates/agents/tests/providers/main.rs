//! The HTTP providers, against loopback servers that imitate the hosted ones.

mod catalog;
mod client;
mod embeddings;
mod errors;
mod images;
mod keys;
mod replies;
mod requests;
mod responses;
mod retries;
mod server;
mod streams;
mod tools;
