//! Reads a response, whole or as events, into an [`Answer`].

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Finish;
use crate::provider::answer::Answer;
use crate::provider::calls::{CallPiece, Function};
use crate::provider::completion::NewerUsage;
use crate::provider::failure::Failure;

/// Text is passed on as it comes. All else is read from the last event, which repeats everything.
#[derive(Default)]
pub(in crate::provider) struct Reader {
    has_streamed: bool,
    in_commentary: bool,
}

impl Reader {
    pub(in crate::provider) fn absorb(
        &mut self,
        answer: &mut Answer<'_>,
        event: &Value,
    ) -> Result<(), Failure> {
        if !event["error"].is_null() {
            return Err(Failure::in_band(&event["error"]));
        }
        match text(&event["type"]) {
            "error" => return Err(Failure::in_band(event)),
            "response.output_item.added" => self.in_commentary = is_commentary(&event["item"]),
            "response.output_text.delta" if !self.in_commentary => {
                self.has_streamed = true;
                answer.say(text(&event["delta"]))?;
            }
            "response.refusal.delta" => {
                self.has_streamed = true;
                answer.refuse(text(&event["delta"]))?;
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.conclude(answer, &event["response"])?;
            }
            "" if event.get("output").is_some() => self.conclude(answer, event)?,
            _ => {}
        }
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer<'_>, response: &Value) -> Result<(), Failure> {
        let finish = match (text(&response["status"]), &response["incomplete_details"]["reason"]) {
            _ if !response["error"].is_null() => return Err(Failure::in_band(&response["error"])),
            ("completed" | "", _) => Finish::Complete,
            ("incomplete", reason) if reason == "content_filter" => Finish::Refused,
            ("incomplete", _) => Finish::CutOff,
            (other, _) => {
                return Err(Failure::broken(format!("the server gave up on the answer ({other})")));
            }
        };
        for item in list(&response["output"]) {
            if item["type"] == "message" && !self.has_streamed && !is_commentary(item) {
                for part in list(&item["content"]) {
                    answer.say(text(&part["text"]))?;
                    answer.refuse(text(&part["refusal"]))?;
                }
            }
            match &mut answer.calls {
                Some(calls) if item["type"] == "function_call" => calls.add(call(item), true)?,
                Some(calls) => calls.carried.items.extend(to_send_back(item)),
                None => {}
            }
        }
        answer.tokens =
            NewerUsage::deserialize(&response["usage"]).ok().and_then(NewerUsage::tokens);
        answer.finish = Some(finish);
        Ok(())
    }
}

/// A remark on what the model is about to do, which is no part of its answer.
fn is_commentary(item: &Value) -> bool {
    item["phase"] == "commentary"
}

fn call(item: &Value) -> CallPiece {
    let name = Some(text(&item["name"]).into());
    let function = Function { name, arguments: item.get("arguments").cloned() };
    let id = Some(text(&item["call_id"]).into());
    CallPiece { id, function: Some(function), ..CallPiece::default() }
}

fn to_send_back(item: &Value) -> Option<Value> {
    match text(&item["type"]) {
        // Without its content, the server would look the item up, and it has stored nothing.
        "reasoning" if item["encrypted_content"].is_string() => Some(json!({
            "type": "reasoning",
            "id": item["id"],
            "summary": list(&item["summary"]),
            "encrypted_content": item["encrypted_content"],
        })),
        "message" => {
            let said: String = list(&item["content"]).iter().map(|it| text(&it["text"])).collect();
            let mut message = json!({ "role": "assistant", "content": said });
            if item["phase"].is_string() {
                message["phase"] = item["phase"].clone();
            }
            Some(message)
        }
        _ => None,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
