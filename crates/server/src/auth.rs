//! Bearer authentication. There are no cookies, so another site's page has nothing to ride on.

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::api::flowise;
use crate::error::{ApiError, Code};
use crate::{SetupError, pages};

/// The secret that every request must bear. Only its hash is kept.
#[derive(Clone)]
pub struct Token([u8; 32]);

impl Token {
    /// Takes any text that fits in an `Authorization` header.
    pub fn new(secret: &str) -> Result<Self, SetupError> {
        let fits = !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic());
        fits.then(|| Self::of(secret)).ok_or(SetupError::Token)
    }

    /// A secret that cannot be guessed.
    pub fn random_secret() -> String {
        uuid::Uuid::new_v4().simple().to_string()
    }

    fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret).into())
    }

    /// Comparing hashes hides the secret's length too.
    fn admits(&self, authorization: &str) -> bool {
        authorization.split_once(' ').is_some_and(|(scheme, secret)| {
            scheme.eq_ignore_ascii_case("bearer") && self.0.ct_eq(&Self::of(secret.trim()).0).into()
        })
    }
}

pub(crate) async fn require(State(token): State<Token>, request: Request, next: Next) -> Response {
    if token.admits(header(&request, &AUTHORIZATION)) {
        return next.run(request).await;
    }
    let message = "send the server's token as `Authorization: Bearer TOKEN`";
    let error = ApiError::new(Code::Unauthorized, message);
    let body = if request.uri().path().starts_with(flowise::PREFIX) {
        flowise::Failure::from(error).into_response()
    } else if wants_page(&request) {
        pages::shell(request.uri())
    } else {
        error.into_response()
    };
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], body).into_response()
}

pub(crate) fn wants_page(request: &Request) -> bool {
    header(request, &ACCEPT).contains("text/html")
}

fn header<'a>(request: &'a Request, name: &HeaderName) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
