//! `parallel`, and `flow` with and without `for_each`.

use std::sync::Arc;

use redraft_runtime::agents::{ModelError, Reply, Request, Sink, async_trait};
use redraft_runtime::{Answer, Line, Model, Scripted, Status, Verdict, json};
use tokio::sync::Barrier;

use crate::{begin, brief, builder, drafts, ending, finish, load, run, scored};

const PANEL: &str = "steps:
  writer: { role: writer, next: panel }
  panel:
    parallel: { facts: { role: reviewer, context: transcript }, brand: { role: reviewer, context: transcript } }
    min_score: 50
    routes: { proceed: end, retry: { to: writer, max: 1 } }
";

/// Answers a reviewer only once both have asked.
#[derive(Clone)]
struct Rendezvous(Arc<Barrier>, Scripted);

#[async_trait]
impl Model for Rendezvous {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        if &*request.step != "writer" {
            self.0.wait().await;
        }
        self.1.reply(request, sink).await
    }
}

#[tokio::test]
async fn parallel_reviewers_both_finish_and_neither_sees_the_other() {
    let script = Scripted::new()
        .step("writer", drafts(2))
        .step("facts", [Verdict::retry("Cite it."), Verdict::proceed()]);
    let script = script.step("brand", [scored(40, Verdict::proceed()), Verdict::proceed()]);
    let (_, result) = begin(
        builder().model(Rendezvous(Arc::new(Barrier::new(2)), script.clone())),
        PANEL,
        "tokens=30000",
    )
    .await;
    assert_eq!(ending(&result), r#"completed approved "Draft 2" in 6 calls"#);
    assert_eq!(
        (result.gates.len(), result.path[..4].join(" ")),
        (2, "writer facts brand panel".to_owned())
    );
    let requests = script.requests();
    assert_eq!(brief(&requests[1]), brief(&requests[2]));
    assert!(
        brief(&requests[3])
            .contains("facts (retry): Cite it.\nbrand (retry): Scored 40; needs 50.")
    );
}

#[tokio::test]
async fn a_group_of_gates_gives_the_worst_action_with_all_the_feedback() {
    let model = Scripted::new()
        .step("writer", drafts(1))
        .step("facts", [Verdict::alert("Libel.")])
        .step("brand", [scored(9, Verdict::retry("Cold."))]);
    let result = run(&format!("{PANEL}result: ['{{{{ gates.panel.action }}}}', '{{{{ steps.panel.feedback }}}}', '{{{{ steps.brand.score }}}}']"), &model).await;
    assert_eq!(
        ending(&result),
        r#"escalated/alert ["alert","facts: Libel.\nbrand: Cold.",9] in 3 calls"#
    );
}

#[tokio::test]
async fn a_member_that_fails_costs_the_others_nothing() {
    let model = Scripted::new().step("writer", drafts(1)).step("brand", [Verdict::proceed()]);
    let (runtime, result) = begin(builder().model(model.clone()), PANEL, "").await;
    assert_eq!(ending(&result), r#"failed "Draft 1" in 2 calls"#);
    drop(model.step("facts", [Verdict::proceed()]));
    assert_eq!(
        ending(&finish(runtime.resume("last")).await),
        r#"completed approved "Draft 1" in 3 calls"#
    );
}

fn mapped(gate: &str) -> String {
    format!(
        "steps:
  each:
    flow:
      inputs: {{ language: string }}
      steps:
        writer: {{ role: writer, next: gate }}
        gate: {{ {gate}, routes: {{ proceed: end, retry: {{ to: writer, max: 1 }} }} }}
    for_each: \"['de', 'fr', 'it']\"
    max_items: 4
    with: {{ language: '{{{{ item }}}}' }}
    next: after
  after: {{ next: end }}
"
    )
}

/// Writes the language with one `+` for each revision, and passes every draft but `fr` and `fr+`.
fn translator() -> Scripted {
    Scripted::new().otherwise(|request| -> Line {
        let shown = brief(request);
        let between = |tag: &str| {
            shown.split(&format!("<{tag}>\n")).nth(1).and_then(|rest| rest.lines().next())
        };
        match (request.step.ends_with("writer"), between("draft")) {
            (true, None) => between("language").unwrap().into(),
            (true, Some(draft)) => format!("{draft}+").into(),
            (false, Some("fr" | "fr+")) => Verdict::retry("Stiff.").into(),
            (false, _) => Verdict::proceed().into(),
        }
    })
}

#[tokio::test]
async fn a_map_gives_a_list_in_order_that_is_approved_if_every_item_is() {
    let flow = mapped("role: reviewer").replace("max: 1", "max: 2");
    let result = run(&flow, &translator()).await;
    assert_eq!(ending(&result), r#"completed approved ["de","fr++","it"] in 10 calls"#);
    assert_eq!(
        result.gates.iter().map(|gate| &*gate.step).collect::<Vec<_>>(),
        ["each[0]/gate", "each[1]/gate", "each[2]/gate"]
    );
    assert_eq!(load(builder(), &flow).1.bound().steps, 4 * 6);
}

#[tokio::test]
async fn a_child_that_escalates_ends_its_parent_after_its_siblings_and_can_be_given_more() {
    let (runtime, result) =
        begin(builder().model(translator()), &mapped("role: reviewer"), "").await;
    assert_eq!(ending(&result), r#"escalated/loop_limit ["de","fr+","it"] in 8 calls"#);
    assert!(!result.path.contains(&"after".into()));
    let result = finish(runtime.resume("last").more(1)).await;
    assert_eq!(
        (ending(&result).as_str(), &*result.path[result.path.len() - 1]),
        (r#"completed approved ["de","fr++","it"] in 10 calls"#, "after")
    );
}

#[tokio::test]
async fn one_answer_settles_one_item() {
    let (runtime, waiting) =
        begin(builder().model(translator()), &mapped("human: Send it?"), "").await;
    let second = &waiting.questions[1];
    assert_eq!(
        (waiting.questions.len(), &*second.step, json!(second.draft)),
        (3, "each[1]/gate", json!("fr"))
    );
    let result = finish(runtime.resume("last").answer(&second.id, Answer::Approve)).await;
    assert_eq!(
        (result.status, result.questions),
        (Status::Waiting, vec![waiting.questions[0].clone(), waiting.questions[2].clone()])
    );
}

#[tokio::test]
async fn a_budget_covers_the_children_and_keeps_their_drafts() {
    let (_, result) =
        begin(builder().model(translator()), &mapped("role: reviewer"), "calls=2").await;
    assert_eq!(ending(&result), r#"escalated/budget ["de","fr",null] in 2 calls"#);
}

#[tokio::test]
async fn a_list_that_does_not_fit_fails_before_any_call() {
    for (list, error) in [
        ("range(5) | map('string') | list", "has 5 items, and `max_items` is 4"),
        ("'de'", "is not a list"),
        ("['de', 7]", "item 1: input `language`"),
    ] {
        let result =
            run(&mapped("role: reviewer").replace("['de', 'fr', 'it']", list), &translator()).await;
        assert_eq!(ending(&result), "failed null in 0 calls");
        assert!(result.error.as_ref().unwrap().contains(error), "{result:?}");
    }
    assert_eq!(
        ending(
            &run(&mapped("role: reviewer").replace("['de', 'fr', 'it']", "[]"), &translator())
                .await
        ),
        "completed [] in 0 calls"
    );
}

#[tokio::test]
async fn a_sub_flow_has_its_own_counters_and_its_gates_count_only_for_its_draft() {
    let flow = "steps:
  inner:
    flow:
      steps:
        writer: { role: writer, next: gate }
        gate: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 1 } } }
    next: [{ to: inner, when: visits.inner < 2, max: 1 }, last]
  last: { next: end }";
    let model = || {
        Scripted::new().step("writer", drafts(4)).step(
            "gate",
            [Verdict::retry("No."), Verdict::proceed(), Verdict::retry("No."), Verdict::proceed()],
        )
    };
    assert_eq!(ending(&run(flow, &model()).await), r#"completed approved "Draft 4" in 8 calls"#);
    let changed = flow.replace("last: { next", "last: { set: { draft: '{{ draft }}!' }, next");
    assert_eq!(ending(&run(&changed, &model()).await), r#"completed "Draft 4!" in 8 calls"#);
}

#[tokio::test]
async fn a_transcript_holds_the_childrens_replies_but_no_item_sees_another() {
    let flow = "steps:
  first: { role: agent, next: each }
  each:
    flow: { steps: { a: { role: agent, next: b }, b: { role: agent, context: transcript, next: end } } }
    for_each: '[1, 2]'
    max_items: 2
    next: last
  last: { role: agent, context: transcript, next: end }";
    let model = Scripted::new().otherwise(|request| format!("said {}", request.step));
    run(flow, &model).await;
    let heard = |step: &str| {
        let request = model.requests().into_iter().find(|request| &*request.step == step).unwrap();
        brief(&request)
            .lines()
            .filter_map(|line| line.strip_prefix("said "))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(heard("each[1]/b"), "first each[1]/a");
    assert_eq!(heard("last"), "first each[0]/a each[0]/b each[1]/a each[1]/b");
}

#[tokio::test]
async fn a_list_with_an_item_that_no_gate_judged_is_not_approved() {
    let skipping = "next: [{ to: end, when: inputs.language == 'fr' }, gate]";
    let result =
        run(&mapped("role: reviewer").replace("next: gate", skipping), &translator()).await;
    assert_eq!(ending(&result), r#"completed ["de","fr","it"] in 5 calls"#);
}

/// A writer, and a sub-flow that is given the draft as `text`.
fn handed_to(child: &str) -> String {
    format!(
        "steps:
  writer: {{ role: writer, next: legal }}
  legal:
    flow: {{ inputs: {{ text: string }}, steps: {{ {child} }} }}
    with: {{ text: '{{{{ draft }}}}' }}
    next: [{{ to: writer, when: verdict == 'retry', max: 1 }}, end]"
    )
}

#[tokio::test]
async fn a_sub_flow_that_only_judges_speaks_of_the_draft_that_it_was_given() {
    let flow = handed_to("gate: { role: reviewer, routes: { proceed: end, retry: end } }");
    let model = |verdict| Scripted::new().step("writer", ["A"]).step("gate", [verdict]);
    assert_eq!(
        ending(&run(&flow, &model(Verdict::proceed())).await),
        r#"completed approved "A" in 2 calls"#
    );
    assert_eq!(
        ending(&run(&flow, &model(Verdict::retry("No."))).await),
        r#"escalated/rejected "A" in 2 calls"#
    );
    let other_text = flow.replace("'{{ draft }}'", "Other");
    assert_eq!(
        ending(&run(&other_text, &model(Verdict::proceed())).await),
        r#"completed "A" in 2 calls"#
    );
}

#[tokio::test]
async fn a_rejected_draft_cannot_pass_by_going_through_a_sub_flow_again() {
    let flow = handed_to(
        "take: { set: { draft: '{{ inputs.text }}' }, next: gate }, gate: { role: reviewer, next: end }",
    );
    let model = Scripted::new()
        .step("writer", ["A", "A"])
        .step("gate", [Verdict::retry("No."), Verdict::proceed()]);
    assert_eq!(ending(&run(&flow, &model).await), r#"escalated/loop_limit "A" in 3 calls"#);
}

#[tokio::test]
async fn a_sub_flow_that_hands_the_draft_back_unchanged_is_no_stall() {
    let flow = handed_to("tidy: { set: { draft: '{{ inputs.text | trim }}' }, next: end }");
    let flow = flow
        .replace("next: [{ to: writer, when: verdict == 'retry', max: 1 }, end]", "next: gate")
        + "\n  gate: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 1 } } }";
    let model = Scripted::new()
        .step("writer", drafts(2))
        .step("gate", [Verdict::retry("No."), Verdict::proceed()]);
    assert_eq!(ending(&run(&flow, &model).await), r#"completed approved "Draft 2" in 4 calls"#);
}

#[tokio::test]
async fn a_member_waits_for_room_sooner_than_be_cut_off() {
    let flow = "steps: { all: { parallel: { long: { role: agent }, short: { role: agent } }, next: end } }";
    let model = Scripted::new().step("long", ["word ".repeat(2_400)]).step("short", ["Yes."]);
    let (_, result) = begin(builder().model(model), flow, "tokens=5000").await;
    assert_eq!((result.status, result.usage.calls), (Status::Completed, 2));
}

#[tokio::test]
async fn a_map_over_nothing_does_not_deliver_the_draft_that_it_was_to_work_on() {
    let flow = "
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: each, retry: end } }
  each: { flow: { steps: { a: { role: writer, next: end } } }, for_each: '[]', max_items: 2, next: end }
";
    let model = Scripted::new().step("writer", ["Tea"]).step("reviewer", [Verdict::proceed()]);
    assert_eq!(ending(&run(flow, &model).await), "completed [] in 2 calls");
}
