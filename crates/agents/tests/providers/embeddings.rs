//! The embeddings endpoint.

use redraft_agents::{Embeddings, ModelErrorKind};
use serde_json::{Value, json};

use crate::client::KEY;
use crate::server::{Response, Server, error, status};

fn embedded(data: &Value) -> Response {
    status(200, json!({ "data": data, "usage": { "prompt_tokens": 7 } }))
}

#[tokio::test]
async fn vectors_come_in_the_order_of_their_texts() {
    let data = json!([{ "index": 1, "embedding": [0, 1] }, { "embedding": [0.5, 0] }]);
    let server = Server::start([error(429, "Slow down"), embedded(&data)]).await;
    let model = server.model("gemini/m").await;
    let expected = Embeddings { vectors: vec![vec![0.5, 0.0], vec![0.0, 1.0]], tokens: Some(7) };
    assert_eq!(model.embed(&["a", "b"]).await.unwrap(), expected);
    assert!(model.embed(&[]).await.unwrap().vectors.is_empty());
    let [_, sent] = &server.requests()[..] else { panic!("two requests were due") };
    assert_eq!(sent.target, "/v1beta/openai/embeddings");
    assert_eq!(sent.body, json!({ "model": "m", "input": ["a", "b"] }));
}

#[tokio::test]
async fn many_or_long_texts_are_split_among_requests() {
    let long = "a".repeat(100_000);
    for (text, batch) in [("a", 100), (&*long, 2)] {
        let data = (0..batch).map(|index| json!({ "index": index, "embedding": [1] })).collect();
        let server = Server::start(vec![embedded(&data); 6]).await;
        let all = server.model("openai/m").await.embed(&vec![text; 6 * batch]).await.unwrap();
        assert_eq!((all.vectors.len(), all.tokens), (6 * batch, Some(42)));
    }
}

#[tokio::test]
async fn vectors_that_do_not_fit_their_texts_are_an_error() {
    let vector = |index: usize, numbers: &[f64]| json!({ "index": index, "embedding": numbers });
    for (data, words) in [
        (json!([vector(0, &[1.0])]), "one vector for each of 2 texts"),
        (json!([vector(0, &[1.0]), vector(0, &[1.0])]), "one vector for each of 2 texts"),
        (json!([vector(0, &[1.0]), vector(1, &[1.0, 2.0])]), "1 and then 2 dimensions"),
        (json!([vector(0, &[]), vector(1, &[])]), "empty or infinite"),
    ] {
        let server = Server::start([embedded(&data)]).await;
        let error = server.model("openai/m").await.embed(&["a", "b"]).await.unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}

#[tokio::test]
async fn an_error_under_status_200_is_read_and_masked() {
    let refusal = json!({ "error": { "code": 401, "message": format!("Bad key {KEY}") } });
    let server = Server::start([status(200, refusal)]).await;
    let error = server.model("openrouter/m").await.embed(&["a"]).await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Setup);
    assert!(error.message.starts_with("openrouter/m: Bad key [redacted]."), "{error}");
}
