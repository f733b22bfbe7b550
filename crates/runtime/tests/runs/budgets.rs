//! Limits on calls, tokens, dollars and time.

use std::time::Duration;

use fastrand::Rng;
use redraft_runtime::agents::{ModelError, Reply, Request, Sink, async_trait};
use redraft_runtime::{Answer, Budget, Model, Reason, Scripted, Verdict};

use crate::properties::{random_flow, random_reply};
use crate::{GATED, begin, builder, drafts, ending, finish, load, refusal, scored};

#[tokio::test]
async fn a_raised_budget_goes_on_with_the_drafts_kept_and_no_call_repeated() {
    let verdicts = [
        scored(80, Verdict::retry("Close.")),
        scored(10, Verdict::retry("Worse.")),
        Verdict::proceed(),
    ];
    let model = Scripted::new().step("writer", drafts(3)).step("reviewer", verdicts);
    let (runtime, result) =
        begin(builder().model(model.clone()), &format!("budget: {{ calls: 4 }}\n{GATED}"), "")
            .await;
    assert_eq!(ending(&result), r#"escalated/budget "Draft 1" in 4 calls"#);
    assert_eq!(finish(runtime.resume("last")).await, result);

    let result = finish(runtime.resume("last").budget("calls=40".parse().unwrap())).await;
    assert_eq!(
        (ending(&result).as_str(), model.requests().len()),
        (r#"completed approved "Draft 3" in 6 calls"#, 6)
    );
}

#[tokio::test]
async fn the_cap_is_lowered_to_what_is_left_and_a_reply_that_hits_it_is_no_draft() {
    let model = Scripted::new()
        .step("writer", ["word ".repeat(2_000), "Short".to_owned()])
        .step("reviewer", [Verdict::proceed()]);
    let (runtime, result) = begin(builder().model(model.clone()), GATED, "tokens=1000").await;
    assert_eq!(ending(&result), "escalated/budget null in 1 calls");
    assert!(model.requests()[0].max_tokens.unwrap() < 1_000);
    assert!(finish(runtime.resume("last").budget("tokens=50000".parse().unwrap())).await.approved);
}

#[tokio::test]
async fn no_cap_is_lowered_below_what_providers_take() {
    let model = Scripted::new().otherwise(|_| "A");
    let flow = "steps: { writer: { role: writer, system: Write., prompt: Tea, next: end } }";
    let (runtime, flow) = load(builder().model(model.clone()), flow);
    for tokens in 0..300 {
        let budget = Budget { tokens: Some(tokens), ..Budget::default() };
        finish(runtime.start(&flow, crate::inputs(&flow), budget)).await;
    }
    assert_eq!(model.requests()[0].max_tokens, Some(16));
}

/// Takes a minute over each reply, and does not say what it took.
#[derive(Clone)]
struct SlowAndSilent(Scripted);

#[async_trait]
impl Model for SlowAndSilent {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        tokio::time::sleep(Duration::from_mins(1)).await;
        Ok(Reply { tokens: None, ..self.0.reply(request, sink).await? })
    }
}

#[tokio::test(start_paused = true)]
async fn missing_usage_is_charged_at_its_reservation() {
    let model = SlowAndSilent(
        Scripted::new().step("writer", drafts(3)).otherwise(|_| Verdict::retry("No.")),
    );
    let flow = GATED.replace("role: writer", "role: writer, max_tokens: 4000");
    let (_, result) = begin(builder().model(model), &flow, "tokens=5000").await;
    assert_eq!(ending(&result), r#"escalated/budget "Draft 1" in 1 calls"#);
}

#[tokio::test(start_paused = true)]
async fn time_runs_out_in_mid_call_carries_over_and_leaves_out_waiting() {
    let flow = GATED.replace("next: reviewer", "next: sign")
        + "  sign: { human: 'Go on?', next: reviewer }";
    let model = SlowAndSilent(
        Scripted::new().step("writer", drafts(1)).step("reviewer", [Verdict::proceed()]),
    );
    let (runtime, waiting) = begin(builder().model(model), &flow, "time=90s").await;
    tokio::time::sleep(Duration::from_hours(24 * 7)).await;
    let result =
        finish(runtime.resume("last").answer(&waiting.questions[0].id, Answer::Approve)).await;
    assert_eq!(
        (ending(&result).as_str(), result.millis / 1000),
        (r#"escalated/budget "Draft 1" in 1 calls"#, 90)
    );
    let result = finish(runtime.resume("last").budget("time=3m".parse().unwrap())).await;
    assert_eq!((result.approved, result.millis / 1000), (true, 150));
}

#[tokio::test]
async fn steps_with_no_effect_count_against_time_and_go_on_with_more() {
    let flow = "state: { turns: 0 }
result: '{{ state.turns }}'
steps:
  spin:
    set: { turns: '{{ state.turns + 1 }}' }
    next: [{ to: spin, when: state.turns < 3000, max: 3000 }, end]";
    let (runtime, result) = begin(builder(), flow, "time=1ms").await;
    assert_eq!(result.reason, Some(Reason::Budget));
    let result = finish(runtime.resume("last").budget("time=1h".parse().unwrap())).await;
    assert_eq!((ending(&result).as_str(), result.path.len()), ("completed 3000 in 0 calls", 3000));
}

#[tokio::test]
async fn a_dollar_budget_needs_a_price() {
    let runtime = builder().model_name("openai/house").build().unwrap();
    let problems = runtime.load_str("f", &format!("budget: {{ usd: 1 }}\n{GATED}")).unwrap_err();
    assert!(problems.to_string().starts_with("error[unknown-price]"), "{problems}");
    let flow = runtime.load_str("f", GATED).unwrap();
    let start = runtime.start(&flow, crate::inputs(&flow), "usd=1".parse().unwrap());
    assert!(refusal(start).await.contains("the price of openai/house is not known"));
}

/// Counts a token to each byte of the prompt, and always writes up to the cap.
#[derive(Clone)]
struct Greedy(Scripted);

#[async_trait]
impl Model for Greedy {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        let mut reply = self.0.reply(request, sink).await?;
        let tokens = reply.tokens.as_mut().unwrap();
        (tokens.input, tokens.output) =
            (tokens.input * 4, request.max_tokens.map_or(50, u64::from));
        Ok(reply)
    }
}

#[tokio::test]
async fn no_budget_is_ever_exceeded() {
    let mut stopped = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let model = "{ model: openai/house, max_tokens: 300, price: { input: 3, output: 15 } }";
        let yaml = format!("models: {{ default: {model}, image: {model} }}\n{}", random_flow(rng));
        let model = Greedy(Scripted::new().otherwise(move |request| random_reply(seed, request)));
        let (runtime, flow) = load(crate::crashes::builder().model(model), &yaml);
        let mut budget = Budget {
            calls: rng.bool().then(|| rng.u64(..6)),
            tokens: rng.bool().then(|| rng.u64(..3_000)),
            usd: rng.bool().then(|| rng.f64() * 0.02),
            time: None,
        };
        let mut result = finish(runtime.start(&flow, crate::inputs(&flow), budget)).await;
        for _ in 0..3 {
            let usage = result.usage;
            let tokens = usage.input_tokens.unwrap() + usage.output_tokens.unwrap();
            let is_within = budget.calls.is_none_or(|most| usage.calls <= most)
                && budget.tokens.is_none_or(|most| tokens <= most)
                && budget.usd.is_none_or(|most| usage.usd.unwrap() <= most);
            assert!(is_within, "seed {seed}: {usage:?} is over {budget:?}\n{yaml}");
            stopped += usize::from(result.reason == Some(Reason::Budget));
            budget = Budget {
                calls: budget.calls.map(|n| n + 1),
                tokens: budget.tokens.map(|n| n + 500),
                usd: budget.usd.map(|n| n * 1.5),
                time: None,
            };
            result = finish(runtime.resume("last").budget(budget)).await;
        }
    }
    assert!(stopped > 100, "only {stopped} runs met their budget");
}
