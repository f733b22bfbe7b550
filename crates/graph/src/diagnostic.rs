//! Problems in a flow, each pointing at its source.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;

use crate::Location;

/// A problem in a flow.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnostic {
    /// What kind of problem it is.
    pub code: Code,
    /// Whether it keeps the flow from loading.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub hint: String,
    /// Where it is.
    #[serde(flatten)]
    pub location: Location,
}

/// The kinds of [`Diagnostic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// A file cannot be read.
    UnreadableFile,
    /// A file is not YAML.
    Syntax,
    /// A key that the format does not have, or not in this place.
    UnknownKey,
    /// A key that must be there is not.
    MissingKey,
    /// A value of the wrong type, or out of range.
    InvalidValue,
    /// A template or a condition that does not compile.
    InvalidTemplate,
    /// A target that is neither a step nor `end`.
    UnknownStep,
    /// A role that is not registered.
    UnknownRole,
    /// A model or a provider that does not exist.
    UnknownModel,
    /// A name that is not under `knowledge`.
    UnknownKnowledge,
    /// A name that is neither a server under `tools` nor a registered function.
    UnknownTool,
    /// An input, state key, step or output field that does not exist.
    UnknownVariable,
    /// A `usd` budget on a model with no known price.
    UnknownPrice,
    /// A decision with no edge, or a `next` list with no default.
    MissingRoute,
    /// A cycle with no `max`.
    UnboundedCycle,
    /// A step that no path leads to.
    UnreachableStep,
    /// An enum field compared with a value that it cannot have.
    ImpossibleCondition,
    /// A draft that can reach `end` unjudged, in a flow that has a routing gate.
    UngatedDraft,
    /// A request, an email or a command that can be given a rejected draft.
    UnapprovedSend,
    /// A model gate whose context leaves out the draft.
    BlindGate,
    /// A sub-flow's `budget` or `alerter`, which only the outermost flow has.
    UnusedKey,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The flow does not load.
    Error,
    /// The flow loads.
    Warning,
}

impl Diagnostic {
    /// A problem at `location`.
    pub fn new(
        code: Code,
        location: Location,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        let severity = match code {
            Code::UngatedDraft | Code::UnapprovedSend | Code::BlindGate | Code::UnusedKey => {
                Severity::Warning
            }
            _ => Severity::Error,
        };
        Self { code, severity, message: message.into(), hint: hint.into(), location }
    }

    /// The problem with its line of source, as rustc would show it.
    pub fn render(&self, colored: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let Location { file, text, span } = &self.location;
        let snippet = (!text.is_empty()).then(|| {
            Snippet::source(&**text)
                .path(&**file)
                .annotation(AnnotationKind::Primary.span(span.clone()))
        });
        let report = level.primary_title(&self.message).id(self.code.to_string()).elements(snippet);
        let hint = Level::HELP.with_name("hint").primary_title(&self.hint);
        let renderer = if colored { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[report, annotate_snippets::Group::with_title(hint)])
    }
}

/// Everything that is wrong with a flow, in the order of its source.
#[derive(Clone, Default, thiserror::Error)]
pub struct Problems(Vec<Diagnostic>);

impl Problems {
    /// Past this many, a file is not a flow with mistakes, and showing each one is slow.
    const MOST: usize = 200;

    /// Adds a problem.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if !self.is_full() {
            let place = |d: &Diagnostic| (d.location.file.clone(), d.location.span.start);
            let index = self.0.partition_point(|other| place(other) <= place(&diagnostic));
            self.0.insert(index, diagnostic);
        }
    }

    pub(crate) fn report(
        &mut self,
        code: Code,
        location: Location,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.push(Diagnostic::new(code, location, message, hint));
    }

    /// Warnings never fill it, so they cannot crowd out an error.
    pub(crate) fn is_full(&self) -> bool {
        self.0.len() >= Self::MOST && self.has_errors()
    }

    /// Whether any problem keeps the flow from loading.
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The problems.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Each problem with its line of source.
    pub fn render(&self, colored: bool) -> String {
        self.0.iter().map(|diagnostic| diagnostic.render(colored)).collect::<Vec<_>>().join("\n\n")
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// As `Display`, because this is what `unwrap` and `fn main` print.
impl fmt::Debug for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
