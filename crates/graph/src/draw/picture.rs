//! What is drawn for a flow, whatever the format.

use super::text::{one_line, wrap};
use crate::{Check, Edge, Flow, Kind, Max, Meaning, Message, Routing, Step, Target};

/// No text in a picture holds a line break or a control character.
pub(super) struct Picture {
    pub title: String,
    /// The start, the steps in the order of the file, the end, and any alerter.
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

pub(super) struct Node {
    pub name: String,
    /// Lines under the name, which say what kind of step it is.
    pub details: Vec<String>,
    pub description: Option<String>,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Terminal,
    Work,
    /// A request, an email or a pause.
    Effect,
    Gate,
    Supervisor,
    Condition,
}

/// An edge, between two places in [`Picture::nodes`].
pub(super) struct Arrow {
    pub from: usize,
    pub to: usize,
    pub label: Vec<Line>,
    /// The whole condition, which the label may cut short.
    pub condition: Option<String>,
    pub stroke: Stroke,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stroke {
    Plain,
    Bounded,
    Exhausted,
}

/// One line of a label.
pub(super) struct Line {
    pub text: String,
    /// Whether it gives a route or a bound, which stand out from conditions.
    pub is_heading: bool,
}

impl Picture {
    pub(super) fn of(flow: &Flow) -> Self {
        let mut nodes = vec![Node::terminal("start")];
        nodes.extend(flow.steps().iter().map(Node::of));
        nodes.push(Node::terminal("end"));

        let end = nodes.len() - 1;
        let mut arrows = vec![Arrow::new(0, 1, Stroke::Plain)];
        for step in flow.steps() {
            arrows.extend(arrows_from(step, end));
        }
        if let Some(alerter) = flow.alerter() {
            let label = vec![Line::note("if failed or escalated")];
            arrows.push(Arrow { label, ..Arrow::new(end, end + 1, Stroke::Exhausted) });
            nodes.push(Node::of(alerter));
        }
        Self { title: one_line(flow.name()), nodes, arrows }
    }
}

impl Node {
    fn terminal(name: &str) -> Self {
        Self { name: name.into(), details: Vec::new(), description: None, shape: Shape::Terminal }
    }

    fn of(step: &Step) -> Self {
        let mut details = details(&step.kind);
        details.extend(step.min_score.map(|score| format!("min_score: {score}")));
        Self {
            name: one_line(&step.name),
            details: details.iter().map(|detail| one_line(detail)).collect(),
            description: step.description.as_deref().map(one_line),
            shape: match (step.meaning, &step.kind) {
                (Meaning::Verdict, _) => Shape::Gate,
                (Meaning::Choice, _) => Shape::Supervisor,
                (_, Kind::Condition) => Shape::Condition,
                (_, Kind::Send(_) | Kind::Sleep(_)) => Shape::Effect,
                _ => Shape::Work,
            },
        }
    }

    /// The name and then the details.
    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.details).map(String::as_str)
    }
}

fn details(kind: &Kind) -> Vec<String> {
    match kind {
        Kind::Condition => vec!["condition".to_owned()],
        Kind::Human(_) => vec!["human".to_owned()],
        Kind::Check(check) => vec![format!("check: {}", checked(check))],
        Kind::Send(sending) => match &sending.message {
            Message::Http(http) => vec![format!("http: {}", http.method)],
            Message::Email(_) => vec!["email".to_owned()],
        },
        Kind::Sleep(pause) => {
            vec![pause.literal().map_or("sleep".to_owned(), |pause| format!("sleep: {pause}"))]
        }
        Kind::Parallel(members) => {
            let line = |it: Node| format!("{} ({})", it.name, it.details.join(", "));
            let members = members.iter().map(Node::of).map(line);
            ["parallel".to_owned()].into_iter().chain(members).collect()
        }
        Kind::Flow(sub) => {
            let names: Vec<&str> = sub.flow.steps().iter().map(|step| &*step.name).collect();
            let mut lines = vec![format!("flow: {}", sub.flow.name())];
            lines.extend(wrap(&format!("steps: {}", names.join(", "))));
            lines.extend(sub.for_each.iter().map(|(_, most)| format!("for each item, max {most}")));
            lines
        }
        Kind::Role(role) => {
            let model = role.model.iter().filter(|model| *model != "default");
            let mut lines = vec![format!("role: {}", role.role)];
            lines.extend(model.map(|model| format!("model: {model}")));
            lines.extend(role.revises_by_edits.then(|| "revise: edits".to_owned()));
            lines
        }
    }
}

fn checked(check: &Check) -> String {
    let rules = check.rule_ids().count();
    let parts = [
        check.has_schema().then(|| "schema".to_owned()),
        check.command.is_some().then(|| "command".to_owned()),
        (rules > 0).then(|| format!("{rules} rule{}", if rules == 1 { "" } else { "s" })),
    ];
    let parts = parts.into_iter().flatten();
    parts.reduce(|all, part| format!("{all}, {part}")).unwrap_or_else(|| "score".to_owned())
}

impl Arrow {
    fn new(from: usize, to: usize, stroke: Stroke) -> Self {
        Self { from, to, label: Vec::new(), condition: None, stroke }
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        self.label.iter().map(|line| line.text.as_str())
    }
}

impl Line {
    fn heading(text: &str) -> Self {
        Self { text: one_line(text), is_heading: true }
    }

    fn note(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_heading: false }
    }
}

fn arrows_from(step: &Step, end: usize) -> Vec<Arrow> {
    let place = |target| match target {
        Target::Step(id) => id.index() + 1,
        Target::End => end,
    };
    let from = place(Target::Step(step.id));
    let has_alternatives = matches!(&step.routing, Routing::Next(edges) if edges.len() > 1);
    let mut arrows = Vec::new();
    for (route, edge) in step.routing.edges() {
        let stroke = if edge.limit.is_some() { Stroke::Bounded } else { Stroke::Plain };
        let condition = edge.when.as_ref().map(|when| one_line(&format!("when {when}")));
        let mut label = Vec::from_iter(heading(route.map(AsRef::as_ref), edge));
        match &condition {
            Some(condition) => label.extend(wrap(condition).into_iter().map(Line::note)),
            None if has_alternatives => label.push(Line::note("otherwise")),
            None => {}
        }
        arrows.push(Arrow { label, condition, ..Arrow::new(from, place(edge.to), stroke) });
        if let Some(limit) = &edge.limit {
            let label = one_line(&format!("{} exhausted", route.map_or("", AsRef::as_ref)));
            let jump = Arrow::new(from, place(limit.exhausted), Stroke::Exhausted);
            arrows.push(Arrow { label: vec![Line::note(label)], ..jump });
        }
    }
    arrows
}

fn heading(route: Option<&str>, edge: &Edge) -> Option<Line> {
    let max = edge.limit.as_ref().map(|limit| match &limit.max {
        Max { ceiling, input: Some(input) } => format!("max inputs.{input} ≤ {ceiling}"),
        Max { ceiling, input: None } => format!("max {ceiling}"),
    });
    let parts: Vec<&str> = route.into_iter().chain(max.as_deref()).collect();
    (!parts.is_empty()).then(|| Line::heading(&parts.join(" · ")))
}
