//! The images endpoint.

use serde::Deserialize;
use serde_json::json;

use super::completion::NewerUsage;
use super::failure::{Cause, Failure};
use super::http_model::{Call, HttpModel};
use super::quirks::Quirks;
use super::transport::Route;
use crate::{Attachment, Finish, Image, ImageOrder, ModelError, Reply, Request, Sink};

pub(super) async fn draw(
    model: &HttpModel,
    request: &Request,
    order: &ImageOrder,
    sink: Option<Sink<'_>>,
) -> Result<Reply, ModelError> {
    let turns: Vec<_> = request.messages.iter().map(|turn| turn.content.to_string()).collect();
    let (prompt, billed_once) = (turns.join("\n\n"), request.billed_once);
    let mut reply = model.persist(Drawing { prompt, order, billed_once, sink }).await?;
    let mut text = reply.text.to_string();
    model.endpoint.secrets.mask(&mut text, 0);
    reply.text = text.into();
    Ok(reply)
}

struct Drawing<'a> {
    prompt: String,
    order: &'a ImageOrder,
    billed_once: bool,
    sink: Option<Sink<'a>>,
}

#[derive(Deserialize)]
struct Drawn {
    data: Vec<Picture>,
    usage: Option<NewerUsage>,
}

#[derive(Default, Deserialize)]
struct Picture {
    b64_json: Option<String>,
    url: Option<String>,
    revised_prompt: Option<String>,
}

impl Call for Drawing<'_> {
    type Answer = Reply;

    async fn attempt(&self, model: &HttpModel, quirks: Quirks) -> Result<Reply, Failure> {
        let mut body = json!({ "model": model.name, "prompt": self.prompt });
        if let Some(size) = &self.order.size {
            body["size"] = json!(size);
        }
        if !quirks.contains(Quirks::NO_IMAGE_FORMAT) {
            body["response_format"] = "b64_json".into();
        }
        match model.fetch(Route::Images, body).await {
            Ok(drawn) => Drawn::into_reply(drawn),
            Err(Failure { cause: Cause::Answered(words, _), .. }) => Ok(Reply {
                text: words.into(),
                finish: Finish::Refused,
                tokens: None,
                attachment: None,
            }),
            Err(failure) => Err(failure),
        }
    }

    fn is_billed_once(&self) -> bool {
        self.billed_once
    }

    fn sink(&self) -> Option<Sink<'_>> {
        self.sink
    }

    fn explain(&self, quirks: Quirks, failure: &Failure) -> Option<Quirks> {
        (!quirks.contains(Quirks::NO_IMAGE_FORMAT) && failure.mentions(&["response_format"]))
            .then_some(Quirks::NO_IMAGE_FORMAT)
    }
}

impl Drawn {
    fn into_reply(self) -> Result<Reply, Failure> {
        let picture = self.data.into_iter().next().unwrap_or_default();
        let encoded = match (picture.b64_json.filter(|it| !it.is_empty()), picture.url) {
            (Some(encoded), _) => encoded,
            (None, Some(url)) if url.starts_with("data:") => url,
            // A reply is data, and does not choose where requests go.
            (None, Some(_)) => {
                return Err(Failure::unusable(
                    "the reply links to its image, and links are not fetched",
                ));
            }
            (None, None) => return Err(Failure::unusable("the reply holds no image")),
        };
        let image = Image::from_base64(&encoded)
            .map_err(|why| Failure::unusable(format!("the reply's image cannot be read: {why}")))?;
        Ok(Reply {
            text: picture.revised_prompt.unwrap_or_default().into(),
            finish: Finish::Complete,
            tokens: self.usage.and_then(NewerUsage::tokens),
            attachment: Some(Attachment::Images([image].into())),
        })
    }
}
