//! What a Condition decides, and the state that it reads.

use redraft_runtime::Scripted;
use serde_json::{Value, json};

use crate::drawing::{Drawing, assert_told, mention, pairs};
use crate::running::problems;

fn testing(kind: &str, left: &str, operation: &str, right: impl Into<Value>) -> Drawing {
    let test =
        json!({ "type": kind, "value1": left, "operation": operation, "value2": right.into() });
    let drawing =
        Drawing::new().llms("a").node("test", "condition", json!({ "conditions": [test] }));
    drawing.reply("yes", "true").reply("no", "false").wired("start>a>test:0>yes test:1>no")
}

async fn decides(drawing: &Drawing, reply: impl Into<Value>, expected: bool) {
    let reply = reply.into();
    let ran = drawing.run(Scripted::new().step("a", [reply.clone()])).await;
    assert_eq!(ran.ending(), format!("completed {expected}"), "{reply}\n{}", drawing.import().yaml);
}

#[tokio::test]
async fn text_is_compared_without_its_markdown_but_with_its_case() {
    for (operation, other, holds, fails) in [
        ("equal", "<p>WRITER</p>", "**WRITER**", "writer"),
        ("equal", "<p><strong>Very</strong> good</p>", "Very *good*", "Very good."),
        ("equal", "WRITER", "# WRITER", "WRITER*"),
        ("equal", "- Yes", "[Yes](http://a)", "-Yes"),
        ("isEmpty", "", "<br>", "0"),
        ("notEqual", "A_B", "AB", "`A_B`"),
        ("contains", "OK", "It is **OK**.", "ok"),
        ("contains", "a.c (d)", "**a.c** (d)!", "abc (d)"),
        ("notContains", "OK", "ok", "OK then"),
        ("notContains", "no way", "no", "There is no way"),
        ("startsWith", "Yes", "**Yes**, it is", "Oh Yes"),
        ("startsWith", "Yes, it", "**Yes**, it is", "Yes it"),
        ("endsWith", "DONE", "All **DONE**", "DONE."),
        ("endsWith", "is \"done\"", "It is \"done\"", "is done"),
        ("regex", r"^\d{2}$", "**42**", "421"),
        ("equal", "{{ question }}", "*Tea?*", "Tea"),
        ("equal", "Q: {{ question }}", "Q: Tea?", "Tea?"),
    ] {
        let drawing = testing("string", &mention("a"), operation, other);
        decides(&drawing, holds, true).await;
        decides(&drawing, fails, false).await;
    }
    decides(&testing("string", "Tea or coffee", "contains", "{{ a }}"), "coffee", true).await;
}

#[tokio::test]
async fn text_counts_as_its_leading_number_or_as_nought() {
    let drawing = testing("number", "{{ a }}", "largerEqual", "<p>7.5</p>");
    for (reply, expected) in [
        ("10", true),
        ("8/10", true),
        ("85%.", true),
        ("8pts", true),
        ("1e1", true),
        ("7.4", false),
        ("nine", false),
    ] {
        decides(&drawing, reply, expected).await;
    }
    decides(&testing("number", "{{ a }}", "equal", "none"), "nothing", true).await;
}

#[tokio::test]
async fn fields_are_compared_as_their_text_through_the_state_too() {
    let fields = [("score", "number"), ("ok", "boolean"), ("note", "string")];
    let fields: Value =
        fields.iter().map(|(key, kind)| json!({ "key": key, "type": kind })).collect();
    let updates = pairs(&[("draft", &mention("output.score")), ("is ok", "Is: {{ output.ok }}")]);
    for (kind, left, operation, right, expected) in [
        ("number", "a.output.score", "smaller", "10", true),
        ("number", "$flow.state.draft", "larger", "9", false),
        ("string", "$flow.state.draft", "equal", "9", true),
        ("string", "$flow.state.is ok", "equal", "false", true),
        ("string", "a.output.ok", "notEmpty", "", true),
        ("string", "a.output.note", "isEmpty", "", true),
        ("boolean", "a.output.ok", "equal", "false", false),
    ] {
        let drawing = testing(kind, &mention(left), operation, right);
        let drawing = drawing.set("a", "llmStructuredOutput", fields.clone()).set(
            "a",
            "llmUpdateState",
            updates.clone(),
        );
        assert_told(&drawing.import(), "without the text around it");
        decides(&drawing, json!({ "score": 9, "ok": false, "note": "" }), expected).await;
    }
}

#[tokio::test]
async fn an_enum_is_compared_plainly_even_with_what_it_cannot_be() {
    let field = json!([{ "key": "next", "type": "enum", "enumValues": "A, B" }]);
    let on = |value| {
        testing("string", "{{ a.output.next }}", "equal", value).set(
            "a",
            "llmStructuredOutput",
            field.clone(),
        )
    };
    assert!(on("B").import().yaml.contains(r#"{ when: steps.a.next == "B", to: "yes" }"#));
    decides(&on("B"), json!({ "next": "B" }), true).await;
    decides(&on("C"), json!({ "next": "B" }), false).await;
}

#[test]
fn a_pattern_that_only_javascript_has_must_be_rewritten() {
    let import = testing("string", "{{ a }}", "regex", "a(?=b)").import();
    assert_told(&import, "look-around");
    assert!(problems(&import).unwrap().contains("not a regular expression"));
}
