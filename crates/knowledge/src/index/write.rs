//! Reads the files that changed, and commits their passages.

use std::num::NonZeroUsize;
use std::path::Path;

use rayon::prelude::*;
use tantivy::{IndexWriter, TantivyDocument, TantivyError, Term};

use super::{Entry, FIELDS, Manifest};
use crate::Passage;
use crate::disk::digest;
use crate::read::Reading;
use crate::scan::Listed;

const MOST_THREADS: usize = 8;
const BUFFER_BYTES_A_THREAD: usize = 48 << 20;
/// The PDF parser recurses.
const STACK_BYTES: usize = 16 << 20;

/// Commits whatever differs between `before` and `files`, and tells whether anything did.
pub(super) fn changes(
    directory: &Path,
    before: &Manifest,
    files: &[Listed],
) -> tantivy::Result<bool> {
    let (same, suspect): (Vec<_>, Vec<_>) = files.iter().partition(|file| {
        file.stamp.is_some() && before.get(&file.name).is_some_and(|it| it.stamp == file.stamp)
    });
    if suspect.is_empty() && same.len() == before.len() {
        return Ok(false);
    }

    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = suspect.len().clamp(1, cores.min(MOST_THREADS));
    let index = super::open(directory)?;
    let mut writer = index.writer_with_num_threads(threads, threads * BUFFER_BYTES_A_THREAD)?;
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
    let refreshed = suspect
        .par_iter()
        .map(|file| Ok((file.name.clone(), refresh(&writer, file, before.get(&file.name))?)));
    let mut after: Manifest = pool.install(|| refreshed.collect::<Result<_, TantivyError>>())?;
    after.extend(same.iter().map(|file| (file.name.clone(), before[&file.name].clone())));
    if after == *before {
        return Ok(false);
    }
    for gone in before.keys().filter(|file| !after.contains_key(*file)) {
        writer.delete_term(Term::from_field_text(FIELDS.file, gone));
    }

    let mut commit = writer.prepare_commit()?;
    commit.set_payload(&serde_json::to_string(&after)?);
    commit.commit()?;
    writer.wait_merging_threads()?;
    Ok(true)
}

/// Replaces a file's passages, unless it was only touched.
fn refresh(writer: &IndexWriter, file: &Listed, known: Option<&Entry>) -> tantivy::Result<Entry> {
    let bytes = file.kind.load(&file.path);
    let digest = bytes.as_ref().ok().map(digest);
    if let Some(known) = known {
        if digest.is_some() && known.digest == digest {
            return Ok(Entry { stamp: file.stamp, ..known.clone() });
        }
        writer.delete_term(Term::from_field_text(FIELDS.file, &file.name));
    }
    let (stamp, Reading { passages, skipped }) = match bytes {
        Ok(bytes) => (file.stamp, file.kind.read(&file.name, &bytes)),
        // With no stamp it is tried again, since the system's refusal may pass.
        Err(reason) => (None, Reading { skipped: Some(reason), ..Reading::default() }),
    };
    for (place, passage) in passages.iter().enumerate() {
        writer.add_document(document(passage, place)?)?;
    }
    Ok(Entry { stamp, digest, passages: passages.len(), skipped })
}

fn document(passage: &Passage, place: usize) -> serde_json::Result<TantivyDocument> {
    let mut document = TantivyDocument::new();
    document.add_text(FIELDS.file, &passage.file);
    document.add_text(FIELDS.passage, serde_json::to_string(passage)?);
    document.add_u64(FIELDS.id, digest(format!("{}/{place}", passage.file)));
    document.add_u64(FIELDS.content, digest(passage.content()));

    let name = passage.file.rsplit_once('.').map_or("", |(name, _)| name);
    let heading = passage.heading.as_deref().unwrap_or_default();
    // A word in a heading counts twice.
    for text in [name, heading, heading, &passage.text] {
        document.add_text(FIELDS.terms, text);
    }
    Ok(document)
}
