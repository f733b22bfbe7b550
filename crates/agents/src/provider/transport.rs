//! The HTTP service under async-openai.
//!
//! It replaces that crate's own, which retries unseen, hides response headers, loses the status of
//! unfamiliar errors and logs bodies that may echo a key. Only replies that decode are passed up.

use std::sync::Arc;

use async_openai::Client;
use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use reqwest::header::HeaderMap;
use reqwest::{Body, Response};
use secrecy::SecretString;

use super::completion::{Completion, REPLY_LIMIT, too_large};
use super::endpoint::Endpoint;
use super::events;
use super::failure::Failure;

/// A client for whole replies, or for streamed ones.
pub(super) fn client(
    http: reqwest::Client,
    endpoint: Arc<Endpoint>,
    stream: bool,
) -> Client<Blank> {
    let client = Client::build(http.clone(), Blank::default());
    client.with_http_service(tower::service_fn(move |factory| {
        let (http, endpoint) = (http.clone(), endpoint.clone());
        async move {
            let body = exchange(&http, &endpoint, factory, stream).await;
            body.map(|body| Response::from(http::Response::new(body)))
                .map_err(|failure| OpenAIError::Boxed(Box::new(failure)))
        }
    }))
}

async fn exchange(
    http: &reqwest::Client,
    endpoint: &Endpoint,
    factory: HttpRequestFactory,
    stream: bool,
) -> Result<Body, Failure> {
    let sending = {
        let mut request = factory.build().await?;
        drop(factory);
        request.url_mut().clone_from(&endpoint.url);
        request.headers_mut().clone_from(&endpoint.headers);
        // A body that cannot be replayed is freed once it is sent, not kept until the reply.
        *request.body_mut() = request.body_mut().take().map(Body::wrap);
        http.execute(request)
    };
    let mut response = sending.await?;
    if !response.status().is_success() {
        let body = read(&mut response).await.unwrap_or_default();
        return Err(Failure::from_response(response.status(), response.headers(), &body));
    }
    if stream {
        return Ok(events::screened(response));
    }
    let body = read(&mut response).await?;
    Completion::screen(&body).map_err(|error| Failure::in_band(&error))?;
    Ok(body.into())
}

async fn read(response: &mut Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await? {
        if body.len() + bytes.len() > REPLY_LIMIT {
            return Err(Failure::in_band(&too_large()));
        }
        body.extend_from_slice(&bytes);
    }
    Ok(body)
}

/// Tells async-openai nothing. The service puts in the address and headers, prepared once, so
/// the crate neither reads the environment nor holds copies of them for each call.
#[derive(Default)]
pub(super) struct Blank(SecretString);

impl Config for Blank {
    fn headers(&self) -> HeaderMap {
        HeaderMap::new()
    }

    fn url(&self, _path: &str) -> String {
        self.api_base().to_owned()
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &'static str {
        "http://invalid"
    }

    fn api_key(&self) -> &SecretString {
        &self.0
    }
}
