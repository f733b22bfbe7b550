//! Connections that are slow, idle or too many.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::support::flows::ECHO;
use crate::support::serving::{Serving, TOKEN};
use crate::support::{Sandbox, assert_has};

const HEALTH: &str = "GET /health HTTP/1.1\r\n\r\n";

fn send(serving: &Serving, text: &str) -> TcpStream {
    let address = serving.link.trim_start_matches("http://").trim_end_matches('/');
    let mut connection = TcpStream::connect(address).unwrap();
    connection.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    connection.write_all(text.as_bytes()).unwrap();
    connection
}

/// All that the server says before it hangs up.
fn heard(connection: TcpStream) -> String {
    std::io::read_to_string(connection).unwrap()
}

#[test]
fn a_client_that_stops_sending_is_let_go_but_one_that_waits_for_a_run_is_not() {
    let sandbox = Sandbox::with_flow("steps: { pause: { sleep: 3s, next: end } }");
    let serving = sandbox.serve(&["--read-timeout", "1s"]);
    let start = format!(
        "POST /v1/flows/flow/runs?wait=true HTTP/1.1\r\nauthorization: Bearer {TOKEN}\r\n\
         content-length: 2\r\n\r\n{{}}"
    );
    let cuts = [0, 20, start.len() - 1, start.len()];

    let [silent, in_head, in_body, whole] = cuts.map(|at| send(&serving, &start[..at])).map(heard);

    assert_eq!([silent, in_head], ["", ""]);
    assert!(in_body.starts_with("HTTP/1.1 408") && in_body.contains("too_slow"), "{in_body}");
    assert_has(&whole, r#""status":"completed""#);
    assert_eq!(sandbox.runs(&[]).len(), 1);
}

#[test]
fn a_connection_past_the_limit_waits_for_a_place() {
    let sandbox = Sandbox::with_flow(ECHO);
    let serving = sandbox.serve(&["--max-connections", "2"]);
    let [first, _second, mut third] = [(); 3].map(|()| send(&serving, HEALTH));
    let mut status = [0; 12];

    third.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    third.read_exact(&mut status).unwrap_err();
    drop(first);

    third.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    third.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
}
