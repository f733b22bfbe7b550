//! What came of one test file, as JSON and in words.

use redraft_graph::{Location, Problems};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::routes::Routes;
use crate::output::{Line, Tone};
use crate::view::figures::count;

#[derive(Default, Serialize)]
pub(crate) struct Report {
    pub file: String,
    pub ok: bool,
    pub cases: Vec<CaseReport>,
    pub(super) routes: Routes,
    #[serde(rename = "diagnostics", serialize_with = "diagnostics")]
    pub problems: Problems,
}

#[derive(Serialize)]
pub(crate) struct CaseReport {
    pub name: String,
    pub ok: bool,
    pub(super) failures: Vec<Failure>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Failure {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
    #[serde(flatten)]
    pub at: Location,
}

fn diagnostics<S: Serializer>(problems: &Problems, to: S) -> Result<S::Ok, S::Error> {
    problems.diagnostics().serialize(to)
}

fn indented(depth: usize) -> Line {
    Line::default().padded(2 * depth)
}

impl Report {
    pub(crate) fn lines(&self) -> Vec<Line> {
        let mut lines = vec![Line::new(Tone::Strong, &self.file)];
        lines.extend(self.cases.iter().flat_map(CaseReport::lines));
        if self.problems.has_errors() {
            lines.push(indented(1).and(Tone::Bad, "it has errors"));
        } else {
            let Routes { total, untaken } = &self.routes;
            let (taken, total) = (total - untaken.len(), count(*total as u64, "route"));
            lines.push(indented(1).and(Tone::Faint, format!("{taken} of {total} taken")));
            let label = indented(1).and(Tone::Warning, "no case took ");
            lines.extend(untaken.values().map(|it| label.clone().and(Tone::Plain, it.to_string())));
        }
        lines.push(Line::default());
        lines
    }
}

impl CaseReport {
    fn lines(&self) -> Vec<Line> {
        let (tone, mark) = if self.ok { (Tone::Good, "✓ ") } else { (Tone::Bad, "✗ ") };
        let mut lines = vec![indented(1).and(tone, mark).and(Tone::Plain, &self.name)];
        lines.extend(self.failures.iter().flat_map(Failure::lines));
        let notes = self.notes.iter().filter(|_| !self.ok);
        lines.extend(notes.map(|it| indented(3).and(Tone::Accent, "note: ").and(Tone::Plain, it)));
        lines
    }
}

impl Failure {
    pub(super) fn new(message: String, at: Location) -> Self {
        Self { message, expected: None, actual: None, at }
    }

    fn lines(&self) -> Vec<Line> {
        let place = format!(" ({}:{})", self.at.file(), self.at.line());
        let mut lines = vec![indented(3).and(Tone::Plain, &self.message).and(Tone::Faint, place)];
        let sides =
            [(Tone::Good, "expected: ", &self.expected), (Tone::Bad, "actual:   ", &self.actual)];
        for (tone, label, value) in sides {
            let value = value.as_ref().map(shown);
            lines.extend(value.map(|value| indented(4).and(tone, label).and(Tone::Plain, value)));
        }
        lines
    }
}

/// As JSON, in which a stray space or line break shows. A list of names is as it would be written.
fn shown(value: &Value) -> String {
    let is_name = |name: &&str| !name.is_empty() && !name.contains([' ', '\n', ',']);
    let names = value.as_array().and_then(|items| {
        items.iter().map(|item| item.as_str().filter(is_name)).collect::<Option<Vec<_>>>()
    });
    names.map_or_else(|| value.to_string(), |names| format!("[{}]", names.join(", ")))
}
