//! A flow's statistics, as charts.

use maud::{Markup, html};
use redraft_runtime::Stats;
use redraft_runtime::figures::{count, grouped, millis};
use redraft_runtime::stats::{GateStats, OutcomeStats, RoundStats, RuleStats, StepStats};

use super::charts::{Bar, columns, percent, rows, share};
use super::parts::{cost, dollars, headline_figures, message, notice, segment, standing, tabs};

/// The figures of the flow `chosen`, with a way to each of `flows`.
pub(super) fn page(flows: &[&str], chosen: &str, stats: &Stats) -> Markup {
    let address = |flow| format!("stats?flow={}", segment(flow));
    html! {
        header.heading { h1 { "Statistics" } p.lead { "How runs end, which rules send drafts back, and what it costs." } }
        (tabs("Flow", flows.iter().map(|&flow| (address(flow), flow, flow == chosen))))
        @if stats.runs == 0 {
            (notice("No runs to count", &html! { "Charts appear after this flow's first run." }))
        } @else {
            section.card { (totals(stats)) }
            div.halves.even {
                section.card { h2 { "Endings" } (rows("Share of runs", stats.outcomes.iter().map(outcome))) }
                section.card { h2 { "Steps" } (steps(&stats.steps)) }
            }
            @for stats in &stats.gates { (gate(stats)) }
        }
    }
}

fn totals(stats: &Stats) -> Markup {
    let each = |figure: String| if stats.approved == 0 { "–".to_owned() } else { figure };
    let median = stats.per_approved.millis.map(|spread| millis(spread.median));
    headline_figures(&[
        ("Runs", grouped(stats.runs)),
        ("Approved", percent(share(stats.approved, stats.runs))),
        ("Spent", cost(&stats.usage)),
        ("Spent per approval", each(dollars(stats.spend_per_approved))),
        ("Median time to approval", each(median.unwrap_or_default())),
    ])
}

fn outcome(outcome: &OutcomeStats) -> Bar {
    let (tone, word) = standing(outcome.ending.status, outcome.ending.approved);
    let reason = outcome.ending.reason.map(|reason| format!(": {reason}").replace('_', " "));
    Bar {
        name: format!("{word}{}", reason.unwrap_or_default()),
        size: outcome.rate,
        tone,
        figure: percent(outcome.rate),
        note: count(outcome.runs, "run"),
    }
}

fn steps(steps: &[StepStats]) -> Markup {
    let median = |step: &StepStats| step.per_visit.millis.map_or(0, |millis| millis.median);
    let slowest = steps.iter().map(median).max().unwrap_or(0);
    let dearest = steps.iter().filter_map(|step| step.usage.usd).fold(0.0, f64::max);
    let paid = steps.iter().filter(|step| step.usage.calls > 0);
    html! {
        @if dearest > 0.0 {
            (rows("Money, in all", paid.map(|step| Bar {
                name: step.step.clone(),
                size: step.usage.usd.unwrap_or(0.0) / dearest,
                tone: "busy",
                figure: cost(&step.usage),
                note: count(step.usage.calls, "call"),
            })))
        }
        (rows("Median time of a visit", steps.iter().map(|step| Bar {
            name: step.step.clone(),
            size: share(median(step), slowest),
            tone: "plain",
            figure: millis(median(step)),
            note: count(step.visits, "visit"),
        })))
    }
}

fn gate(gate: &GateStats) -> Markup {
    html! {
        section.card {
            div.bar {
                h2 { "Gate: " (gate.step) }
                p.meta {
                    span { (percent(gate.rates.first_pass_rate)) " pass first time" }
                    span { (percent(gate.rates.retry_rate)) " of " (count(gate.rates.verdicts, "verdict")) " send back" }
                }
            }
            @if let Some(advice) = &gate.advice { p.banner.warn { (message(advice)) } }
            div.charts {
                @if gate.rounds.len() > 1 { (columns("Passed, by round", gate.rounds.iter().map(passes))) }
                @if gate.rounds.iter().any(|round| round.score.is_some()) {
                    (columns("Mean score, by round", gate.rounds.iter().filter_map(score)))
                }
                @if !gate.rules.is_empty() {
                    (rows("First drafts that break each rule", gate.rules.iter().map(rule)))
                }
            }
        }
    }
}

fn passes(round: &RoundStats) -> Bar {
    Bar {
        name: format!("Round {}", round.round),
        size: round.pass_rate,
        tone: "good",
        figure: percent(round.pass_rate),
        note: count(round.pieces, "piece"),
    }
}

fn score(round: &RoundStats) -> Option<Bar> {
    Some(Bar {
        size: round.score? / 100.0,
        tone: "busy",
        figure: format!("{:.0}", round.score?),
        note: round.gain.map(|gain| format!("{gain:+.0} each")).unwrap_or_default(),
        ..passes(round)
    })
}

fn rule(rule: &RuleStats) -> Bar {
    let rates = rule.rates;
    Bar {
        name: rule.id.clone(),
        size: 1.0 - rates.first_pass_rate,
        tone: "warn",
        figure: percent(1.0 - rates.first_pass_rate),
        note: format!("{} of {}", rates.pieces - rates.first_passes, rates.pieces),
    }
}
