use serde_json::json;

use crate::load;

const FLOW: &str = "inputs:
  topic: string
  words: { type: integer, default: 200, maximum: 500 }
  formal: { type: boolean, default: false }
  tags: { type: array, items: { type: string }, default: [] }
steps: { only: { next: end } }";

#[test]
fn defaults_are_filled_in_the_order_of_the_file() {
    let inputs =
        load(FLOW).unwrap().inputs().accept(json!({ "words": 300.0, "topic": "tea" })).unwrap();
    assert_eq!(
        json!(inputs).to_string(),
        r#"{"topic":"tea","words":300,"formal":false,"tags":[]}"#
    );
}

#[test]
fn every_bad_input_is_named() {
    let error =
        load(FLOW).unwrap().inputs().accept(json!({ "topik": "tea", "words": 900 })).unwrap_err();
    insta::assert_snapshot!(error, @"
    input `topic` is required
    input `words` is not valid: 900 is greater than the maximum of 500
    there is no input `topik`; did you mean `topic`?
    ");
}

#[test]
fn text_takes_the_type_of_its_field() {
    let flow = load(FLOW).unwrap();
    let convert = |name, text| flow.inputs().convert(name, text);
    assert_eq!(convert("topic", "42"), json!("42"));
    assert_eq!(convert("words", " 42 "), json!(42));
    assert_eq!(convert("formal", "YES"), json!(true));
    assert_eq!(convert("tags", r#"["a"]"#), json!(["a"]));
    assert_eq!(convert("words", "many"), json!("many"));
}

#[test]
fn inputs_past_the_size_limit_are_refused() {
    let error =
        load(FLOW).unwrap().inputs().accept(json!({ "topic": "x".repeat(17 << 20) })).unwrap_err();
    assert_eq!(error.to_string(), "the inputs are over the limit of 16 MiB");
}
