//! The journal as a store: owners, listings, history, size and format.

use std::path::Path;

use futures_util::future::join_all;
use redraft_runtime::{Budget, Builder, Filter, Scripted, Status, Verdict, json};
use rusqlite::Connection;

use crate::embedding::Hangs;
use crate::{GATED, begin, builder, drafts, ending, finish, inputs, load, refusal};

fn at(store: &Path) -> Builder {
    builder().journal(store.join("runs.db"))
}

fn passing() -> Scripted {
    Scripted::new().otherwise(|request| {
        if &*request.step == "writer" { json!("A") } else { json!(Verdict::proceed()) }
    })
}

#[tokio::test]
async fn a_run_has_one_owner_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let (sender, mut calls) = tokio::sync::mpsc::unbounded_channel();
    let (owner, flow) = load(at(folder.path()).model(Hangs(sender)), GATED);
    let run = owner.start(&flow, inputs(&flow), Budget::default()).await.unwrap();
    calls.recv().await.unwrap();

    let other = at(folder.path()).model(passing()).build().unwrap();
    for runtime in [&owner, &other] {
        assert!(
            refusal(runtime.resume("last"))
                .await
                .contains(&format!("at work in process {}", std::process::id()))
        );
        assert_eq!(runtime.journal().prune(Filter::default()).await.unwrap(), 0);
        let result = runtime.journal().result("last").await.unwrap();
        assert_eq!(
            (ending(&result).as_str(), result.interrupted),
            (r#"running "A" in 1 calls"#, false)
        );
    }
    run.canceller().cancel();
    run.result().await.unwrap();
    assert!(finish(other.resume("last")).await.approved);
}

