//! `redraft import`.

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

/// An export whose nodes follow a Start one after the other. Each is a kind and its settings.
pub(crate) fn export(nodes: &[(&str, Value)]) -> Value {
    let start = [("start", json!({}))];
    let all = start.iter().chain(nodes).enumerate();
    let saved = all.map(|(id, (kind, inputs))| {
        let data = json!({ "name": format!("{kind}Agentflow"), "label": kind, "inputs": inputs });
        json!({ "id": format!("n{id}"), "data": data })
    });
    let edge = |id| json!({ "source": format!("n{id}"), "sourceHandle": "output-0", "target": format!("n{}", id + 1) });
    json!({ "nodes": saved.collect::<Value>(), "edges": (0..nodes.len()).map(edge).collect::<Value>() })
}

#[test]
fn the_flow_is_printed_and_runs_with_its_secret_from_the_environment() {
    let server = Server::scripted([Reply::status(200, "Sunny")]);
    let headers = json!([{ "key": "Authorization", "value": "Bearer hush" }]);
    let request =
        json!({ "url": format!("{}/{{{{ question }}}}", server.url()), "headers": headers });
    let sandbox = Sandbox::new().file("My Weather.json", export(&[("http", request)]).to_string());
    let imported = sandbox.redraft(&["import", "My Weather.json"]).exits(0);
    assert!(imported.stdout.starts_with("name: my-weather\n"));
    assert_has(&imported.stderr, "todo: `http`: Set `FLOW_HTTP_AUTHORIZATION`");
    assert_lacks(&format!("{}{}", imported.stdout, imported.stderr), "hush");

    let sandbox =
        sandbox.file("flow.yaml", imported.stdout).env("FLOW_HTTP_AUTHORIZATION", "new-token");
    assert_eq!(sandbox.redraft(&["run", "flow.yaml", "Oslo"]).exits(0).stdout, "Sunny\n");
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer new-token"));
}

#[test]
fn a_missing_node_is_named_harmlessly_and_fails_check() {
    let tool = json!({ "selectedTool": "mail\u{1b}[2J" });
    let utf16: Vec<u8> = format!("\u{feff}{}", export(&[("tool", tool)]))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let sandbox = Sandbox::new().file("export.json", utf16);
    let imported = sandbox.redraft(&["import", "export.json"]).exits(0);
    assert_has(&imported.stderr, r"missing: `tool`: This was a call to the tool `mail\u001b[2J`");
    assert_lacks(&imported.stdout, "\u{1b}");
    let checked = sandbox.file("flow.yaml", imported.stdout).redraft(&["check", "flow.yaml"]);
    assert_has(&checked.exits(2).stderr, "todo: replace");
}

#[test]
fn a_workspace_needs_a_choice_and_a_broken_file_prints_nothing() {
    let flow = export(&[("llm", json!({}))]).to_string();
    let workspace =
        json!({ "AgentFlowV2": [{ "name": "A" }, { "name": "B", "id": "1-2", "flowData": flow }] });
    let sandbox =
        Sandbox::new().file("all.json", workspace.to_string()).file("cut.json", "{\"nodes\": [");
    sandbox.redraft(&["import", "all.json"]).refuses("`--flow`");
    assert_has(
        &sandbox.redraft(&["import", "all.json", "--flow", "B"]).exits(0).stderr,
        "`1-2.yaml`",
    );
    sandbox.redraft(&["import", "cut.json"]).refuses("cannot import `cut.json`: it is not JSON");
    sandbox.redraft(&["import", "gone.json"]).refuses("cannot read `gone.json`");
}

#[cfg(unix)]
#[test]
fn a_retriever_searches_by_its_query_and_an_agent_calls_its_mcp_server() {
    let stores = json!([{ "documentStore": "1:Drinks" }]);
    let retriever = json!({ "retrieverKnowledgeDocumentStores": stores, "retrieverQuery": "tea" });
    let server = json!({ "command": "sh", "args": ["server.sh"] }).to_string();
    let config = json!({ "mcpServerConfig": server, "mcpActions": ["second"] });
    let tool = json!({ "agentSelectedTool": "customMCP", "agentSelectedToolConfig": config });
    let agent = json!({ "agentTools": [tool], "agentMessages": [{ "content": "From {{ n1 }}" }] });
    let model = Server::scripted([
        Reply::text("Steep tea."),
        // The server answers by a word in the request.
        Reply::Call("second", json!({ "say": "hello" })),
        Reply::text("Done."),
    ]);
    let sandbox = Sandbox::new()
        .served_by(&model)
        .env("PATH", &std::env::var("PATH").unwrap())
        .file("export.json", export(&[("retriever", retriever), ("agent", agent)]).to_string())
        .file("server.sh", include_str!("../../crates/mcp/tests/mcp/server.sh"))
        .file("knowledge/drinks/a.md", "Steep tea.")
        .file("knowledge/drinks/b.md", "Grind coffee.");
    let flow = sandbox.redraft(&["import", "export.json"]).exits(0).stdout;
    let ran = sandbox.file("flow.yaml", flow).redraft(&["run", "flow.yaml", "Not coffee"]);
    assert_eq!(ran.exits(0).stdout, "Done.\n");

    let asked: Vec<_> = model.asked("messages").iter().map(Value::to_string).collect();
    assert_has(&asked[0], "Steep tea.");
    assert_lacks(&asked[0], "Grind");
    assert_has(&asked[2], "From Steep tea.");
    assert_has(&asked[2], "Hello");
    assert_eq!(model.asked("tools")[1].as_array().unwrap().len(), 1);
}
