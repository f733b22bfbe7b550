//! A stop as a step.

use super::answer::Answer;
use super::env::MOST_SECRETS;
use super::names::{is_id, listed, member};
use super::reference::Site;
use super::template::{VARIABLE, inserted};
use super::{MOST_BYTES, Translator, too_large};
use crate::Error;
use crate::export::{Kind, shown};
use crate::order::StopId;
use crate::yaml::Map;

/// No step has this key, so `check` points at it until it is taken out.
pub(super) const TODO: &str = "todo";

/// A node's work. Its `set` and its routing go on the last step.
pub(super) struct Work {
    /// Steps that come first, each with its name. The first has the stop's own.
    pub before: Vec<(String, Map)>,
    pub name: String,
    pub step: Map,
}

impl Translator<'_> {
    pub(super) fn steps(&mut self) -> Result<Map, Error> {
        let mut steps = Map::spaced();
        for stop in 0..self.scope.stops.len() {
            if self.is_only_an_edge(stop) {
                continue;
            }
            let node = self.scope.stops[stop].node;
            self.scope.here = stop;
            self.introduce(stop);
            let Work { before, name, mut step } = self.work(stop)?;
            step.put_some("set", self.set(stop).unless_empty());
            self.route(stop, &mut step)?;
            if self.written > MOST_BYTES {
                return Err(too_large());
            }
            if self.env.count() > MOST_SECRETS {
                let cause =
                    format!("with it, the export is over the limit of {MOST_SECRETS} secrets");
                return Err(self.export.nodes[node].fault(cause));
            }
            let mut comments = self.remarks.comments(Some(&self.scope.names[stop]));
            self.written += comments.iter().map(String::len).sum::<usize>();
            for (name, step) in before.into_iter().chain([(name, step)]) {
                steps.put_under(std::mem::take(&mut comments), &name, step);
            }
        }
        self.name_the_idle();
        steps.footer = self.remarks.comments(None);
        Ok(steps)
    }

    fn introduce(&mut self, stop: StopId) {
        let node = self.scope.stops[stop].node;
        if self.scope.copies[&node][0] == stop {
            self.remarks.notes(&self.export.nodes[node]);
        } else {
            self.remarks.note(format!(
                "This is a copy of `{}`, which Flowise ran here too, with other steps to follow.",
                self.names[node]
            ));
        }
    }

    /// A step that nothing leads to would not load.
    fn name_the_idle(&mut self) {
        for id in self.export.within(self.scope.parent) {
            if id == self.export.start || self.scope.copies.contains_key(&id) {
                continue;
            }
            let node = &self.export.nodes[id];
            let sources: Vec<_> =
                self.export.edges_to(id).map(|edge| &self.export.nodes[edge.from].label).collect();
            let why = match sources.len() {
                0 => "no edge leads to it".to_owned(),
                1 => format!("{} never led to it", listed(sources)),
                _ => format!("it waited for {}, which never all led to it", listed(sources)),
            };
            let label = listed([&node.label]);
            self.remarks
                .todo(format!("The node {label} is left out. Flowise never ran it: {why}."));
            for note in &node.notes {
                self.remarks.comment(note);
            }
        }
    }

    fn work(&mut self, here: StopId) -> Result<Work, Error> {
        let (node, name) = (self.scope.stops[here].node, self.scope.names[here].clone());
        let step = match self.kind(here) {
            Kind::Start(_) | Kind::Condition(_) | Kind::Loop { .. } | Kind::Reply(_) => {
                Map::block()
            }
            Kind::Ask(ask) => self.ask(ask),
            Kind::Choose(ask, scenarios) => self.choose(ask, scenarios),
            Kind::Retriever { stores, query } => self.retriever(stores, query),
            Kind::Http(http) => self.http(http),
            Kind::Flow { id, input } => self.sub_flow(id, input),
            Kind::Missing { what, advice, arguments } => {
                let id = shown(&self.export.nodes[node].id);
                self.remarks.missing(format!("This was {what} (node `{id}`). {advice}"));
                self.show_arguments(arguments);
                Map::block().with(TODO, format!("replace {what}"))
            }
            Kind::Iteration(list) => return self.iteration(node, name, list),
            Kind::Human { question, writer } => {
                let Some(writer) = writer else {
                    let step = Map::block().with("human", self.question(here, question));
                    return Ok(Work { before: Vec::new(), name, step });
                };
                let decision = self.step_names.claim_exactly(&format!("{name}_decision"));
                let step = Map::block().with("human", inserted(&member("steps", &name)));
                let before = vec![(name, self.ask(writer).with("next", &*decision))];
                return Ok(Work { before, name: decision, step });
            }
        };
        Ok(Work { before: Vec::new(), name, step })
    }

    /// Flowise's chat showed the work beside the question. Here the question must hold it.
    fn question(&mut self, stop: StopId, text: &str) -> String {
        let text = if text.trim().is_empty() { "Do you want to proceed?" } else { text.trim() };
        let question = self.template(text, Site::Run);
        let workers = self.workers_among(&self.back_to_work(self.scope.before(stop)));
        match Vec::from_iter(workers)[..] {
            [only]
                if !VARIABLE.is_match(text)
                    && !matches!(self.export.nodes[only].kind, Kind::Reply(_)) =>
            {
                format!("{}\n\n{question}", inserted(&self.text_of(only, &self.output_of(only))))
            }
            _ => question,
        }
    }

    fn show_arguments(&mut self, arguments: &[(String, String)]) {
        let given = arguments.iter().map(|(name, value)| (name, self.sent(name, value)));
        if let Some(given) = Map::block_of(given).unless_empty() {
            let mut lines = "It was given:\n".to_owned();
            given.write(&mut lines, 2);
            self.remarks.comment(lines.trim_end());
        }
    }

    fn sub_flow(&mut self, id: &str, input: &str) -> Map {
        let file =
            format!("{}.yaml", if is_id(id) { id } else { &self.scope.names[self.scope.here] });
        self.remarks.missing(format!(
            "This ran another flow. Import that one too, as `{file}` beside this file."
        ));
        let question = self.argument(input);
        Map::block().with("flow", file).with("with", Map::default().with("question", question))
    }

    fn set(&mut self, stop: StopId) -> Map {
        let node = self.scope.stops[stop].node;
        let mut set = self.updates(node);
        let output =
            if self.goes_in_turn(node) { self.output_of(node) } else { "output".to_owned() };
        if let Some(key) = self.scope.kept.get(&node).filter(|_| !self.goes_in_turn(node)) {
            set.put(key, inserted(&output));
        }
        let key = match &self.scope.answer {
            Answer::Kept(nodes, key) if nodes.contains(&node) => Some(key.clone()),
            _ => None,
        };
        match (self.kind(stop), key) {
            (Kind::Reply(text), Some(key)) => set.put(&key, self.template(text.trim(), Site::Run)),
            (Kind::Reply(text), None) => {
                let text = self.template(text.trim(), Site::Run);
                self.remarks
                    .note("This reply is not sent, since a later step always gives the answer.");
                self.remarks.comment(format!("It was: {text}"));
            }
            (Kind::Loop { .. }, _) => self.count_loop(stop, &mut set),
            (_, Some(key)) => set.put(&key, inserted(&self.text_of(node, &output))),
            (_, None) => {}
        }
        set
    }
}
