//! Opens models and asks them things.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redraft_agents::provider::{Catalog, Settings};
use redraft_agents::{
    Attachment, Delta, Image, Message, Model, ModelError, Reply, ReplySchema, Request, Speaker,
    ToolDefinition,
};
use serde_json::{Value, json};

use crate::server::Server;

pub(crate) const KEY: &str = "sk-test/0123456789abcdef";

/// A catalog that sees only these variables. Of two with one name, the later counts.
pub(crate) fn catalog(variables: &[(&str, &str)]) -> Catalog {
    let variables: BTreeMap<_, _> =
        variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    Catalog::new(Arc::new(move |name| variables.get(name).cloned()))
}

pub(crate) fn named(name: &str) -> Settings {
    Settings { name: name.into(), ..Settings::default() }
}

pub(crate) async fn open(
    catalog: &Catalog,
    prefix: &str,
    settings: &Settings,
) -> Result<Arc<dyn Model>, ModelError> {
    Ok(catalog.get(prefix).expect("a built-in provider").open(settings).await?.model)
}

impl Server {
    /// A catalog in which this server stands in for a provider, with two quick retries.
    pub(crate) fn catalog(&self, prefix: &str, variables: &[(&str, &str)]) -> Catalog {
        let upper = prefix.to_uppercase();
        let (address, key) = match prefix {
            "azure" => ("AZURE_OPENAI_ENDPOINT".into(), "AZURE_OPENAI_API_KEY".into()),
            _ => (format!("{upper}_BASE_URL"), format!("{upper}_API_KEY")),
        };
        let usual = [
            (address.as_str(), self.url.as_str()),
            (key.as_str(), KEY),
            ("REDRAFT_RETRIES", "2"),
            ("REDRAFT_RETRY_WAIT", "1ms"),
        ];
        catalog(&[&usual, variables].concat())
    }

    pub(crate) async fn model(&self, name: &str) -> Arc<dyn Model> {
        self.model_with(name, &[]).await
    }

    pub(crate) async fn model_with(
        &self,
        name: &str,
        variables: &[(&str, &str)],
    ) -> Arc<dyn Model> {
        let (prefix, name) = name.split_once('/').expect("provider/name");
        open(&self.catalog(prefix, variables), prefix, &named(name)).await.expect("a model")
    }
}

pub(crate) fn question() -> Request {
    let messages = vec![Message::new(Speaker::User, "Hello?")];
    Request { step: "writer".into(), messages, ..Request::default() }
}

pub(crate) fn asking_for(schema: Value) -> Request {
    let schema = ReplySchema::new("verdict", schema);
    Request { schema: Some(Arc::new(schema)), ..question() }
}

pub(crate) fn structured() -> Request {
    asking_for(json!({ "type": "object" }))
}

/// A PNG of one pixel, in base64.
pub(crate) const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

pub(crate) fn showing_pixel(mut request: Request) -> Request {
    let image = Image::from_base64(PIXEL).expect("an image");
    request.messages[0].attachment = Some(Attachment::Images([image].into()));
    request
}

pub(crate) fn offering(parameters: Value, request: Request) -> Request {
    let tool = ToolDefinition { name: "search".into(), description: "Finds.".into(), parameters };
    Request { tools: [tool].into(), ..request }
}

pub(crate) fn with_tool(request: Request) -> Request {
    offering(json!({ "type": "object", "properties": {} }), request)
}

/// The id, name and arguments of each call.
pub(crate) fn calls(reply: &Reply) -> Vec<[&str; 3]> {
    let calls = reply.attachment.as_ref().and_then(Attachment::calls).expect("calls");
    calls.calls.iter().map(|call| [&*call.id, &*call.name, &*call.arguments]).collect()
}

/// The request that follows a reply with calls, by way of its stored form.
pub(crate) fn answering(mut request: Request, reply: &Reply) -> Request {
    let reply: Reply = serde_json::from_value(json!(reply)).expect("a reply");
    let turn = Message::new(Speaker::Assistant, reply.text.clone());
    request.messages.push(Message { attachment: reply.attachment.clone(), ..turn });
    request.messages.extend(calls(&reply).into_iter().map(|[id, ..]| Message {
        attachment: Some(Attachment::ResultOf(id.into())),
        ..Message::new(Speaker::Tool, "Found.")
    }));
    request
}

pub(crate) async fn ask(model: &Arc<dyn Model>) -> Result<Reply, ModelError> {
    model.reply(&question(), None).await
}

/// What a sink was told.
#[derive(Debug, Default)]
pub(crate) struct Heard {
    /// The pieces since the last restart.
    pub pieces: Vec<String>,
    pub restarts: Vec<(String, Duration)>,
}

/// Asks with a sink, and checks that its pieces join to the reply.
pub(crate) async fn listen(
    model: &Arc<dyn Model>,
    request: &Request,
) -> (Result<Reply, ModelError>, Heard) {
    let heard = Mutex::new(Heard::default());
    let sink = |delta: Delta<'_>| {
        let mut heard = heard.lock().expect("no panic");
        match delta {
            Delta::Text(text) => heard.pieces.push(text.into()),
            Delta::Restart { cause, wait } => {
                heard.pieces.clear();
                heard.restarts.push((cause.into(), wait));
            }
        }
    };
    let reply = model.reply(request, Some(&sink)).await;
    let heard = heard.into_inner().expect("no panic");
    if let Ok(reply) = &reply {
        assert_eq!(heard.pieces.concat(), *reply.text);
    }
    (reply, heard)
}
