//! Counts runs as the journal tells of them.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use jiff::Timestamp;
use redraft_graph::{Source, without_items};

use super::gates::{GateTally, Progress, Rulebook};
use super::spread::CostTally;
use super::{OutcomeStats, Stats, StepStats, named, share};
use crate::journal::{Beat, Outline, Reader};
use crate::{Ending, Runtime, Usage};

pub(super) struct Tallies {
    runtime: Runtime,
    by_version: bool,
    /// By version.
    rulebooks: IndexMap<String, Rulebook>,
    /// One for each version, or one for all.
    groups: Vec<Tally>,
    run: RunTally,
}

#[derive(Default)]
struct Tally {
    versions: BTreeSet<usize>,
    period: Option<(Timestamp, Timestamp)>,
    endings: BTreeMap<Ending, u64>,
    usage: Usage,
    approved: CostTally,
    gates: IndexMap<String, GateTally>,
    steps: IndexMap<String, (Usage, CostTally)>,
}

/// The run that is being read.
#[derive(Default)]
struct RunTally {
    version: usize,
    tally: usize,
    usage: Usage,
    millis: u64,
    /// By each step's full name: what its visit has taken, and how far its piece has come.
    steps: IndexMap<String, (Usage, Progress)>,
}

impl Tallies {
    pub(super) fn new(runtime: &Runtime, by_version: bool) -> Self {
        let (rulebooks, groups, run) = Default::default();
        Self { runtime: runtime.clone(), by_version, rulebooks, groups, run }
    }

    pub(super) fn finish(self) -> Vec<Stats> {
        self.groups.iter().map(|tally| tally.finish(&self.rulebooks)).collect()
    }
}

/// The figures of no runs.
pub(super) fn none() -> Stats {
    Tally::default().finish(&IndexMap::new())
}

impl Reader for Tallies {
    fn knows(&self, version: &str) -> bool {
        self.rulebooks.contains_key(version)
    }

    fn flow(&mut self, version: &str, source: Source) {
        let rulebook = named(&mut self.rulebooks, version);
        // A flow with another program's roles does not load here. Its broken rules still count.
        if let Ok(flow) = self.runtime.graph(source) {
            rulebook.add("", flow.steps());
        }
        if self.by_version || self.groups.is_empty() {
            self.groups.push(Tally::default());
        }
    }

    fn begin(&mut self, run: &Outline<'_>) {
        let version = self.rulebooks.get_index_of(run.version).unwrap_or_default();
        let tally = if self.by_version { version } else { 0 };
        self.run = RunTally { version, tally, ..RunTally::default() };
    }

    fn beat(&mut self, beat: Beat<'_>) {
        let run = &mut self.run;
        let tally = &mut self.groups[run.tally];
        match beat {
            Beat::Started { step, visit } => {
                named(&mut tally.steps, &without_items(step));
                let (usage, piece) = named(&mut run.steps, step);
                *usage = Usage::default();
                // A sub-flow that runs again counts its visits afresh, and writes a new piece.
                if visit == 1 {
                    *piece = Progress::default();
                }
            }
            Beat::Called { step, usage } => {
                run.usage += usage;
                named(&mut run.steps, step).0 += usage;
                named(&mut tally.steps, &without_items(step)).0 += usage;
            }
            Beat::Judged { step, action, score, failed } => {
                let piece = &mut named(&mut run.steps, step).1;
                let gate = named(&mut tally.gates, &without_items(step));
                gate.add(run.version, piece, action, score, failed);
            }
            Beat::Finished { step, millis } => {
                let usd = named(&mut run.steps, step).0.usd;
                named(&mut tally.steps, &without_items(step)).1.add(usd, millis);
            }
            Beat::Stopped { millis } => run.millis = millis,
        }
    }

    fn end(&mut self, &Outline { started, ending, .. }: &Outline<'_>) {
        let tally = &mut self.groups[self.run.tally];
        let (first, last) = tally.period.unwrap_or((started, started));
        tally.period = Some((first.min(started), last.max(started)));
        tally.versions.insert(self.run.version);
        *tally.endings.entry(ending).or_default() += 1;
        tally.usage += self.run.usage;
        if ending.approved {
            tally.approved.add(self.run.usage.usd, self.run.millis);
        }
    }
}

impl Tally {
    fn finish(&self, rulebooks: &IndexMap<String, Rulebook>) -> Stats {
        let (all, approved) = (self.endings.values().sum(), self.approved.count());
        let outcome = |(&ending, &runs)| OutcomeStats { ending, runs, rate: share(runs, all) };
        let mut outcomes: Vec<_> = self.endings.iter().map(outcome).collect();
        outcomes.sort_by_key(|outcome| std::cmp::Reverse(outcome.runs));
        let versions = self.versions.iter().filter_map(|&index| rulebooks.get_index(index));
        let steps = self.steps.iter().map(|(step, (usage, visits))| StepStats {
            step: step.clone(),
            visits: visits.count(),
            usage: *usage,
            per_visit: visits.finish(),
        });
        let (first, last) = self.period.unzip();
        Stats {
            versions: versions.map(|(version, _)| version.clone()).collect(),
            runs: all,
            first,
            last,
            outcomes,
            usage: self.usage,
            approved,
            per_approved: self.approved.finish(),
            spend_per_approved: (self.usage.usd.filter(|_| approved > 0))
                .map(|usd| usd / approved as f64),
            gates: self.gates.iter().map(|(step, gate)| gate.finish(step, rulebooks)).collect(),
            steps: steps.collect(),
        }
    }
}
