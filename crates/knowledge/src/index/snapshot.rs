//! One commit of the index, which stays searchable whatever is written after it.

use std::path::Path;
use std::{fs, io};

use tantivy::schema::Value;
use tantivy::{DocAddress, ReloadPolicy, Searcher, TantivyDocument};

use super::{FIELDS, Manifest};
use crate::Passage;

/// The file that names a commit's segments.
const COMMIT: &str = "meta.json";

pub(crate) struct Snapshot {
    commit: Vec<u8>,
    pub(super) manifest: Manifest,
    pub(super) searcher: Searcher,
    pub(super) mean_length: f32,
    /// Every passage that has not been deleted.
    pub slots: Vec<Slot>,
}

/// A passage, without its text.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub address: DocAddress,
    pub id: u64,
    pub content: u64,
}

impl Snapshot {
    /// Fails if any part of the index is damaged.
    pub(super) fn load(directory: &Path) -> tantivy::Result<Self> {
        let index = super::open(directory)?;
        if index.schema() != FIELDS.schema || !index.validate_checksum()?.is_empty() {
            return Err(damaged().into());
        }
        let manifest: Manifest = match index.load_metas()?.payload {
            Some(payload) => serde_json::from_str(&payload)?,
            None => Manifest::new(),
        };
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let searcher = reader.searcher();

        let (mut slots, mut length) = (Vec::new(), 0);
        for (number, segment) in (0..).zip(searcher.segment_readers()) {
            let lengths = segment.get_fieldnorms_reader(FIELDS.terms)?;
            let column =
                |name| segment.fast_fields().u64(name).map(|it| it.first_or_default_col(0));
            let (ids, contents) = (column("id")?, column("content")?);
            for doc in segment.doc_ids_alive() {
                let address = DocAddress::new(number, doc);
                slots.push(Slot { address, id: ids.get_val(doc), content: contents.get_val(doc) });
                length += u64::from(lengths.fieldnorm(doc));
            }
        }
        if slots.len() != manifest.values().map(|entry| entry.passages).sum::<usize>() {
            return Err(damaged().into());
        }
        #[expect(clippy::cast_precision_loss, reason = "a mean needs few digits")]
        let mean_length = length.max(1) as f32 / slots.len().max(1) as f32;
        let commit = fs::read(directory.join(COMMIT))?;
        Ok(Self { commit, manifest, searcher, mean_length, slots })
    }

    /// Whether nobody has committed since.
    pub(super) fn is_current(&self, directory: &Path) -> bool {
        fs::read(directory.join(COMMIT)).is_ok_and(|commit| commit == self.commit)
    }

    pub(crate) fn passage(&self, slot: &Slot) -> io::Result<Passage> {
        let document: TantivyDocument =
            self.searcher.doc(slot.address).map_err(io::Error::other)?;
        let json = document.get_first(FIELDS.passage).and_then(|value| value.as_str());
        Ok(serde_json::from_str(json.ok_or_else(damaged)?)?)
    }
}

fn damaged() -> io::Error {
    io::Error::other("it is damaged")
}
