//! `http` steps, received by a real server on loopback.

use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const TOKEN: &str = "tok/hush-hush\"abcdef";
const POST: &str = "
inputs: { request: string }
steps:
  post:
    http:
      url: '{{ env.API }}/items/{{ inputs.request }}'
      headers: { Authorization: 'Bearer {{ env.API_TOKEN }}' }
      json: { text: '{{ inputs.request }}' }
    next: end
";

fn posting_to(server: &Server) -> Sandbox {
    // A secret that was read from a file often ends in a line break.
    Sandbox::with_flow(POST).env("API", server.url()).env("API_TOKEN", &format!("{TOKEN}\n"))
}

fn with_header(status: u16, header: &str) -> Reply {
    Reply::Raw(status, format!("{header}\r\n"), String::new())
}

#[test]
fn a_post_arrives_whole_and_its_text_stays_in_one_segment() {
    let server = Server::scripted([Reply::status(201, r#"{"id":7}"#)]);
    let ran = posting_to(&server).redraft(&["run", "flow.yaml", "../thé?a=b"]).exits(0);

    assert_eq!(ran.json(), json!({ "status": 201, "body": { "id": 7 } }));
    let request = &server.requests()[0];
    assert_has(&request.head, "POST /v1/items/..%2Fth%C3%A9%3Fa%3Db HTTP/1.1");
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {TOKEN}")));
    assert_eq!(request.header("content-type"), Some("application/json"));
    assert_eq!(request.body, json!({ "text": "../thé?a=b" }));
}

#[test]
fn retries_share_one_idempotency_key_and_another_run_has_its_own() {
    let server = Server::scripted([503, 500, 200, 200].map(|status| Reply::status(status, "")));
    let sandbox = posting_to(&server);
    sandbox.run(&[]).exits(0);
    sandbox.run(&[]).exits(0);

    let requests = server.requests();
    let keys: Vec<_> = requests.iter().map(|it| it.header("idempotency-key").unwrap()).collect();
    assert_eq!(keys[..3], [keys[0]; 3]);
    assert_ne!(keys[3], keys[0]);
}

#[test]
fn a_retry_is_never_sooner_than_the_server_asked() {
    let (arrivals, arrived) = mpsc::channel();
    let mut replies = [with_header(429, "retry-after: 1"), Reply::status(200, "")].into_iter();
    let server = Server::answering(move |_| {
        arrivals.send(Instant::now()).unwrap();
        replies.next().unwrap()
    });
    posting_to(&server).run(&[]).exits(0);

    let [first, second] = [(); 2].map(|()| arrived.recv().unwrap());
    assert!(second - first >= Duration::from_secs(1));
}

#[test]
fn a_refusal_or_too_long_a_wait_is_not_retried() {
    let replies = [
        (Reply::status(422, "no title"), "HTTP 422 no title"),
        (with_header(429, "retry-after: 9000"), "HTTP 429"),
    ];
    for (reply, error) in replies {
        let server = Server::scripted([reply]);
        assert_has(&posting_to(&server).run(&[]).exits(1).stderr, error);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_redirect_to_another_server_carries_nothing() {
    let other = Server::scripted([Reply::status(200, "")]);
    let server = Server::scripted([with_header(307, &format!("location: {}", other.url()))]);

    assert_has(&posting_to(&server).run(&[]).exits(1).stderr, "which is not followed");
    assert!(other.requests().is_empty());
}

#[test]
fn a_redirect_within_the_server_is_followed_only_as_the_same_post() {
    let moved = |status| with_header(status, "location: /moved");
    let server = Server::scripted([moved(308), Reply::status(200, ""), moved(302)]);
    let sandbox = posting_to(&server);

    sandbox.run(&[]).exits(0);
    assert_has(&server.requests()[1].head, "POST /moved ");
    assert_eq!(server.asked("text"), ["A bottle"; 2]);
    assert_has(&sandbox.run(&[]).exits(1).stderr, "HTTP 302");
}

#[test]
fn a_reply_over_the_limit_fails_the_step_once() {
    let server = Server::scripted([Reply::status(200, &"x".repeat(9 << 20))]);

    assert_has(&posting_to(&server).run(&[]).exits(1).stderr, "over the limit of 8 MiB");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_secret_that_is_echoed_reaches_neither_the_output_nor_the_store() {
    let echo = json!({ "sent": [TOKEN], TOKEN: "as a key" }).to_string();
    for body in [echo.replace('/', r"\/"), echo, format!("bad token {TOKEN}")] {
        for (status, exit) in [(200, 0), (401, 1), (500, 1)] {
            let server = Server::scripted([Reply::status(status, &body)]);
            let sandbox = posting_to(&server).env("REDRAFT_RETRIES", "0");
            let ran = sandbox.run(&["--events"]).exits(exit);

            let stored = sandbox.stored();
            for text in [&ran.stdout, &stored] {
                assert_has(text, "[redacted]");
            }
            for text in [&ran.stdout, &ran.stderr, &stored] {
                assert_lacks(text, "hush-hush");
            }
        }
    }
}

#[test]
fn a_server_that_tls_refuses_is_tried_once_for_a_request_or_an_email() {
    let email =
        "email: { smtp: '{{ env.TO }}', from: a@b.example, to: a@b.example, subject: S, body: B }";
    for (scheme, step) in [("https", "http: { url: '{{ env.TO }}' }"), ("smtps", email)] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("{scheme}://{}", listener.local_addr().unwrap());
        // It answers once. A retry would find the port closed, and report that instead.
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            drop(listener);
            stream.write_all(b"This is not TLS.").unwrap();
            std::io::copy(&mut stream, &mut std::io::sink())
        });
        let sandbox = Sandbox::with_flow(&format!("steps: {{ send: {{ {step}, next: end }} }}"));
        let ran = sandbox.env("TO", &address).redraft(&["run", "flow.yaml"]).exits(1);

        assert_has(&ran.stderr, "corrupt message");
    }
}
