//! Requests that must not be met.

use axum::body::Body;
use axum::http::Request;
use serde_json::json;
use tower::ServiceExt;

use crate::desk::{Answer, Desk, GATED, script, tea};

#[tokio::test]
async fn every_path_but_health_needs_the_token_and_no_other_site_is_let_in() {
    let desk = Desk::open(GATED, script([])).await;
    let description = desk.get("/openapi.json").await.json();
    let paths = description["paths"].as_object().unwrap().keys().map(String::as_str);
    // Flowise's paths refuse in its shape, and are tested with it.
    let is_ours = |path: &&str| *path != "/health" && !path.starts_with("/api/v1/");
    for path in paths.chain(["/", "/nowhere"]).filter(is_ours) {
        for (method, token) in [
            ("GET", ""),
            ("POST", "Bearer secre"),
            ("POST", "Basic secret"),
            ("OPTIONS", "Bearer "),
        ] {
            let request = Request::builder().method(method).uri(path.replace(['{', '}'], ""));
            let request =
                request.header("authorization", token).header("origin", "https://other.example");
            let response =
                desk.router.clone().oneshot(request.body(Body::from(tea().to_string())).unwrap());
            let answer = Answer::of(response.await.unwrap()).await;
            assert_eq!(answer.refusal(), "401 unauthorized", "{method} {path}");
            assert!(!answer.headers.contains_key("access-control-allow-origin"));
        }
    }
    assert_eq!(desk.model.requests().len(), 0);
    let health = desk.router.clone().oneshot(Request::get("/health").body(Body::empty()).unwrap());
    assert_eq!(Answer::of(health.await.unwrap()).await.is(200), json!({ "ok": true }));
}

#[tokio::test]
async fn a_bad_request_is_refused_in_json_that_names_the_field() {
    let desk = Desk::open(GATED, script([])).await;
    let start = "/v1/flows/post/runs";
    let deep = format!(r#"{{"inputs": {{"request": {}"#, "[".repeat(9_999));
    for (path, body, refusal) in [
        (start, Some("{"), "400 bad_request"),
        (start, Some("{} {}"), "400 bad_request"),
        (start, Some(&*deep), "400 bad_request"),
        (start, Some(""), "422 invalid_field inputs.request"),
        (start, Some(r#"{"input": {}}"#), "422 invalid_field input"),
        (start, Some(r#"{"inputs": []}"#), "422 invalid_field inputs"),
        (
            start,
            Some(r#"{"inputs": {"request": "Tea", "words": "ten", "tone": 1}}"#),
            "422 invalid_field inputs.words inputs.tone",
        ),
        ("/v1/flows/post/runs?wait=soon", Some("{}"), "400 bad_request wait"),
        ("/v1/runs?colour=red", None, "400 bad_request colour"),
        ("/v1/chat/completions", Some("{}"), "422 invalid_field model"),
        (
            "/v1/flows/post/chat",
            Some(r#"{"messages": [{}]}"#),
            "422 invalid_field messages[0].role",
        ),
        (start, Some("3"), "422 invalid_field"),
        ("/health", Some(""), "405 method_not_allowed"),
        ("/v1/flows/..%2Fpost/runs", Some("{}"), "404 not_found"),
        ("/v1/runs?limit=5000", None, "422 invalid_field limit"),
        ("/v1/runs/%ff", None, "400 bad_request"),
        ("/v1/nowhere", None, "404 not_found"),
        (start, None, "405 method_not_allowed"),
    ] {
        let answer = Answer::of(desk.send(path, &[], body.map(str::to_owned)).await).await;
        assert_eq!(answer.refusal(), refusal, "{path}: {}", answer.text);
    }
    assert_eq!(desk.get("/v1/runs").await.is(200), json!([]));
}
