//! The output file, which is replaced whole, and only if it is the batch's own.
//!
//! The batch's note holds the hashes of the file that it is about to replace and of the new one. So
//! whichever of them a kill leaves behind is known again.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use redraft_runtime::Batch;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::check::Columns;
use super::format::Format;
use super::{Layout, Spool};
use crate::exit::hinted;

pub(crate) struct OutFile {
    /// As the user wrote it.
    pub shown: String,
    path: PathBuf,
    format: Format,
}

impl OutFile {
    pub(crate) fn new(given: &Path, input: &Path) -> Result<Self> {
        let (format, shown) = (Format::of(given)?, given.display().to_string());
        let in_its_folder = |_| {
            let folder = std::path::absolute(given)?.with_file_name("").canonicalize()?;
            io::Result::Ok(folder.join(given.file_name().unwrap_or_default()))
        };
        let path = given.canonicalize().or_else(in_its_folder);
        let path = path.with_context(|| format!("cannot find the folder of `{shown}`"))?;
        ensure!(input.canonicalize().ok().as_ref() != Some(&path), "`{shown}` is the input");
        ensure!(!path.exists() || path.is_file(), "`{shown}` is not a regular file");
        Ok(Self { shown, path, format })
    }

    /// The name of its batch, which is the same from any working folder.
    pub(crate) fn batch_name(&self) -> String {
        self.path.display().to_string()
    }

    pub(crate) fn layout(&self, columns: Columns) -> Layout {
        Layout { format: self.format, columns }
    }

    /// Finds out before the first call whether the results can be written.
    pub(crate) fn check(&self, batch: &Batch) -> Result<()> {
        self.own_hash(batch)?;
        self.partial(batch).map(drop).with_context(|| self.unwritable())
    }

    pub(super) async fn replace(
        &self,
        layout: &Layout,
        spool: &Spool,
        batch: &mut Batch,
    ) -> Result<()> {
        let (partial, new) = self.write(layout, spool, batch).with_context(|| self.unwritable())?;
        // Someone may have saved a file here while the rows ran.
        let old = self.own_hash(batch)?.unwrap_or_default();
        batch.set_note(format!("{old} {new}")).await?;
        partial
            .persist(&self.path)
            .map(drop)
            .map_err(|it| it.error)
            .with_context(|| self.unwritable())
    }

    fn write(
        &self,
        layout: &Layout,
        spool: &Spool,
        batch: &Batch,
    ) -> Result<(NamedTempFile, String)> {
        let partial = self.partial(batch)?;
        let (mut writer, mut hasher) = (BufWriter::new(partial.as_file()), Sha256::new());
        let mut add = |bytes: &[u8]| {
            hasher.update(bytes);
            Ok(writer.write_all(bytes)?)
        };
        add(&layout.header()?)?;
        spool.for_each_result(add)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        Ok((partial, hex::encode(hasher.finalize())))
    }

    /// It is named for the batch, so that one which a kill left behind is cleared the next time.
    fn partial(&self, batch: &Batch) -> io::Result<NamedTempFile> {
        let name = format!(".redraft-{}.partial", batch.id());
        let _ = fs::remove_file(self.path.with_file_name(&name));
        let partial = tempfile::Builder::new()
            .prefix(&name)
            .rand_bytes(0)
            .make_in(self.path.with_file_name(""), |path| File::create_new(path))?;
        if let Ok(old) = self.path.metadata() {
            partial.as_file().set_permissions(old.permissions())?;
        }
        Ok(partial)
    }

    /// The hash of the file that is there, unless there is nothing to lose. Another's is an error.
    fn own_hash(&self, batch: &Batch) -> Result<Option<String>> {
        let hash = match hash(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            hash => hash.with_context(|| format!("cannot read `{}`", self.shown))?,
        };
        if hash.as_ref().is_none_or(|hash| batch.note().contains(hash)) {
            return Ok(hash);
        }
        let (why, cure) = match batch.note() {
            "" if batch.is_new() => ("is not this batch's output", "or choose another `--out`"),
            "" => {
                ("is not this batch's output", "and run this again; no finished call is repeated")
            }
            _ => (
                "has changed since this batch wrote it",
                "and run this again; no finished call is repeated",
            ),
        };
        Err(hinted(
            format!("`{}` {why}, so it is not overwritten", self.shown),
            format!("move or delete it, {cure}"),
        ))
    }

    fn unwritable(&self) -> String {
        format!("cannot write `{}`", self.shown)
    }
}

/// `None` for an empty file.
fn hash(path: &Path) -> io::Result<Option<String>> {
    let (mut reader, mut hasher) = (BufReader::new(File::open(path)?), None);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hasher.get_or_insert_with(Sha256::new).update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(hasher.map(|hasher| hex::encode(hasher.finalize())))
}
