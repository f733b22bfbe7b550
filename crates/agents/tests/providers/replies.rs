//! Whole replies, in each server's dialect.

use redraft_agents::{Finish, ModelErrorKind, Reply, Tokens};
use serde_json::{Value, json};

use crate::client::{ask, listen, question};
use crate::server::{Server, events, piece, says, status};

async fn reply_to(code: u16, body: Value) -> Reply {
    let server = Server::start([status(code, body)]).await;
    ask(&server.model("openai/m").await).await.expect("a reply")
}

#[tokio::test]
async fn finish_reasons_are_an_open_set() {
    for (reason, expected) in [
        (json!("stop"), Finish::Complete),
        (json!("eos"), Finish::Complete),
        (json!(""), Finish::Complete),
        (json!(null), Finish::Complete),
        (json!("length"), Finish::CutOff),
        (json!("model_context_window_exceeded"), Finish::CutOff),
        (json!("content_filter"), Finish::Refused),
        (json!("PROHIBITED_CONTENT"), Finish::Refused),
        (json!("BLOCKLIST"), Finish::Refused),
        (json!("SPII"), Finish::Refused),
        (json!("content_filter: RECITATION"), Finish::Refused),
    ] {
        let choice = json!({ "message": { "content": "a" }, "finish_reason": reason });
        let body = json!({ "choices": [choice], "service_tier": "on_demand", "error": null });
        assert_eq!(reply_to(200, body).await.finish, expected, "{reason}");
    }
}

#[tokio::test]
async fn the_text_is_the_content_or_the_refusal_and_never_the_reasoning() {
    let parts = json!([{ "type": "thinking", "text": "hm" }, { "type": "text", "text": "a" }]);
    for (message, text, finish) in [
        (json!({ "content": null, "refusal": "No." }), "No.", Finish::Refused),
        (json!({ "content": "a", "refusal": "" }), "a", Finish::Complete),
        (json!({ "content": "a", "reasoning": "hm" }), "a", Finish::Complete),
        (json!({ "content": null, "reasoning_content": "hm" }), "", Finish::Complete),
        (json!({ "content": parts, "reasoning_details": [{}] }), "a", Finish::Complete),
    ] {
        let body = json!({ "choices": [{ "message": message, "finish_reason": "stop" }] });
        let reply = reply_to(200, body).await;
        assert_eq!((&*reply.text, reply.finish), (text, finish));
    }
}

#[tokio::test]
async fn usage_is_read_in_every_dialect_and_unknown_is_none() {
    let plain = Tokens { input: 9, output: 4, cached: None, cache_written: None };
    let details = json!({ "cached_tokens": 5, "cache_write_tokens": 2 });
    for (usage, expected) in [
        (json!({ "prompt_tokens": 9, "completion_tokens": 4 }), Some(plain)),
        (json!({ "prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 13 }), Some(plain)),
        (
            json!({ "prompt_tokens": 9, "completion_tokens": 4, "prompt_tokens_details": details }),
            Some(Tokens { cached: Some(5), cache_written: Some(2), ..plain }),
        ),
        (
            json!({ "prompt_tokens": 9, "completion_tokens": 4, "prompt_cache_hit_tokens": 6 }),
            Some(Tokens { cached: Some(6), ..plain }),
        ),
        (json!({ "prompt_tokens": 0, "completion_tokens": 0 }), None),
        (json!({ "prompt_tokens": 9 }), None),
        (json!(null), None),
    ] {
        let body = json!({ "choices": [{ "message": { "content": "a" } }], "usage": usage });
        assert_eq!(reply_to(200, body).await.tokens, expected, "{usage}");
    }
}

#[tokio::test]
async fn json_that_groq_rejects_is_an_ordinary_reply() {
    let error = json!({
        "message": "Generated JSON does not match the schema",
        "code": "json_validate_failed",
        "failed_generation": "{\"a\":",
    });
    let expected =
        Reply { text: "{\"a\":".into(), finish: Finish::Complete, tokens: None, attachment: None };
    assert_eq!(reply_to(400, json!({ "error": error })).await, expected);
}

#[tokio::test]
async fn a_filtered_prompt_is_a_refusal() {
    for (code, error) in [
        (400, json!({ "message": "The prompt was filtered.", "code": "content_filter" })),
        (403, json!({ "message": "Flagged by moderation.", "code": 403 })),
    ] {
        let reply = reply_to(code, json!({ "error": error })).await;
        assert_eq!(
            (&*reply.text, reply.finish),
            (error["message"].as_str().unwrap(), Finish::Refused)
        );
    }
}

#[tokio::test]
async fn a_reply_beyond_the_size_limit_fails_at_once() {
    let (huge, large) = ("x".repeat(17 << 20), "x".repeat(1 << 20));
    let script = [says(&huge), events(&[piece(&huge)]), events(&vec![piece(&large); 17])];
    let server = Server::start(script).await;
    let model = server.model("openai/m").await;
    let request = question();
    for reply in
        [ask(&model).await, listen(&model, &request).await.0, listen(&model, &request).await.0]
    {
        let error = reply.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::Request);
        assert!(error.message.contains("16 MiB"), "{error}");
    }
    assert_eq!(server.requests().len(), 3);
}
