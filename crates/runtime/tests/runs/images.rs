//! Images as drafts.

use redraft_runtime::agents::provider::{Facts, Opened, Provider, Settings};
use redraft_runtime::agents::{Ability, ModelError, async_trait};
use redraft_runtime::{Answer, Budget, Event, ImageDraft, Line, Reason, Scripted, Verdict, json};

use crate::sending::Recorder;
use crate::{begin, brief, builder, load, refusal, reruns, run, scored, watch};

const BANNER: &str = "inputs: { request: string }
steps:
  draw: { role: illustrator, with: { size: 300x200 }, next: size }
  size:
    check: { rules: { wide: { assert: draft.width > draft.height, feedback: Make it wide. } } }
    routes: { proceed: look, retry: { to: draw, max: 1 } }
  look: { role: reviewer, routes: { proceed: end, retry: { to: draw, max: 1 } } }
";

fn wide(variant: u16) -> Line {
    Line::image(300, 200, variant)
}

#[tokio::test]
async fn rules_read_its_size_and_the_reviewer_sees_the_very_file_that_is_delivered() {
    let model = Scripted::new()
        .step("draw", [Line::image(200, 200, 0), wide(0)])
        .step("look", [Verdict::proceed()]);
    let (runtime, result) = begin(builder().model(model.clone()), BANNER, "").await;

    let [first, second, look] = &model.requests()[..] else { panic!("three calls") };
    assert_eq!(first.image.as_ref().unwrap().size.as_deref(), Some("300x200"));
    assert!(brief(second).contains("Make it wide.") && result.approved);
    let delivered = runtime.journal().images(&result.id, result.contents()).await.unwrap();
    assert_eq!(look.messages[1].images(), delivered);
    assert_eq!(ImageDraft::of(&result.output.unwrap()), Some((&delivered[0]).into()));
    assert_eq!(reruns::brief(&runtime, BANNER).await, "approved, 3 + 0");
}

#[tokio::test]
async fn a_verdict_hangs_on_the_bytes_which_no_event_repeats() {
    let verdicts = || [Verdict::retry("No."), Verdict::proceed()];
    let twice = |second| Scripted::new().step("draw", [wide(0), second]).step("look", verdicts());

    assert_eq!(run(BANNER, &twice(wide(0))).await.reason, Some(Reason::Stalled));
    let (result, events) = watch(BANNER, &twice(wide(1))).await;
    assert!(
        result.approved && events.iter().any(|it| matches!(it, Event::Drafted { number: 2, .. }))
    );
    assert!(!json!(events).to_string().contains("base64"));
}

#[tokio::test]
async fn an_alert_attaches_the_best_image() {
    let yaml = format!(
        "{BANNER}alerter: {{ email: {{ smtp: 'smtp://127.0.0.1', from: a@b.example, to: c@d.example, subject: Help, body: See }} }}"
    );
    let verdicts = [70, 20].map(|score| scored(score, Verdict::retry("No.")));
    let model =
        Scripted::new().step("draw", [Line::image(400, 100, 0), wide(0)]).step("look", verdicts);
    let outside = Recorder::default();
    let (_, result) = begin(builder().model(model).outside(outside.clone()), &yaml, "").await;

    assert_eq!(outside.sent()[0]["attachments"], json!([result.output]));
    assert_eq!(json!(result.output)["width"], 400);
}

#[tokio::test]
async fn a_gate_after_a_map_is_shown_every_image_and_a_person_cannot_edit_them() {
    let yaml = "steps:
  each:
    flow: { steps: { draw: { role: illustrator, prompt: Tea, next: end } } }
    for_each: '[1, 2]'
    max_items: 2
    next: look
  look: { role: reviewer, next: sign }
  sign: { human: Good?, next: end }
";
    let model = Scripted::new().step("draw", [wide(0), wide(1)]).step("look", [Verdict::proceed()]);
    let (runtime, result) = begin(builder().model(model.clone()), yaml, "").await;

    assert_eq!(model.requests()[2].messages[1].images().len(), 2);
    let edit = runtime.resume("last").answer(&result.questions[0].id, Answer::Edit("[1]".into()));
    assert!(refusal(edit).await.contains("an image cannot be edited"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_reads_the_file() {
    let yaml = "steps:
  draw: { role: illustrator, prompt: Tea, next: format }
  format: { check: { command: [grep, -aq, ^GIF89a] }, next: end }
";
    assert!(run(yaml, &Scripted::new().step("draw", [wide(0)])).await.approved);
}

#[tokio::test]
async fn a_reply_with_no_image_fails_and_a_budget_never_buys_part_of_one() {
    let wordy = run(BANNER, &Scripted::new().step("draw", ["A banner."])).await;
    assert_eq!(wordy.error.unwrap(), "step `draw` failed: the reply holds no image");

    let (_, short) = begin(builder().model(Scripted::new()), BANNER, "tokens=2000").await;
    assert_eq!((short.reason, short.usage.calls), (Some(Reason::Budget), 0));
}

#[tokio::test]
async fn an_image_is_reserved_at_its_models_limit_whatever_the_flow_caps() {
    let capped =
        format!("models: {{ image: {{ model: openai/painter, max_tokens: 100 }} }}\n{BANNER}");
    for yaml in [BANNER, &capped] {
        for (budget, calls) in [("tokens=32000", 0), ("tokens=34000", 1)] {
            let model = Scripted::new().step("draw", [wide(0)]);
            assert_eq!(begin(builder().model(model), yaml, budget).await.1.usage.calls, calls);
        }
    }
}

#[test]
fn a_size_that_is_written_out_is_checked() {
    let runtime = builder().build().unwrap();
    let load = |size| runtime.load_str("test.yaml", &BANNER.replace("300x200", size));
    for size in ["huge", "1024", "0x10", "1024×1024"] {
        assert!(load(size).err().unwrap().to_string().contains("`size` cannot be used"), "{size}");
    }
    for size in ["auto", "'{{ inputs.request }}'"] {
        assert!(load(size).is_ok(), "{size}");
    }
}

/// Its models do all but see.
struct Blind;

#[async_trait]
impl Provider for Blind {
    fn facts(&self, _: &Settings) -> Facts {
        Facts::default()
    }

    fn may(&self, _: &Settings, ability: Ability) -> bool {
        ability != Ability::SeeImages
    }

    async fn open(&self, settings: &Settings) -> Result<Opened, ModelError> {
        Ok(Opened { name: settings.name.clone(), model: std::sync::Arc::new(Scripted::new()) })
    }
}

#[tokio::test]
async fn a_forced_model_replaces_only_chat_and_must_be_able_to_see() {
    let builder = builder().provider("blind", Blind).model_name("blind/chat");
    let (runtime, flow) = load(builder, &format!("models: {{ image: blind/painter }}\n{BANNER}"));

    assert!(flow.unknown_costs().iter().any(|line| line.starts_with("blind/painter has no known")));
    let refusal =
        refusal(runtime.start(&flow, json!({ "request": "Tea" }), Budget::default())).await;
    assert!(refusal.contains("blind/chat cannot see images"), "{refusal}");
}
