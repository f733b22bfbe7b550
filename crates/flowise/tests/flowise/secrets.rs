//! Whatever was typed into an export stays out of the flow and of every message.

use redraft_flowise::Import;
use serde_json::json;

use crate::drawing::{Drawing, assert_told, pairs};
use crate::models::with_server;
use crate::requests::request;
use crate::running::{counting, problems};

/// Every secret here holds `hush`.
#[track_caller]
fn assert_kept(import: &Import) {
    let printed = format!("{}\n{:#?}", import.yaml, import.notices);
    assert!(!printed.to_lowercase().contains("hush"), "{printed}");
}

#[tokio::test]
async fn a_requests_secrets_come_from_the_environment() {
    let drawing = request(json!({
        "method": "POST",
        "url": "https://me:hushA@mock.test/hooks/hush4Xk9Lm2Qp7Zr5Tw1?access_token=hushB&page=2",
        "queryParams": pairs(&[("appid", "hushC"), ("units", "metric")]),
        "headers": pairs(&[("Authorization", "<p>Bearer hushD</p>"), ("X-Odd", "hushE"), ("X-Key", "{{ $vars.HOME }}")]),
        "body": r#"{"login": {"password": "hushF", "pin": 90210}, "note": "sk-hush0123456789abcdef", "auth": {"p": "hushG"}}"#,
    }));
    let import = drawing.import();
    assert_kept(&import);
    assert!(!import.yaml.contains("90210"));
    assert_told(&import, "Set `FLOW_SEND_AUTHORIZATION`");
    let sent = &drawing.run(counting()).await.sent()[0];
    assert!(sent.url.contains("page=2") && sent.url.ends_with("FLOW_SEND_APPID&units=metric"));
    let values: Vec<_> =
        sent.headers.iter().map(|(_, value)| value.replace("http://mock.test/", "$")).collect();
    for value in ["Bearer $FLOW_SEND_AUTHORIZATION", "$FLOW_SEND_X_ODD", "$FLOW_HOME"] {
        assert!(values.iter().any(|it| it == value), "{values:?}");
    }
    assert_eq!(
        sent.json.as_ref().unwrap()["login"]["password"],
        "http://mock.test/FLOW_SEND_PASSWORD"
    );
}

#[tokio::test]
async fn a_secret_in_the_state_reaches_its_request_from_the_environment() {
    let drawing = request(
        json!({ "url": "http://mock.test", "headers": pairs(&[("X-Token", "{{ $flow.state.t }}")]) }),
    );
    let drawing = drawing.set(
        "start",
        "startState",
        pairs(&[("t", "hushA"), ("dbPassword", "hushB"), ("sortKey", "price")]),
    );
    assert_kept(&drawing.import());
    assert!(drawing.import().yaml.contains("sortKey: price"));
    let sent = &drawing.run(counting()).await.sent()[0];
    assert!(sent.headers.contains(&("X-Token".into(), "http://mock.test/FLOW_T".into())));
}

#[test]
fn a_servers_secrets_come_from_the_environment() {
    for config in [
        json!({ "command": "x", "args": ["--api-key", "hushA", "--token=hushB", "postgres://u:hushC@h/d", "-H", "Authorization: Bearer hushE"], "env": { "ANY": "hushD" } }),
        json!({ "url": "https://hushC@h.test/mcp?key=hushA", "headers": { "Z": "hushB" } }),
    ] {
        let import = with_server(&config.to_string()).import();
        assert_kept(&import);
        assert!(import.yaml.contains("{{ env.FLOW_"));
        assert_eq!(problems(&import), None);
    }
    assert_kept(&with_server("{ command: x, env: { A: hush ").import());
}

#[test]
fn code_settings_prompts_and_notes_give_none_away() {
    let function = json!({
        "customFunctionJavascriptFunction": "const a = 'hushA'; // hushB",
        "customFunctionInputVariables": [{ "variableName": "apiKey", "variableValue": "hushC" }],
    });
    let config = json!({ "modelName": "gpt-4o", "basepath": "https://u:hushD@h.test", "baseOptions": { "a": "hushE" } });
    let prompt = "Use sk-hush0123456789abcdef, or hush42F. The password: ask for it.";
    let mut drawing = Drawing::new().llms("a").set("a", "llmModelConfig", config).set(
        "a",
        "llmUserMessage",
        prompt,
    );
    drawing.saved("a")["data"]["label"] = "Call sk-hush0123456789abcdeg".into();
    let drawing = drawing.node("f", "customFunction", function);
    let drawing =
        drawing.node("t", "tool", json!({ "toolAgentflowSelectedToolConfig": { "a": "hushG" } }));
    let drawing = drawing.node(
        "h",
        "http",
        json!({ "url": "http://mock.test", "headers": pairs(&[("X-Token", "hush42F"), ("X-Model", "gpt-4o")]) }),
    );
    let drawing = drawing.node("note", "stickyNote", json!({ "note": "token = hush99H" }));
    let import = drawing.wired("start>a>f>t>h").import();
    assert_kept(&import);
    assert_told(&import, "held a secret");
    assert!(
        import.yaml.contains("The password: ask for it.") && import.yaml.contains("openai/gpt-4o")
    );

    let refusal = Drawing::new().jump("x", "sk-hush0123456789abcdef", 1).refusal();
    assert!(!refusal.contains("hush"), "{refusal}");
}
