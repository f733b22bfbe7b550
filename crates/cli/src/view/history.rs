//! A stored run, step by step.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use indexmap::IndexSet;
use redraft_runtime::agents::{Message, Speaker};
use redraft_runtime::{
    Content, Event, Exchange, History, ImageDraft, Question, Timestamp, Usage, Visit,
};

use super::ending;
use super::entry::{Entry, Mark};
use super::figures::{count, date, length, millis, spending};
use super::page::{Page, SEPARATOR, readable};
use crate::onward;
use crate::output::{Line, Tone};

/// A message that begins with more than this of the one before, as a transcript does, is told from
/// where it differs.
const MOST_REPEATED_BYTES: usize = 8_000;

/// With `is_brief`, prompts and replies are left out.
pub(crate) fn lines(history: &History, is_brief: bool, width: usize) -> Vec<Line> {
    let drafts = history.steps.iter().rev();
    let numbers = drafts.filter_map(|it| Some((&**it.draft.as_ref()?.text(), it.draft_number?)));
    let (page, numbers) = (Page::new(width), numbers.collect());
    let mut telling = Telling { history, is_brief, page, numbers, sent: BTreeMap::new() };
    telling.opening();
    telling.steps();
    let (mut page, result) = (telling.page, &history.result);
    if let Some(output) = &result.output {
        page.section(ending::title(result));
        page.quote(&readable(output));
    }
    page.gap();
    page.lines.extend(ending::lines(result, SEPARATOR, page.width));
    page.lines.extend(onward::lines(result, page.width));
    page.lines
}

struct Telling<'a> {
    history: &'a History,
    is_brief: bool,
    page: Page,
    /// Each draft's number, by its text.
    numbers: HashMap<&'a str, usize>,
    /// Each step's last prompt, so that what it repeats is not printed again.
    sent: BTreeMap<&'a str, &'a [Message]>,
}

impl<'a> Telling<'a> {
    fn opening(&mut self) {
        let History { result, inputs, .. } = self.history;
        let title = [
            Line::new(Tone::Strong, &result.flow),
            Line::new(Tone::Faint, format!("run {}", result.id)),
            Line::new(Tone::Faint, date(result.started)),
        ];
        self.page.facts(Line::default(), &title);
        if !inputs.is_empty() {
            self.page.section("inputs");
        }
        for (name, value) in inputs {
            self.page.label(name, &[]);
            self.page.quote(&readable(&value.clone().into()));
        }
    }

    fn steps(&mut self) {
        let History { steps, events, .. } = self.history;
        self.page.section("steps");
        let mut visits = steps.iter().zip(pauses(events));
        for (index, (at, event)) in events.iter().enumerate() {
            if let Event::StepStarted { .. } = event
                && let Some((visit, pauses)) = visits.next()
            {
                self.visit(visit, &pauses);
            } else if let Event::RunResumed { .. } = event
                // A resume in the middle of a step is told with that step.
                && !matches!(events.get(index + 1), Some((_, Event::StepResumed { .. })))
            {
                self.space();
                self.page.lines.push(resumed(*at));
            } else if let Some(entry) = Entry::setback(event) {
                self.space();
                self.page.heading(&entry);
            }
        }
    }

    fn space(&mut self) {
        if !self.is_brief {
            self.page.gap();
        }
    }

    fn visit(&mut self, visit: &'a Visit, Pauses { question, resumes }: &Pauses<'_>) {
        self.space();
        self.page.heading(&summary(visit, question.is_some()));
        self.page.facts(Line::plain("  "), resumes);
        if let Some(question) = question {
            self.part("question", &question.text);
        }
        let sources: IndexSet<&str> = visit.passages.iter().map(|it| &*it.source).collect();
        self.part("passages from", &Vec::from_iter(sources).join("\n"));
        for (index, call) in visit.calls.iter().enumerate() {
            if !self.is_brief {
                self.prompt(&visit.step, call, index.checked_sub(1).map(|at| &visit.calls[at]));
                self.reply(call);
            }
            for tool_call in &call.tool_calls {
                self.page.facts(
                    Line::plain("  "),
                    &Entry::tool_call(visit.step.clone(), tool_call).facts,
                );
                self.page.quote(&tool_call.arguments.to_string());
                if !self.is_brief {
                    self.part("result", &tool_call.text);
                }
            }
        }
        match (&visit.verdict, &visit.draft, &visit.output) {
            (Some(verdict), ..) => self.part("feedback", &verdict.feedback),
            (None, None, Some(output)) if !self.is_brief && visit.calls.is_empty() => {
                self.part("output", &readable(output));
            }
            _ => {}
        }
        match (&visit.replaced, &visit.draft) {
            (_, Some(new)) if ImageDraft::of(new).is_some() => self.part("draft", &readable(new)),
            (Some(old), Some(new)) => {
                self.page.compare(&self.changes_from(old), &readable(old), &readable(new));
            }
            (None, Some(first)) if self.is_brief || visit.calls.is_empty() => {
                self.part("draft", &readable(first));
            }
            _ => {}
        }
    }

    fn changes_from(&self, old: &Content) -> String {
        let number = self.numbers.get(&**old.text());
        number.map_or("changes".to_owned(), |number| format!("changes from draft {number}"))
    }

