//! Exports that are loose, broken or too large.

use redraft_flowise::{Level, import};
use serde_json::{Value, json};

use crate::drawing::{Drawing, mention, pairs};
use crate::running::problems;

#[test]
fn a_broken_export_is_refused_with_the_node_and_the_cause() {
    let two = || Drawing::new().llms("a b");
    let test = json!({ "conditions": [{ "operation": "resembles" }] });
    for (drawing, why) in [
        (two().wired("start>a>b>a"), "node `b` (b): its edge to `a` leads backwards"),
        (two().wired("start>a>gone"), "node `a` (a): it has an edge to `gone`"),
        (two().wired("start>a b>a"), "node `b` (b): no edge leads to it"),
        (two().jump("x", "gone", 1), "node `x` (x): it loops back to `gone"),
        (two().llms("a"), "node `a` (a): another node has the same id"),
        (two(), "node `start` (start): no edge leaves it"),
        (two().chooser("c").wired("start>c:2>a"), "node `c` (c): its edge to `a` leaves by none"),
        (two().set("a", "llmMessages", 5), "node `a` (a): `llmMessages` is not a list"),
        (two().inside("a", "b").wired("start>a"), "node `b` (b): it is inside a node that is no"),
        (two().node("c", "condition", test).wired("start>c"), "`resembles` is not an operation"),
        (two().node("i", "iteration", json!({})).wired("start>i"), "node `i` (i): it has no node"),
    ] {
        assert!(drawing.refusal().contains(why), "{}", drawing.refusal());
    }
    let chatflow =
        json!({ "nodes": [{ "id": "c_0", "data": { "name": "chatOpenAI" } }], "edges": [] });
    assert!(
        Drawing(chatflow)
            .refusal()
            .starts_with("node `chatOpenAI` (c_0): it belongs to a chatflow")
    );
}

#[test]
fn a_stored_record_and_a_workspace_give_the_same_flow() {
    let drawing = Drawing::new().llms("a").wired("start>a");
    let record = json!({ "id": "1-2", "name": "Test", "flowData": drawing.0.to_string() });
    let workspace = json!({ "AgentFlowV2": [{ "name": "Other" }, record] }).to_string();
    for (text, choice) in
        [(&record.to_string(), None), (&workspace, Some("Test")), (&workspace, Some("1-2"))]
    {
        let imported = import(text, "file", choice).unwrap();
        assert_eq!((imported.yaml, imported.id), (drawing.import().yaml, Some("1-2".to_owned())));
    }
    let refusal = import(&workspace, "file", None).unwrap_err().to_string();
    assert_eq!(refusal, "choose one of its flows: `Other`, `Test`");
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let saying = |text: String| Drawing::new().reply("say", &text).wired("start>say").refusal();
    assert!(saying("<div>".repeat(100)).contains("nested more than 64"));
    assert!(saying("<div>".repeat(100_000)).contains("5000 HTML tags"));
    assert!(
        saying("a ".repeat(600_000)).contains("`directReplyMessage` is over the limit of 1 MiB")
    );
    let talkers = Drawing::new()
        .llms(&"b".repeat(40))
        .reply("say", &"{{ runtime_messages_length }}".repeat(30_000));
    let talkers = talkers.llms(&"c".repeat(40)).wired(&format!(
        "start>{}>{}>say",
        "b".repeat(40),
        "c".repeat(40)
    ));
    assert!(talkers.refusal().contains("its flow would be over the limit of 2 MiB"));
    assert!(Drawing::new().llms(&"a ".repeat(500)).refusal().contains("500 nodes"));
    assert!(
        import(&" ".repeat(17 << 20), "test", None).unwrap_err().to_string().contains("16 MiB")
    );
    assert!(
        import(&"[".repeat(100_000), "test", None).unwrap_err().to_string().contains("recursion")
    );
    let doubling =
        Drawing::new().llms("a").jump("x", "a", 9).jump("y", "a", 9).wired("start>a>x a>y");
    assert!(doubling.refusal().contains("side by side"));
}

/// One of each kind of node that can load.
fn busy() -> Drawing {
    let field = json!([{ "key": "k", "type": "jsonArray", "jsonSchema": r#"{"n": {"type": "array", "items": {"type": "string"}}}"# }]);
    let test = json!([{ "type": "number", "value1": mention("$flow.state.s"), "operation": "larger", "value2": 1 }]);
    let http = json!({ "method": "POST", "url": "http://mock.test/{{ a }}", "headers": pairs(&[("A", "b")]), "body": r#"{"a": "{{ each }}"}"# });
    let drawing =
        Drawing::new().set("start", "startState", pairs(&[("s", "1")])).llms("a b").chooser("c");
    let drawing = drawing.set("a", "llmStructuredOutput", field).set(
        "b",
        "llmUpdateState",
        pairs(&[("s", "{{ output }}")]),
    );
    let drawing = drawing
        .node("each", "iteration", json!({ "iterationInput": "{{ a.output.k }}" }))
        .inside("each", "b");
    let drawing =
        drawing.node("test", "condition", json!({ "conditions": test })).node("send", "http", http);
    let drawing = drawing
        .node("ok", "humanInput", json!({ "humanInputDescription": "Go?" }))
        .jump("x", "a", 2)
        .reply("say", "{{ send }}");
    drawing.wired("start>a>each>test:0>c:0>send>say test:1>ok:1>x")
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, it)| (index.to_string(), it));
    let entries = value.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it));
    for (key, inner) in items.chain(entries) {
        all.push(format!("{at}/{key}"));
        pointers(inner, &format!("{at}/{key}"), all);
    }
}

#[test]
fn no_mutation_panics_and_what_is_imported_loads_unless_it_says_otherwise() {
    let (whole, mut places) = (busy().0, Vec::new());
    assert_eq!(problems(&busy().import()), None);
    pointers(&whole, "", &mut places);
    let odd = json!([
        null,
        true,
        -1,
        1e300,
        "",
        "{{",
        "{{ output.x }}",
        "{{ $iteration }}",
        "{{ loop_count }}",
        "<p>é</p>",
        "\u{1b}\n",
        [],
        [[]],
        {},
        [{}]
    ]);
    let (mut random, mut imported) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..800 {
        let mut export = whole.clone();
        for _ in 0..random.usize(1..3) {
            let other = whole.pointer(random.choice(&places).unwrap());
            let new = if random.bool() { other } else { random.choice(odd.as_array().unwrap()) };
            if let Some(old) = export.pointer_mut(random.choice(&places).unwrap()) {
                *old = new.unwrap().clone();
            }
        }
        let Ok(import) = import(&export.to_string(), "test", None) else { continue };
        let is_incomplete = import.notices.iter().any(|notice| notice.level == Level::Missing);
        let problems = problems(&import);
        assert_eq!(
            problems.is_some(),
            is_incomplete,
            "{}\n{}",
            problems.unwrap_or_default(),
            import.yaml
        );
        imported += 1;
    }
    assert!(imported > 100, "only {imported} were imported");
}
