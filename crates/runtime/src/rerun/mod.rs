//! Tries an edited flow on past runs, and pays only for the requests that changed.
//!
//! A rerun sends no request or email, calls no tool, takes no pause, and writes nothing to the journal.

mod recording;
mod report;
mod tools;
mod trial;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use futures_util::future::BoxFuture;
use futures_util::{Stream, TryStreamExt};
use redraft_graph::{Budget, Source};
pub use report::{Flip, Halt, HaltKind, Report, Ruling, Totals};

use self::trial::{Payer, Trial};
use crate::journal::{Past, Selection};
use crate::models::Choice;
use crate::{Bound, Error, Filter, Flow, Runtime, Usage};

const CONCURRENCY: NonZeroUsize = NonZeroUsize::new(8).unwrap();

/// A rerun that is being set up. Awaiting it loads its flows, and makes no call.
#[must_use = "a rerun is prepared when this is awaited"]
pub struct Rerun<'a> {
    runtime: &'a Runtime,
    runs: Runs,
    flow: Option<Source>,
    budget: Budget,
    concurrency: NonZeroUsize,
}

enum Runs {
    One(String),
    All(Filter),
}

/// A rerun that is ready to begin.
pub struct Prepared {
    runtime: Runtime,
    selection: Selection,
    /// By the stored flow and the models that a run had.
    flows: BTreeMap<(i64, Choice), Flow>,
    payer: Payer,
    concurrency: NonZeroUsize,
    runs: u64,
    bound: Bound,
}

impl Runtime {
    /// Tries a stored run again. `run` is an id, a unique beginning of one, or `last`.
    pub fn rerun(&self, run: &str) -> Rerun<'_> {
        Rerun::new(self, Runs::One(run.to_owned()))
    }

    /// Tries every run that matches again.
    pub fn rerun_all(&self, filter: Filter) -> Rerun<'_> {
        Rerun::new(self, Runs::All(filter))
    }
}

impl<'a> Rerun<'a> {
    fn new(runtime: &'a Runtime, runs: Runs) -> Self {
        Self { runtime, runs, flow: None, budget: Budget::default(), concurrency: CONCURRENCY }
    }

    /// The flow to try. Default: the file that each run came from, as it is now.
    pub fn flow(self, flow: Source) -> Self {
        Self { flow: Some(flow), ..self }
    }

    /// The most that all paid calls may take together.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// How many runs are tried at once. Default: 8.
    pub fn concurrency(self, concurrency: NonZeroUsize) -> Self {
        Self { concurrency, ..self }
    }

    async fn prepare(self) -> Result<Prepared, Error> {
        let journal = self.runtime.journal();
        let selection = match &self.runs {
            Runs::One(run) => journal.select_one(run).await?,
            Runs::All(filter) => journal.select(filter.clone()).await?,
        };
        let (mut flows, mut runs) = (BTreeMap::new(), 0);
        let mut bound = Bound { steps: 0, calls: 0, usd: Some(0.0) };
        let mut pasts = std::pin::pin!(journal.pasts(selection.clone()));
        while let Some(past) = pasts.try_next().await? {
            let key = key(&past);
            if !flows.contains_key(&key) {
                let flow = self.load(&journal.source(past.flow).await?, key.1.clone())?;
                flows.insert(key.clone(), (flow.bound(), flow));
            }
            add(&mut bound, flows[&key].0, recording::most_passes(&past.records));
            runs += 1;
        }
        Ok(Prepared {
            runtime: self.runtime.clone(),
            selection,
            flows: flows.into_iter().map(|(key, (_, flow))| (key, flow)).collect(),
            payer: Payer::new(self.budget),
            concurrency: self.concurrency,
            runs,
            bound,
        })
    }

    /// The flow to try on runs that had this flow and these models.
    fn load(&self, old: &Source, mut choice: Choice) -> Result<Flow, Error> {
        let file = || Source::on_disk(Path::new(&old.base).join(&old.path));
        let source = self.flow.clone().unwrap_or_else(file);
        if choice.forced.is_some() {
            let named = |source: &Source| {
                self.runtime.graph(source.clone()).map(|flow| self.runtime.models().named_by(&flow))
            };
            choice.spared = &named(&source)? - &named(old).unwrap_or_default();
        }
        let flow = self.runtime.load_source(source, choice)?;
        flow.0.check_prices(self.budget)?;
        self.runtime
            .world()
            .provides_for_rerun(flow.graph().all_steps())
            .map_err(Error::Missing)?;
        Ok(flow)
    }
}

impl<'a> IntoFuture for Rerun<'a> {
    type Output = Result<Prepared, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.prepare())
    }
}

impl Prepared {
    /// How many runs it will try.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// The most that they can take together if every request has changed, whatever the budget.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// Tries the runs as the stream is read, newest first. Dropping it abandons the calls in flight.
    pub fn reports(&self) -> impl Stream<Item = Result<Report, Error>> + Send {
        let pasts = self.runtime.journal().pasts(self.selection.clone()).err_into::<Error>();
        pasts
            .map_ok(|past| self.try_on(past))
            .try_buffered(self.concurrency.get())
            .try_filter_map(|report| std::future::ready(Ok(report)))
    }

    /// What has been paid for so far, in runs that are not yet reported too.
    pub fn paid(&self) -> Usage {
        self.payer.paid()
    }

    /// `None` for a run that has been resumed on other models since it was counted.
    async fn try_on(&self, past: Past) -> Result<Option<Report>, Error> {
        let Some(flow) = self.flows.get(&key(&past)) else { return Ok(None) };
        Ok(Some(Trial::new(&self.runtime, &flow.0, &self.payer, past).run().await))
    }
}

fn key(past: &Past) -> (i64, Choice) {
    (past.flow, Choice::last_of(&past.records))
}

#[expect(clippy::cast_precision_loss, reason = "counts are far below 2^52")]
fn add(total: &mut Bound, run: Bound, times: u64) {
    total.steps = total.steps.saturating_add(run.steps.saturating_mul(times));
    total.calls = total.calls.saturating_add(run.calls.saturating_mul(times));
    total.usd = total.usd.zip(run.usd).map(|(total, usd)| total + usd * times as f64);
}
