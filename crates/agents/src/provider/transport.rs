//! One request to a provider, and its reply as a whole or as events.
//!
//! The service here replaces async-openai's own, which retries unseen, hides response headers and
//! loses the status of unfamiliar errors. That crate's stream reader is not used either: it has no
//! size limit, and finds nothing in a plain JSON body.

use std::sync::{Arc, LazyLock};

use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use async_openai::traits::RequestOptionsBuilder;
use bytes::Bytes;
use http::{HeaderMap, Method, Request, Response, Uri};
use http_body_util::BodyExt;
use reqwest::Url;
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

use super::completion::{REPLY_LIMIT, too_large};
use super::events::Events;
use super::failure::Failure;
use crate::net::{Body, Client};

/// async-openai wants one of these to put requests together. It never sends any.
static BUILDER: LazyLock<reqwest::Result<reqwest::Client>> =
    LazyLock::new(|| reqwest::Client::builder().tls_certs_only([]).no_proxy().build());

/// The most bytes in a reply that holds an image or embeddings.
const DOCUMENT_LIMIT: usize = 48 << 20;

/// A server's endpoints.
#[derive(Clone, Copy)]
pub(super) enum Route {
    Chat,
    Responses,
    Images,
    Embeddings,
}

impl Route {
    pub(super) const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Images, Self::Embeddings];

    /// Its address, given that of the server's chat completions.
    pub(super) fn beside(self, chat: &Url) -> Result<Uri, http::uri::InvalidUri> {
        let base = chat.path().strip_suffix(Self::Chat.path()).unwrap_or_default();
        let mut url = chat.clone();
        url.set_path(&format!("{base}{}", self.path()));
        url.as_str().parse()
    }

    /// What a whole reply is called.
    fn reply(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "a chat completion",
            Self::Images => "a reply of /images/generations",
            Self::Embeddings => "a reply of /embeddings",
        }
    }

    async fn read(self, body: Body) -> Result<Vec<u8>, Failure> {
        let is_text = matches!(self, Self::Chat | Self::Responses);
        match body.whole(if is_text { REPLY_LIMIT } else { DOCUMENT_LIMIT }).await? {
            Some(reply) => Ok(reply),
            None if is_text => Err(Failure::in_band(&too_large())),
            None => {
                Err(Failure::unusable(format!("the reply is over {} MiB", DOCUMENT_LIMIT >> 20)))
            }
        }
    }

    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Images => "/images/generations",
            Self::Embeddings => "/embeddings",
        }
    }
}

/// Posts JSON to one server.
pub(super) struct Transport {
    post: Arc<Post>,
    client: async_openai::Client<Blank>,
}

struct Post {
    http: Client,
    /// In the order of [`Route::ALL`].
    uris: Vec<Uri>,
    headers: HeaderMap,
}

impl Transport {
    pub(super) fn new(http: Client, uris: Vec<Uri>, headers: HeaderMap) -> Result<Self, String> {
        let builder =
            BUILDER.as_ref().map_err(|error| format!("HTTP cannot be set up: {error}"))?;
        let post = Arc::new(Post { http, uris, headers });
        let shared = post.clone();
        let service = tower::service_fn(move |factory| {
            let post = shared.clone();
            async move {
                let body = post.exchange(factory).await;
                body.map(|body| reqwest::Response::from(Response::new(body)))
                    .map_err(|failure| OpenAIError::Boxed(Box::new(failure)))
            }
        });
        let client = async_openai::Client::build(builder.clone(), Blank::default());
        Ok(Self { post, client: client.with_http_service(service) })
    }

    pub(super) async fn whole<T: DeserializeOwned>(
        &self,
        route: Route,
        request: impl Serialize,
    ) -> Result<T, Failure> {
        // With types of our own `chat` posts any JSON, to any path.
        let api = match route {
            Route::Chat => self.client.chat(),
            other => self.client.chat().path(other.path())?,
        };
        // It logs a body that it cannot decode, which may echo a key.
        let reply = api.create_byot(request).with_subscriber(Dispatch::none()).await;
        reply.map_err(|error| match error {
            OpenAIError::JSONDeserialize(_, body) => {
                Failure::unlike(route.reply(), body.as_bytes())
            }
            other => other.into(),
        })
    }

    pub(super) async fn events(
        &self,
        route: Route,
        request: impl Serialize,
    ) -> Result<Events, Failure> {
        let body = serde_json::to_vec(&request).map_err(|it| Failure::broken(it.to_string()))?;
        Ok(Events::new(self.post.send(route, body.into()).await?))
    }
}

impl Post {
    async fn exchange(&self, factory: HttpRequestFactory) -> Result<Vec<u8>, Failure> {
        // In a block, so that the request is freed once it is sent, and not kept until the reply.
        let (route, body) = {
            let (route, body) = Self::unpack({ factory }.build().await?);
            (route, body.collect().await.map_err(OpenAIError::Reqwest)?.to_bytes())
        };
        route.read(self.send(route, body).await?).await
    }

    fn unpack(mut request: reqwest::Request) -> (Route, reqwest::Body) {
        let route = Route::ALL.into_iter().find(|route| route.path() == request.url().path());
        (route.unwrap_or(Route::Chat), request.body_mut().take().unwrap_or_default())
    }

    /// The body of a successful reply.
    async fn send(&self, route: Route, body: Bytes) -> Result<Body, Failure> {
        let sending = {
            let mut request = Request::new(body);
            *request.method_mut() = Method::POST;
            request.uri_mut().clone_from(&self.uris[route as usize]);
            request.headers_mut().clone_from(&self.headers);
            self.http.send(request)
        };
        let response = sending.await?;
        if response.status().is_success() {
            return Ok(response.into_body());
        }
        let (head, body) = response.into_parts();
        let body = body.whole(REPLY_LIMIT).await.ok().flatten().unwrap_or_default();
        Err(Failure::from_response(head.status, &head.headers, &body))
    }
}

/// Tells async-openai nothing. The service puts in the address and headers, prepared once, so
/// the crate neither reads the environment nor holds copies of them for each call.
#[derive(Default)]
struct Blank(SecretString);

impl Config for Blank {
    fn headers(&self) -> HeaderMap {
        HeaderMap::new()
    }

    fn url(&self, path: &str) -> String {
        [self.api_base(), path].concat()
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
