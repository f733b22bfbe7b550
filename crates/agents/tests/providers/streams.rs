//! Streamed replies, sound and broken.

use std::time::Duration;

use redraft_agents::{Finish, ModelErrorKind, Tokens};
use serde_json::json;

use crate::client::{listen, question};
use crate::server::{End, Server, events, finish, piece, status, streams};

#[tokio::test]
async fn pieces_arrive_one_by_one_and_usage_after_the_finish() {
    let usage = json!({ "prompt_tokens": 9, "completion_tokens": 4 });
    for last in [json!({ "choices": [], "usage": usage }), json!({ "x_groq": { "usage": usage } })]
    {
        let server = Server::start([events(&[
            json!({ "id": "", "choices": [], "prompt_filter_results": [] }),
            json!({ "choices": [{ "delta": { "reasoning_content": "hm" }, "finish_reason": "" }] }),
            piece("One, "),
            json!({ "choices": [{ "content_filter_results": {} }] }),
            piece("two."),
            finish("length"),
            last,
        ])])
        .await;
        let (reply, heard) = listen(&server.model("azure/m").await, &question()).await;
        let reply = reply.unwrap();
        assert_eq!(heard.pieces, ["One, ", "two."]);
        assert_eq!(reply.finish, Finish::CutOff);
        assert_eq!(reply.tokens, Some(Tokens { input: 9, output: 4, ..Tokens::default() }));
    }
}

#[tokio::test]
async fn any_legal_framing_is_read_however_it_is_split() {
    let body = format!(
        "\u{feff}data:{}\r\r: PROCESSING\n\nevent: x\r\ndata: {{\"choices\":\r\n\
         data: [{{\"delta\":{{\"content\":\"€\"}}}}]}}\r\n\r\ndata: {}",
        piece("é"),
        finish("stop"),
    );
    let server = Server::start([status(200, &body), status(200, &body).byte_by_byte()]).await;
    let model = server.model("openrouter/m").await;
    for _ in 0..2 {
        let (reply, heard) = listen(&model, &question()).await;
        assert_eq!((&*reply.unwrap().text, heard.restarts.len()), ("é€", 0));
    }
}

#[tokio::test]
async fn plain_json_in_place_of_a_stream_is_taken() {
    let body = json!({ "choices": [{ "message": { "content": "a\n\nb" } }] });
    let server = Server::start([status(200, format!("\n\n{body:#}")).byte_by_byte()]).await;
    let (reply, _) = listen(&server.model("openai/m").await, &question()).await;
    assert_eq!(&*reply.unwrap().text, "a\n\nb");
}

#[tokio::test]
async fn a_refusal_streams_too() {
    let refusal = |text| json!({ "choices": [{ "delta": { "refusal": text } }] });
    let server =
        Server::start([events(&[refusal("I can"), refusal("not."), finish("stop")])]).await;
    let reply = listen(&server.model("openai/m").await, &question()).await.0.unwrap();
    assert_eq!((&*reply.text, reply.finish), ("I cannot.", Finish::Refused));
}

#[tokio::test]
async fn a_broken_stream_starts_again_from_nothing() {
    let half = || piece("Half");
    let overloaded = json!({ "error": { "code": 502, "message": "overloaded" } });
    for (broken, cause) in [
        (events(&[half()]), "ended before"),
        (status(200, format!("data: {}\n\ndata: [DONE]\n\n", half())), "ended before"),
        (status(200, "<html>"), "ended before"),
        (events(&[half()]).then(End::Cut), "connection broke"),
        (events(&[half(), overloaded.clone(), finish("stop")]), "overloaded"),
        (events(&[half(), json!([overloaded])]), "overloaded"),
        (events(&[half(), json!({ "choices": [overloaded] })]), "overloaded"),
        (events(&[half(), json!("noise"), finish("stop")]), "not a chat completion"),
        (events(&[half(), finish("error")]), "gave up"),
        (events(&[half(), finish("insufficient_system_resource")]), "gave up"),
    ] {
        let server = Server::start([broken, streams(&["Whole"])]).await;
        let (reply, heard) = listen(&server.model("openai/m").await, &question()).await;
        assert_eq!(&*reply.unwrap().text, "Whole");
        assert!(matches!(&heard.restarts[..], [(said, _)] if said.contains(cause)), "{heard:?}");
    }
}

#[tokio::test]
async fn a_lasting_error_inside_a_stream_is_not_retried() {
    let spent = json!({ "error": { "code": 402, "message": "no credit" } });
    let server = Server::start([events(&[piece("Half"), spent])]).await;
    let (reply, _) = listen(&server.model("openrouter/m").await, &question()).await;
    assert_eq!((reply.unwrap_err().kind, server.requests().len()), (ModelErrorKind::Quota, 1));
}

#[tokio::test]
async fn a_finished_answer_is_kept_when_its_usage_never_comes() {
    for end in [End::Cut, End::Hang] {
        let server = Server::start([events(&[piece("a"), finish("stop")]).then(end)]).await;
        let model = server.model_with("openai/m", &[("REDRAFT_IDLE_TIMEOUT", "300ms")]).await;
        let reply = listen(&model, &question()).await.0.unwrap();
        assert_eq!((&*reply.text, reply.tokens), ("a", None));
    }
}

#[tokio::test]
async fn the_idle_timeout_spares_thinking_and_ends_a_stall() {
    let stalls = events(&[piece("Half")]).after(Duration::from_millis(400)).then(End::Hang);
    let server = Server::start([stalls]).await;
    let variables = [("REDRAFT_IDLE_TIMEOUT", "100ms"), ("REDRAFT_RETRIES", "0")];
    let (reply, heard) =
        listen(&server.model_with("openai/m", &variables).await, &question()).await;
    assert_eq!(heard.pieces, ["Half"]);
    assert!(reply.unwrap_err().message.contains("raise REDRAFT_IDLE_TIMEOUT"));
}

#[tokio::test]
async fn dropping_a_call_hangs_up() {
    let server = Server::start([events(&[piece("Half")]).then(End::Hang)]).await;
    let (model, request) = (server.model("openai/m").await, question());
    let begun = tokio::sync::Notify::new();
    let sink = |_: redraft_agents::Delta<'_>| begun.notify_one();
    tokio::select! {
        reply = model.reply(&request, Some(&sink)) => panic!("{reply:?}"),
        () = begun.notified() => {}
    }
    let hung_up = async {
        while server.hang_ups() == 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    assert!(tokio::time::timeout(Duration::from_secs(30), hung_up).await.is_ok());
}
