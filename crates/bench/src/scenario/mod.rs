//! What is measured. A scenario is one file, and one line in [`SCENARIOS`].
#![expect(clippy::cast_precision_loss, reason = "counts are far below 2^52")]

mod cpu;
mod delay;
mod edits;
mod in_flight;
mod knowledge;
mod local;
mod parallel;
mod rows;
mod scale;
mod start;
pub(crate) mod store;
mod streams;
mod temporal;

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result};

use crate::child::Load;
use crate::table::Row;
use crate::trial::{Contender, Trial, Workload};

const MIB: f64 = 1024.0 * 1024.0;

pub(crate) const SCENARIOS: &[Scenario] = &[
    Scenario { name: "start", measure: start::measure },
    Scenario { name: "cpu", measure: cpu::measure },
    Scenario { name: "in-flight", measure: in_flight::measure },
    Scenario { name: "store", measure: store::measure },
    Scenario { name: "rows", measure: rows::measure },
    Scenario { name: "parallel", measure: parallel::measure },
    Scenario { name: "edits", measure: edits::measure },
    Scenario { name: "scale", measure: scale::measure },
    Scenario { name: "streams", measure: streams::measure },
    Scenario { name: "delay", measure: delay::measure },
    Scenario { name: "knowledge", measure: knowledge::measure },
    Scenario { name: "local", measure: local::measure },
    Scenario { name: "temporal", measure: temporal::measure },
];

pub(crate) struct Scenario {
    pub name: &'static str,
    pub measure: fn(&Bench) -> Result<Vec<Row>>,
}

pub(crate) struct Bench {
    pub contenders: Vec<Contender>,
    pub repeat: NonZeroUsize,
    /// The address of a Temporal server.
    pub temporal: Option<String>,
}

/// Each contender's trials, by its name.
struct Trials(Vec<(&'static str, Vec<Trial>)>);

impl Bench {
    /// The `redraft` binary, for a scenario that is left out without one.
    fn binary(&self) -> Option<&Path> {
        let binary = self.contenders.iter().find_map(|contender| match contender {
            Contender::Command(binary) => Some(binary.as_path()),
            _ => None,
        });
        if binary.is_none() {
            eprintln!("Skipped: it measures the command, so it needs `--redraft PATH`.");
        }
        binary
    }

    /// One workload, done by each contender that can.
    fn trials(&self, workload: &Workload, load: Load, repeat: NonZeroUsize) -> Result<Trials> {
        let able = self.contenders.iter().filter(|contender| contender.can_take(load));
        let entrants: Vec<_> = able.map(|it| (it.name(), it, workload)).collect();
        take_turns(&entrants, load, repeat)
    }

    /// One embedded run of each workload, under the name beside it.
    fn variants(&self, workloads: &[(&'static str, Workload)]) -> Result<Trials> {
        let entrants = workloads.iter().map(|(name, it)| (*name, &Contender::Embedded, it));
        take_turns(&entrants.collect::<Vec<_>>(), Load::ONE, self.repeat)
    }
}

/// Taking turns makes a busy spell on the machine fall on all of them.
fn take_turns(
    entrants: &[(&'static str, &Contender, &Workload)],
    load: Load,
    repeat: NonZeroUsize,
) -> Result<Trials> {
    let mut all: Vec<_> = entrants.iter().map(|(name, ..)| (*name, Vec::new())).collect();
    for _ in 0..repeat.get() {
        for ((name, contender, workload), (_, trials)) in entrants.iter().zip(&mut all) {
            trials.push(contender.trial(workload, load).context(*name)?);
        }
    }
    Ok(Trials(all))
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
}

impl Trials {
    /// Each contender's median.
    fn row(&self, measure: &str, decimals: usize, figure: impl Fn(&Trial) -> f64) -> Row {
        let median = |trials: &[Trial]| median(trials.iter().map(&figure).collect());
        let figures = self.0.iter().map(|(name, trials)| (*name, median(trials))).collect();
        Row { measure: measure.to_owned(), decimals, figures }
    }
}
