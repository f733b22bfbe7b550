//! SmolLM2-135M itself, from the user's cache. Run with `--release -- --ignored`.

use std::sync::Arc;

use redraft_agents::provider::{Provider, Settings};
use redraft_agents::{Finish, Model, Reply, Request};
use redraft_local::Local;
use tokio::sync::OnceCell;

use crate::support::{chat, decision_schema, fitting, streamed, verdict_schema, with_schema};

const TASK: &str = "Write a product description for a smart water bottle";

/// Shared, so that the tests queue for the cores.
async fn smol() -> &'static dyn Model {
    static MODEL: OnceCell<Arc<dyn Model>> = OnceCell::const_new();
    let open = || async {
        let local = Local::new(Arc::new(|name| std::env::var(name).ok()), |_| {});
        let name = "HuggingFaceTB/SmolLM2-135M-Instruct".to_owned();
        local.open(&Settings { name, ..Settings::default() }).await.unwrap().model
    };
    MODEL.get_or_init(open).await.as_ref()
}

async fn reply(request: &Request) -> Reply {
    streamed(smol().await, request).await
}

async fn prose(request: &Request) -> Arc<str> {
    let reply = reply(request).await;
    assert_eq!(reply.finish, Finish::Complete, "{reply:?}");
    assert!(reply.text.contains(char::is_alphabetic), "{reply:?}");
    reply.text
}

#[tokio::test]
#[ignore = "downloads a 269 MB model and needs the release profile"]
async fn it_knows_a_simple_fact() {
    let request = chat("You are a helpful assistant.", "What is the capital of France?");
    let reply = reply(&Request { temperature: Some(0.0), ..request }).await;
    assert!(reply.text.starts_with("The capital of France is Paris"), "{reply:?}");
    assert_eq!((reply.finish, reply.tokens.unwrap().input), (Finish::Complete, 27));
}

#[tokio::test]
#[ignore = "downloads a 269 MB model and needs the release profile"]
async fn with_no_settings_every_role_gets_a_whole_reply_ten_times_of_ten() {
    for _ in 0..10 {
        let draft = prose(&chat("You are a writer. Answer in Markdown.", TASK)).await;
        let work = format!("The request: {TASK}\n\nThe draft:\n{draft}");
        let roles = [
            ("Choose who works next. Answer in JSON.", decision_schema()),
            ("Review the draft. Answer in JSON.", verdict_schema()),
        ];
        for (system, schema) in roles {
            fitting(&reply(&with_schema(chat(system, &work), &schema)).await, &schema);
        }
    }
}

#[tokio::test]
#[ignore = "downloads a 269 MB model and needs the release profile"]
async fn an_endless_task_still_ends() {
    for task in [
        "Write a 5,000 word history of Rome.",
        "Count from 1 to 1000.",
        "Write a long Python program, in a code block.",
        "Repeat the word 'water' for ever.",
    ] {
        let reply = reply(&chat("You are a writer.", task)).await;
        assert_eq!(reply.finish, Finish::Complete, "{reply:?}");
    }
}

#[tokio::test]
#[ignore = "downloads a 269 MB model and needs the release profile"]
async fn a_prompts_tags_are_not_copied_out() {
    let work = format!("<request>\n{TASK}\n</request>\n\n<draft>\nIt counts your sips.\n</draft>");
    let request = Request { temperature: Some(0.0), ..chat("You are a copy editor.", &work) };
    let text = prose(&request).await;
    assert!(!text.lines().any(|line| line.starts_with('<')), "{text}");
}

#[tokio::test]
#[ignore = "downloads a 269 MB model and needs the release profile"]
async fn replies_end_inside_max_tokens() {
    let request = Request { max_tokens: Some(160), ..chat("You are a writer.", TASK) };
    prose(&request).await;

    let request = with_schema(Request { max_tokens: Some(40), ..request }, &verdict_schema());
    let reply = reply(&request).await;
    fitting(&reply, &verdict_schema());
    assert!(reply.tokens.unwrap().output <= 40);
}
