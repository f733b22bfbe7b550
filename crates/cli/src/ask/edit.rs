//! A copy of a draft in the person's editor.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use redraft_runtime::Content;
use tempfile::TempDir;

use crate::view::readable;
use crate::{output, text_file};

/// Dropping it keeps the file if it holds any work, and says where.
pub(super) struct Edit {
    /// The folder is what is private, since an editor may replace the file and add others.
    folder: TempDir,
    path: PathBuf,
    original: String,
    text: String,
}

impl Edit {
    pub(super) fn of(draft: Option<&Content>) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder =
            builder.prefix("redraft-").tempdir().context("cannot make a folder to edit in")?;
        let is_json = draft.and_then(Content::data).is_some();
        let path = folder.path().join(if is_json { "draft.json" } else { "draft.md" });
        let original = draft.map(|draft| readable(draft) + "\n").unwrap_or_default();
        fs::write(&path, &original).context("cannot write the draft for editing")?;
        Ok(Self { folder, path, text: original.clone(), original })
    }

    /// Waits for the editor, and reads what it saved.
    pub(super) fn open(&mut self) -> Result<()> {
        let set = |name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty());
        let editor = set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".to_owned());
        // By custom the variable is a shell command, such as `code --wait`.
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(&self.path);
        // Standard output may be the file that the result is bound for.
        let status =
            command.stdout(std::io::stderr()).status().context("cannot start the editor")?;
        ensure!(
            status.success(),
            "`{editor}` failed ({status}); VISUAL or EDITOR names the editor"
        );
        self.text = self.read().context("cannot read the edit")?;
        Ok(())
    }

    /// The text as last saved, unless it is still the draft.
    pub(super) fn changed(&self) -> Option<&str> {
        (self.text.trim() != self.original.trim()).then_some(&self.text)
    }

    /// Deletes the file, whose text is now in the run.
    pub(super) fn discard(mut self) {
        self.original = std::mem::take(&mut self.text);
    }

    fn read(&self) -> std::io::Result<String> {
        File::open(&self.path).and_then(text_file::read)
    }
}

impl Drop for Edit {
    fn drop(&mut self) {
        let is_unchanged = self.read().is_ok_and(|text| text.trim() == self.original.trim());
        if !is_unchanged && self.path.exists() {
            self.folder.disable_cleanup(true);
            output::note(&format!("your edit is kept in {}", self.path.display()));
        }
    }
}
