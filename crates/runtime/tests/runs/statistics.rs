//! Statistics, on runs whose every figure can be worked out by hand.

use std::time::Duration;

use async_trait::async_trait;
use redraft_runtime::agents::{ModelError, Reply, Request, Sink};
use redraft_runtime::stats::Rates;
use redraft_runtime::{Filter, Model, Runtime, Scripted, Stats, Verdict, json};

use crate::{GATED, builder, drafts, finish, inputs, load, scored};

async fn stats(runtime: &Runtime) -> Stats {
    runtime.stats(Filter::default()).await.unwrap()
}

async fn run_on(runtime: &Runtime, yaml: &str) {
    let flow = runtime.load_str("test.yaml", yaml).unwrap();
    finish(runtime.start(&flow, inputs(&flow), redraft_runtime::Budget::default())).await;
}

/// `first passes/pieces retries/verdicts`.
fn brief(rates: Rates) -> String {
    format!("{}/{} {}/{}", rates.first_passes, rates.pieces, rates.retries, rates.verdicts)
}

fn rules(stats: &Stats) -> Vec<String> {
    stats.gates[0].rules.iter().map(|rule| format!("{} {}", rule.id, brief(rule.rates))).collect()
}

fn checked(rules: &str) -> String {
    format!("steps:\n  gate: {{ check: {{ rules: {{ {rules} }} }}, next: end }}")
}

#[tokio::test]
async fn each_item_of_a_map_is_a_piece_and_so_is_each_run_of_the_sub_flow() {
    let yaml = "steps:
  each:
    for_each: '[1, 2, 3]'
    max_items: 3
    with: { n: '{{ item }}' }
    flow:
      inputs: { n: integer }
      steps:
        write: { set: { draft: 'Try {{ visits.write }}' }, next: gate }
        gate:
          check: { rules: { late: { assert: visits.write >= inputs.n }, calm: { assert: 'true' } } }
          routes: { proceed: end, retry: { to: write, max: 5 } }
    next: [{ when: visits.each < 2, to: each, max: 1 }, end]";
    let runtime = builder().build().unwrap();
    run_on(&runtime, yaml).await;
    let stats = stats(&runtime).await;
    let [gate] = &stats.gates[..] else { panic!("{:?}", stats.gates) };
    assert_eq!((&*gate.step, &*brief(gate.rates)), ("each/gate", "2/6 6/12"));
    assert_eq!(rules(&stats), ["late 2/6 6/12", "calm 6/6 0/12"]);
    let rounds: Vec<_> = gate.rounds.iter().map(|round| (round.pieces, round.gain)).collect();
    assert_eq!(rounds, [(6, None), (4, Some(25.0)), (2, Some(50.0))]);
    let advice = gate.advice.as_deref().unwrap();
    assert!(advice.contains("4 of 6 first drafts") && advice.contains("`late`"), "{advice}");
}

#[tokio::test]
async fn a_repeated_verdict_is_not_a_judgement_and_an_unknown_cost_is_not_zero() {
    let yaml = GATED.replace("to: writer", "to: reviewer");
    let model =
        Scripted::new().step("writer", ["A"]).step("reviewer", [scored(40, Verdict::retry("No."))]);
    let runtime = builder().model(model).build().unwrap();
    run_on(&runtime, &yaml).await;
    let stats = stats(&runtime).await;
    assert_eq!((stats.steps[1].visits, &*brief(stats.gates[0].rates)), (3, "0/1 1/1"));
    assert_eq!((stats.usage.calls, stats.usage.usd, stats.spend_per_approved), (2, None, None));
    assert_eq!(json!(stats.per_approved), json!({ "usd": null, "unpriced": 0, "millis": null }));
    assert_eq!((stats.steps[0].per_visit.usd, stats.steps[0].per_visit.unpriced), (None, 1));
    assert_eq!(serde_json::from_value::<Stats>(json!(stats)).unwrap(), stats);
}

#[tokio::test]
async fn long_and_odd_names_are_counted_under_their_own_words() {
    let (step, rule) = ("s".repeat(120), "r".repeat(200));
    let odd = r#""\u00017": { assert: 'false' }"#;
    let yaml = checked(&format!("{rule}: {{ assert: 'false' }}, {odd}")).replace("gate", &step);
    let runtime = builder().build().unwrap();
    run_on(&runtime, &yaml).await;
    let stats = stats(&runtime).await;
    assert_eq!((&stats.gates[0].step, &stats.steps[0].step), (&step, &step));
    assert_eq!(rules(&stats), [format!("{rule} 0/1 1/1"), "\u{1}7 0/1 1/1".to_owned()]);
    let history = runtime.journal().history("last").await.unwrap();
    assert_eq!(history.steps[0].verdict.as_ref().unwrap().failed, [&*rule, "\u{1}7"]);
}

#[tokio::test]
async fn a_rule_is_rated_only_on_the_versions_that_have_it() {
    let runtime = builder().build().unwrap();
    let old = checked("kept: { assert: 'true' }");
    let new = checked("kept: { assert: 'true' }, added: { assert: 'false' }");
    for yaml in [&old, &old, &old, &new] {
        run_on(&runtime, yaml).await;
    }
    let all = stats(&runtime).await;
    assert_eq!(rules(&all), ["added 0/1 1/1", "kept 4/4 0/4"]);
    assert_eq!(all.gates[0].advice, None);

    let by_version = runtime.stats_by_version(Filter::default()).await.unwrap();
    assert_eq!(by_version.iter().map(|stats| stats.runs).collect::<Vec<_>>(), [1, 3]);
    let version = Some(runtime.load_str("test.yaml", &old).unwrap().version()[..8].to_owned());
    assert_eq!(
        runtime.stats(Filter { version, ..Filter::default() }).await.unwrap(),
        by_version[1]
    );
}

#[test]
fn a_version_follows_the_text_of_every_file_and_not_their_place() {
    let version = |name: &str, prompt: &str| {
        let folder = tempfile::tempdir().unwrap();
        let yaml = "steps: { w: { role: writer, prompt: '{% include \"p.md\" %}', next: end } }";
        std::fs::write(folder.path().join(name), yaml).unwrap();
        std::fs::write(folder.path().join("p.md"), prompt).unwrap();
        builder().build().unwrap().load(folder.path().join(name)).unwrap().version().to_owned()
    };
    assert_eq!(version("a.yaml", "Write."), version("z.yaml", "Write."));
    assert_ne!(version("a.yaml", "Write."), version("a.yaml", "Write well."));
}

/// Its nth draft takes n seconds, and each verdict takes one.
struct Slow(Scripted);

#[async_trait]
impl Model for Slow {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        let reply = self.0.reply(request, sink).await?;
        let seconds = reply.text.strip_prefix("Draft ").map_or(1, |number| number.parse().unwrap());
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        Ok(reply)
    }
}

#[tokio::test(start_paused = true)]
async fn times_are_percentiles_by_nearest_rank() {
    let model = Scripted::new().step("writer", drafts(40)).otherwise(|_| Verdict::proceed());
    let (runtime, _) = load(builder().model(Slow(model)), GATED);
    for _ in 0..40 {
        run_on(&runtime, GATED).await;
    }
    let stats = stats(&runtime).await;
    let seconds = |costs: redraft_runtime::stats::Costs| {
        costs.millis.map(|it| (it.median / 1000, it.p95 / 1000))
    };
    assert_eq!(seconds(stats.steps[0].per_visit), Some((20, 38)));
    assert_eq!(seconds(stats.per_approved), Some((21, 39)));
}
