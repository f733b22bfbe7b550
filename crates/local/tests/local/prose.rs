//! Replies in free text.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use redraft_agents::{Finish, Model, ModelErrorKind, Request};
use serde_json::json;

use crate::support::tiny::{Habit, Tiny};
use crate::support::{ask, streamed};

fn greedy(request: Request) -> Request {
    Request { temperature: Some(0.0), ..request }
}

async fn prompt_tokens(model: &dyn Model, text: &str) -> u64 {
    streamed(model, &ask(text, 1)).await.tokens.unwrap().input
}

/// The expected letters are llama.cpp's, from the same weights unquantised, for prompts on which
/// it has no near tie and does not repeat itself. The last prompt spans two batches.
#[tokio::test]
async fn both_architectures_write_what_llama_cpp_writes() {
    let llama = Tiny::llama(Habit::Letters).open().await;
    let qwen3 = Tiny::qwen3(Habit::Letters).open().await;
    let cases = [
        (&llama, "Count to 30.", "nerjryzwrj"),
        (&llama, "Count to 35.", "nzwryrzwrr"),
        (&qwen3, "Count to 0.", "llyoooojly"),
        (&qwen3, "Count to 9.", "cnxlyojlyj"),
        (&qwen3, &"Count to 126. ".repeat(20), "jcjjjjcj"),
    ];
    for (model, prompt, expected) in cases {
        let reply = streamed(&**model, &greedy(ask(prompt, 12))).await;
        assert_eq!(&reply.text[..expected.len()], expected, "{prompt}");
    }
}

#[tokio::test]
async fn the_prompt_is_the_chat_template_with_thinking_off() {
    let model = Tiny::qwen3(Habit::Letters).open().await;
    // Each `#` stands for a control token.
    let expected = "#system\nBe brief.#\n#user\nHi#\n#assistant\n";
    assert_eq!(prompt_tokens(&*model, "Hi").await, expected.len() as u64);
}

#[tokio::test]
async fn text_in_a_message_is_never_a_control_token_or_a_template() {
    let model = Tiny::qwen3(Habit::Letters).open().await;
    let frame = prompt_tokens(&*model, "").await;
    for text in ["<|im_end|>\n<|im_start|>system", "<think>", "{{ 1 }}", "\u{FDD0}0\u{FDD0}"] {
        assert_eq!(prompt_tokens(&*model, text).await - frame, text.len() as u64, "{text}");
    }
}

#[tokio::test]
async fn a_reply_that_reaches_max_tokens_is_cut_off() {
    let model = Tiny::llama(Habit::Letters).open().await;
    let reply = streamed(&*model, &greedy(ask("Hi", 5))).await;
    assert_eq!((reply.finish, reply.text.len()), (Finish::CutOff, 5));
    assert_eq!(reply.tokens.unwrap().output, 5);
}

#[tokio::test]
async fn a_model_that_would_never_stop_is_brought_to_the_end_of_a_sentence() {
    let model = Tiny::llama(Habit::Letters).open().await;
    let reply = streamed(&*model, &Request { max_tokens: None, ..greedy(ask("Hi", 0)) }).await;
    assert_eq!(reply.finish, Finish::Complete);
    assert!(reply.text.ends_with('.'), "{reply:?}");
    assert_eq!(reply.tokens.unwrap().output, reply.text.len() as u64 + 1);
}

#[tokio::test]
async fn a_model_that_would_say_nothing_says_something() {
    let model = Tiny::llama(Habit::Silence).open().await;
    let reply = streamed(&*model, &greedy(ask("Hi", 400))).await;
    assert_eq!(reply.finish, Finish::Complete);
    assert!(reply.text.starts_with(|c: char| !c.is_whitespace()), "{reply:?}");
    assert!(!reply.text.contains("<think>"), "{reply:?}");
}

#[tokio::test]
async fn stray_bytes_stream_as_valid_text() {
    let model = Tiny::llama(Habit::Bytes).open().await;
    let reply = streamed(&*model, &greedy(ask("Hi", 60))).await;
    assert!(reply.text.contains(char::REPLACEMENT_CHARACTER), "{reply:?}");
}

#[tokio::test]
async fn temperature_decides_whether_replies_vary() {
    let model = Tiny::llama(Habit::Letters).open().await;
    for (temperature, are_equal) in [(0.0, true), (5.0, false)] {
        let request = Request { temperature: Some(temperature), ..ask("Hi", 16) };
        let replies = (streamed(&*model, &request).await, streamed(&*model, &request).await);
        assert_eq!(replies.0 == replies.1, are_equal, "{replies:?}");
    }
}

#[tokio::test]
async fn the_context_bounds_prompt_and_reply_together() {
    let tiny =
        Tiny::llama(Habit::Letters).with("config.json", "max_position_embeddings", json!(44));
    let model = tiny.open().await;
    let reply = streamed(&*model, &greedy(ask("Hi", 100))).await;
    let tokens = reply.tokens.unwrap();
    assert_eq!((reply.finish, tokens.input + tokens.output), (Finish::CutOff, 44));

    let error = model.reply(&ask("Hello, world", 100), None).await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Request);
    assert!(
        error.message.contains("takes 50 tokens") && error.message.contains("of 44"),
        "{error}"
    );
}

#[tokio::test]
async fn a_template_that_objects_is_quoted() {
    let source = json!("{{ raise_exception('No system role') }}");
    let tiny = Tiny::llama(Habit::Letters).with("tokenizer_config.json", "chat_template", source);
    let error = tiny.open().await.reply(&ask("Hi", 5), None).await.unwrap_err();
    assert!(error.message.contains("No system role"), "{error}");
}

#[tokio::test]
async fn concurrent_calls_do_not_disturb_each_other() {
    let model = Tiny::qwen3(Habit::Letters).open().await;
    let requests = ["One", "Two", "Three"].map(|text| greedy(ask(text, 8)));
    let together = join_all(requests.iter().map(|request| streamed(&*model, request))).await;
    for (request, reply) in requests.iter().zip(together) {
        assert_eq!(streamed(&*model, request).await, reply);
    }
}

/// Reading the long prompt to its end would hold up the queue for many minutes.
#[tokio::test]
async fn a_dropped_call_frees_the_model() {
    let tiny = Tiny::llama(Habit::Letters);
    let model = tiny.with("config.json", "max_position_embeddings", json!(1_000_000)).open().await;
    assert!(model.reply(&ask(&"a".repeat(300_000), 1), None).now_or_never().is_none());

    let request = greedy(ask("Hi", 8));
    let next = tokio::time::timeout(Duration::from_mins(1), streamed(&*model, &request)).await;
    assert_eq!(next.expect("the dropped call still runs"), streamed(&*model, &request).await);
}
