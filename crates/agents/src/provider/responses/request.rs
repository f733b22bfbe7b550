//! The body of a request for a response.

use serde_json::{Value, json};

use crate::provider::calls::{Carried, presentable};
use crate::provider::payload::Payload;
use crate::provider::quirks::Format;
use crate::provider::schemas::function;
use crate::{Attachment, Message};

pub(in crate::provider) fn body(payload: &Payload<'_>) -> Value {
    let Payload { model, request, quirks, stream } = *payload;
    let input: Value = request.messages.iter().flat_map(|turn| items(turn, &model.label)).collect();
    let tools = quirks.tools(request).iter().map(|tool| {
        let mut tool = function(tool, quirks);
        tool["type"] = "function".into();
        // Here the default is strict, which makes every optional argument required.
        tool["strict"] = false.into();
        tool
    });
    let tools = Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty());
    let format = quirks.format(request).zip(request.schema.as_ref()).map(|(format, it)| match format {
        Format::Schema => {
            json!({ "type": "json_schema", "name": it.name(), "strict": true, "schema": it.strict() })
        }
        Format::Object => json!({ "type": "json_object" }),
    });
    let fields = [
        ("model", Some(json!(model.name))),
        ("input", Some(input)),
        ("store", Some(false.into())),
        ("include", tools.is_some().then(|| json!(["reasoning.encrypted_content"]))),
        ("tool_choice", (tools.is_some() && request.forbids_calls).then(|| "none".into())),
        ("tools", tools.map(Value::from)),
        ("text", format.map(|format| json!({ "format": format }))),
        ("max_output_tokens", request.max_tokens.map(Value::from)),
        ("temperature", request.temperature.map(Value::from)),
        ("reasoning", request.reasoning_effort.as_ref().map(|it| json!({ "effort": it }))),
        ("stream", stream.then(|| true.into())),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn items(turn: &Message, label: &str) -> Vec<Value> {
    let text = turn.content.to_string();
    let message = |content: Value| json!({ "role": turn.role, "content": content });
    match &turn.attachment {
        None => vec![message(text.into())],
        Some(Attachment::Images(images)) => {
            let mut parts = vec![json!({ "type": "input_text", "text": text })];
            parts.extend(images.iter().map(
                |it| json!({ "type": "input_image", "image_url": it.data_url(), "detail": "auto" }),
            ));
            vec![message(parts.into())]
        }
        Some(Attachment::ResultOf(id)) => {
            vec![json!({ "type": "function_call_output", "call_id": id, "output": text })]
        }
        Some(Attachment::Calls(calls)) => {
            let mut items = Carried::of(calls, label).items;
            if !text.is_empty() && !items.iter().any(|item| item["role"] == "assistant") {
                items.push(message(text.into()));
            }
            items.extend(calls.calls.iter().map(|call| {
                let (name, arguments) = presentable(call);
                json!({ "type": "function_call", "call_id": call.id, "name": name, "arguments": arguments })
            }));
            items
        }
    }
}
