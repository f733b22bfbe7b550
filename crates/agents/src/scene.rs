//! What a role can see of a run.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Action, Content, Image};

/// A run as it stands when a step begins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scene {
    /// The step that is about to answer.
    pub step: Arc<str>,
    /// The step's `system`, rendered.
    pub system: Option<Arc<str>>,
    /// The step's `prompt`, rendered.
    pub prompt: Option<Arc<str>>,
    /// The step's `with`, rendered.
    pub with: Value,
    /// The run's inputs, in the order of the flow.
    pub inputs: Arc<[(Arc<str>, Content)]>,
    /// The latest answer of each step whose output is plain data.
    pub answers: Vec<Said>,
    /// The current draft.
    pub draft: Option<Content>,
    /// Each gate's latest verdict, except a pass given to an earlier draft.
    pub feedback: Vec<Note>,
    /// The supervisor's latest instructions.
    pub instructions: Option<Arc<str>>,
    /// A line on each of the last few steps.
    pub recent: Vec<Arc<str>>,
    /// The routes that are open to a supervisor.
    pub routes: Vec<Route>,
    /// Whether the flow has a gate.
    pub gated: bool,
    /// Every earlier reply, for a step with `context: transcript`.
    pub transcript: Vec<Said>,
    /// Whether the draft differs from the last one in the transcript.
    pub draft_is_unsaid: bool,
    /// What was found in the step's `knowledge`, and for a gate what the draft's writer was given.
    pub passages: Vec<Passage>,
    /// The images in the draft and in the inputs. A gate's model is shown them.
    pub images: Vec<Image>,
}

/// A part of a document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Passage {
    /// The file's name within its folder.
    pub file: Arc<str>,
    /// That name with the heading or the page, as in `report.pdf, page 3`.
    pub source: Arc<str>,
    /// What it says.
    pub text: Arc<str>,
}

impl Scene {
    /// The text of the draft, which is empty until there is one.
    pub fn draft_text(&self) -> &str {
        self.draft.as_ref().map_or("", |draft| draft.text())
    }

    /// One of the run's inputs.
    pub fn input(&self, name: &str) -> Option<&Content> {
        self.inputs.iter().find(|(other, _)| **other == *name).map(|(_, value)| value)
    }

    /// The step's `with`, as the type that the role declared with
    /// [`Method::settings`](crate::Method::settings).
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        T::deserialize(&self.with)
    }
}

/// What a step answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Said {
    /// The step.
    pub step: Arc<str>,
    /// Its output.
    pub content: Content,
}

/// A verdict that is still open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    /// The gate that gave it.
    pub gate: Arc<str>,
    /// What it decided.
    pub action: Action,
    /// The ids of the broken rules.
    pub failed: Vec<String>,
    /// What it said.
    pub feedback: Arc<str>,
    /// Whether it speaks of the current draft, rather than an earlier one.
    pub current: bool,
}

impl Note {
    /// Who decided what, to go before the feedback.
    pub(crate) fn heading(&self) -> String {
        let broken = if self.failed.is_empty() {
            String::new()
        } else {
            format!(", broken rules: {}", self.failed.join(", "))
        };
        let age = if self.current { "" } else { ", on an earlier draft" };
        format!("{} ({}{broken}{age}): ", self.gate, self.action)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.heading(), self.feedback)
    }
}

/// A choice that a supervisor has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    /// What the supervisor answers to take it.
    pub name: Arc<str>,
    /// What happens there.
    pub description: Option<Arc<str>>,
}
