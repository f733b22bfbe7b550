//! Counts one gate's verdicts, by round and by rule.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use redraft_agents::Action;
use redraft_graph::{Kind, Step};

use super::{GateStats, Rates, RoundStats, RuleStats, named, share};

/// The ids of the rules that one version of a flow gives each of its gates.
#[derive(Default)]
pub(super) struct Rulebook(BTreeMap<String, Vec<String>>);

impl Rulebook {
    pub(super) fn add(&mut self, prefix: &str, steps: &[Step]) {
        for step in steps.iter().flat_map(Step::workers) {
            let name = format!("{prefix}{}", step.name);
            let ids: Vec<&str> = match &step.kind {
                Kind::Role(role) => role.rules.keys().map(String::as_str).collect(),
                Kind::Check(check) => check
                    .rule_ids()
                    .chain(check.has_schema().then_some("schema"))
                    .chain(check.command.as_ref().map(|_| "command"))
                    .collect(),
                Kind::Flow(sub) => {
                    self.add(&format!("{name}/"), sub.flow.steps());
                    continue;
                }
                _ => continue,
            };
            self.0.insert(name, ids.into_iter().map(str::to_owned).collect());
        }
    }

    fn of(&self, gate: &str) -> &[String] {
        self.0.get(gate).map_or(&[], Vec::as_slice)
    }
}

/// How far one piece has come at one gate.
#[derive(Default)]
pub(super) struct Progress {
    rounds: usize,
    score: Option<u8>,
}

#[derive(Default)]
pub(super) struct GateTally {
    rounds: Vec<Round>,
    /// By the version's place among the rulebooks. A rule is rated only on versions that have it.
    versions: BTreeMap<usize, Version>,
}

#[derive(Default)]
struct Version {
    verdicts: Counts,
    /// The verdicts that listed each rule as broken.
    broke: IndexMap<String, Counts>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    first: ByAction,
    all: ByAction,
}

#[derive(Clone, Copy, Default)]
struct ByAction([u64; 3]);

#[derive(Default)]
struct Round {
    passes: Mean,
    score: Mean,
    gain: Mean,
}

#[derive(Default)]
struct Mean {
    sum: i64,
    count: u64,
}

impl GateTally {
    pub(super) fn add(
        &mut self,
        version: usize,
        piece: &mut Progress,
        action: Action,
        score: Option<u8>,
        mut failed: Vec<&str>,
    ) {
        if self.rounds.len() == piece.rounds {
            self.rounds.push(Round::default());
        }
        let round = &mut self.rounds[piece.rounds];
        round.passes.add(Some((action == Action::Proceed).into()));
        round.score.add(score.map(i64::from));
        round.gain.add(score.zip(piece.score).map(|(now, then)| i64::from(now) - i64::from(then)));

        let (version, is_first) = (self.versions.entry(version).or_default(), piece.rounds == 0);
        version.verdicts.add(action, is_first);
        // A model may list a rule twice.
        failed.sort_unstable();
        failed.dedup();
        for id in failed {
            named(&mut version.broke, id).add(action, is_first);
        }
        *piece = Progress { rounds: piece.rounds + 1, score };
    }

    pub(super) fn finish(&self, step: &str, rulebooks: &IndexMap<String, Rulebook>) -> GateStats {
        let Counts { first, all } = self.versions.values().map(|version| version.verdicts).sum();
        let rules = self.rules(step, rulebooks);
        let rounds = self.rounds.iter().zip(1..).map(|(Round { passes, score, gain }, round)| {
            let pass_rate = share(passes.sum.unsigned_abs(), passes.count);
            RoundStats {
                round,
                pieces: passes.count,
                pass_rate,
                score: score.get(),
                gain: gain.get(),
            }
        });
        GateStats {
            step: step.to_owned(),
            rates: rates(
                first.total(),
                first.of(Action::Proceed),
                all.total(),
                all.of(Action::Retry),
            ),
            alerts: all.of(Action::Alert),
            rounds: rounds.collect(),
            advice: advice(step, first, rules.first()),
            rules,
        }
    }

    fn rules(&self, step: &str, rulebooks: &IndexMap<String, Rulebook>) -> Vec<RuleStats> {
        let versions: Vec<(IndexSet<&String>, &Version)> = (self.versions.iter())
            .map(|(&index, version)| (rulebooks[index].of(step).iter().collect(), version))
            .collect();
        let written: IndexSet<&String> =
            versions.iter().flat_map(|(ids, _)| ids).copied().collect();
        let mut ids = written.clone();
        ids.extend(versions.iter().flat_map(|(_, version)| version.broke.keys()));
        let rule = |id: &String| {
            // A gate written in Rust has rules that no flow names.
            let having = versions.iter().filter(|(ids, version)| {
                !written.contains(id) || ids.contains(id) || version.broke.contains_key(id)
            });
            let judged: Counts = having.clone().map(|(_, version)| version.verdicts).sum();
            let broke: Counts =
                having.filter_map(|(_, version)| version.broke.get(id)).copied().sum();
            let (pieces, retries) = (judged.first.total(), broke.all.of(Action::Retry));
            let rates = rates(pieces, pieces - broke.first.total(), judged.all.total(), retries);
            RuleStats { id: id.clone(), rates, failures: broke.all.total() }
        };
        let mut rules: Vec<RuleStats> = ids.into_iter().map(rule).collect();
        rules.sort_by_key(|rule| std::cmp::Reverse((first_failures(rule), rule.failures)));
        rules
    }
}

fn rates(pieces: u64, first_passes: u64, verdicts: u64, retries: u64) -> Rates {
    let (first_pass_rate, retry_rate) = (share(first_passes, pieces), share(retries, verdicts));
    Rates { pieces, first_passes, first_pass_rate, verdicts, retries, retry_rate }
}

fn first_failures(rule: &RuleStats) -> u64 {
    rule.rates.pieces - rule.rates.first_passes
}

fn advice(step: &str, first: ByAction, worst: Option<&RuleStats>) -> Option<String> {
    let (sent_back, pieces) = (first.of(Action::Retry), first.total());
    let culprit = worst.filter(|rule| first_failures(rule) > 0).map(|rule| {
        format!(
            " The rule that fails most is `{}`, in {} first drafts.",
            rule.id,
            first_failures(rule)
        )
    });
    (sent_back * 2 > pieces).then(|| {
        format!(
            "`{step}` sends back {sent_back} of {pieces} first drafts.{} Mend the writer's prompt or \
             the brief; do not raise `max`, which only pays for more rounds.",
            culprit.unwrap_or_default()
        )
    })
}

impl Counts {
    fn add(&mut self, action: Action, is_first: bool) {
        self.first.0[action as usize] += u64::from(is_first);
        self.all.0[action as usize] += 1;
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        let add = |a: ByAction, b: ByAction| ByAction(std::array::from_fn(|i| a.0[i] + b.0[i]));
        counts.fold(Self::default(), |sum, next| Self {
            first: add(sum.first, next.first),
            all: add(sum.all, next.all),
        })
    }
}

impl ByAction {
    fn of(self, action: Action) -> u64 {
        self.0[action as usize]
    }

    fn total(self) -> u64 {
        self.0.iter().sum()
    }
}

impl Mean {
    fn add(&mut self, value: Option<i64>) {
        self.sum += value.unwrap_or(0);
        self.count += u64::from(value.is_some());
    }

    fn get(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }
}
