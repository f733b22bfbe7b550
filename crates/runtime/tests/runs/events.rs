//! The event stream, and tracing spans.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redraft_runtime::agents::{Delta, Finish, ModelError, Reply, Request, Sink, async_trait};
use redraft_runtime::{Event, Line, Model, Scripted, Verdict, json};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::{CONTENT_GENERATOR, GATED, drafts, run, watch};

/// The streamed text of each attempt.
fn attempts(events: &[Event]) -> BTreeMap<String, String> {
    let mut texts: BTreeMap<String, String> = BTreeMap::new();
    for event in events {
        if let Event::Delta { step, attempt, text } = event {
            texts.entry(format!("{step} {attempt}")).or_default().push_str(text);
        }
    }
    texts
}

#[tokio::test]
async fn deltas_name_their_attempt_and_join_to_exactly_the_result() {
    let model = Scripted::new()
        .step("supervisor", ["WRITER", "REVIEWER", "WRITER", "FINISH"].map(Line::route));
    let model = model.step("writer", drafts(2)).step("reviewer", [Verdict::retry("More.")]);
    let (result, events) = watch(
        CONTENT_GENERATOR,
        &model.step("finalizer", ["\n<think>A plan.</think>\n\n# Tea\n\nIs good. \n"]),
    )
    .await;
    assert_eq!(
        json!(attempts(&events)),
        json!({ "finalizer 1": "# Tea\n\nIs good.", "writer 1": "Draft 1", "writer 2": "Draft 2" })
    );
    assert_eq!(result.to_string(), "# Tea\n\nIs good.");
}

/// Streams the given pieces, where `!` is a broken connection, and then replies.
#[derive(Clone)]
struct Streaming(&'static [&'static str], &'static str);

#[async_trait]
impl Model for Streaming {
    async fn reply(&self, _: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        for &piece in self.0 {
            sink.unwrap()(if piece == "!" {
                Delta::Restart { cause: "reset", wait: Duration::ZERO }
            } else {
                Delta::Text(piece)
            });
        }
        Ok(Reply { text: self.1.into(), finish: Finish::Complete, tokens: None, attachment: None })
    }
}

#[tokio::test]
async fn the_last_attempt_is_the_answer_however_the_model_streams() {
    let cases = [
        (Streaming(&["Hal", "!", "Who", "le"], "Whole"), json!({ "w 1": "Hal", "w 2": "Whole" })),
        (Streaming(&[], "Whole"), json!({ "w 1": "Whole" })),
        (
            Streaming(&["<th", "ink>é</th", "ink", "> Who", "le"], "<think>é</think> Whole"),
            json!({ "w 1": "Whole" }),
        ),
        (
            Streaming(&["Hm", "\n</think>\n\n", "Whole"], "Hm\n</think>\n\nWhole"),
            json!({ "w 1": "Hm\n</think>\n\nWhole", "w 2": "Whole" }),
        ),
    ];
    for (model, expected) in cases {
        let (result, events) = watch("steps: { w: { role: writer, next: end } }", &model).await;
        assert_eq!((json!(attempts(&events)), result.to_string()), (expected, "Whole".to_owned()));
        assert_eq!(
            json!(result.usage),
            json!({ "calls": 1, "input_tokens": null, "output_tokens": null, "cached_tokens": null, "usd": null })
        );
    }
}

#[tokio::test]
async fn events_tell_the_run_in_order_and_survive_json() {
    let model = Scripted::new().step("writer", ["A"]).step("reviewer", [Verdict::retry("No.")]);
    let (result, events) = watch(&GATED.replace("max: 2", "max: 0"), &model).await;
    let types: Vec<String> =
        events.iter().map(|event| json!(event)["type"].as_str().unwrap().to_owned()).collect();
    assert_eq!(
        types.join(" "),
        "run_started step_started delta call_finished drafted step_finished routed step_started call_finished judged step_finished routed run_stopped"
    );
    let spent = json!({ "type": "routed", "from": "reviewer", "to": "end", "edge": 1, "route": "retry", "turn": { "taken": 0, "max": 0 }, "spent": "loop_limit" });
    assert_eq!(json!(events[11]), spent);
    assert_eq!(events.last(), Some(&Event::RunStopped { result: Box::new(result) }));
    assert_eq!(serde_json::from_value::<Vec<Event>>(json!(events)).unwrap(), events);
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn each_run_step_and_call_has_a_span() {
    let log = Log::default();
    let writer = log.clone();
    // Global, because tracing caches per call site whether anyone listens, across threads.
    tracing_subscriber::fmt()
        .with_writer(move || writer.clone())
        .with_ansi(false)
        .with_span_events(FmtSpan::CLOSE)
        .init();
    let result =
        run(GATED, &Scripted::new().step("writer", ["A"]).step("reviewer", [Verdict::proceed()]))
            .await;

    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    let spans: Vec<&str> = log.lines().filter(|line| line.contains(&*result.id)).collect();
    assert_eq!(spans.len(), 5, "{spans:#?}");
    assert!(
        spans[0].contains("gen_ai.usage.output_tokens=1")
            && spans[1].contains(r#"step{step="writer" visit=1"#)
            && spans[4].contains("status=completed"),
        "{spans:#?}"
    );
}
