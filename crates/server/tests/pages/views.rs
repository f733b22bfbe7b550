//! What each page shows, and what it never does.

use axum::http::StatusCode;
use redraft_runtime::agents::{ModelError, ModelErrorKind};
use redraft_runtime::{Line, Scripted, Verdict, json};

use crate::site::{EACH, REVIEWED, SIGNED, STRUCTURED, Site};

const MARKUP: &str = "</textarea></title>\"'><script>alert(1)</script><img src=x onerror=alert(1)>";

fn never_satisfied() -> Scripted {
    let verdict = Verdict { failed: vec!["plain".into()], score: 40, ..Verdict::retry("Plainer.") };
    let mut drafts = 0;
    Scripted::new().otherwise(move |request| {
        drafts += 1;
        if &*request.step == "review" {
            Line::from(verdict.clone())
        } else {
            format!("Try {drafts}.").into()
        }
    })
}

#[tokio::test]
async fn without_the_token_every_page_is_a_shell_with_no_data() {
    let site = Site::new(&[("secret-flow", REVIEWED)], never_satisfied()).await;
    let run = site.run("secret-flow", "A secret request").await;
    for path in ["/", "/flows/secret-flow", "/runs", &run, "/inbox", "/stats", "/no/such/page"] {
        let shell = site.page_with("wrong", path).await;
        assert_eq!(shell.status, StatusCode::UNAUTHORIZED, "{path}");
        assert_eq!(shell.texts("#page"), [""]);
        assert!(!shell.source.contains("secret"));
        let policy = shell.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert!(policy.contains("frame-ancestors 'none'"));
        assert_eq!(shell.headers["referrer-policy"], "no-referrer");
        assert!(!shell.headers.contains_key("set-cookie"));
    }
}

#[tokio::test]
async fn markup_in_inputs_replies_and_errors_stays_text_on_every_page() {
    let verdict = Verdict::retry(MARKUP);
    let failure = ModelError::new(ModelErrorKind::Request, MARKUP);
    let model = Scripted::new()
        .step("write", [MARKUP.to_owned(), format!("{MARKUP} again"), MARKUP.to_owned()])
        .step("write", [failure])
        .step("review", [verdict.clone(), verdict])
        .step("compose", [json!({ "title": MARKUP, "words": 1, "tags": [MARKUP] })]);
    let flows = [("reviewed", REVIEWED), ("signed", SIGNED), ("structured", STRUCTURED)];
    let site = Site::new(&flows, model).await;
    let mut paths = ["/runs", "/inbox", "/flows/reviewed"].map(str::to_owned).to_vec();
    for flow in ["reviewed", "signed", "structured", "signed"] {
        paths.push(site.run(flow, MARKUP).await);
    }
    let encoded = "%22%3E%3Cscript%3Ealert(1)%3C%2Fscript%3E";
    paths.extend(["/runs?flow=", "/runs/", "/flows/"].map(|path| format!("{path}{encoded}")));
    for path in &paths {
        let page = site.page(path).await;
        assert!(page.texts("main")[0].contains("<script>alert(1)</script>"), "{path}");
        assert!(page.texts("script, style, img, [onerror], [style]").is_empty(), "{path}");
    }
    assert_eq!(site.page(&paths[4]).await.texts(".edit textarea"), [MARKUP]);
}

#[tokio::test]
async fn a_flow_shows_its_bounds_its_worst_case_and_a_form_of_its_inputs() {
    let site = Site::new(&[("essay", REVIEWED), ("broken", "steps: 3")], Scripted::new()).await;
    let flows = site.page("/").await;
    assert_eq!(flows.attributes(".cards a", "href"), ["flows/essay"]);
    assert_eq!(flows.texts(".banner h2"), ["broken.yaml does not load"]);

    let flow = site.page("/flows/essay").await;
    assert_eq!(flow.texts(".graph .bounded text"), ["retry · max inputs.rounds ≤ 3"]);
    assert_eq!(flow.texts(".figures dd")[0], "8");
    assert_eq!(flow.texts("form label"), ["Request", "Rounds"]);
    assert_eq!(flow.attributes("form input", "value"), ["1"]);
    assert_eq!(flow.texts(".notice h2"), ["No runs here"]);
}

