//! One model's vectors on disk, by the fingerprint of the text that each is of.
//!
//! Vectors cost money, so each batch is appended as it arrives, and they outlive the index. A
//! record is a fingerprint, a width, the vector and a checksum of those.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::vector::Vector;
use crate::disk::{self, digest};

pub(super) struct Store {
    pub vectors: HashMap<u64, Arc<Vector>>,
    path: PathBuf,
    file: File,
    records: usize,
    /// Held while embedding, so that two processes do not pay for the same passages.
    _lock: File,
}

impl Store {
    /// Reads up to the first record that is torn or damaged, and drops the rest.
    pub(super) fn open(directory: &Path, model: &str) -> io::Result<Self> {
        let name = format!("vectors-{:016x}", digest(model));
        let lock = disk::lock(directory, &format!("{name}.lock"))?;
        let path = directory.join(name);
        let mut file = File::options().create(true).read(true).append(true).open(&path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;

        let (mut rest, mut vectors, mut records) = (&bytes[..], HashMap::new(), 0);
        while let Some((content, vector, after)) = decode(rest) {
            vectors.insert(content, Arc::new(vector));
            (rest, records) = (after, records + 1);
        }
        if !rest.is_empty() {
            file.set_len((bytes.len() - rest.len()) as u64)?;
        }
        Ok(Self { vectors, path, file, records, _lock: lock })
    }

    pub(super) fn append(&mut self, batch: Vec<(u64, Vector)>) -> io::Result<()> {
        let bytes: Vec<_> = batch.iter().flat_map(|(content, it)| encode(*content, it)).collect();
        self.file.write_all(&bytes)?;
        self.records += batch.len();
        self.vectors.extend(batch.into_iter().map(|(content, it)| (content, Arc::new(it))));
        Ok(())
    }

    /// Rewrites the file if most of it is no longer `wanted`.
    pub(super) fn close(self, wanted: &HashSet<u64>) -> io::Result<()> {
        // A folder that is empty for a moment, as in a deployment, does not lose its vectors.
        if wanted.is_empty() || self.records <= 2 * wanted.len() {
            return Ok(());
        }
        let kept = self.vectors.iter().filter(|(content, _)| wanted.contains(content));
        let bytes: Vec<_> = kept.flat_map(|(content, it)| encode(*content, it)).collect();
        let fresh = self.path.with_extension("new");
        let mut file = File::create(&fresh)?;
        file.write_all(&bytes)?;
        file.sync_data()?;
        fs::rename(fresh, &self.path)
    }
}

fn encode(content: u64, vector: &Vector) -> Vec<u8> {
    let mut record = [content, vector.width() as u64].map(u64::to_le_bytes).concat();
    record.extend(vector.parts().iter().map(|part| part.cast_unsigned()));
    record.extend(crc32fast::hash(&record).to_le_bytes());
    record
}

fn decode(bytes: &[u8]) -> Option<(u64, Vector, &[u8])> {
    let (content, rest) = bytes.split_first_chunk()?;
    let (width, rest) = rest.split_first_chunk()?;
    let (parts, rest) = rest.split_at_checked(u64::from_le_bytes(*width).try_into().ok()?)?;
    let checked = &bytes[..bytes.len() - rest.len()];
    let (checksum, rest) = rest.split_first_chunk()?;
    if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
        return None;
    }
    let vector = Vector::new(parts.iter().map(|part| part.cast_signed()).collect())?;
    Some((u64::from_le_bytes(*content), vector, rest))
}
