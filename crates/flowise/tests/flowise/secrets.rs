//! Whatever was typed into an export stays out of the flow and of every message.

use redraft_flowise::Import;
use serde_json::json;

use crate::drawing::{Drawing, assert_told, pairs};
use crate::models::with_server;
use crate::requests::{post, request};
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
        "bodyType": "json",
        "body": r#"{"login": {"password": "hushF"}, "note": "sk-hush0123456789abcdef", "auth": {"p": "hushG"}}"#,
    }));
    let import = drawing.import();
    assert_kept(&import);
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
fn a_short_secret_under_any_name_is_kept_and_a_setting_stays() {
    let state = pairs(&[("a", "hushA"), ("b", "hushB"), ("c", "hush42"), ("d", "Paris")]);
    let json = r#"{"p": "hushC", "pin": 90210, "secret": "{{ $flow.state.b }}", "role": "user"}"#;
    for drawing in [
        post("json", json),
        post("formData", pairs(&[("k", "hushC"), ("pw", "{{ $flow.state.b }}")])),
        post(
            "raw",
            "<w:Password>hush C</w:Password><k>hushD</k><token>{{ $flow.state.b }}</token>",
        ),
        post("raw", r#"k=hushC&token={{ $flow.state.b }} {"j": "hushD"}"#),
    ] {
        let url = "http://mock.test/{{ $flow.state.c }}/{{ $flow.state.d }}?code=hushE&n=2";
        let import = (drawing.set("start", "startState", state.clone()))
            .set("send", "url", url)
            .set("send", "queryParams", pairs(&[("t", "hushF"), ("sortOrder", "asc")]))
            .set(
                "send",
                "headers",
                pairs(&[("Content-X", "hushG"), ("X-Id", "{{ $flow.state.a }}")]),
            )
            .import();
        assert_kept(&import);
        assert_eq!(problems(&import), None);
        for setting in ["&n=2", "&sortOrder=asc", "d: Paris"] {
            assert!(import.yaml.contains(setting), "{}", import.yaml);
        }
        assert!(!import.yaml.contains("90210") && !import.yaml.contains("{{\n"));
    }
    let yaml = post("json", json).import().yaml;
    assert!(yaml.contains("env.FLOW_SEND_PIN | fromjson") && yaml.contains("role: user"), "{yaml}");
}

#[test]
fn a_servers_secrets_come_from_the_environment() {
    for config in [
        json!({ "command": "x", "args": ["--api-key", "hushA", "--token=hushB", "-p", "hushF", "--k=hushG", "postgres://u:hushC@h/d", "-H", "Authorization: Bearer hushE"], "env": { "ANY": "hushD" } }),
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
