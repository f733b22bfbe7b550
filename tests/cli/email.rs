//! `email` steps and the alerter, received by a real SMTP server on loopback.
//!
//!     pip install aiosmtpd && cargo test --test cli email -- --ignored

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::flows::{PICTURE, cms_brief, cms_content, shipped};
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const LOGIN: &str = "mail-account:hush%40hush%2F1";
const MAIL: &str = "
inputs: { request: string, to: { type: string, default: ana@example.com } }
steps:
  tell:
    email:
      smtp: '{{ env.SMTP_URL }}'
      from: Redraft <redraft@example.com>
      to: '{{ inputs.to }}'
      subject: '{{ inputs.request }}'
      body: '{{ inputs.request }}'
    next: end
";

struct Smtp {
    process: Child,
    output: BufReader<ChildStdout>,
    port: u16,
}

impl Smtp {
    fn start() -> Self {
        let mut command = Command::new("python3");
        command.args(["-c", include_str!("support/smtp_server.py")]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut port) =
            (BufReader::new(process.stdout.take().unwrap()), String::new());
        output.read_line(&mut port).unwrap();
        Self { process, output, port: port.trim().parse().expect("aiosmtpd is installed") }
    }

    fn url(&self, login: &str) -> String {
        format!("smtp://{login}@127.0.0.1:{}", self.port)
    }

    fn received(mut self) -> Vec<Value> {
        self.process.wait().unwrap();
        self.output.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    }
}

#[test]
#[ignore = "needs Python's aiosmtpd"]
fn any_text_arrives_as_text_and_adds_no_header_or_recipient() {
    let smtp = Smtp::start();
    let sandbox = Sandbox::with_flow(MAIL).env("SMTP_URL", &smtp.url(LOGIN));
    let text = "Thé 水筒 🫖\nBcc: eve@example.com\n\n.\nRCPT TO:<eve@example.com>";

    sandbox.redraft(&["run", "flow.yaml", text]).exits(0);
    let two = sandbox.run(&["-i", "to=ana@example.com, eve@example.com"]);
    assert_has(&two.exits(1).stderr, "is not one address");

    let headers = [
        "Content-Transfer-Encoding",
        "Content-Type",
        "Date",
        "From",
        "MIME-Version",
        "Message-ID",
        "Subject",
        "To",
    ];
    let email = json!({
        "authenticated": true,
        "recipients": ["ana@example.com"],
        "headers": headers,
        "subject": "Thé 水筒 🫖 Bcc: eve@example.com . RCPT TO:<eve@example.com>",
        "body": text,
    });
    assert_eq!(smtp.received(), [email]);
}

#[test]
#[ignore = "needs Python's aiosmtpd"]
fn a_login_is_never_printed_or_stored_even_when_the_server_repeats_it() {
    let smtp = Smtp::start();
    for (login, exit, status) in [(LOGIN, 0, "completed"), ("mail-account:hush%40wrong", 1, "535")]
    {
        let sandbox = Sandbox::with_flow(MAIL).env("SMTP_URL", &smtp.url(login));
        let sandbox = sandbox.env("REDRAFT_LOG", "trace");
        let ran = sandbox.run(&["--events"]).exits(exit);

        assert_has(&ran.stdout, status);
        for text in [&ran.stdout, &ran.stderr, &sandbox.stored()] {
            assert_lacks(text, "hush");
            assert_lacks(text, "mail-account");
        }
    }
    assert_eq!(smtp.received().len(), 1);
}

#[test]
#[ignore = "needs Python's aiosmtpd"]
fn the_cms_pipeline_tells_the_team_what_failed_when_its_retries_are_spent() {
    let (smtp, api) = (Smtp::start(), Server::scripted([]));
    let drafts = ["One", "Two", "Three"].map(|title| cms_content(title, ""));
    let model = Server::scripted([cms_brief()].into_iter().chain(drafts));
    let sandbox = Sandbox::new().served_by(&model).env("API_BASE_URL", api.url());
    let sandbox = sandbox.env("SMTP_URL", &smtp.url(LOGIN)).env("ALERT_FROM", "a@example.com");
    let sandbox = sandbox.env("ALERT_TO", "b@example.com, c@example.com");
    let ran = sandbox.redraft(&["run", &shipped("cms-pipeline"), "A post"]).exits(3);
    assert_has(&ran.stderr, "alerter: sent");

    let [email] = smtp.received().try_into().unwrap();
    assert_eq!(email["recipients"], json!(["b@example.com", "c@example.com"]));
    assert_has(email["body"].as_str().unwrap(), "S-5: An image is missing its alt text");
    assert!(api.requests().is_empty());
}

#[test]
#[ignore = "needs Python's aiosmtpd"]
fn a_designer_gets_the_brand_image_that_did_not_pass() {
    let (smtp, model) = (Smtp::start(), Server::answering(|_| Reply::image(PICTURE)));
    let sandbox = Sandbox::new().served_by(&model).env("SMTP_URL", &smtp.url(LOGIN));
    let sandbox = sandbox.env("ALERT_FROM", "a@example.com").env("ALERT_TO", "b@example.com");
    sandbox.redraft(&["run", &shipped("brand-image"), "A bottle"]).exits(3);

    let [email] = smtp.received().try_into().unwrap();
    assert_has(email["body"].as_str().unwrap(), "It is 3 pixels wide");
    assert_eq!(email["attachments"], json!([["draft-1.png", PICTURE]]));
}
