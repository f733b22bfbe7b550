//! Traces, as a collector on loopback receives them.

use std::sync::mpsc::{Receiver, channel};

use axum::body::Bytes;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use super::{RUN, bottle};
use crate::support::flows::REVIEW_LOOP;
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const CALLERS_TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

/// Its address, and the bodies that it has taken.
fn collector() -> (String, Receiver<Bytes>) {
    let tokio = tokio::runtime::Runtime::new().unwrap();
    let listener = tokio.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, (sender, bodies)) = (listener.local_addr().unwrap(), channel());
    let take = axum::routing::post(async move |body: Bytes| sender.send(body).unwrap());
    let server = axum::serve(listener, axum::Router::new().route("/v1/traces", take));
    std::thread::spawn(move || tokio.block_on(server.into_future()));
    (format!("http://{address}"), bodies)
}

fn exported(variables: &[(&'static str, &str)]) -> Vec<Bytes> {
    let (address, bodies) = collector();
    let refusal = Reply::Error(400, "cannot judge `Secret draft.`".into());
    let server = Server::scripted([Reply::text("Secret draft."), refusal]);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP)
        .served_by(&server)
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &address);
    let sandbox = variables.iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(name, value));
    let mut serving = sandbox.serve(&["--model", "openai/gpt-4o"]);
    let parent = format!("00-{CALLERS_TRACE}-b7ad6b7169203331-01");
    serving.request(RUN, Some(&bottle())).header("traceparent", parent).send().unwrap();
    serving.terminate();
    serving.child.wait().unwrap();
    bodies.try_iter().collect()
}

#[test]
fn a_run_is_exported_in_the_genai_conventions_with_none_of_its_text() {
    let bodies = exported(&[]);
    let exports = bodies.iter().map(|body| ExportTraceServiceRequest::decode(&**body).unwrap());
    let scopes = exports.flat_map(|export| export.resource_spans).flat_map(|it| it.scope_spans);
    let spans: Vec<Span> = scopes.flat_map(|scope| scope.spans).collect();

    let call = spans.iter().find(|span| span.name == "chat gpt-4o").unwrap();
    let parent = |child: &&Span| spans.iter().find(|span| span.span_id == child.parent_span_id);
    let line: Vec<_> = std::iter::successors(Some(call), parent).map(|span| &span.name).collect();
    let run = [
        "chat gpt-4o",
        "invoke_agent writer",
        "invoke_workflow flow",
        "POST /v1/flows/{name}/runs",
    ];
    assert_eq!(line, run);
    assert_eq!(hex::encode(&call.trace_id), CALLERS_TRACE);
    let attribute = |key: &str| format!("{:?}", call.attributes.iter().find(|it| it.key == key));
    assert_has(&attribute("gen_ai.provider.name"), "openai");
    assert_has(&attribute("gen_ai.usage.input_tokens"), "IntValue(100)");

    let everything = String::from_utf8_lossy(&bodies.concat()).into_owned();
    assert_has(&everything, "error.type");
    assert_lacks(&everything, "A bottle");
    assert_lacks(&everything, "Secret draft");
}

#[test]
fn nothing_is_exported_when_the_sdk_is_turned_off() {
    assert_eq!(exported(&[("OTEL_SDK_DISABLED", "true")]).len(), 0);
}
