//! The [`Role`] trait, which the built-in roles and users' own both implement.

use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::output::schema_of;
use crate::{Brief, Scene};

/// Any error from a role that answers in Rust.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A kind of agent that a flow's steps can name.
///
/// ```
/// use redraft_agents::{Meaning, Method, Role, Verdict};
///
/// struct FactChecker;
///
/// impl Role for FactChecker {
///     type Output = Verdict;
///     const MEANING: Meaning = Meaning::Verdict;
///
///     fn method(self) -> Method<Verdict> {
///         Method::model("You check each claim in a draft.", |brief| brief.draft())
///     }
/// }
/// ```
pub trait Role {
    /// `String` for prose, or a struct, whose doc comments the model is shown. With
    /// [`ImageDraft`](crate::ImageDraft), an image model answers.
    type Output: JsonSchema + Serialize + DeserializeOwned + 'static;

    /// What the output is to the run.
    const MEANING: Meaning;

    /// How the role is answered. It is asked once, when the role is registered.
    fn method(self) -> Method<Self::Output>;
}

/// What a role's output is to the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The next draft. Repeating a draft that has not passed is a stall.
    Draft,
    /// A finishing touch on the draft, which may well change nothing.
    LastDraft,
    /// A [`Verdict`](crate::Verdict), or a struct that flattens one. The role is a gate.
    Verdict,
    /// A struct whose `next` names a route, with `instructions` for whoever is there.
    Choice,
    /// Something for later steps to read.
    Data,
}

/// How a role comes by its output: from a model, or from Rust.
#[must_use]
pub struct Method<Output> {
    answerer: Answerer,
    description: Option<Arc<str>>,
    settings: Option<Value>,
    output: PhantomData<fn() -> Output>,
}

type Show = dyn for<'b, 's> Fn(&'b mut Brief<'s>) -> &'b mut Brief<'s> + Send + Sync;
type Answer = dyn Fn(Scene) -> BoxFuture<'static, Result<Value, BoxError>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Answerer {
    Model { system: Arc<str>, show: Arc<Show> },
    Rust(Arc<Answer>),
}

impl<Output: Serialize> Method<Output> {
    /// A model answers, under the `system` prompt. `show` adds to the [`Brief`] what this role needs
    /// beyond the prompt, the inputs and the agents' answers.
    pub fn model(
        system: impl Into<Arc<str>>,
        show: impl for<'b, 's> Fn(&'b mut Brief<'s>) -> &'b mut Brief<'s> + Send + Sync + 'static,
    ) -> Self {
        Self::by(Answerer::Model { system: system.into(), show: Arc::new(show) })
    }

    /// `answer` does, with no model. An error fails the step.
    pub fn rust<F>(answer: impl Fn(Scene) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Output, BoxError>> + Send + 'static,
    {
        let erased =
            move |scene| answer(scene).map(|output| Ok(serde_json::to_value(output?)?)).boxed();
        Self::by(Answerer::Rust(Arc::new(erased)))
    }

    fn by(answerer: Answerer) -> Self {
        Self { answerer, description: None, settings: None, output: PhantomData }
    }

    /// What a supervisor is told about a step of this role that has no `description`.
    pub fn description(self, description: impl Into<Arc<str>>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Lets steps pass a `T` under `with`, to be read with [`Scene::settings`].
    pub fn settings<T: JsonSchema>(self) -> Self {
        Self { settings: Some(schema_of::<T>()), ..self }
    }
}

/// A role with its type erased.
#[derive(Clone)]
pub struct AnyRole {
    /// What its output is to the run.
    pub meaning: Meaning,
    /// The JSON Schema of its output.
    pub output: Value,
    /// The JSON Schema of its `with`, if it takes one.
    pub settings: Option<Value>,
    /// What a supervisor is told about it.
    pub description: Option<Arc<str>>,
    pub(crate) answerer: Answerer,
    /// The output type may refuse what its schema allows.
    pub(crate) decodes: fn(&Value) -> Result<(), serde_json::Error>,
}

/// Why a type cannot be a role, or a schema cannot be an answer's.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct RoleError(pub(crate) String);

impl AnyRole {
    /// Checks that the role's output can carry its meaning.
    pub fn new<R: Role>(role: R) -> Result<Self, RoleError> {
        let Method { answerer, description, settings, .. } = role.method();
        let output = schema_of::<R::Output>();
        let is_prose = output["type"] == "string" && output.get("enum").is_none();
        if !is_prose && !output["properties"].is_object() {
            return Err(RoleError(
                "its `Output` must be `String` or a struct with named fields".to_owned(),
            ));
        }
        let needed: &[&str] = match R::MEANING {
            Meaning::Verdict => &["feedback", "score", "action"],
            Meaning::Choice => &["next"],
            Meaning::Draft | Meaning::LastDraft | Meaning::Data => &[],
        };
        if let Some(field) = needed.iter().find(|field| output["properties"].get(field).is_none()) {
            return Err(RoleError(format!(
                "its `Output` needs a `{field}` field to mean {:?}",
                R::MEANING
            )));
        }
        let decodes =
            |value: &Value| <R::Output as serde::Deserialize>::deserialize(value).map(drop);
        Ok(Self { meaning: R::MEANING, output, settings, description, answerer, decodes })
    }

    /// Whether its output is an [`ImageDraft`](crate::ImageDraft).
    pub fn makes_images(&self) -> bool {
        self.output["format"] == "image"
    }

    /// Whether a model answers for it.
    pub fn calls_model(&self) -> bool {
        matches!(self.answerer, Answerer::Model { .. })
    }
}
