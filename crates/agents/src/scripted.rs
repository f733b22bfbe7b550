//! A model for tests.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{
    Attachment, Delta, Embeddings, Finish, Image, Model, ModelError, ModelErrorKind, Reply,
    Request, Sink, Tokens, ToolCall, ToolCalls, Verdict,
};

/// A model that answers each step from a script, and records what it is asked.
///
/// It fails when a step's script runs dry. It counts four bytes as a token and obeys `max_tokens`.
/// Clones share the script and the record.
///
/// ```
/// use redraft_agents::{Scripted, Verdict};
///
/// let model = Scripted::new()
///     .step("writer", ["A first try.", "A better one."])
///     .step("reviewer", [Verdict::retry("Say more."), Verdict::proceed()]);
/// assert!(model.requests().is_empty());
/// ```
#[derive(Clone, Default)]
pub struct Scripted(Arc<Mutex<Script>>);

type Improvise = dyn FnMut(&Request) -> Line + Send;

#[derive(Default)]
struct Script {
    lines: BTreeMap<String, VecDeque<Line>>,
    otherwise: Option<Box<Improvise>>,
    requests: Vec<Request>,
}

/// One scripted reply: text, JSON, a [`Verdict`], calls to tools, an [`Image`], or a [`ModelError`].
#[derive(Clone, Debug)]
pub struct Line(Result<(String, Finish, Option<Attachment>), ModelError>);

/// The length of a scripted embedding.
const DIMENSIONS: usize = 64;

impl Scripted {
    /// A model with nothing to say yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds replies for `step`, in order.
    #[must_use]
    pub fn step(self, step: &str, lines: impl IntoIterator<Item = impl Into<Line>>) -> Self {
        self.script()
            .lines
            .entry(step.to_owned())
            .or_default()
            .extend(lines.into_iter().map(Into::into));
        self
    }

    /// Answers with `reply` where a step has no line left.
    #[must_use]
    pub fn otherwise<L: Into<Line>>(
        self,
        mut reply: impl FnMut(&Request) -> L + Send + 'static,
    ) -> Self {
        self.script().otherwise = Some(Box::new(move |request| reply(request).into()));
        self
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.script().requests.clone()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_line(&self, request: &Request) -> Line {
        let script = &mut *self.script();
        script.requests.push(request.clone());
        // A step of a sub-flow, such as `each[0]/writer`, also takes the lines of plain `writer`.
        let names = [&*request.step, request.step.rsplit('/').next().unwrap_or_default()];
        let line = names.into_iter().find_map(|name| script.lines.get_mut(name)?.pop_front());
        line.or_else(|| script.otherwise.as_mut().map(|reply| reply(request))).unwrap_or_else(
            || {
                ModelError::new(
                    ModelErrorKind::Request,
                    format!("the script has no reply left for `{}`", request.step),
                )
                .into()
            },
        )
    }
}

#[async_trait]
impl Model for Scripted {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        let (mut text, mut finish, attachment) = self.next_line(request).0?;
        let most_bytes = request.max_tokens.map_or(usize::MAX, |tokens| tokens as usize * 4);
        if text.len() > most_bytes {
            text.truncate(text.floor_char_boundary(most_bytes));
            finish = Finish::CutOff;
        }
        if let Some(sink) = sink {
            text.split_inclusive([' ', '\n']).for_each(|word| sink(Delta::Text(word)));
        }
        let tokens = Tokens {
            input: request.text_bytes().div_ceil(4) as u64,
            output: text.len().div_ceil(4) as u64,
            ..Tokens::default()
        };
        Ok(Reply { text: text.into(), finish, tokens: Some(tokens), attachment })
    }

    /// Texts are alike as far as they share words.
    async fn embed(&self, texts: &[&str]) -> Result<Embeddings, ModelError> {
        let vectors = texts.iter().map(|text| {
            let mut vector = vec![0.0; DIMENSIONS];
            for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
                vector[word.bytes().map(usize::from).sum::<usize>() % DIMENSIONS] += 1.0;
            }
            vector
        });
        let tokens = texts.iter().map(|text| text.len().div_ceil(4) as u64).sum();
        Ok(Embeddings { vectors: vectors.collect(), tokens: Some(tokens) })
    }
}

impl Line {
    /// A supervisor's choice of `route`.
    pub fn route(route: &str) -> Self {
        json!({ "reasoning": "Scripted.", "next": route, "instructions": "Carry on." }).into()
    }

    /// `text`, ended for the given reason.
    pub fn ending(text: impl Into<String>, finish: Finish) -> Self {
        Self(Ok((text.into(), finish, None)))
    }

    /// A call to each of these tools, with its arguments.
    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let calls = calls.into_iter().enumerate().map(|(place, (name, arguments))| ToolCall {
            id: format!("call_{place}").into(),
            name: name.into(),
            arguments: crate::Content::from(arguments).text().clone(),
        });
        let calls = ToolCalls { calls: calls.collect(), carried: Value::Null };
        Self::attaching(Attachment::Calls(calls.into()))
    }

    /// A GIF of this size. Another `variant` gives other bytes.
    pub fn image(width: u16, height: u16, variant: u16) -> Self {
        const ONE_PIXEL: &[u8] = b"\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
        let [width, height, colour] = [width, height, variant].map(u16::to_le_bytes);
        let file = [b"GIF89a".as_slice(), &width, &height, b"\x80\0\0", &colour, ONE_PIXEL];
        Image::new(file.concat()).map_or_else(|error| error.to_string().into(), Self::from)
    }

    fn attaching(attachment: Attachment) -> Self {
        Self(Ok((String::new(), Finish::Complete, Some(attachment))))
    }
}

impl From<Image> for Line {
    fn from(image: Image) -> Self {
        Self::attaching(Attachment::Images([image].into()))
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self::ending(text, Finish::Complete)
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Value> for Line {
    fn from(value: Value) -> Self {
        value.as_str().map_or_else(|| value.to_string(), str::to_owned).into()
    }
}

impl From<Verdict> for Line {
    fn from(verdict: Verdict) -> Self {
        json!(verdict).into()
    }
}

impl From<ModelError> for Line {
    fn from(error: ModelError) -> Self {
        Self(Err(error))
    }
}
