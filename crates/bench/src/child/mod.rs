//! The processes that live in this binary. A contender prints the text that all its runs ended with.

pub(crate) mod embedded;
pub(crate) mod floor;
pub(crate) mod tools;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use tokio::task::JoinSet;

use crate::model;

/// How many runs a process does, and how many at a time.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Load {
    pub runs: usize,
    pub concurrency: usize,
}

impl Load {
    pub(crate) const ONE: Self = Self { runs: 1, concurrency: 1 };

    async fn drive<Run>(self, run: impl Fn(String) -> Run + Send + Sync + 'static) -> Result<()>
    where
        Run: Future<Output = Result<String>> + Send,
    {
        let shared = Arc::new((run, AtomicUsize::new(0), OnceLock::new()));
        let mut lanes = JoinSet::new();
        for _ in 0..self.concurrency {
            let shared = shared.clone();
            lanes.spawn(async move {
                let (run, started, first) = &*shared;
                loop {
                    let number = started.fetch_add(1, Ordering::Relaxed);
                    if number >= self.runs {
                        return Ok(());
                    }
                    let text = run(model::request(number)).await?;
                    ensure!(text == *first.get_or_init(|| text.clone()), "the results differ");
                }
            });
        }
        while let Some(lane) = lanes.join_next().await {
            lane??;
        }
        let (_, _, first) = &*shared;
        println!("{}", first.get().context("there were no runs")?);
        Ok(())
    }
}