#[test]
fn a_run_torn_down_with_its_process_shows_as_interrupted_and_can_be_taken() {
    let folder = tempfile::tempdir().unwrap();
    let process = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    process().block_on(async {
        let (sender, mut calls) = tokio::sync::mpsc::unbounded_channel();
        let (runtime, flow) = load(at(folder.path()).model(Hangs(sender)), GATED);
        runtime.start(&flow, inputs(&flow), Budget::default()).await.unwrap();
        calls.recv().await.unwrap();
    });
    process().block_on(async {
        let runtime = at(folder.path()).model(passing()).build().unwrap();
        assert!(runtime.journal().result("last").await.unwrap().interrupted);
        assert_eq!(
            ending(&finish(runtime.resume("last")).await),
            r#"completed approved "A" in 2 calls"#
        );
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn many_runtimes_share_a_new_store() {
    let folder = tempfile::tempdir().unwrap();
    let runtimes: Vec<_> =
        (0..6).map(|_| load(at(folder.path()).model(passing()), GATED)).collect();
    let runs =
        runtimes.iter().cycle().take(120).map(|(runtime, flow)| runtime.run(flow, inputs(flow)));
    assert!(join_all(runs).await.into_iter().all(|outcome| outcome.unwrap().result().approved));
    assert_eq!(
        runtimes[0]
            .0
            .journal()
            .count(Filter { approved: Some(true), ..Filter::default() })
            .await
            .unwrap(),
        120
    );
}

#[tokio::test]
async fn runs_are_listed_newest_first_filtered_and_pruned() {
    let (runtime, first) = begin(builder().model(passing()), GATED, "").await;
    let other = runtime.load_str("other.yaml", GATED).unwrap();
    let second = finish(runtime.start(&other, inputs(&other), "calls=1".parse().unwrap())).await;
    let journal = runtime.journal();
    let listed = async |filter| journal.runs(filter).await.unwrap();

    assert_eq!(listed(Filter::default()).await, [second.clone(), first.clone()]);
    for filter in [
        Filter { limit: Some(1), ..Filter::default() },
        Filter { flow: Some("other".into()), ..Filter::default() },
        Filter { statuses: vec![Status::Escalated, Status::Failed], ..Filter::default() },
        Filter { reason: second.reason, approved: Some(false), ..Filter::default() },
        Filter { since: Some(second.started), ..Filter::default() },
    ] {
        assert_eq!(listed(filter).await, std::slice::from_ref(&second));
    }
    assert_eq!(
        journal.prune(Filter { before: Some(second.started), ..Filter::default() }).await.unwrap(),
        1
    );
    assert_eq!(listed(Filter::default()).await, [second]);
    assert!(finish(runtime.resume("last").budget("calls=9".parse().unwrap())).await.approved);
}

#[tokio::test]
async fn the_history_holds_every_prompt_and_reply_as_it_was() {
    // The second draft begins with the byte that the store marks its own references with.
    let written = ["Tea. ".repeat(40) + "One", "\u{1}0".to_owned()];
    let verdicts = [json!("junk"), json!(Verdict::retry("No.")), json!(Verdict::proceed())];
    let model = Scripted::new().step("writer", written.clone()).step("reviewer", verdicts);
    let growing = GATED.replace(
        "role: writer",
        "role: writer, prompt: 'Écris, encore et encore {{ \"é\" if draft else \"è\" }}'",
    );
    let (runtime, _) = begin(builder().model(model.clone()), &growing, "calls=2").await;
    finish(runtime.resume("last").budget("calls=9".parse().unwrap())).await;

    let history = runtime.journal().history("last").await.unwrap();
    let calls: Vec<_> = history.steps.iter().flat_map(|visit| &visit.calls).collect();
    assert!(
        calls
            .iter()
            .map(|call| &call.messages)
            .eq(model.requests().iter().map(|request| &request.messages))
    );
    assert_eq!(
        (calls[1].reply.as_deref(), calls[1].fault.is_some(), history.steps[1].usage.calls),
        (Some("junk"), true, 2)
    );
    assert_eq!(json!([history.steps[2].replaced, history.steps[2].draft]), json!(written));
    assert_eq!(json!(history)["inputs"], json!({ "request": "Write about tea." }));
}

async fn bytes_stored_for(rounds: usize, writer: &str) -> u32 {
    let folder = tempfile::tempdir().unwrap();
    let flow = GATED
        .replace("max: 2", &format!("max: {}", rounds - 1))
        .replace("role: writer", &format!("role: writer, {writer}"))
        + "state: { log: '' }";
    let model =
        Scripted::new().step("writer", drafts(rounds).map(|draft| draft + &" tea".repeat(1_000)));
    begin(at(folder.path()).model(model.otherwise(|_| Verdict::retry("Again."))), &flow, "").await;
    let sql = "SELECT sum(length(body) + length(texts)) FROM records";
    Connection::open(folder.path().join("runs.db"))
        .unwrap()
        .query_row(sql, [], |row| row.get(0))
        .unwrap()
}

#[tokio::test]
async fn storage_grows_in_step_with_the_run_even_where_its_prompts_grow() {
    let logging =
        "prompt: 'So far: {{ state.log }} Go on.', set: { log: '{{ state.log }}{{ draft }}' }";
    for (writer, copies) in [("context: transcript", 2), (logging, 3)] {
        let (short, long) =
            (bytes_stored_for(10, writer).await, bytes_stored_for(80, writer).await);
        assert!(long < short * 9, "{short} bytes for 10 rounds, {long} for 80");
        assert!(long < 80 * 4_000 * copies, "80 drafts of 4 KB took {long} bytes");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_store_is_private_to_the_user() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join("home");
    let path = home.to_str().unwrap().to_owned();
    let builder = redraft_runtime::Runtime::builder()
        .env(move |name| (name == "REDRAFT_HOME").then(|| path.clone()));
    let _open = begin(builder.model(passing()), GATED, "").await;
    for path in [home.clone(), home.join("runs.db"), home.join("runs.db-wal")] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test]
async fn a_store_that_is_not_ours_to_change_is_refused_untouched() {
    let cases = [
        ("PRAGMA user_version = 99", "has format 99"),
        ("CREATE TABLE recipes (name)", "another program's database"),
    ];
    for (sql, complaint) in cases {
        let folder = tempfile::tempdir().unwrap();
        let store = folder.path().join("runs.db");
        Connection::open(&store).unwrap().execute_batch(sql).unwrap();
        let (before, model) = (std::fs::read(&store).unwrap(), passing());
        let (runtime, flow) = load(at(folder.path()).model(model.clone()), GATED);
        assert!(
            refusal(runtime.start(&flow, inputs(&flow), Budget::default()))
                .await
                .contains(complaint)
        );
        assert_eq!((std::fs::read(&store).unwrap(), model.requests().len()), (before, 0));
    }
}
