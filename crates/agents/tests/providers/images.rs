//! Images shown to a model, and made by one.

use redraft_agents::{Ability, Finish, ImageOrder, Message, ModelErrorKind, Request, Speaker};
use serde_json::{Value, json};

use crate::client::{KEY, PIXEL, catalog, named, question, showing_pixel};
use crate::server::{Response, Server, error, says, status};

fn order() -> Request {
    let messages =
        vec![Message::new(Speaker::System, "Flat."), Message::new(Speaker::User, "A fox.")];
    let image = Some(ImageOrder { size: Some("1536x1024".into()) });
    Request { messages, image, max_tokens: Some(9), ..question() }
}

fn drawn(picture: &Value) -> Response {
    let usage = json!({ "input_tokens": 20, "output_tokens": 1_000 });
    status(200, json!({ "data": [picture], "usage": usage }))
}

#[tokio::test]
async fn an_image_is_shown_after_the_text() {
    let server = Server::start([says("A dot")]).await;
    server.model("openai/m").await.reply(&showing_pixel(question()), None).await.unwrap();
    let url = format!("data:image/png;base64,{PIXEL}");
    assert_eq!(
        server.sent("/messages/0/content")[0],
        json!([{ "type": "text", "text": "Hello?" }, { "type": "image_url", "image_url": { "url": url } }])
    );
}

#[tokio::test]
async fn an_image_is_made_retried_and_priced() {
    let picture = json!({ "b64_json": PIXEL, "revised_prompt": format!("A fox, {KEY}") });
    let server = Server::start([error(503, "Busy"), drawn(&picture)]).await;
    let model = server.model("openai/gpt-image-2.5-flare").await;
    let reply = model.reply(&order(), None).await.unwrap();
    let image = &reply.attachment.as_ref().unwrap().images()[0];
    assert_eq!((image.width(), &*reply.text), (1, "A fox, [redacted]"));

    let sent = &server.requests()[1];
    assert_eq!(sent.target, "/images/generations");
    let body =
        json!({ "model": "gpt-image-2.5-flare", "prompt": "Flat.\n\nA fox.", "size": "1536x1024" });
    assert_eq!(sent.body, body);
    let facts = catalog(&[]).get("openai").unwrap().facts(&named("gpt-image-2.5-flare"));
    assert!(facts.price.unwrap().of(reply.tokens.unwrap()) > 0.0);
}

#[tokio::test]
async fn other_models_are_asked_for_base64_until_they_object() {
    let picture = || drawn(&json!({ "url": format!("data:image/png;base64,{PIXEL}") }));
    let objection = error(400, "Unknown parameter: 'response_format'");
    let server = Server::start([objection, picture(), picture()]).await;
    let model = server.model("azure/my-painter").await;
    for _ in 0..2 {
        assert!(model.reply(&order(), None).await.unwrap().attachment.is_some());
    }
    assert_eq!(server.sent("/response_format"), json!(["b64_json", null, null]));
}

#[tokio::test]
async fn a_blocked_prompt_is_a_refusal() {
    for code in ["moderation_blocked", "content_policy_violation"] {
        let blocked = status(400, json!({ "error": { "code": code, "message": "Not allowed" } }));
        let server = Server::start([blocked]).await;
        let reply = server.model("openai/m").await.reply(&order(), None).await.unwrap();
        assert_eq!(
            (&*reply.text, reply.finish, reply.attachment),
            ("Not allowed", Finish::Refused, None)
        );
    }
}

#[tokio::test]
async fn an_unusable_reply_is_not_paid_for_twice_and_no_link_is_fetched() {
    let linked = Server::start([]).await;
    for (response, words) in [
        (drawn(&json!({ "url": linked.url })), "links are not fetched"),
        (drawn(&json!({ "b64_json": "aGVsbG8=" })), "not a PNG"),
        (status(200, json!({ "data": [] })), "holds no image"),
        (status(200, " ".repeat(49 << 20)), "over 48 MiB"),
    ] {
        let server = Server::start([response]).await;
        let error = server.model("openai/m").await.reply(&order(), None).await.unwrap_err();
        assert!(error.message.contains(words), "{error}");
        assert_eq!((error.kind, server.requests().len()), (ModelErrorKind::Request, 1));
    }
    assert_eq!(linked.connections(), 0);
}

#[test]
fn the_default_comes_from_the_first_provider_that_draws_and_has_a_key() {
    let chatting = catalog(&[("ANTHROPIC_API_KEY", KEY)]);
    assert_eq!(chatting.image_default(), None);
    assert!(!chatting.get("anthropic").unwrap().may(&named("m"), Ability::MakeImages));
    for variable in ["OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "GEMINI_API_KEY"] {
        let catalog = catalog(&[("ANTHROPIC_API_KEY", KEY), (variable, KEY)]);
        let (prefix, name) = catalog.image_default().unwrap().split_once('/').unwrap();
        assert!(variable.starts_with(&prefix.to_uppercase()));
        assert!(catalog.get(prefix).unwrap().facts(&named(name)).price.is_some(), "{name}");
    }
}
