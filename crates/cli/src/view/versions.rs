//! The statistics of a flow's versions, side by side.

use indexmap::IndexMap;
use redraft_runtime::Stats;

use super::figures::age;
use super::stats::{NOTHING, bar, costs, gain, money, number, passes, version};
use super::table;
use crate::output::{self, Line, Tone};
use crate::selection::NamedFlow;

const MOST_VERSIONS: usize = 4;

/// Rows under their sections. Versions differ in their gates, rules and steps, so rows have gaps.
type Sections = IndexMap<String, IndexMap<String, [Option<Line>; MOST_VERSIONS]>>;

/// `all` has the last version run first.
pub(crate) fn lines(flow: &NamedFlow, all: &[Stats]) -> Vec<Line> {
    let shown = &all[..all.len().min(MOST_VERSIONS)];
    let mut sections = Sections::new();
    for part in [outcomes, gates, spending] {
        for (column, stats) in shown.iter().enumerate() {
            part(stats, &mut |section, row, cell| {
                let rows = sections.entry(section.to_owned()).or_default();
                rows.entry(row.to_owned()).or_default()[column] = Some(cell);
            });
        }
    }
    let mut rows = Vec::new();
    for (section, measures) in sections {
        rows.push(
            [vec![Line::new(Tone::Strong, section)], vec![Line::default(); shown.len()]].concat(),
        );
        rows.extend(measures.into_iter().map(|(measure, cells)| {
            let cells = cells
                .into_iter()
                .take(shown.len())
                .map(|cell| cell.unwrap_or(Line::plain(NOTHING)));
            std::iter::once(Line::plain(format!("  {measure}"))).chain(cells).collect()
        }));
    }
    let versions = shown.iter().flat_map(|stats| &stats.versions).map(|it| version(flow, it));
    let headings: Vec<String> = std::iter::once(flow.name.clone()).chain(versions).collect();
    let mut lines = table::lines(&headings, rows, 1, usize::MAX);
    if all.len() > shown.len() {
        let note = format!(
            "{} of {} versions; --json has them all, and --before finds older ones",
            shown.len(),
            all.len()
        );
        lines.extend([Line::default(), Line::new(Tone::Faint, note)]);
    }
    for advice in
        shown.iter().take(1).flat_map(|stats| &stats.gates).filter_map(|it| it.advice.as_deref())
    {
        lines.push(Line::default());
        lines.extend(Line::labelled(
            Tone::Warning,
            "advice for the latest",
            advice,
            output::print_width(),
        ));
    }
    lines
}

type Put<'a> = dyn FnMut(&str, &str, Line) + 'a;

fn outcomes(stats: &Stats, put: &mut Put<'_>) {
    put("runs", "all", number(stats.runs));
    put("runs", "the last", Line::plain(stats.last.map(age).unwrap_or_default()));
    for outcome in &stats.outcomes {
        let tone = if outcome.ending.approved { Tone::Good } else { Tone::Warning };
        put("runs", &outcome.ending.to_string(), bar(outcome.rate, tone));
    }
}

fn gates(stats: &Stats, put: &mut Put<'_>) {
    for gate in &stats.gates {
        let section = format!("gate {}", gate.step);
        put(&section, "first pass", passes(gate.rates.first_pass_rate));
        put(&section, "retry", bar(gate.rates.retry_rate, Tone::Warning));
        for round in gate.rounds.iter().filter(|round| round.gain.is_some()) {
            put(&section, &format!("gain in round {}", round.round), gain(round.gain));
        }
        for rule in &gate.rules {
            put(&section, &format!("{}: first pass", rule.id), passes(rule.rates.first_pass_rate));
            put(
                &section,
                &format!("{}: retry", rule.id),
                bar(rule.rates.retry_rate, Tone::Warning),
            );
        }
    }
}

fn spending(stats: &Stats, put: &mut Put<'_>) {
    const PIECE: &str = "an approved piece";
    let steps = stats.steps.iter().filter(|step| step.usage.calls > 0);
    let steps = steps.map(|step| (format!("step {}", step.step), &step.per_visit));
    let piece = (stats.approved > 0).then(|| (PIECE.to_owned(), &stats.per_approved));
    for (section, each) in piece.into_iter().chain(steps) {
        for (row, cell) in ["cost", "cost, p95", "time", "time, p95"].into_iter().zip(costs(each)) {
            put(&section, row, cell);
        }
    }
    if stats.approved > 0 {
        put(PIECE, "cost, with other runs", money(stats.spend_per_approved));
    }
}
