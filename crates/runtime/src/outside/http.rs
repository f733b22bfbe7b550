//! One try at a flow's own request.

use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION};
use http::{HeaderMap, Method, Request, Response, StatusCode};
use redraft_agents::net::{Body, NetError, Pool, retry_after, take_login};
use reqwest::Url;

use super::{HttpReply, HttpRequest, Setback};

const MOST_REPLY_BYTES: usize = 8 << 20;
const MOST_REDIRECTS: usize = 5;

fn unsendable(cause: impl std::fmt::Display) -> Setback {
    Setback::Final(cause.to_string())
}

impl From<NetError> for Setback {
    fn from(error: NetError) -> Self {
        match error {
            NetError::Untrusted(_) => unsendable(error),
            _ => Self::Passing(error.to_string(), None),
        }
    }
}

pub(super) async fn attempt(
    request: &HttpRequest,
    pool: &Pool,
    connect: Duration,
) -> Result<HttpReply, Setback> {
    let (mut url, method) = (
        Url::parse(&request.url).map_err(unsendable)?,
        request.method.parse::<Method>().map_err(unsendable)?,
    );
    let mut headers = HeaderMap::new();
    headers.extend(take_login(&mut url).map(|login| (AUTHORIZATION, login)));
    if request.json.is_some() {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    for (name, value) in &request.headers {
        headers.insert(
            HeaderName::try_from(name).map_err(unsendable)?,
            HeaderValue::try_from(value).map_err(unsendable)?,
        );
    }
    let client = pool.client(&url, connect).map_err(unsendable)?;
    let body = request.json.as_ref().map(ToString::to_string);
    let body = Bytes::from(body.or_else(|| request.body.clone()).unwrap_or_default());
    for _ in 0..=MOST_REDIRECTS {
        let head = Request::builder().method(&method).uri(url.as_str());
        let mut sending = head.body(body.clone()).map_err(unsendable)?;
        sending.headers_mut().clone_from(&headers);
        let response = client.send(sending).await?;
        if !response.status().is_redirection() {
            return reply(response).await;
        }
        url = redirection(&url, &method, &response)?;
    }
    Err(unsendable(format!("more than {MOST_REDIRECTS} redirects")))
}

/// Any header, the address and the body can all be credentials, so nothing follows a redirect to
/// another server. Nor is a post turned into a GET, whose 200 would pass for a delivery.
fn redirection(from: &Url, method: &Method, response: &Response<Body>) -> Result<Url, Setback> {
    let status = response.status();
    let to = response.headers().get(LOCATION).and_then(|to| from.join(to.to_str().ok()?).ok());
    let keeps_method = method.is_safe()
        || [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&status);
    match to {
        Some(to) if to.origin() == from.origin() && keeps_method => Ok(to),
        Some(to) => Err(unsendable(format!(
            "HTTP {} redirects to {}{}, which is not followed; use that address if you trust it",
            status.as_u16(),
            to.origin().ascii_serialization(),
            to.path()
        ))),
        None => Err(unsendable(format!("HTTP {}", status.as_u16()))),
    }
}

async fn reply(response: Response<Body>) -> Result<HttpReply, Setback> {
    let (head, body) = response.into_parts();
    let bytes = body.whole(MOST_REPLY_BYTES).await?.ok_or_else(|| {
        unsendable(format!("the reply is over the limit of {} MiB", MOST_REPLY_BYTES >> 20))
    })?;
    let status = head.status.as_u16();
    let text = String::from_utf8_lossy(&bytes);
    if matches!(status, 408 | 429 | 500 | 502..=599) {
        return Err(Setback::Passing(format!("HTTP {status} {text}"), retry_after(&head.headers)));
    }
    Ok(HttpReply { status, body: serde_json::from_str(&text).unwrap_or_else(|_| text.into()) })
}
