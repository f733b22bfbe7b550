//! An export's text stays text, and reads well.

use serde_json::json;

use crate::drawing::{Drawing, assert_told, mention, pairs};
use crate::running::{counting, problems};

async fn said(text: &str) -> String {
    Drawing::new().reply("say", text).wired("start>say").run(counting()).await.result.to_string()
}

#[test]
fn a_small_export_reads_as_a_person_would_write_it() {
    let system =
        "<p>You <strong>edit</strong>:</p><ul><li><p>spelling</p></li><li><p>tone</p></li></ul>";
    let mut drawing =
        Drawing::new().llms("a").jump("again", "a", 3).set("start", "startEphemeralMemory", true);
    drawing = drawing.set("a", "llmMessages", json!([{ "role": "system", "content": system }]));
    drawing = drawing.set("a", "llmUserMessage", mention("question")).node(
        "n",
        "stickyNote",
        json!({ "note": "Three passes." }),
    );
    drawing.saved("a")["data"]["label"] = "Copy Editor".into();
    for (id, x) in [("start", 0), ("a", 100), ("n", 90)] {
        drawing.saved(id)["position"] = json!({ "x": x, "y": 0 });
    }
    let expected = r#"name: test

inputs:
  question: string

# An export holds no credentials. Set `OPENAI_API_KEY`.
models:
  default: openai/gpt-4o-mini

steps:
  # Three passes.
  copy_editor:
    role: agent
    context: transcript
    system: |-
      You **edit**:

      - spelling
      - tone
    prompt: "{{ inputs.question }}"
    next: { to: copy_editor, max: 2 }
"#;
    assert_eq!(drawing.wired("start>a>again").import().yaml, expected);
}

#[test]
fn a_long_line_is_never_folded_within_an_expression() {
    let text = "Say {{ question }} ".repeat(30);
    let yaml = Drawing::new().reply("say", &text).wired("start>say").import().yaml;
    assert_eq!(yaml.matches("{{ inputs.question }}").count(), 30, "{yaml}");
}

#[tokio::test]
async fn html_becomes_markdown_with_nothing_escaped() {
    let html =
        r"<p>1. a_b * [c] &lt;d&gt; &amp; C:\e\_f</p><p># g<br>h</p><pre><code>\*x</code></pre>";
    assert_eq!(said(html).await, "1. a_b * [c] <d> & C:\\e\\_f\n\n# g\nh\n\n```\n\\*x\n```");
    assert_eq!(said("<task>A &amp; <b>B</b></task>").await, "<task>A &amp; <b>B</b></task>");
}

#[tokio::test]
async fn what_looks_like_a_template_is_not_run() {
    for text in [
        "{{ 7 * 7 }}",
        "{% include \"/etc/hostname\" %}\nx",
        "{# a #} {{",
        "{{{ env.HOME }}}",
        "{{ \"a\" }}",
    ] {
        assert_eq!(said(text).await, text);
    }
    assert_eq!(said("{{{ question }}}").await, "{Tea?}");
    assert_told(
        &Drawing::new().reply("say", "{{ nobody }}").wired("start>say").import(),
        "`{{ nobody }}` has no value",
    );
}

#[tokio::test]
async fn any_text_comes_through_the_file_unchanged() {
    let parts = [
        "a",
        "no",
        "1e3",
        " ",
        "  ",
        "\n",
        "\t",
        ": ",
        " #",
        "- ",
        "\"",
        "'",
        "\\",
        "{",
        "}",
        "%",
        "#",
        ",",
        "[",
        "|",
        "*",
        "&",
        "~",
        "---",
        "\u{1b}[31m",
        "\u{85}",
        "\u{2028}",
        "\u{feff}",
        "é",
        "some longer words to fold",
    ];
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..150 {
        let text: String =
            (0..random.usize(1..14)).map(|_| parts[random.usize(..parts.len())]).collect();
        let mut drawing = Drawing::new().reply("say", "{{ $flow.state.k }}").node(
            "n",
            "stickyNote",
            json!({ "note": text }),
        );
        drawing =
            drawing.llms("a").set("a", "llmUserMessage", format!("<{}>", text.replace('}', "")));
        drawing.saved("say")["data"]["label"] = text.clone().into();
        let drawing = drawing
            .set("start", "startState", pairs(&[("k", &text), (&format!("{text}k2"), "")]))
            .wired("start>a>say");
        let yaml = drawing.import().yaml;
        assert!(!yaml.contains(|c: char| c.is_control() && !c.is_ascii_whitespace()), "{yaml}");
        let ran = drawing.run(counting()).await;
        assert_eq!(ran.result.to_string(), text, "{yaml}");
        assert!(ran.message(0, 1).starts_with(&format!("<{}>", text.replace('}', ""))), "{yaml}");
    }
}

#[test]
fn any_label_gives_a_name_of_its_own() {
    let mut drawing = Drawing::new().llms("a b c d e f").wired("start>a>b>c>d>e>f");
    for (id, label) in
        [("a", "End"), ("b", "end"), ("c", "1: #x"), ("d", "翻訳"), ("e", "🙂"), ("f", "null")]
    {
        drawing.saved(id)["data"]["label"] = label.into();
    }
    let import = drawing.set("f", "llmUserMessage", "{{ d }}").import();
    assert_eq!(problems(&import), None);
    for name in ["end_2", "end_3", "step_1_x", "翻訳", "step", "\"null\""] {
        assert!(import.yaml.contains(&format!("\n  {name}:\n")), "{}", import.yaml);
    }
}