    fn part(&mut self, name: &str, text: &str) {
        if !text.trim().is_empty() {
            self.page.label(name, &[]);
            self.page.quote(text);
        }
    }

    fn prompt(&mut self, step: &'a str, call: &'a Exchange, previous: Option<&Exchange>) {
        let before = self.sent.insert(step, &call.messages).unwrap_or_default();
        let last_reply = previous.and_then(|previous| previous.reply.as_deref());
        for (index, message) in call.messages.iter().enumerate() {
            let name = match message.role {
                Speaker::System => "system",
                Speaker::User => "user",
                Speaker::Assistant => "assistant",
                // Results are told with their calls.
                Speaker::Tool => continue,
            };
            let earlier = before.get(index);
            let is_repeated = earlier == Some(message);
            // Past the brief, a repeat is an earlier round of this visit.
            if message.content.is_empty() || (is_repeated && index > 1 && previous.is_some()) {
                continue;
            }
            if is_repeated || last_reply.is_some_and(|reply| reply == message.content.to_string()) {
                self.page.label(name, &[Line::new(Tone::Faint, "as above")]);
            } else if let Some(rest) = earlier.and_then(|earlier| continuation(earlier, message)) {
                self.page.label(name, &[Line::new(Tone::Faint, "begins as above")]);
                self.page.quote(&rest);
            } else {
                self.part(name, &message.content.to_string());
            }
        }
    }

    fn reply(&mut self, call: &Exchange) {
        if let Some(reply) = &call.reply {
            let mut facts: Vec<_> =
                call.model.iter().map(|it| Line::new(Tone::Faint, it)).collect();
            facts.extend(cost(call.usage.unwrap_or_default(), call.millis));
            self.page.label("reply", &facts);
            self.page.quote(reply);
        }
        let trouble = match (&call.reply, &call.fault) {
            (Some(_), None) => return,
            (Some(_), Some(_)) => "unusable reply",
            (None, _) => "no reply",
        };
        self.page.facts(Line::plain("  "), &[Line::new(Tone::Warning, trouble)]);
        self.page.quote(call.fault.as_deref().unwrap_or_default());
    }
}

/// Where a visit stopped and went on.
#[derive(Default)]
struct Pauses<'a> {
    question: Option<&'a Question>,
    resumes: Vec<Line>,
}

/// Those of each visit, in the order that they began.
fn pauses(events: &[(Timestamp, Event)]) -> Vec<Pauses<'_>> {
    let (mut visits, mut latest) = (Vec::<Pauses<'_>>::new(), HashMap::new());
    for (at, event) in events {
        match event {
            Event::StepStarted { step, .. } => {
                latest.insert(step, visits.len());
                visits.push(Pauses::default());
            }
            Event::Asked { question } if let Some(&visit) = latest.get(&question.step) => {
                visits[visit].question = Some(question);
            }
            Event::StepResumed { step, .. } if let Some(&visit) = latest.get(step) => {
                visits[visit].resumes.push(resumed(*at));
            }
            _ => {}
        }
    }
    visits
}

/// What follows the long beginning that a message shares with the one before, if it has one.
fn continuation(before: &Message, now: &Message) -> Option<String> {
    let same = before.content.pieces().zip(now.content.pieces()).take_while(|(a, b)| a == b);
    let (count, bytes) = same.fold((0, 0), |(count, bytes), (it, _)| (count + 1, bytes + it.len()));
    let rest = now.content.pieces().skip(count).map(|piece| &**piece);
    (bytes > MOST_REPEATED_BYTES).then(|| rest.collect())
}

fn resumed(at: Timestamp) -> Line {
    Line::new(Tone::Faint, format!("resumed {}", date(at)))
}

fn summary(visit: &Visit, asks: bool) -> Entry {
    let unfinished = |mark, tone, what| {
        let mut entry = Entry::new(mark, visit.step.clone());
        entry.add(tone, what);
        entry
    };
    let mut entry = match (&visit.verdict, visit.millis) {
        (Some(verdict), _) => Entry::verdict(verdict),
        (None, Some(_)) => Entry::new(Mark::Done, visit.step.clone()),
        (None, None) if asks => unfinished(Mark::Asked, Tone::Accent, "not answered"),
        (None, None) => unfinished(Mark::Stopped, Tone::Bad, "not finished"),
    };
    if let (Some(draft), Some(number)) = (&visit.draft, visit.draft_number) {
        entry.add(Tone::Plain, format!("draft {number}"));
        entry.add(Tone::Plain, length(draft));
    }
    if let Some(next) = &visit.next {
        entry.add(Tone::Plain, format!("on to {next}"));
    }
    if visit.usage.calls > 1 {
        entry.add(Tone::Plain, count(visit.usage.calls, "call"));
    }
    entry.facts.extend(cost(visit.usage, visit.millis));
    entry
}

fn cost(usage: Usage, took: Option<u64>) -> Vec<Line> {
    let [_, tokens, dollars, _] = spending(&usage, Duration::ZERO);
    let spent = [tokens, dollars].into_iter().filter(|_| usage.calls > 0);
    spent.chain(took.map(millis)).map(|fact| Line::new(Tone::Faint, fact)).collect()
}
