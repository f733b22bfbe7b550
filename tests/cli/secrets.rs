//! Secrets that come back in another form than they were given in.

use crate::support::flows::ONE_WRITER;
use crate::support::{Ran, Reply, Sandbox, Server, assert_has, assert_lacks};

const TOKEN: &str = "T0K3N0123456789abcdef";
/// `me:hunter two`, as HTTP sends it.
const LOGIN: &str = "bWU6aHVudGVyIHR3bw==";

fn echo() -> Server {
    Server::answering(|request| Reply::Error(400, request.head.clone()))
}

fn with_login(server: &Server) -> String {
    server.url().replace("//", "//me:hunter%20two@")
}

#[track_caller]
fn assert_kept(sandbox: &Sandbox, ran: &Ran, secrets: &[&str]) {
    let everything = format!("{}{}{}", ran.stdout, ran.stderr, sandbox.stored());
    assert_has(&everything, "[redacted]");
    for secret in secrets {
        assert_lacks(&everything, secret);
    }
}

#[test]
fn a_webhooks_path_its_login_and_an_encoded_key() {
    let flow = "
inputs: { request: string }
steps:
  post: { http: { url: '{{ env.HOOK }}?k={{ env.HOOK_KEY }}' }, next: end }
";
    let server = echo();
    let sandbox = Sandbox::with_flow(flow).env("HOOK_KEY", "s3cret a/b");
    let sandbox = sandbox.env("HOOK", &format!("{}/{TOKEN}", with_login(&server)));
    assert_kept(&sandbox, &sandbox.run(&["--events"]).exits(1), &[TOKEN, LOGIN, "s3cret"]);
}

#[test]
fn a_gateways_path_and_a_proxys_login() {
    let proxy = echo();
    let sandbox = Sandbox::with_flow(ONE_WRITER).env("http_proxy", &with_login(&proxy));
    let sandbox = sandbox.env("OPENAI_BASE_URL", &format!("http://model.invalid/{TOKEN}/v1"));
    let ran = sandbox.run(&["--events", "--model", "openai/m"]).exits(1);
    assert_kept(&sandbox, &ran, &[TOKEN, LOGIN]);
}

#[test]
fn a_login_that_a_command_prints() {
    let flow = "
inputs: { request: string }
steps:
  lint: { check: { command: [/bin/sh, -c, 'export -p; exit 1'] }, next: end }
";
    let sandbox = Sandbox::with_flow(flow).env("DATABASE_URL", "postgres://me:hunter2222@db/app");
    let sandbox = sandbox.env("PGPASSWORD", "hunter3333").env("OTEL_HEADERS", "key=hunter4444");
    assert_kept(&sandbox, &sandbox.run(&["--events"]), &["hunter"]);
}
