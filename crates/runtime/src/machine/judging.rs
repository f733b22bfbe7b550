//! From what a gate answered to the verdict that counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use redraft_agents::{Action, Content, Verdict};
use redraft_graph::{Kind, Step};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Machine;
use super::board::Mark;
use super::frame::FrameId;
use super::human::Decision;
use crate::{Event, Judgement, Reason};

/// Model gates' rejections with their outputs, by the gate's name and the draft's SHA-256. They are
/// the run's and not a frame's, so that they outlast a sub-flow.
pub(super) type Rejections = BTreeMap<(Arc<str>, Arc<str>), Box<(Judgement, Content)>>;

impl Machine {
    /// A broken rule or a low score is no pass, whatever the gate called it. The output is made to
    /// agree, since `set` and `when` read that.
    pub(super) fn rule_on(
        &mut self,
        id: FrameId,
        step: &Step,
        answer: &Content,
    ) -> Result<Content, serde_json::Error> {
        let mut output = answer.clone();
        let Verdict { mut feedback, failed, score, mut action } =
            Verdict::deserialize(answer.data().unwrap_or(&Value::Null))?;
        let missed_bar = step.min_score.filter(|&bar| score < bar);
        if action == Action::Proceed && (missed_bar.is_some() || !failed.is_empty()) {
            action = Action::Retry;
            if let Some(bar) = missed_bar {
                feedback = format!("Scored {score}; needs {bar}. {feedback}");
            }
            let mut fields = answer.to_value();
            (fields["action"], fields["feedback"]) =
                (action.as_str().into(), feedback.as_str().into());
            output = fields.into();
        }
        let judgement =
            Judgement { score: Some(score), failed, ..self.judgement(id, step, action, &feedback) };
        Ok(self.judge(id, step, judgement, output, false))
    }

    pub(super) fn decide(&mut self, id: FrameId, step: &Step, decision: Decision) -> Content {
        let Decision { action, feedback, edit } = decision;
        if let Some(edit) = edit.filter(|edit| Some(edit) != self[id].board.draft()) {
            self.write(id, step, edit, false);
        }
        let output = json!({ "feedback": feedback, "failed": [], "score": null, "action": action });
        self.judge(id, step, self.judgement(id, step, action, &feedback), output.into(), false)
    }

    /// A model gate's rejection of these very bytes, if it has given one in this run.
    pub(super) fn rejection(&self, id: FrameId, step: &Step) -> Option<&(Judgement, Content)> {
        self.rejections.get(&(self[id].name(step), self[id].board.draft_sha256()?)).map(Box::as_ref)
    }

    fn judgement(&self, id: FrameId, step: &Step, action: Action, feedback: &str) -> Judgement {
        Judgement {
            step: self[id].name(step),
            action,
            score: None,
            failed: Vec::new(),
            feedback: feedback.into(),
            draft_sha256: self[id].board.draft_sha256(),
            rules_sha256: self.plan.rules_sha256(step),
        }
    }

    pub(super) fn judge(
        &mut self,
        id: FrameId,
        step: &Step,
        judgement: Judgement,
        output: Content,
        repeated: bool,
    ) -> Content {
        let frame = &mut self[id];
        let overrides = matches!(step.kind, Kind::Human(_)) && judgement.action == Action::Proceed;
        frame.board.judge(Mark {
            judgement: judgement.clone(),
            binding: step.is_routing_gate(),
            overrides,
        });
        frame.remember(format!("{} said {}", step.name, judgement.action));
        if judgement.action == Action::Alert {
            frame.escalate(Reason::Alert);
        } else if overrides {
            frame.reasons.retain(|reason| *reason != Reason::Alert);
        }
        let is_model = self.plan.seat(step).is_some();
        if let Some(draft) = judgement
            .draft_sha256
            .clone()
            .filter(|_| is_model && judgement.action != Action::Proceed)
        {
            self.rejections.insert(
                (judgement.step.clone(), draft),
                (judgement.clone(), output.clone()).into(),
            );
        }
        self.events.push(Event::Judged { judgement, repeated });
        output
    }
}

/// The verdict of a group's gates together: the worst action, the lowest score, all the feedback.
pub(super) fn group_verdict<'a>(
    gates: impl Iterator<Item = (&'a Step, &'a Value)>,
) -> Map<String, Value> {
    let verdicts = gates.filter_map(|(gate, output)| {
        let verdict = Verdict::deserialize(output).ok()?;
        let feedback = if verdict.feedback.is_empty() {
            String::new()
        } else {
            format!("{}: {}", gate.name, verdict.feedback)
        };
        Some(Verdict { feedback, ..verdict })
    });
    let together = verdicts.reduce(|all, next| Verdict {
        feedback: format!("{}\n{}", all.feedback, next.feedback).trim().to_owned(),
        failed: [all.failed, next.failed].concat(),
        score: all.score.min(next.score),
        action: all.action.max(next.action),
    });
    if let Value::Object(fields) = json!(together) { fields } else { Map::new() }
}
