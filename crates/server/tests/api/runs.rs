//! Starting, listing, resuming and cancelling.

use std::time::Duration;

use futures_util::future::join_all;
use redraft_runtime::Scripted;
use redraft_server::{Service, Settings};
use serde_json::{Value, json};

use crate::desk::{Answer, Desk, GATED, SIGNED, eventually, rejections, script, tea};

async fn keyed(desk: &Desk, body: Value) -> Answer {
    let key = [("idempotency-key", "order-7")];
    Answer::of(desk.send("/v1/flows/post/runs", &key, Some(body.to_string())).await).await
}

async fn one_place(queue: usize) -> Desk {
    let settings = Settings { concurrency: 1, queue, ..Settings::default() };
    Desk::held(&[("post.yaml", GATED)], script([]), settings).await
}

#[tokio::test]
async fn a_key_gives_one_run_even_at_once_or_with_a_full_queue_and_only_for_the_same_inputs() {
    let desk = one_place(7).await;
    let answers = join_all((0..8).map(|_| keyed(&desk, tea()))).await;
    let ids: Vec<Value> = answers.into_iter().map(|answer| answer.is(202)["id"].take()).collect();
    assert_eq!(ids, vec![ids[0].clone(); 8]);
    for _ in 0..7 {
        desk.start("").await;
    }
    assert_eq!(desk.post("/v1/flows/post/runs", tea()).await.refusal(), "429 queue_full");

    let spelt_out = json!({ "inputs": { "words": 50, "request": "Tea" } });
    assert_eq!(keyed(&desk, spelt_out).await.is(202)["id"], ids[0]);
    let other = keyed(&desk, json!({ "inputs": { "request": "Coffee" } })).await;
    assert_eq!(other.refusal(), "422 key_reused Idempotency-Key");
}

#[tokio::test]
async fn a_spent_loop_takes_more_rounds_and_the_list_filters() {
    let desk = Desk::open(GATED, script(rejections())).await;
    let (spent, _) = (desk.start("?wait=true").await, desk.start("?wait=true").await);
    let listed = desk.get("/v1/runs?status=escalated&reason=loop_limit").await.is(200);
    assert_eq!(listed, json!([desk.get(&spent).await.is(200)]));
    let newest = desk.get("/v1/runs?limit=1").await.is(200);
    let next = format!("/v1/runs?before={}", newest[0]["started"].as_str().unwrap());
    assert_eq!(desk.get(&next).await.is(200), listed);

    let resume = format!("{spent}/resume?wait=true");
    let idle = desk.post(&resume, json!({})).await.is(409);
    assert_eq!(idle["error"]["message"], "that changed nothing: the run needs `more` rounds");
    let more = |seen: u64| desk.post(&resume, json!({ "more": 1, "seen_calls": seen }));
    assert_eq!(more(4).await.is(200)["approved"], true);
    assert_eq!(more(6).await.refusal(), "409 conflict more");
}

#[tokio::test]
async fn a_key_outlasts_an_edit_to_the_flows_inputs() {
    let desk = Desk::open(GATED, script([])).await;
    let (first, flows) = (keyed(&desk, tea()).await.is(202), desk.get("/v1/flows").await.text);
    let edited = GATED.replace("default: 50 }", "default: 60 }, tone: string");
    std::fs::write(desk.folder.path().join("post.yaml"), edited).unwrap();
    eventually(async || desk.get("/v1/flows").await.text != flows).await;
    assert_eq!(keyed(&desk, tea()).await.is(202)["id"], first["id"]);
}

#[tokio::test]
async fn a_resume_that_names_its_stop_is_paid_for_once() {
    let desk = Desk::open(GATED, script([rejections(), rejections()].concat())).await;
    let resume = format!("{}/resume?wait=true", desk.start("?wait=true").await);
    let bare = desk.post(&resume, json!({ "more": 1 })).await;
    assert_eq!(bare.refusal(), "422 invalid_field seen_calls");
    let body = json!({ "more": 1, "seen_calls": 4 });
    let keyed = desk.send(&resume, &[("idempotency-key", "k")], Some(body.to_string())).await;
    assert_eq!(Answer::of(keyed).await.refusal(), "400 bad_request Idempotency-Key");
    assert_eq!(desk.post(&resume, body.clone()).await.is(200)["status"], "escalated");
    assert_eq!(desk.post(&resume, body).await.refusal(), "409 stale_answer seen_calls");
    assert_eq!(desk.model.requests().len(), 6);
}

#[tokio::test]
async fn a_resume_whose_call_timed_out_is_not_repeated() {
    let flow = GATED.replace("role: writer,", "role: writer, timeout: 500ms,");
    let desk = Desk::held(&[("post.yaml", &flow)], script([]), Settings::default()).await;
    let resume = format!("{}/resume?wait=true", desk.start("?wait=true").await);
    let body = json!({ "seen_calls": 1 });
    assert_eq!(desk.post(&resume, body.clone()).await.is(200)["usage"]["abandoned_calls"], 2);
    assert_eq!(desk.post(&resume, body).await.refusal(), "409 stale_answer seen_calls");
    assert_eq!(desk.model.requests().len(), 2);
}

