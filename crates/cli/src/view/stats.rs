//! A flow's statistics, as tables.

use redraft_runtime::stats::{Costs, GateStats, OutcomeStats, Rates, RoundStats, StepStats};
use redraft_runtime::{Stats, Status};

use super::figures::{cost, count, date, dollars, grouped, millis, or_unknown, short_id};
use super::page::{Page, SEPARATOR};
use super::table;
use crate::output::{Line, Tone};
use crate::selection::NamedFlow;

const BAR_CELLS: usize = 10;
/// Where there is nothing to measure, as against a figure that is unknown.
pub(super) const NOTHING: &str = "-";

pub(crate) fn lines(flow: &NamedFlow, stats: &Stats, width: usize) -> Vec<Line> {
    let mut page = Page::new(width);
    let versions = match &stats.versions[..] {
        [only] => format!("version {}", version(flow, only)),
        many => count(many.len() as u64, "version"),
    };
    let title = [
        Line::new(Tone::Strong, &flow.name),
        Line::plain(count(stats.runs, "run")),
        Line::plain(versions),
    ];
    page.lines.push(Line::join(&title, SEPARATOR));
    let period =
        stats.first.zip(stats.last).map(|(from, to)| format!("{} to {}", date(from), date(to)));
    page.lines.extend(period.map(|period| Line::new(Tone::Faint, period)));

    add(&mut page, &["OUTCOME", "RUNS", "SHARE"], stats.outcomes.iter().map(outcome));
    let headings = ["GATE AND RULE", "PIECES", "FIRST PASS", "VERDICTS", "RETRY"];
    add(&mut page, &headings, stats.gates.iter().flat_map(gate));
    let rounds = stats.gates.iter().flat_map(|gate| gate.rounds.iter().map(|it| round(gate, it)));
    add(&mut page, &["GATE", "ROUND", "PIECES", "PASS", "SCORE", "GAIN"], rounds);
    let headings = ["STEP", "VISITS", "COST", "P95", "TIME", "P95", "SPENT"];
    add(&mut page, &headings, stats.steps.iter().map(step).chain([piece(stats)]));

    page.gap();
    let mut say =
        |tone, label, text: &str| page.lines.extend(Line::labelled(tone, label, text, page.width));
    say(Tone::Strong, "spend", &spend(stats));
    for advice in stats.gates.iter().filter_map(|gate| gate.advice.as_deref()) {
        say(Tone::Warning, "advice", advice);
    }
    page.lines
}

fn add<const N: usize>(
    page: &mut Page,
    headings: &[&str; N],
    rows: impl Iterator<Item = [Line; N]>,
) {
    let lines = table::lines(headings, rows, 1, usize::MAX);
    if lines.len() > 1 {
        page.gap();
        page.lines.extend(lines);
    }
}

fn outcome(outcome: &OutcomeStats) -> [Line; 3] {
    let tone = match outcome.ending.status {
        Status::Completed => Tone::Good,
        Status::Failed => Tone::Bad,
        _ => Tone::Warning,
    };
    [Line::plain(outcome.ending.to_string()), number(outcome.runs), bar(outcome.rate, tone)]
}

fn gate(gate: &GateStats) -> impl Iterator<Item = [Line; 5]> {
    let row = |name, rates: &Rates| {
        let first_pass = passes(rates.first_pass_rate);
        [
            name,
            number(rates.pieces),
            first_pass,
            number(rates.verdicts),
            bar(rates.retry_rate, Tone::Warning),
        ]
    };
    let rules =
        gate.rules.iter().map(move |rule| row(Line::plain(format!("  {}", rule.id)), &rule.rates));
    std::iter::once(row(Line::new(Tone::Strong, &gate.step), &gate.rates)).chain(rules)
}

fn round(gate: &GateStats, round: &RoundStats) -> [Line; 6] {
    [
        Line::plain(if round.round == 1 { &gate.step } else { "" }),
        number(round.round as u64),
        number(round.pieces),
        passes(round.pass_rate),
        Line::plain(round.score.map_or(NOTHING.to_owned(), |score| format!("{score:.1}"))),
        gain(round.gain),
    ]
}

fn step(step: &StepStats) -> [Line; 7] {
    let total = Line::plain(or_unknown(cost(&step.usage)));
    let [cost, high_cost, time, high_time] = costs(&step.per_visit);
    let name = Line::plain(&step.step);
    [name, number(step.visits), cost, high_cost, time, high_time, total]
}

fn piece(stats: &Stats) -> [Line; 7] {
    let [cost, high_cost, time, high_time] = costs(&stats.per_approved);
    let name = Line::new(Tone::Strong, "an approved piece");
    [name, number(stats.approved), cost, high_cost, time, high_time, Line::plain(NOTHING)]
}

fn spend(stats: &Stats) -> String {
    let calls = count(stats.usage.calls, "call");
    match (stats.usage.usd, stats.spend_per_approved) {
        (Some(all), Some(each)) => {
            format!(
                "{} on {calls}, which is {} for each approved piece",
                dollars(all),
                dollars(each)
            )
        }
        (Some(all), None) => format!("{} on {calls}, and no piece is approved", dollars(all)),
        (None, _) => format!(
            "{}, since some calls had no price, no token count or no reply; costs above leave those out",
            or_unknown(cost(&stats.usage))
        ),
    }
}

/// The median and the 95th percentile of cost, and then of time.
pub(super) fn costs(costs: &Costs) -> [Line; 4] {
    let Some(took) = costs.millis else { return [NOTHING; 4].map(Line::plain) };
    let time = |took| Line::plain(millis(took));
    let (median, p95) = costs.usd.map(|usd| (usd.median, usd.p95)).unzip();
    [money(median), money(p95), time(took.median), time(took.p95)]
}

pub(super) fn version(flow: &NamedFlow, version: &str) -> String {
    let is_current = flow.current.as_deref() == Some(version);
    format!("{}{}", short_id(version), if is_current { " (current)" } else { "" })
}

pub(super) fn number(number: u64) -> Line {
    Line::plain(grouped(number))
}

pub(super) fn money(usd: Option<f64>) -> Line {
    Line::plain(or_unknown(usd.map(dollars)))
}

pub(super) fn gain(gain: Option<f64>) -> Line {
    Line::plain(gain.map_or(NOTHING.to_owned(), |gain| format!("{gain:+.1}")))
}

pub(super) fn passes(rate: f64) -> Line {
    bar(rate, if rate < 0.5 { Tone::Warning } else { Tone::Good })
}

/// A bar and a percentage.
pub(super) fn bar(rate: f64, tone: Tone) -> Line {
    let out_of = |whole| super::figures::out_of(rate, whole);
    Line::new(tone, "█".repeat(out_of(BAR_CELLS)))
        .and(Tone::Faint, "░".repeat(BAR_CELLS - out_of(BAR_CELLS)))
        .and(Tone::Plain, format!(" {:>3}%", out_of(100)))
}
