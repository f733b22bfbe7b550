//! Following a run.

use serde_json::json;

use redraft_server::Settings;

use crate::desk::{Answer, Desk, GATED, eventually, rejections, script};

fn text(answer: &Answer) -> String {
    answer.events("delta").iter().map(|delta| delta["text"].as_str().unwrap()).collect()
}

async fn held() -> Desk {
    Desk::held(&[("post.yaml", GATED)], script(rejections()), Settings::default()).await
}

#[tokio::test]
async fn a_reader_who_comes_late_and_then_stalls_delays_nothing_and_misses_nothing() {
    let desk = held().await;
    let run = desk.start("?stream=true").await;
    let events = format!("{run}/events");
    eventually(async || desk.model.requests().len() == 1).await;
    let stalled = desk.send(&events, &[], None).await;
    drop(desk.send(&events, &[], None).await);
    desk.release();
    eventually(async || desk.get(&run).await.json()["status"] == "escalated").await;

    let (live, stored) = (Answer::of(stalled).await, desk.get(&events).await);
    assert_eq!(live.headers["content-type"], "text/event-stream");
    assert_eq!(text(&live), "Draft 1Draft 2");
    assert_eq!(live.lines("id"), stored.lines("id"));
    assert_eq!(live.events("run_stopped"), stored.events("run_stopped"));
}

#[tokio::test]
async fn last_event_id_leaves_out_what_was_seen_in_the_journal_and_in_a_live_run() {
    let desk = Desk::open(GATED, script(rejections())).await;
    let run = desk.start("?wait=true").await;
    let events = format!("{run}/events");
    let first_stop = desk.get(&events).await.lines("id").len();
    desk.post(&format!("{run}/resume"), json!({ "more": 1, "seen_calls": 4 })).await.is(202);

    let mut streams = Vec::new();
    for after in [0, 3, first_stop, first_stop + 1] {
        streams.push((
            after,
            desk.send(&events, &[("last-event-id", &after.to_string())], None).await,
        ));
    }
    let all = desk.get(&events).await;
    assert_eq!(all.events("run_stopped").len(), 2);
    for (after, stream) in streams {
        assert_eq!(Answer::of(stream).await.lines("id"), all.lines("id")[after..]);
    }
    let garbled = Answer::of(desk.send(&events, &[("last-event-id", "x")], None).await).await;
    assert_eq!(garbled.refusal(), "400 bad_request Last-Event-ID");
}

#[tokio::test]
async fn models_stream_only_once_someone_follows() {
    let desk = held().await;
    let run = desk.start("").await;
    eventually(async || desk.model.requests().len() == 1).await;
    let stream = desk.send(&format!("{run}/events"), &[], None).await;
    desk.release();
    assert_eq!(text(&Answer::of(stream).await), "Draft 2");
    assert!(desk.model.requests()[0].unwatched);
}
