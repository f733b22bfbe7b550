//! The flows in `flows/`: their own test files, and real runs against servers on loopback.

use serde_json::{Value, json};

use crate::support::flows::{CONTENT_GENERATOR, cms_brief, cms_content, one_round, shipped};
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

fn run(sandbox: &Sandbox, flow: &str, inputs: &[&str]) -> Value {
    let ran = sandbox.redraft(&[&["run", &shipped(flow), "--json"], inputs].concat()).exits(0);
    assert_lacks(&ran.stderr, "warning");
    ran.json()
}

fn prompt(model: &Server, call: usize) -> String {
    model.asked("messages")[call].to_string()
}

fn pass() -> Reply {
    Reply::verdict("proceed", 90, "Good.")
}

#[test]
fn every_test_file_passes_and_takes_each_route_that_can_be_taken() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/flows");
    let ran = Sandbox::new().redraft(&["test", folder]).exits(0);

    assert_has(&ran.stdout, "routes taken");
    assert!(!ran.stdout.contains("no case took"), "{}", ran.stdout);
}

#[test]
fn both_content_generators_deliver() {
    for flow in ["content-generator", "content-generator-explicit"] {
        let model = Server::scripted(one_round());
        assert_eq!(run(&Sandbox::new().served_by(&model), flow, &["Tea"])["output"], "# Final");
    }
}

#[test]
fn the_quality_gate_shows_a_rewrite_what_was_wrong_and_posts_what_it_accepts() {
    let good = "word ".repeat(159) + "end";
    let model = Server::scripted([Reply::text("Too short."), Reply::text(&good)]);
    let api = Server::scripted([Reply::status(201, "")]);
    let sandbox = Sandbox::new().served_by(&model);

    sandbox.redraft(&["run", &shipped("quality-gate"), "Tea"]).refuses("API_BASE_URL is not set");
    let sandbox = sandbox.env("API_BASE_URL", api.url());
    assert_eq!(run(&sandbox, "quality-gate", &["Tea", "-i", "pause=1ms"])["approved"], true);

    assert_has(&prompt(&model, 0), "about 200 words on the topic below, in a professional tone");
    assert_has(&prompt(&model, 1), "Too short.");
    assert_has(&prompt(&model, 1), "It has 2 words, and must be within 20% of 200. Add about 198.");
    let post = &api.requests()[0];
    assert_has(&post.head, "POST /v1/content ");
    assert_eq!(post.body, json!({ "topic": "Tea", "content": good, "score": 100, "attempts": 2 }));
}

#[test]
fn a_slack_message_gets_as_many_as_ten_rounds_and_no_more() {
    let round = |n| [Reply::Text(format!("Draft {n}")), Reply::verdict("retry", 50, "Shorter.")];
    let model = Server::scripted((1..=10).flat_map(round));
    let sandbox = Sandbox::new().served_by(&model);

    let result = run(&sandbox, "slack-message", &["Ana: Hi.", "-i", "rounds=10"]);
    assert_eq!(result["output"], "Draft 10");
    assert_has(&prompt(&model, 2), "Shorter.");
    let eleven = ["run", &shipped("slack-message"), "Ana: Hi.", "-i", "rounds=11"];
    sandbox.redraft(&eleven).refuses("rounds");
}

#[test]
fn the_cms_pipeline_posts_a_review_task_with_both_reports() {
    let model =
        Server::scripted([cms_brief(), cms_content("A", ""), cms_content("A", "A desk"), pass()]);
    let api = Server::scripted([Reply::status(201, "")]);
    let sandbox = Sandbox::new().served_by(&model).env("API_BASE_URL", api.url());
    let sandbox = sandbox.env("SMTP_URL", &api.url().replace("http", "smtp"));
    let sandbox = sandbox.env("ALERT_FROM", "a@example.com").env("ALERT_TO", "b@example.com");
    assert_eq!(run(&sandbox, "cms-pipeline", &["A post"])["approved"], true);

    assert_has(&prompt(&model, 1), "B-3: Say");
    assert_has(&prompt(&model, 2), "S-5: An image is missing its alt text");
    let task = &api.requests()[0].body;
    assert_eq!(task["content"]["images"][0]["alt"], "A desk");
    assert_eq!(task["reports"]["schema"]["score"], 100);
    assert_eq!(task["reports"]["brand"]["feedback"], "Good.");
}

#[test]
fn translations_keep_the_order_of_their_languages() {
    let model = Server::answering(|request| {
        let asked = request.body["messages"].to_string();
        assert_has(&asked, "Arbeitsbereich");
        match asked.split_once("Translate the text below into ") {
            Some((_, rest)) => Reply::Text(format!("In {}.", &rest[..2])),
            None => pass(),
        }
    });
    let sandbox = Sandbox::new().served_by(&model);

    assert_eq!(run(&sandbox, "translation", &["Hi", "-i", "language=Welsh"])["output"], "In We.");
    let output = run(&sandbox, "translate-many", &["Hi"])["output"].to_string();
    assert_eq!(output, r#"{"French":"In Fr.","German":"In Ge.","Japanese":"In Ja."}"#);
}

#[test]
fn an_seo_article_is_mended_by_edits() {
    let draft = format!("# Tea\n\n## Why\n\n{}See our shop.", "It is good to drink. ".repeat(10));
    let edit =
        json!({ "edits": [{ "find": "our shop", "replace": "[our shop](https://a.example)" }] });
    let model =
        Server::scripted([Reply::Text(draft), pass(), Reply::Text(edit.to_string()), pass()]);
    let inputs = ["Drinks", "-i", "keyword=tea", "-i", "link=https://a.example"];

    let result = run(&Sandbox::new().served_by(&model), "seo-article", &inputs);
    assert_has(&prompt(&model, 2), "L-1: Add a Markdown link");
    assert_has(result["output"].as_str().unwrap(), "See [our shop](https://a.example).");
    assert_eq!(result["approved"], true);
}

#[test]
fn a_list_of_no_languages_is_refused() {
    let arguments = ["run", &shipped("translate-many"), "Hi", "-i", "languages=[]"];
    Sandbox::new().redraft(&arguments).refuses("input `languages`");
}

#[test]
fn token_caps_bound_the_cost_of_whichever_model_is_chosen() {
    let usd = |flow: &str, model: &str| {
        let check = ["check", "flow.yaml", "--json", "--model", model];
        Sandbox::with_flow(flow).redraft(&check).exits(0).json()["bound"]["usd"].as_f64().unwrap()
    };
    // 69 calls of 32,000 and 8,000 tokens, at $2.50 and $10 a million.
    assert!((usd(CONTENT_GENERATOR, "openai/gpt-4o") - 11.04).abs() < 0.01);
    // This model takes less than the flow allows.
    let [asked, taken] = ["8000", "4096"]
        .map(|cap| usd(&CONTENT_GENERATOR.replace("8000", cap), "azure/gpt-4-turbo"));
    assert!((asked - taken).abs() < 0.01, "{asked} and {taken}");

    let model = Server::scripted(one_round());
    let sandbox = Sandbox::new().served_by(&model).env("REDRAFT_MODEL", "openai/mine");
    run(&sandbox, "content-generator", &["Tea"]);
    let body = &model.requests()[1].body;
    assert_eq!(body.get("max_tokens").unwrap_or(&body["max_completion_tokens"]), 8000);
}
