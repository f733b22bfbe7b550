//! Problems in a flow, each pointing at its source.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;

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

/// A stretch of a file.
#[derive(Clone)]
pub struct Location {
    pub(crate) file: Arc<str>,
    pub(crate) text: Arc<str>,
    pub(crate) span: Range<usize>,
}

impl Location {
    /// The file's path, as it was given.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.before().matches('\n').count() + 1
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    fn before(&self) -> &str {
        &self.text[..self.span.start]
    }

    /// The first place within this one that spells `words`. A scalar's value and its source differ
    /// by quotes, escapes and indentation, so an offset into the one says little about the other.
    pub(crate) fn narrowed_to(&self, words: &str) -> Self {
        let source = &self.text[self.span.clone()];
        let stands_alone = |&at: &usize| {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            !source[..at].ends_with(is_word) && !source[at + words.len()..].starts_with(is_word)
        };
        let found = source.match_indices(words).map(|(at, _)| at).find(stands_alone);
        let span = found.map(|at| self.span.start + at).map(|start| start..start + words.len());
        Self { span: span.unwrap_or(self.span.clone()), ..self.clone() }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line(), self.column())
    }
}

impl Serialize for Location {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut fields = serializer.serialize_struct("Location", 3)?;
        fields.serialize_field("file", self.file())?;
        fields.serialize_field("line", &self.line())?;
        fields.serialize_field("column", &self.column())?;
        fields.end()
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

/// A hint for a name that is not among the `known`: the nearest one, or else the choices.
pub fn did_you_mean<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 24;
    let known: Vec<S> = known.into_iter().collect();
    // No real name is this long, and comparing is quadratic.
    let name = name.chars().take(64).collect::<String>().to_lowercase();
    let likeness =
        |other: &S| strsim::normalized_damerau_levenshtein(&name, &other.as_ref().to_lowercase());
    let nearest =
        known.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        None => "there are none here".to_owned(),
        Some((likeness, nearest)) if likeness >= 0.5 => {
            format!("did you mean `{}`?", nearest.as_ref())
        }
        Some(_) => {
            let names: Vec<_> =
                known.iter().take(MOST_LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
            let more = if known.len() > MOST_LISTED { " and more" } else { "" };
            format!("choose from {}{more}", names.join(", "))
        }
    }
}
