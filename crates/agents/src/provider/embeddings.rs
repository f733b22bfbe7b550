//! The embeddings endpoint.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use super::failure::Failure;
use super::http_model::{Call, HttpModel};
use super::quirks::Quirks;
use super::transport::Route;
use crate::{Embeddings, ModelError, ModelErrorKind};

/// Gemini takes no more in one request.
const MOST_TEXTS: usize = 100;
/// OpenAI takes 300,000 tokens in one request, and no token is shorter than a byte.
const MOST_BYTES: usize = 250_000;
const REQUESTS_AT_ONCE: usize = 4;

pub(super) async fn embed(model: &HttpModel, texts: &[&str]) -> Result<Embeddings, ModelError> {
    let mut requests = Vec::new();
    let mut rest = texts;
    while !rest.is_empty() {
        let batch;
        (batch, rest) = rest.split_at(batch_length(rest));
        requests.push(model.persist(Batch(batch)));
    }
    let batches: Vec<_> = stream::iter(requests).buffered(REQUESTS_AT_ONCE).try_collect().await?;
    let tokens = batches.iter().try_fold(0, |sum: u64, batch| sum.checked_add(batch.tokens?));
    let vectors: Vec<_> = batches.into_iter().flat_map(|batch| batch.vectors).collect();
    if let Some([one, other]) =
        vectors.array_windows().find(|[one, other]| one.len() != other.len())
    {
        let (label, one, other) = (&model.label, one.len(), other.len());
        let problem = format!("{label}: its vectors have {one} and then {other} dimensions.");
        return Err(ModelError::new(ModelErrorKind::Request, problem));
    }
    Ok(Embeddings { vectors, tokens })
}

fn batch_length(texts: &[&str]) -> usize {
    let mut bytes = 0;
    let fitting = texts.iter().take(MOST_TEXTS).take_while(|text| {
        bytes += text.len();
        bytes <= MOST_BYTES
    });
    fitting.count().max(1)
}

struct Batch<'a>(&'a [&'a str]);

#[derive(Deserialize)]
struct Embedded {
    data: Vec<Vector>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Vector {
    /// Gemini leaves out a zero.
    index: Option<usize>,
    embedding: Vec<f32>,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
}

impl Call for Batch<'_> {
    type Answer = Embeddings;

    async fn attempt(&self, model: &HttpModel, _: Quirks) -> Result<Embeddings, Failure> {
        let body = json!({ "model": model.name, "input": self.0 });
        let Embedded { mut data, usage } = model.fetch(Route::Embeddings, body).await?;
        data.sort_by_key(|vector| vector.index.unwrap_or(0));
        let is_numbered = data.iter().all(|vector| vector.index.is_none())
            || data.iter().enumerate().all(|(place, vector)| vector.index.unwrap_or(0) == place);
        if data.len() != self.0.len() || !is_numbered {
            let problem =
                format!("the reply does not hold one vector for each of {} texts", self.0.len());
            return Err(Failure::unusable(problem));
        }
        let vectors: Vec<_> = data.into_iter().map(|vector| vector.embedding).collect();
        if vectors.iter().any(|it| it.is_empty() || !it.iter().all(|number| number.is_finite())) {
            return Err(Failure::unusable("the reply holds an empty or infinite vector"));
        }
        let tokens = usage.and_then(|usage| usage.prompt_tokens).filter(|&count| count > 0);
        Ok(Embeddings { vectors, tokens })
    }
}
