//! Indexing and searching a folder of 10,000 documents.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use redraft_knowledge::{EmbedError, Embedder, Knowledge, Limits};

use super::{Bench, median};
use crate::prose::Prose;
use crate::table::Row;

/// A debug build only shows that the scenario works.
const DOCUMENTS: usize = if cfg!(debug_assertions) { 50 } else { 10_000 };
/// That of OpenAI's `text-embedding-3-small`.
const DIMENSIONS: usize = 1_536;
/// A file younger than two seconds is read again by every update.
const SETTLING: Duration = Duration::from_millis(2_100);

#[tokio::main]
pub(super) async fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let (folder, mut prose) = (tempfile::tempdir()?, Prose::new());
    let mut bytes = 0;
    for number in 0..DOCUMENTS {
        let document = prose.document();
        bytes += document.len();
        fs::write(folder.path().join(format!("{number}.md")), document)?;
    }
    eprintln!("Wrote {DOCUMENTS} documents, {:.1} MB.", bytes as f64 / 1e6);

    let (mut trials, mut indexes) = (Vec::new(), tempfile::tempdir()?);
    for _ in 0..bench.repeat.get() {
        indexes = tempfile::tempdir()?;
        trials.push(updates(folder.path(), indexes.path(), &prose.document()).await?);
    }
    let index = format!("Index {DOCUMENTS} documents");
    let measures = [&index, "Check them, unchanged", "Open and check them", "Update one"];
    let mut rows = Vec::new();
    for (place, measure) in measures.into_iter().enumerate() {
        rows.push(row(measure, median(trials.iter().map(|trial| trial[place]).collect())));
    }

    let knowledge = Knowledge::open(&folder, &indexes).await?;
    knowledge.update(Some(&Noise)).await?;
    let searches: [(_, _, _, Option<&dyn Embedder>); _] = [
        ("Search", 8, DOCUMENTS / 10, None),
        ("Search", 300, DOCUMENTS / 10, None),
        ("Search", 30_000, DOCUMENTS / 50, None),
        ("Hybrid search", 8, DOCUMENTS / 10, Some(&Noise)),
    ];
    for (name, words, count, embedder) in searches {
        let mut times = Vec::new();
        for _ in 0..count {
            let query = prose.words(words);
            let (millis, found) =
                timed(knowledge.search(&query, Limits::default(), embedder)).await;
            ensure!(!found?.is_empty(), "a search found nothing");
            times.push(millis);
        }
        times.sort_by(f64::total_cmp);
        let slow = times[count * 99 / 100];
        rows.push(row(&format!("{name}, {words} words, median"), median(times)));
        rows.push(row(&format!("{name}, {words} words, p99"), slow));
    }
    Ok(rows)
}

/// Times a first update, one with nothing to do, the same as a new process, and one after `edit`.
async fn updates(folder: &Path, indexes: &Path, edit: &str) -> Result<[f64; 4]> {
    tokio::time::sleep(SETTLING).await;
    let knowledge = Knowledge::open(folder, indexes).await?;
    let (index, report) = timed(knowledge.update(None)).await;
    ensure!(report?.added.len() == DOCUMENTS, "not every document was indexed");
    let (check, warm) = timed(knowledge.update(None)).await;
    let (open, cold) =
        timed(async { Knowledge::open(folder, indexes).await?.update(None).await }).await;
    let (warm, cold) = (warm?, cold?);
    ensure!(warm == cold && cold.added.is_empty(), "an unchanged folder was indexed again");
    fs::write(folder.join("0.md"), edit)?;
    let (update, report) = timed(knowledge.update(None)).await;
    ensure!(report?.changed == ["0.md"], "the edit was missed");
    Ok([index, check, open, update])
}

async fn timed<T>(work: impl Future<Output = T>) -> (f64, T) {
    let began = Instant::now();
    let outcome = work.await;
    (began.elapsed().as_secs_f64() * 1e3, outcome)
}

fn row(measure: &str, millis: f64) -> Row {
    Row { measure: format!("{measure}, ms"), decimals: 1, figures: vec![("Knowledge", millis)] }
}

/// An embedder that takes next to no time, so that what is timed is the search.
struct Noise;

#[async_trait]
impl Embedder for Noise {
    fn model(&self) -> &'static str {
        "noise"
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let vector = |_| (0..DIMENSIONS).map(|_| fastrand::f32()).collect();
        Ok(texts.iter().map(vector).collect())
    }
}