#[tokio::test]
async fn escalated_and_failed_runs_are_dismissed_with_no_call() {
    for (model, status) in [(script(rejections()), "escalated"), (Scripted::new(), "failed")] {
        let desk = Desk::open(GATED, model).await;
        let run = desk.start("?wait=true").await;
        let (before, calls) = (desk.get(&run).await.json(), desk.model.requests().len());
        assert_eq!(before["status"], status);
        let after = desk.post(&format!("{run}/cancel"), json!({})).await.is(200);
        assert_eq!((&after["status"], &after["output"]), (&json!("cancelled"), &before["output"]));
        assert_eq!(desk.get(&format!("/v1/runs?status={status}")).await.is(200), json!([]));
        assert_eq!(desk.model.requests().len(), calls);
    }
}

#[tokio::test]
async fn an_answer_names_its_question_and_an_edit_becomes_the_draft() {
    let desk = Desk::open(SIGNED, script([])).await;
    let run = desk.start("?wait=true").await;
    let question = desk.get(&run).await.json()["questions"][0]["id"].take();
    let resume = format!("{run}/resume?wait=true");
    for (body, refusal) in [
        (json!({ "approve": true }), "question"),
        (json!({ "question": question }), "question"),
        (json!({ "question": question, "reject": " " }), "reject"),
        (json!({ "question": question, "edit": "" }), "edit"),
        (json!({ "question": question, "approve": true, "reject": "No" }), "reject"),
        (json!({ "budget": "lots" }), "budget"),
    ] {
        assert_eq!(
            desk.post(&resume, body).await.refusal(),
            format!("422 invalid_field {refusal}")
        );
    }
    let done = desk.post(&resume, json!({ "question": question, "edit": "Mine." })).await.is(200);
    assert_eq!((&done["output"], &done["approved"]), (&json!("Mine."), &json!(true)));
}

#[tokio::test]
async fn runs_are_cancelled_at_work_queued_or_waiting_but_not_once_complete() {
    let cancel =
        async |desk: &Desk, run: &str| desk.post(&format!("{run}/cancel"), json!({})).await;
    let desk = one_place(1).await;
    let (at_work, queued) = (desk.start("").await, desk.start("").await);
    assert_eq!(desk.post(&format!("{at_work}/resume"), json!({})).await.refusal(), "409 conflict");
    for run in [&queued, &at_work, &at_work] {
        assert_eq!(cancel(&desk, run).await.is(200)["status"], "cancelled");
    }
    assert_eq!(desk.model.requests().len(), 1);
    desk.release();
    let done = desk.start("?wait=true").await;
    assert_eq!(cancel(&desk, &done).await.refusal(), "409 conflict");

    let desk = Desk::open(SIGNED, script([])).await;
    let waiting = desk.start("?wait=true").await;
    let question = desk.get(&waiting).await.json()["questions"][0]["id"].take();
    assert_eq!(cancel(&desk, &waiting).await.is(200)["status"], "cancelled");
    let late = json!({ "question": question, "approve": true });
    let refusal = desk.post(&format!("{waiting}/resume"), late).await.refusal();
    assert_eq!(refusal, "409 stale_answer question");
}

#[tokio::test]
async fn runs_that_started_elsewhere_are_out_of_reach() {
    let desk = Desk::open(SIGNED, script([])).await;
    let flow = desk.runtime.load(desk.folder.path().join("post.yaml")).unwrap();
    let foreign = desk.runtime.run(&flow, tea()["inputs"].take()).await.unwrap();
    assert_eq!(desk.get("/v1/runs").await.is(200), json!([]));
    for id in [&*foreign.result().id, "last"] {
        for path in ["", "/events"] {
            assert_eq!(desk.get(&format!("/v1/runs/{id}{path}")).await.refusal(), "404 not_found");
        }
        for path in ["resume", "cancel"] {
            assert_eq!(desk.post(&format!("/v1/runs/{id}/{path}"), json!({})).await.status, 404);
        }
    }
}

#[tokio::test]
async fn a_server_that_started_before_the_old_one_stopped_finishes_its_runs() {
    let desk = one_place(1).await;
    let _next =
        Service::open(desk.runtime.clone(), &desk.folder, Settings::default()).await.unwrap();
    let stop = async {
        eventually(async || desk.model.requests().len() == 1).await;
        desk.service.stop(Duration::ZERO).await;
    };
    let (waited, ()) = tokio::join!(desk.post("/v1/flows/post/runs?wait=true", tea()), stop);
    let run = format!("/v1/runs/{}", waited.is(202)["id"].as_str().unwrap());
    assert_eq!(desk.get("/health").await.refusal(), "503 stopping");
    assert_eq!(desk.post("/v1/flows/post/runs", tea()).await.refusal(), "503 stopping");

    desk.release();
    eventually(async || desk.get(&run).await.json()["approved"] == true).await;
}

#[tokio::test]
async fn metrics_count_runs_calls_and_requests_by_route() {
    let desk = Desk::open(GATED, script(rejections())).await;
    desk.start("?wait=true").await;
    let metrics = desk.get("/metrics").await.text;
    for line in [
        r#"redraft_runs_stopped_total{flow="post",status="escalated",reason="loop_limit",approved="false"} 1"#,
        r#"redraft_http_requests_total{route="/v1/flows/{name}/runs",status="200"} 1"#,
        r#"redraft_call_seconds_count{flow="post",model="#,
        "redraft_runs_held 0",
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
}
