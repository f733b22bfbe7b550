//! A gate's answer.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// A judgement of a draft. The fields are in the order that a model writes them: reasons first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// What to change, where and how.
    pub feedback: String,
    /// The ids of the broken rules.
    #[serde(default)]
    pub failed: Vec<String>,
    /// How good the draft is.
    #[schemars(range(max = 100))]
    #[serde(deserialize_with = "whole")]
    pub score: u8,
    /// What should happen next.
    pub action: Action,
}

/// What a gate decides, from best to worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// The draft passes.
    Proceed,
    /// The draft goes back, with feedback.
    Retry,
    /// A person must look.
    Alert,
}

impl Verdict {
    /// A pass, with a full score.
    pub fn proceed() -> Self {
        Self { feedback: String::new(), failed: Vec::new(), score: 100, action: Action::Proceed }
    }

    /// A rejection, with what to change.
    pub fn retry(feedback: impl Into<String>) -> Self {
        Self { feedback: feedback.into(), failed: Vec::new(), score: 0, action: Action::Retry }
    }

    /// A call for a person, with the reason.
    pub fn alert(feedback: impl Into<String>) -> Self {
        Self { action: Action::Alert, ..Self::retry(feedback) }
    }
}

impl Action {
    /// The name of its route.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Proceed => "proceed",
            Self::Retry => "retry",
            Self::Alert => "alert",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// `85.0` is an integer to JSON Schema, and to models.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the schema holds it to 0..=100"
)]
fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
    f64::deserialize(deserializer).map(|score| score as u8)
}