#[tokio::test]
async fn a_run_says_why_it_is_not_approved_and_where_it_went() {
    let site = Site::new(&[("essay", REVIEWED)], never_satisfied()).await;
    let run = site.page(&site.run("essay", "On tides").await).await;
    assert_eq!(run.texts("h1"), ["On tides"]);
    assert_eq!(run.texts(".standing"), ["Escalated A loop ran out before the draft passed."]);
    assert_eq!(run.texts(".timeline .name"), ["write", "review", "write", "review"]);
    assert_eq!(run.texts(".edge.exhausted[data-progress]"), ["retry exhausted"]);
    assert_eq!(run.texts(".draft:has(.tag) h3"), ["Draft 2"]);
    assert_eq!(run.texts("#review button"), ["Give more rounds", "Dismiss"]);
    assert_eq!(run.attributes("#review form", "data-body")[0], r#"{"seen_calls":4}"#);
}

#[tokio::test]
async fn the_inbox_holds_each_question_of_a_run_with_its_own_draft() {
    let model = Scripted::new().step("each[0]/write", ["Uno."]).step("each[1]/write", ["Dos."]);
    let site = Site::new(&[("signed", SIGNED), ("each", EACH)], model).await;
    assert_eq!(site.page("/inbox").await.texts(".notice h2"), ["Nothing needs you"]);
    site.run("each", "Both").await;
    site.run("signed", "A run that fails").await;

    let inbox = site.page("/inbox").await;
    assert_eq!(inbox.texts("nav .count"), ["2"]);
    assert_eq!(inbox.texts(".asks"), ["Is this right for one?", "Is this right for two?"]);
    assert_eq!(inbox.texts(".question .page"), ["Uno.", "Dos."]);
    assert_eq!(inbox.texts(".onward button"), ["Resume", "Dismiss"]);
}

#[tokio::test]
async fn runs_are_paged_and_filtered_and_counted_in_charts() {
    let site = Site::new(&[("essay", REVIEWED)], never_satisfied()).await;
    assert_eq!(site.page("/stats").await.texts(".notice h2"), ["No runs to count"]);
    for number in 1..=32 {
        site.run("essay", &format!("Essay {number}")).await;
    }
    let older = site.page("/runs?status=escalated").await.attributes("a.button", "href");
    assert_eq!(site.page(&format!("/{}", older[0])).await.texts("td a"), ["Essay 2", "Essay 1"]);
    assert!(site.page("/runs?status=waiting").await.texts("td a").is_empty());

    let stats = site.page("/stats?flow=essay").await;
    assert_eq!(stats.texts(".figures dd")[..2], ["32", "0%"]);
    assert_eq!(stats.texts(".columns text"), ["0%", "0%", "40", "40"]);
    assert_eq!(stats.texts(".charts tr > *"), ["plain", "", "100%", "32 of 32"]);
    assert_eq!(stats.attributes(".charts tr rect", "width"), ["100.00%"]);
}

#[tokio::test]
async fn a_bad_address_gets_a_page_that_names_the_cause() {
    let site = Site::new(&[("essay", REVIEWED)], Scripted::new()).await;
    let cases = [
        ("/flows/esay", 404, "essay"),
        ("/inbx", 404, "no page"),
        ("/runs/%ff", 400, "UTF-8"),
        ("/runs/f00", 404, "f00"),
        ("/runs?status=x", 400, "status"),
    ];
    for (path, status, cause) in cases {
        let page = site.page(path).await;
        assert_eq!(page.status, status, "{path}");
        assert!(page.texts(".notice p")[0].contains(cause), "{path}");
    }
}

#[tokio::test]
async fn a_stopped_run_offers_only_what_can_help() {
    let thrifty = format!("budget: {{ calls: 1 }}{REVIEWED}");
    let faulty = "inputs: { request: string }\nsteps: { write: { role: writer, prompt: '{{ inputs.request + 1 }}', next: end } }";
    let site = Site::new(&[("thrifty", &thrifty), ("faulty", faulty)], never_satisfied()).await;
    let spent = site.page(&site.run("thrifty", "Tides").await).await;
    assert_eq!(spent.texts("#review label"), ["Calls"]);
    assert_eq!(spent.texts("#review .field .hint"), ["1 of 1 spent"]);
    let broken = site.page(&site.run("faulty", "Tides").await).await;
    assert_eq!(broken.texts("#review button"), ["Dismiss"]);
    assert!(broken.texts("#review .hint")[0].contains("Change the flow"));
}
