//! Models in a folder of the user's, and what can be wrong with one.

use redraft_agents::ModelErrorKind;
use serde_json::{Value, json};

use crate::support::User;
use crate::support::tiny::{Habit, Tiny};

fn llama() -> Tiny {
    Tiny::llama(Habit::Letters)
}

async fn assert_refused(tiny: Tiny, expected: &str) {
    let folder = tiny.write();
    let path = folder.path().to_str().unwrap();
    let error = User::new(&[]).fail_to_open(path).await;
    assert_eq!(error.kind, ModelErrorKind::Setup);
    assert!(error.message.starts_with(&format!("cannot use the model in {path}: ")), "{error}");
    assert!(error.message.contains(expected), "{error}");
}

#[tokio::test]
async fn a_folder_opens_under_its_path() {
    let folder = llama().write();
    let (path, user) = (folder.path().to_str().unwrap(), User::new(&[]));
    assert_eq!(user.open(path).await.unwrap().name, path);
    assert_eq!(user.heard(""), [&format!("loading: {path}"), "ready"]);
}

#[tokio::test]
async fn a_missing_or_damaged_file_is_named() {
    for (file, bytes) in llama().0 {
        let mut tiny = llama();
        tiny.0.remove(&file);
        assert_refused(tiny.clone(), &format!("{file}: ")).await;
        tiny.0.insert(file.clone(), bytes[..bytes.len() / 2].into());
        assert_refused(tiny, &format!("{file}: ")).await;
    }
}

#[tokio::test]
async fn a_configuration_that_cannot_run_is_explained() {
    let cases = [
        ("model_type", json!("mamba"), "the architecture \"mamba\" is not supported"),
        ("rope_scaling", json!({ "factor": 8 }), "`rope_scaling` is supported only when"),
        ("attention_bias", json!(true), "`attention_bias` is supported only when it is false"),
        ("num_key_value_heads", json!(3), "do not divide evenly"),
        ("num_attention_heads", json!(0), "expected a nonzero"),
        (
            "intermediate_size",
            json!(96),
            "`model.layers.0.mlp.gate_proj.weight` of the shape [96, 32]",
        ),
        ("num_hidden_layers", json!(3), "no `model.layers.2."),
    ];
    for (key, value, expected) in cases {
        assert_refused(llama().with("config.json", key, value), expected).await;
    }
}

#[tokio::test]
async fn a_model_needs_a_working_chat_template() {
    let with_template = |source| llama().with("tokenizer_config.json", "chat_template", source);
    assert_refused(with_template(Value::Null), "use a chat or instruct model").await;
    assert_refused(with_template(json!("{% for")), "chat template: syntax error").await;
}

#[tokio::test]
async fn a_bad_thread_count_is_named() {
    let folder = llama().write();
    let user = User::new(&[("REDRAFT_LOCAL_THREADS", "0")]);
    let error = user.fail_to_open(folder.path().to_str().unwrap()).await;
    assert_eq!(error.message, "REDRAFT_LOCAL_THREADS is \"0\", not a whole number above zero");
}
