//! What a model is asked, and with which tools.

use redraft_flowise::Level;
use redraft_runtime::Runtime;
use serde_json::{Value, json};

use crate::drawing::{Drawing, assert_told};
use crate::running::{counting, problems, run};

fn agent(key: &str, value: Value) -> Drawing {
    Drawing::new().node("a", "agent", json!({})).set("a", key, value).wired("start>a")
}

pub(crate) fn with_server(config: &str) -> Drawing {
    let config = json!({ "mcpServerConfig": config, "mcpActions": r#"["read", "list"]"# });
    agent(
        "agentTools",
        json!([{ "agentSelectedTool": "customMCP", "agentSelectedToolConfig": config }]),
    )
}

#[tokio::test]
async fn memory_decides_what_each_node_is_shown() {
    let drawing =
        Drawing::new().llms("first blind full quoting").wired("start>first>blind>full>quoting");
    let drawing = ["first", "blind", "quoting"]
        .into_iter()
        .fold(drawing, |it, id| it.set(id, "llmEnableMemory", false));
    let drawing =
        drawing.set("blind", "llmUserMessage", "Ignored").set("full", "llmUserMessage", "Go on");
    let drawing = drawing.set(
        "quoting",
        "llmMessages",
        json!([{ "role": "user", "content": "{{ chat_history }}" }]),
    );
    let import = drawing.import();
    assert_told(&import, "ignored that while memory was off");
    let ran =
        run(&import, counting(), json!({ "question": "Tea?", "messages": "user: Earlier" })).await;
    assert_eq!([ran.message(0, 1), ran.message(1, 1)], ["Tea?", "Begin."]);
    for part in ["Go on", "Tea?", "Earlier", "first1", "blind2"] {
        assert!(ran.message(2, 1).contains(part), "{part}");
    }
    assert!(ran.message(3, 1).contains("full3"));
    assert!(!drawing.set("start", "startEphemeralMemory", true).import().yaml.contains("messages"));
}

#[tokio::test]
async fn a_form_is_the_flows_inputs() {
    let form = json!([
        { "type": "options", "name": "drink kind", "label": "Drink", "addOptions": [{ "option": "tea" }] },
        { "type": "number", "name": "cups", "addOptions": "" },
    ]);
    let drawing = Drawing::new().set("start", "startInputType", "formInput").set(
        "start",
        "formInputTypes",
        form,
    );
    let import = drawing
        .reply("say", "{{ $form.cups }} {{ $form.drink kind }} for {{ $vars.WHO }}")
        .wired("start>say")
        .import();
    assert_told(&import, "`WHO` is now an input");
    let ran =
        run(&import, counting(), json!({ "drink kind": "tea", "cups": 2, "WHO": "Ann" })).await;
    assert_eq!(ran.ending(), "completed 2 tea for Ann");
}

#[test]
fn models_keep_their_provider_and_their_settings() {
    for (provider, config, parts) in [
        (
            "chatAnthropic",
            json!({ "modelName": "c", "temperature": "0.5", "maxTokensToSample": "99" }),
            &["default: anthropic/c", "temperature: 0.5", "max_tokens: 99"][..],
        ),
        (
            "chatGoogleGenerativeAI",
            json!({ "modelName": "a", "customModelName": "b" }),
            &["default: gemini/b"],
        ),
        (
            "chatOpenAI",
            json!({ "modelName": "o3", "temperature": 0.9, "reasoningEffort": "low" }),
            &["reasoning_effort: low", "temperature is left out"],
        ),
        (
            "chatOpenAI",
            json!({ "modelName": "q", "basepath": "http://h/v1" }),
            &["base_url: http://h/v1", "api_key_env: FLOW_"],
        ),
        (
            "chatOllama",
            json!({ "modelName": "q", "baseUrl": "http://h:1" }),
            &["ollama/q", "http://h:1/v1"],
        ),
        (
            "awsChatBedrock",
            json!({ "model": "q" }),
            &["no provider for `awsChatBedrock`", "{{ env.FLOW_"],
        ),
    ] {
        let import =
            agent("agentModel", provider.into()).set("a", "agentModelConfig", config).import();
        assert_eq!(problems(&import), None);
        assert!(parts.iter().all(|part| import.yaml.contains(part)), "{}", import.yaml);
    }
}

#[test]
fn a_setting_that_is_not_understood_is_named_without_its_value() {
    let config = json!({ "modelName": "m", "topP": 0.125, "maxTokens": "lots", "topK": "" });
    let drawing = agent("agentModelConfig", config).set("a", "agentNovelty", "hush");
    let import = drawing
        .set("a", "agentMessages", json!([{ "role": "user", "content": "Hi", "extra": 1 }]))
        .import();
    assert_told(
        &import,
        "`agentMessages.extra`, `agentModelConfig.maxTokens`, `agentModelConfig.topP` and `agentNovelty`.",
    );
    assert!(!import.yaml.contains("hush") && !import.yaml.contains("0.125"));
}

#[test]
fn a_missing_node_keeps_the_flow_from_loading_and_a_missing_tool_does_not() {
    for kind in ["customFunction", "tool", "invented"] {
        let import = Drawing::new().node("n", kind, json!({})).wired("start>n").import();
        assert_eq!(import.notices[0].level, Level::Missing);
        assert!(problems(&import).unwrap().contains("todo"));
    }
    let drawing = agent("agentTools", json!([{ "agentSelectedTool": "arxiv" }]));
    let drawing = drawing.set("a", "agentToolsBuiltInOpenAI", r#"["web_search"]"#);
    let import = drawing
        .set("a", "agentKnowledgeDocumentStores", json!([{ "documentStore": "1:Papers" }]))
        .import();
    assert_told(&import, "`arxiv` and `web_search`");
    assert_told(&import, "the document store `Papers`");
    assert!(import.yaml.contains("knowledge: { papers: knowledge/papers }"));
    assert_eq!(problems(&import), None);
}

#[test]
fn an_mcp_server_comes_along_with_its_chosen_actions_and_its_command_is_pointed_out() {
    let drawing =
        with_server("{ command: 'npx', args: ['-y', '@acme/server-files', 'notes'], cwd: 'x' }");
    let import = drawing.import();
    assert_eq!(problems(&import), None);
    assert!(import.yaml.contains("tools: [files.read, files.list]"), "{}", import.yaml);
    assert_told(
        &import,
        "runs a command from the export on your machine: `npx -y @acme/server-files notes`",
    );
    assert_told(&import, "`cwd`");

    let mut guarded = drawing;
    guarded.saved("a")["data"]["inputs"]["agentTools"][0]["agentSelectedToolRequiresHumanInput"] =
        true.into();
    assert_told(&guarded.import(), "Flowise asked a person before each call");
    assert!(!guarded.import().yaml.contains("npx"));
}

#[test]
fn a_retriever_is_missing_until_its_folder_is_there() {
    let inputs =
        json!({ "retrieverKnowledgeDocumentStores": [{ "documentStore": "1:../Tea notes" }] });
    let import = Drawing::new().node("find", "retriever", inputs).wired("start>find").import();
    assert_told(&import, "`knowledge/tea_notes`");
    let (folder, runtime) =
        (tempfile::tempdir().unwrap(), Runtime::builder().env(|_| None).journal_in_memory());
    let (path, runtime) = (folder.path().join("flow.yaml"), runtime.build().unwrap());
    std::fs::write(&path, import.yaml).unwrap();
    assert!(runtime.load(&path).is_err());
    std::fs::create_dir_all(folder.path().join("knowledge/tea_notes")).unwrap();
    runtime.load(&path).unwrap();
}
