//! The index on disk: every passage and its terms, with a record of the files that they are from.
//!
//! The record is the payload of the index's commit, so a kill never leaves the two apart.

mod bm25;
mod snapshot;
mod words;
mod write;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tantivy::schema::{
    FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::{Index, TantivyError};

pub(crate) use self::snapshot::Snapshot;
use crate::read::catch_panic;
use crate::scan::{Listing, Stamp};
use crate::{Reason, Report, Skipped};

/// Raise it whenever a file would give other passages or terms, so that indexes are rebuilt.
pub(crate) const DIRECTORY: &str = "index-1";
const ANALYZER: &str = "words";

/// The files that have been read, by name.
type Manifest = BTreeMap<String, Entry>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    stamp: Option<Stamp>,
    digest: Option<u64>,
    passages: usize,
    skipped: Option<Reason>,
}

struct Fields {
    schema: Schema,
    file: Field,
    /// The passage as JSON.
    passage: Field,
    terms: Field,
    /// A fingerprint of the passage's file and place, which breaks ties.
    id: Field,
    /// A fingerprint of what an embedder is given.
    content: Field,
}

static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(ANALYZER)
        .set_index_option(IndexRecordOption::WithFreqs);
    Fields {
        file: schema.add_text_field("file", STRING),
        passage: schema.add_text_field("passage", STORED),
        terms: schema
            .add_text_field("terms", TextOptions::default().set_indexing_options(indexing)),
        id: schema.add_u64_field("id", FAST),
        content: schema.add_u64_field("content", FAST),
        schema: schema.build(),
    }
});

/// Brings the index in `directory` in line with `listing`. The caller holds its lock.
///
/// The index holds nothing that the folder does not, so any fault is met by starting afresh.
pub(crate) fn update(
    directory: &Path,
    listing: &Listing,
    known: Option<Arc<Snapshot>>,
) -> io::Result<(Arc<Snapshot>, Report)> {
    if let Some(Ok(updated)) = catch_panic(|| try_update(directory, listing, known)) {
        return Ok(updated);
    }
    if directory.exists() {
        fs::remove_dir_all(directory)?;
    }
    fs::create_dir(directory)?;
    let created = Index::create_in_dir(directory, FIELDS.schema.clone());
    created.and_then(|_| try_update(directory, listing, None)).map_err(io::Error::other)
}

fn try_update(
    directory: &Path,
    listing: &Listing,
    known: Option<Arc<Snapshot>>,
) -> tantivy::Result<(Arc<Snapshot>, Report)> {
    let before = match known {
        Some(known) if known.is_current(directory) => known,
        _ => Arc::new(Snapshot::load(directory)?),
    };
    let after = if write::changes(directory, &before.manifest, &listing.files)? {
        Arc::new(Snapshot::load(directory)?)
    } else {
        before.clone()
    };
    let report = report(&before.manifest, &after.manifest, listing);
    Ok((after, report))
}

fn open(directory: &Path) -> Result<Index, TantivyError> {
    let index = Index::open_in_dir(directory)?;
    index.tokenizers().register(ANALYZER, words::analyzer());
    Ok(index)
}

fn report(before: &Manifest, after: &Manifest, listing: &Listing) -> Report {
    let searchable = |manifest: &Manifest, file: &str| {
        manifest.get(file).filter(|entry| entry.passages > 0).map(|entry| entry.digest)
    };
    let mut report = Report { skipped: listing.skipped.clone(), ..Report::default() };
    for (file, entry) in after {
        if let Some(reason) = entry.skipped.clone() {
            report.skipped.push(Skipped { file: file.clone(), reason });
        }
        if entry.passages > 0 {
            report.files += 1;
            report.passages += entry.passages;
            match searchable(before, file) {
                None => report.added.push(file.clone()),
                Some(digest) if digest != entry.digest => report.changed.push(file.clone()),
                Some(_) => {}
            }
        }
    }
    let gone =
        before.iter().filter(|(file, it)| it.passages > 0 && searchable(after, file).is_none());
    report.removed = gone.map(|(file, _)| file.clone()).collect();
    report.skipped.sort_by(|a, b| a.file.cmp(&b.file));
    report
}
